"""Trains shapes.onnx on drawn scenes. Needs torch, onnx, numpy and pillow, and about ten minutes of one core."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from network import Detector, Network, cells
from scenes import NAMES, Scene, draw_scene

# The network is all convolutions, so it can learn on smaller scenes than it will see.
TRAINING_SIZE = 128
# From this size on, one 8-bit scale for boxes and scores has steps of 2, and rounds every score to 0.
INPUT_SIZE = 512
BATCH = 16


def assign(scene: Scene, centres: Tensor, strides: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's box [4, N] and class [N], or -1: a shape owns the cells near its middle on the level of its size."""
    boxes = torch.from_numpy(scene.boxes).float()[:, :, None]
    extent = (boxes[:, 2:] - boxes[:, :2]).amax(dim=1)
    level = 8 * 2 ** (extent / 32).log2().ceil().clamp(0, 2)
    offset = ((boxes[:, :2] + boxes[:, 2:]) / 2 / strides - centres).abs().amax(dim=1)
    nearest, owner = offset.masked_fill(level != strides, torch.inf).min(dim=0)
    return boxes[owner, :, 0].T, torch.tensor(scene.classes)[owner].masked_fill(nearest > 1, -1)


def overlaps(a: Tensor, b: Tensor) -> Tensor:
    shared = (torch.minimum(a[:, 2:], b[:, 2:]) - torch.maximum(a[:, :2], b[:, :2])).clamp(min=0).prod(dim=1)
    areas = (a[:, 2:] - a[:, :2]).clamp(min=0).prod(dim=1) + (b[:, 2:] - b[:, :2]).prod(dim=1)
    return shared / (areas - shared)


def detection_loss(raw: Tensor, scenes: list[Scene], centres: Tensor, strides: Tensor) -> Tensor:
    boxes, classes = (torch.stack(part) for part in zip(*(assign(s, centres, strides) for s in scenes), strict=True))
    owned = classes >= 0
    predicted = torch.cat([centres - raw[:, :2], centres + raw[:, 2:4]], dim=1)
    iou = overlaps(predicted, boxes / strides)
    box_loss = 3 * (1 - iou) + (predicted - boxes / strides).abs().mean(dim=1)
    # A score learns the quality of its box, so that the best box of a shape survives NMS.
    wanted = one_hot(classes.clamp(min=0), len(NAMES)).transpose(1, 2) * (iou.detach() * owned)[:, None]
    score_loss = binary_cross_entropy_with_logits(raw[:, 4:], wanted, reduction="sum")
    loss: Tensor = (box_loss[owned].sum() + score_loss) / owned.sum()
    return loss


def as_batch(images: list[Image.Image]) -> Tensor:
    return torch.from_numpy(np.stack([np.asarray(image) for image in images])).permute(0, 3, 1, 2) / 255


def fit(network: Network, next_loss: Callable[[], Tensor], steps: int) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=6e-3, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        loss = next_loss()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}/{steps}: loss {loss.item():.3f}", flush=True)


def train(steps: int) -> Network:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Network(len(NAMES))
    centres, strides = cells(TRAINING_SIZE, TRAINING_SIZE)

    def next_loss() -> Tensor:
        scenes = [draw_scene(rng, TRAINING_SIZE, TRAINING_SIZE) for _ in range(BATCH)]
        return detection_loss(network(as_batch([scene.image for scene in scenes])), scenes, centres, strides)

    fit(network, next_loss, steps)
    return network


def export(detector: Detector, size: int, names: tuple[str, ...], path: Path) -> None:
    example = (torch.zeros(1, 3, size, size),)
    torch.onnx.export(
        detector.eval(), example, path, input_names=["images"], output_names=["output0"], opset_version=13, dynamo=False
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"names": str(dict(enumerate(names)))})
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2800)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("shapes.onnx"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    export(Detector(train(arguments.steps), len(NAMES), INPUT_SIZE), INPUT_SIZE, NAMES, arguments.output)


if __name__ == "__main__":
    main()
