"""Draws scenes of long shapes at any angle, with their oriented boxes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from scenes import Points, contrasting_colour, draw_background, paint, with_grain, write_labelled

ORIENTED_NAMES = ("bar", "oval")


@dataclass(frozen=True)
class OrientedScene:
    image: Image.Image
    classes: list[int]
    boxes: Points  # One row of x, y, width, height and the angle in radians, clockwise, for each shape.


def place(unit_points: Points, box: Points) -> Points:
    """Moves points from the square of -1..1 into the box."""
    cos, sin = np.cos(box[4]), np.sin(box[4])
    placed: Points = box[:2] + (unit_points * box[2:4] / 2) @ np.array([[cos, sin], [-sin, cos]])
    return placed


def corners(box: Points) -> Points:
    return place(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), box)


def draw_oriented_scene(rng: np.random.Generator, width: int, height: int) -> OrientedScene:
    image = draw_background(rng, width, height)
    classes: list[int] = []
    boxes: list[Points] = []
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    for _ in range(rng.integers(4, 14) * max(1, width // 200)):
        length = np.exp(rng.uniform(np.log(28), np.log(80)))
        centre = rng.uniform(0.55 * length, [width - 0.55 * length, height - 0.55 * length])
        box = np.array([*centre, length, length / rng.uniform(2, 4), rng.uniform(0, np.pi)])
        if any(np.hypot(*(centre - other[:2])) < 0.4 * (length + other[2]) for other in boxes):
            continue
        classes.append(int(rng.integers(len(ORIENTED_NAMES))))
        outline = place(np.stack([np.cos(turn), np.sin(turn)], axis=1), box) if classes[-1] else corners(box)
        paint(image, outline, contrasting_colour(rng, image, centre), hollow=False)
        boxes.append(box)
    return OrientedScene(with_grain(rng, image), classes, np.array(boxes))


def write_oriented_scenes(folder: Path, count: int, seed: int) -> None:
    """Fills folder/images with JPEG files and folder/labels with their YOLO labels: a class and four corners."""
    rng = np.random.default_rng(seed)
    scenes = (draw_oriented_scene(rng, int(rng.integers(288, 353)), int(rng.integers(224, 321))) for _ in range(count))
    write_labelled(folder, ((scene.image, _yolo_labels(scene)) for scene in scenes))


def _yolo_labels(scene: OrientedScene) -> str:
    rows = [
        f"{kind} " + " ".join(f"{value:.6f}" for value in (corners(box) / scene.image.size).ravel())
        for kind, box in zip(scene.classes, scene.boxes, strict=True)
    ]
    return "\n".join(rows) + "\n"
