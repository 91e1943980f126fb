"""Trains shapes.oriented.onnx, which finds turned boxes. Needs what train.py needs, and about as long."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from network import Network, OrientedDetector, cells, oriented_boxes
from oriented_scenes import ORIENTED_NAMES, OrientedScene, draw_oriented_scene
from train import BATCH, TRAINING_SIZE, as_batch, export, fit

INPUT_SIZE = 320
CLASSES = len(ORIENTED_NAMES)


def assign(scene: OrientedScene, centres: Tensor, strides: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's box [5, N] and class [N], or -1: a shape owns the cells near its middle on the level of its size."""
    boxes = torch.from_numpy(scene.boxes).float()[:, :, None]
    level = torch.where(boxes[:, 2] < 48, 8, 16)
    offset = (boxes[:, :2] / strides - centres).abs().amax(dim=1)
    nearest, owner = offset.masked_fill(level != strides, torch.inf).min(dim=0)
    return boxes[owner, :, 0].T, torch.tensor(scene.classes)[owner].masked_fill(nearest > 1, -1)


def covariances(boxes: Tensor) -> Tensor:
    """Of the points inside each of the boxes [M, 5]. Unlike the angle, it is the same however a box is written."""
    cos, sin = boxes[:, 4].cos(), boxes[:, 4].sin()
    axes = torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2) * boxes[:, None, 2:4]
    spread: Tensor = axes @ axes.transpose(1, 2) / 12 + 0.1 * torch.eye(2)
    return spread


def distances(one: Tensor, other: Tensor) -> Tensor:
    """Hellinger's, between the Gaussians that the boxes stand for: 0 for equal boxes, and at most 1."""
    first, second = covariances(one), covariances(other)
    mean, shift = (first + second) / 2, (one - other)[:, :2, None]
    apart = (shift * torch.linalg.solve(mean, shift)).sum(dim=(1, 2)) / 8
    unlike = mean.logdet() / 2 - (first.logdet() + second.logdet()) / 4
    return (1 - (-apart - unlike).exp()).clamp(min=1e-6).sqrt()


def detection_loss(raw: Tensor, scenes: list[OrientedScene], centres: Tensor, strides: Tensor) -> Tensor:
    boxes, classes = (torch.stack(part) for part in zip(*(assign(s, centres, strides) for s in scenes), strict=True))
    owned = classes >= 0
    predicted = torch.cat(oriented_boxes(raw[:, :2], raw[:, 2:4], raw[:, -1:], centres, strides), dim=1)
    predicted, boxes = predicted.transpose(1, 2)[owned], boxes.transpose(1, 2)[owned]
    distance = distances(predicted, boxes)
    quality = torch.zeros(owned.shape).masked_scatter(owned, 1 - distance.detach())
    wanted = one_hot(classes.clamp(min=0), CLASSES).transpose(1, 2) * quality[:, None]
    score_loss = binary_cross_entropy_with_logits(raw[:, 4:-1], wanted, reduction="sum")
    # A Gaussian cannot tell a negative side from a positive one.
    loss: Tensor = (5 * distance.sum() + (1 - predicted[:, 2:4]).relu().sum() + score_loss) / owned.sum()
    return loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("shapes.oriented.onnx"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    # The angle's logit follows those of the classes, and starts in the middle of its range.
    network = Network(CLASSES + 1)
    for head in network.heads:
        head.logits.bias.data[-1] = 0
    centres, strides = cells(TRAINING_SIZE, TRAINING_SIZE)

    def next_loss() -> Tensor:
        scenes = [draw_oriented_scene(rng, TRAINING_SIZE, TRAINING_SIZE) for _ in range(BATCH)]
        return detection_loss(network(as_batch([scene.image for scene in scenes])), scenes, centres, strides)

    fit(network, next_loss, arguments.steps)
    export(OrientedDetector(network, CLASSES, INPUT_SIZE), INPUT_SIZE, ORIENTED_NAMES, arguments.output)


if __name__ == "__main__":
    main()
