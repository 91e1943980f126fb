"""Prints what chains lose, as in docs/benchmarks.md. The tracker's part needs the folder $DETQUANT_SHARED."""

from __future__ import annotations

import importlib
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from harness import CHECKOUT, Harness, print_table, run

PARTS = ["template", "search", "head"]
TRACKERS = {
    "chain.yaml": "",
    "merged.onnx": "",
    "joints.yaml": "--io uint8",
    "npu.yaml": "--target litert --full-integer --io int8",
}
SHARED = Path(os.environ.get("DETQUANT_SHARED", CHECKOUT.parent / "shared"))


def mean_iou(models: list[Path]) -> float:
    """By the referee. One merged model stands in for its head, behind backbones that pass the crops on."""
    sys.path.append(str(SHARED / "referee"))
    tracker: Any = importlib.import_module("tracker")
    parts = [lambda crop: [crop]] * (len(PARTS) - len(models)) + [tracker.open_part(str(path)) for path in models]
    with mock.patch.object(tracker, "open_part", side_effect=parts):
        return float(tracker.score(PARTS)["iou"])


def print_tracker(harness: Harness) -> None:
    folder = harness.work / "tracker"
    if not folder.exists():
        subprocess.run([sys.executable, SHARED / "referee" / "tracker.py", "prepare", folder], check=True)
        for path in [*(SHARED / "models" / "tracker").iterdir(), CHECKOUT / "examples/tracker/nanotrack.yaml"]:
            shutil.copyfile(path, folder / path.name)

    def measure(name: str) -> float:
        if name == "float":
            return mean_iou([folder / f"{part}.onnx" for part in PARTS])
        flags = [f"--input={part}={folder / part}" for part in PARTS[:2]] + TRACKERS[name].split()
        command = [harness.command, "quantize", folder / "nanotrack.yaml", "--bgr", "--std", 1, "-o", folder / name]
        made, _ = run([*command, *flags, "--json"])
        return mean_iou([part["file"] for part in made["parts"]] or [made["output"]])

    figures = {name: harness.kept(f"tracker.{name}", partial(measure, name)) for name in ["float", *TRACKERS]}
    rows = ([name, TRACKERS.get(name, ""), f"{iou:.4f}"] for name, iou in figures.items())
    print_table("NanoTrack", ["Output", "Flags", "Mean IoU"], rows)


def print_cut_detector(harness: Harness, model: str) -> None:
    """The parts are merged again for scoring, which leaves the codes at the joints as they are."""
    source, chain, flags = harness.path(model, "float"), harness.work / f"{model}.yaml", ["--io", "uint8"]

    def measure() -> Any:
        cuts = run([harness.command, "inspect", source, "--cuts", "--json"])[0]["cuts"]
        thirds = [min(cuts, key=lambda cut: abs(cut["share_before"] - share)) for share in (1 / 3, 2 / 3)]
        names = [name for cut in thirds for name in cut["tensors"]]
        run([harness.command, "slice", source, "-o", chain, "--json", "--at", *names])
        output = chain.with_suffix(".int8.yaml")
        made, _ = run([harness.command, "quantize", chain, harness.calibration, "-o", output, "--json", *flags])
        run([harness.command, "convert", output, "-o", harness.path(model, "three"), "--json"])
        return made

    harness.kept(f"{model}.three", measure)
    harness.quantize(model, "normal")
    harness.quantize(model, "bytes", flags)
    scores = {
        "whole": harness.score(model, "normal"),
        "whole, `--io uint8`": harness.score(model, "bytes"),
        "in three, `--io uint8`": harness.score(model, "three"),
    }
    print_table(model, ["Quantized", "mAP"], ([name, f"{score:.2f}"] for name, score in scores.items()))


def main() -> None:
    harness = Harness(__doc__)
    if SHARED.is_dir():
        print_tracker(harness)
    for model in harness.models:
        print_cut_detector(harness, model)


if __name__ == "__main__":
    main()
