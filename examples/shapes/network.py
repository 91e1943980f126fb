"""A YOLO-style detector of 210,000 weights, with the structures that make real ones hard to quantize."""

import torch
from torch import Tensor, nn

STRIDES = (8, 16, 32)


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()
    )


def cells(height: int, width: int) -> tuple[Tensor, Tensor]:
    """The centres [2, N], in units of their own level's cells, and the strides [N] of all candidates."""
    levels = [(x + 0.5, y + 0.5, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    table = torch.tensor(levels).T
    return table[:2].contiguous(), table[2].contiguous()


class SplitBlock(nn.Module):
    """Sends half of the channels through a residual branch, and joins all three parts."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.half_width = channels // 2
        self.mix = conv(channels, channels, 1)
        self.branch = nn.Sequential(conv(self.half_width, self.half_width), conv(self.half_width, self.half_width))
        self.join = conv(3 * self.half_width, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        kept, worked = self.mix(features).split([self.half_width, self.half_width], dim=1)
        joined: Tensor = self.join(torch.cat([kept, worked, worked + self.branch(worked)], dim=1))
        return joined


class Head(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.shared = nn.Sequential(conv(channels, 32), conv(32, 32))
        self.distances = nn.Conv2d(32, 4, 1)
        self.logits = nn.Conv2d(32, classes, 1)
        # Starting from plausible boxes and rare objects spares the first steps a huge loss.
        self.distances.bias = nn.Parameter(torch.full((4,), 1.5))
        self.logits.bias = nn.Parameter(torch.full((classes,), -5.0))

    def forward(self, features: Tensor) -> Tensor:
        shared = self.shared(features)
        return torch.cat([self.distances(shared), self.logits(shared)], dim=1).flatten(2)


class Network(nn.Module):
    """Gives [B, 4 + C, N]: the distances in cells to a box's left, top, right and bottom, then the class logits."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down8 = nn.Sequential(conv(3, 16, 3, 2), conv(16, 32, 3, 2), conv(32, 32, 3, 2), SplitBlock(32))
        self.down16 = nn.Sequential(conv(32, 64, 3, 2), SplitBlock(64))
        self.down32 = nn.Sequential(conv(64, 64, 3, 2), SplitBlock(64))
        self.upsample = nn.Upsample(scale_factor=2)
        self.merge16 = conv(64 + 64, 48, 1)
        self.merge8 = conv(48 + 32, 32, 1)
        self.heads = nn.ModuleList(Head(channels, classes) for channels in (32, 48, 64))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.down8(images)
        middle = self.down16(fine)
        coarse = self.down32(middle)
        middle = self.merge16(torch.cat([self.upsample(coarse), middle], dim=1))
        fine = self.merge8(torch.cat([self.upsample(middle), fine], dim=1))
        return torch.cat([head(level) for head, level in zip(self.heads, (fine, middle, coarse), strict=True)], dim=2)


class Detector(nn.Module):
    """The network and its decode. Gives [B, 4 + C, N]: centre and size in pixels, then scores, as YOLOv8 does."""

    def __init__(self, network: Network, classes: int, size: int) -> None:
        super().__init__()
        self.network = network
        self.classes = classes
        self.centres, self.strides = cells(size, size)

    def forward(self, images: Tensor) -> Tensor:
        before, after, logits = self.network(images).split([2, 2, self.classes], dim=1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat([(low + high) / 2, high - low], dim=1) * self.strides
        return torch.cat([boxes, logits.sigmoid()], dim=1)


def oriented_boxes(
    before: Tensor, after: Tensor, logit: Tensor, centres: Tensor, strides: Tensor
) -> tuple[Tensor, Tensor]:
    """Centre and size in pixels [B, 4, N], and the angle [B, 1, N], from distances along the box's own axes."""
    angle = (logit.sigmoid() - 0.25) * torch.pi
    along, across = ((after - before) / 2).split(1, dim=1)
    cos, sin = angle.cos(), angle.sin()
    middle = centres + torch.cat([along * cos - across * sin, along * sin + across * cos], dim=1)
    return torch.cat([middle, before + after], dim=1) * strides, angle


class OrientedDetector(Detector):
    """Gives [B, 4 + C + 1, N]: the same, and last the angle in radians, as an oriented YOLOv8 does."""

    def forward(self, images: Tensor) -> Tensor:
        before, after, logits, turn = self.network(images).split([2, 2, self.classes, 1], dim=1)
        boxes, angle = oriented_boxes(before, after, turn, self.centres, self.strides)
        return torch.cat([boxes, logits.sigmoid(), angle], dim=1)
