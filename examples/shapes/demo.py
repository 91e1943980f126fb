"""Quantizes and scores the sample detector on drawn scenes, with the commands that a user would type."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

# Set before ONNX Runtime loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from scenes import write_scenes
from shared_scale import write_shared_scale_model

MODEL = Path(os.path.relpath(Path(__file__).with_name("shapes.onnx")))

NEXT_STEPS = """
That was a sample. For a real model, export it to ONNX and give a folder of a hundred or so typical photos:

  . .venv/bin/activate
  detquant quantize yolov8n.onnx photos/
  detquant eval yolov8n.onnx yolov8n.int8.onnx val/images --labels val/labels"""


def run_detquant(*arguments: str | Path) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ detquant {shlex.join(words)}", flush=True)
    if status := subprocess.run([sys.executable, "-m", "detquant", *words]).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/demo"), help="where the scenes and models go")
    folder = parser.parse_args().folder
    calibration, val = folder / "calibration", folder / "val"
    quantized, shared_scale = folder / "shapes.int8.onnx", folder / "shapes.shared-scale.onnx"

    print("\nThis is a sample: a small YOLO-style detector that finds shapes in drawn scenes.")
    print(f"Drawing 128 scenes to calibrate on, and 200 others to score on, in {folder}")
    write_scenes(calibration, count=128, seed=1)
    write_scenes(val, count=200, seed=2)
    run_detquant("quantize", MODEL, calibration / "images", "-o", quantized)

    scale = write_shared_scale_model(MODEL, calibration / "images", shared_scale)
    print(
        "\nThe output joins boxes in pixels with scores of 0 to 1. A general quantizer gives it one 8-bit scale,"
        f"\nso that scores move in steps of {scale:.2f}. {shared_scale.name} is the float model with only that done."
    )
    run_detquant("eval", MODEL, quantized, shared_scale, val / "images", "--labels", val / "labels")
    print(NEXT_STEPS)


if __name__ == "__main__":
    main()
