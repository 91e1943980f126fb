"""Runs detquant, the peers and the referee as separate programs, and keeps what each run measured."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
RECIPES = {
    "yolov5n": "yolov5",
    "yolov8n": "yolov8",
    "yolo11n_320": "yolov8",
    "yolo26n": "end-to-end",
    "yolox_nano": "yolox",
    "nanodet_m_320": "nanodet",
    "picodet_s_320": "picodet",
    "fastestdet": "fastestdet",
}
DETRS = {"detr_r50": "detr", "deimv2_atto": "deim"}
Record = dict[str, Any]


def run(command: Sequence[object], statuses: Sequence[int] = (0,)) -> tuple[Any, Record]:
    """The JSON on the program's last lines, and its time and peak memory."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(words, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        cost = {"seconds": time.perf_counter() - start, "peak_mb": usage.ru_maxrss / 1024}
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()}")
        text = "\n" + output.read()
    return json.loads(text[max(text.rfind("\n{"), text.rfind("\n[{")) :]), cost


def recipe_of(model: str) -> str:
    return (RECIPES | DETRS)[model]


def expert_peer(model: str) -> str:
    # The expert settings make a NanoDet that ONNX Runtime cannot run.
    return "conv-only" if model == "nanodet_m_320" else "ort-expert"


def engine_of(variant: str) -> str:
    if variant in ("nncf-ir", "openvino"):
        return "openvino"
    return "litert" if variant.startswith("litert") else "ort"


class Harness:
    """A run that is cut short goes on where it stopped. Delete the work folder to measure afresh."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--shared", type=Path, default=CHECKOUT.parent / "shared", help="models, images, referee")
        parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "bench", help="for models and results")
        parser.add_argument("--detquant", default=Path(sys.executable).with_name("detquant"), help="the command")
        parser.add_argument("--models", nargs="+", choices=RECIPES, default=list(RECIPES))
        options = parser.parse_args()
        self.shared: Path = options.shared
        self.work: Path = options.work
        self.command = options.detquant
        self.models: list[str] = options.models
        self.calibration = self.shared / "coco" / "calibration" / "images"
        self.work.mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        path = self.work / f"{name}.json"
        if not path.exists():
            print("measuring", name, file=sys.stderr)
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())

    def path(self, model: str, variant: str) -> Path:
        if variant == "float" and model != "detr_r50":
            return self.shared / "models" / ("transformer" if model in DETRS else "float") / f"{model}.onnx"
        kind = "xml" if variant == "nncf-ir" else "tflite" if engine_of(variant) == "litert" else "onnx"
        return self.work / f"{model}.{variant}.{kind}"

    def megabytes(self, model: str, variant: str) -> float:
        path = self.path(model, variant)
        files = [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
        return sum(file.stat().st_size for file in files) / 1e6

    def script(self, name: str, *arguments: object) -> tuple[Any, Record]:
        return run([sys.executable, self.shared / "referee" / name, *arguments])

    def quantize(self, model: str, variant: str, flags: Sequence[str] = (), images: Path | None = None) -> Record:
        def measure() -> Record:
            files = [self.path(model, "float"), images or self.calibration, "-o", self.path(model, variant)]
            result, cost = run([self.command, "quantize", *files, "--json", *flags], statuses=(0, 1))
            return {**result, **cost}

        return dict(self.kept(f"{model}.{variant}", measure))

    def peer(self, model: str, peer: str) -> Record:
        files = self.path(model, "float"), self.path(model, peer)
        return dict(self.kept(f"{model}.{peer}", lambda: self.script("peers.py", peer, recipe_of(model), *files)[0]))

    def score(self, model: str, variant: str, recipe: str | None = None) -> float:
        """By the referee."""
        arguments = ["score", recipe or recipe_of(model), self.path(model, variant), "--engine", engine_of(variant)]
        measured = self.kept(
            f"{model}.{variant}.score", lambda: self.script("referee.py", *arguments, "--threads", 1)[0]
        )
        return float(measured["map"])

    def score_cut(self, model: str, variant: str) -> float:
        """Through the script that `inspect --code python` prints."""
        command = [sys.executable, Path(__file__).with_name("score_script.py"), self.path(model, variant)]
        command += ["--val", self.shared / "coco" / "val", "--detquant", self.command]
        return float(self.kept(f"{model}.{variant}.score", lambda: run(command)[0])["map"])

    def evaluate(self, model: str, variant: str, limit: int) -> float:
        """By `detquant eval`, which gives the referee's figures sooner."""
        val = self.shared / "coco" / "val"
        data = ["--images", val / "images", "--labels", val / "instances.json", "--limit", limit]
        command = [self.command, "eval", self.path(model, variant), *data, "--json"]
        return float(self.kept(f"{model}.{variant}.eval{limit}", lambda: run(command)[0]["models"][0]["map"]))

    def print_losses(self, title: str, variants: dict[str, str], limit: int) -> None:
        """A row for each label and its variant."""
        rows = []
        for label, variant in variants.items():
            losses = [self.evaluate(m, "float", limit) - self.evaluate(m, variant, limit) for m in self.models]
            rows.append([label, *(f"{loss:.2f}" for loss in [fmean(losses), *losses])])
        print_table(title, ["", "mean", *self.models], rows)

    def speedups(
        self, model: str, variants: Sequence[str], engine: str = "ort", baseline: str = "float", threads: int = 1
    ) -> list[float]:
        """Over the baseline on the same runtime, all in one run."""
        arguments = ["speed", *(self.path(model, variant) for variant in [baseline, *variants]), "--engine", engine]
        arguments += ["--threads", threads, "--recipe", recipe_of(model)]
        name = f"{model}.speed{threads}.{'+'.join([baseline, *variants])}"
        times = self.kept(name, lambda: self.script("referee.py", *arguments)[0])
        return [times[0]["ms"] / entry["ms"] for entry in times[1:]]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(row) + " |")


def print_figures(
    title: str,
    header: Sequence[str],
    figures: dict[str, list[float]],
    digits: int,
    average: Callable[[Sequence[float]], float],
) -> None:
    rows = figures | {"**mean**": [average(column) for column in zip(*figures.values(), strict=True)]}
    print_table(title, ["Model", *header], ([name, *(f"{v:.{digits}f}" for v in row)] for name, row in rows.items()))
