"""Prints what ten times the data costs, and what a large model costs, as in docs/benchmarks.md."""

from __future__ import annotations

import importlib
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from harness import CHECKOUT, Harness, Record, print_table, run

MODEL = CHECKOUT / "examples" / "shapes" / "shapes.onnx"
USUAL = 200
JOBS = {
    "`quantize` on a folder": "quantize MODEL images -o out.onnx --effort quick",
    "`eval` with labels": "eval MODEL --images images --labels labels",
    "`detect` on a folder": "detect MODEL images -o out.jsonl",
    "`detect` on a video": "detect MODEL video.mp4 -o out.jsonl",
}


def module_in(folder: Path, name: str) -> Any:
    sys.path.append(str(folder))
    return importlib.import_module(name)


def scenes(harness: Harness, count: int) -> Path:
    folder = harness.work / f"scenes{count}"
    if not folder.exists():
        module_in(MODEL.parent, "scenes").write_scenes(folder, count=count, seed=1)
        ffmpeg = importlib.import_module("imageio_ffmpeg").get_ffmpeg_exe()
        flags = "-loglevel error -i images/%04d.jpg -vf scale=448:384 -preset superfast video.mp4"
        subprocess.run([ffmpeg, *flags.split()], cwd=folder, check=True)
    return folder


def cost_of(harness: Harness, job: str, count: int) -> Record:
    folder = scenes(harness, count)
    files = {name: folder / name for name in ("images", "labels", "video.mp4", "out.onnx", "out.jsonl")}
    words = [(files | {"MODEL": MODEL}).get(word, word) for word in job.split()]
    return run([harness.command, *words, "--std", 255, "--json"])[1]


def cost_of_large_model(harness: Harness) -> Record:
    """The first model is a Darknet .cfg file. Its seeded weights detect nothing, so the check may fail."""
    cfg, weights = next(iter(harness.models.values())), harness.work / "yolov4.weights"
    module_in(CHECKOUT / "tests" / "python", "darknet_files").write_weights(cfg.read_text(), weights)
    files = [cfg, harness.calibration, "--weights", weights, "-o", harness.work / "yolov4.int8.onnx"]
    return run([harness.command, "quantize", *files, "--json"], statuses=(0, 1))[1]


def main() -> None:
    harness = Harness(__doc__)
    rows = []
    for index, (title, job) in enumerate(JOBS.items()):
        few, many = (
            harness.kept(f"scaling{index}.{n}", partial(cost_of, harness, job, n)) for n in (USUAL, 10 * USUAL)
        )
        rows.append(
            [title, f"{many['seconds'] / few['seconds']:.1f}", f"{few['peak_mb']:.0f}", f"{many['peak_mb']:.0f}"]
        )
    print_table("Ten times the data", ["Job", "Times as long", f"MiB for {USUAL}", f"MiB for {10 * USUAL}"], rows)
    large = harness.kept("yolov4.normal", partial(cost_of_large_model, harness))
    print(f"\nYOLOv4: {large['seconds']:.0f} s and {large['peak_mb']:.0f} MiB")


if __name__ == "__main__":
    main()
