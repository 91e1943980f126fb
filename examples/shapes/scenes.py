"""Draws scenes of shapes on varied backgrounds, with their boxes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

NAMES = ("disc", "square", "triangle", "star", "ring")
LARGEST_RADIUS = 128 / 3

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    classes: list[int]
    boxes: Points  # One row of left, top, right, bottom for each shape, in pixels.


def draw_scene(rng: np.random.Generator, width: int, height: int) -> Scene:
    image = draw_background(rng, width, height)
    classes: list[int] = []
    boxes: list[Points] = []
    for _ in range(rng.integers(3, 12) * max(1, width // 200)):
        kind = int(rng.integers(len(NAMES)))
        radius = np.exp(rng.uniform(np.log(8), np.log(LARGEST_RADIUS)))
        centre = rng.uniform(radius, [width - radius, height - radius])
        outline = centre + radius * _unit_outline(rng, NAMES[kind])
        box = np.concatenate([outline.min(axis=0), outline.max(axis=0)])
        if all(_covered_share(box, other) < 0.2 for other in boxes):
            paint(image, outline, contrasting_colour(rng, image, centre), hollow=NAMES[kind] == "ring")
            classes.append(kind)
            boxes.append(box)
    return Scene(with_grain(rng, image), classes, np.array(boxes))


def with_grain(rng: np.random.Generator, image: Image.Image) -> Image.Image:
    grainy = np.asarray(image) + rng.standard_normal((image.height, image.width, 3), np.float32) * rng.uniform(1, 10)
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8))


def write_scenes(folder: Path, count: int, seed: int) -> None:
    """Fills folder/images with JPEG files and folder/labels with their YOLO labels."""
    rng = np.random.default_rng(seed)
    scenes = (draw_scene(rng, int(rng.integers(448, 577)), int(rng.integers(384, 513))) for _ in range(count))
    write_labelled(folder, ((scene.image, _yolo_labels(scene)) for scene in scenes))


def write_labelled(folder: Path, samples: Iterable[tuple[Image.Image, str]]) -> None:
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for index, (image, labels) in enumerate(samples):
        image.save(folder / "images" / f"{index:04}.jpg", quality=92)
        (folder / "labels" / f"{index:04}.txt").write_text(labels)


def _yolo_labels(scene: Scene) -> str:
    low, high = scene.boxes[:, :2] / scene.image.size, scene.boxes[:, 2:] / scene.image.size
    rows = zip(scene.classes, np.hstack([(low + high) / 2, high - low]), strict=True)
    return "".join(f"{kind} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for kind, (x, y, w, h) in rows)


def draw_background(rng: np.random.Generator, width: int, height: int) -> Image.Image:
    cells = int(rng.integers(2, 9))
    colours = rng.uniform(40, 215, 3) + rng.normal(0, 25, (cells, cells, 3))
    image = Image.fromarray(colours.clip(0, 255).astype(np.uint8)).resize((width, height), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(image)
    for _ in range(rng.integers(8)):
        ends = rng.uniform(0, [width, height, width, height])
        pen.line(ends.tolist(), fill=tuple(rng.integers(256, size=3).tolist()), width=int(rng.integers(1, 4)))
    return image


def _unit_outline(rng: np.random.Generator, name: str) -> Points:
    corners = {"square": 4, "triangle": 3, "star": 10}.get(name, 48)
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points: Points = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.8, 1, 2)
    if name == "star":
        points[::2] *= 0.45
    return points


def _covered_share(a: Points, b: Points) -> float:
    """How much of the smaller box the other one covers."""
    overlap = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
    return float(overlap / min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()))


def contrasting_colour(rng: np.random.Generator, image: Image.Image, place: Points) -> tuple[int, ...]:
    behind = np.array(image.getpixel((int(place[0]), int(place[1]))))
    return tuple(((behind + rng.integers(40, 216, 3)) % 256).tolist())


def paint(image: Image.Image, outline: Points, colour: tuple[int, ...], *, hollow: bool) -> None:
    # Pillow's polygons have whole-pixel edges, so a finer mask keeps them true to their boxes.
    zoom = 4
    origin = np.floor(outline.min(axis=0))
    width, height = np.ceil(outline.max(axis=0) - origin).astype(int).tolist()
    points = (outline - origin) * zoom
    mask = Image.new("L", (width * zoom, height * zoom))
    pen = ImageDraw.Draw(mask)
    pen.polygon(points.ravel().tolist(), fill=255)
    if hollow:
        pen.polygon((0.6 * points + 0.4 * points.mean(axis=0)).ravel().tolist(), fill=0)
    image.paste(colour, (int(origin[0]), int(origin[1])), mask.reduce(zoom))
