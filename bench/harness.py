"""Runs detquant, the peers, the scoring and the timing as separate programs, and keeps what each run measured."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
PEERS = ("expert", "layers-only", "nncf", "expert-named")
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


def runtime_of(variant: str) -> str:
    if variant in ("nncf", "openvino"):
        return "openvino"
    return "litert" if variant.startswith("litert") else "ort"


class Harness:
    """A run that is cut short goes on where it stopped. Delete the work folder to measure afresh."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("models", type=Path, nargs="+", help="float ONNX files, or folders of them")
        parser.add_argument("--calibration", type=Path, required=True, help="a folder of photos to quantize with")
        parser.add_argument("--images", type=Path, required=True, help="a folder of others to score on")
        parser.add_argument("--labels", type=Path, required=True, help="their COCO JSON file, which may list more")
        parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "bench", help="for models and results")
        parser.add_argument("--detquant", default=Path(sys.executable).with_name("detquant"), help="the command")
        options = parser.parse_args()
        files = [file for path in options.models for file in (sorted(path.glob("*.onnx")) if path.is_dir() else [path])]
        self.models: dict[str, Path] = {file.stem: file for file in files}
        self.calibration: Path = options.calibration
        self.images: Path = options.images
        self.labels: Path = options.labels
        self.work: Path = options.work
        self.command = options.detquant
        self.work.mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        path = self.work / f"{name}.json"
        if not path.exists():
            print("measuring", name, file=sys.stderr)
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())

    def path(self, model: str, variant: str) -> Path:
        kind = "xml" if variant == "nncf" else "tflite" if runtime_of(variant) == "litert" else "onnx"
        return self.models[model] if variant == "float" else self.work / f"{model}.{variant}.{kind}"

    def megabytes(self, model: str, variant: str) -> float:
        path = self.path(model, variant)
        files = [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
        return sum(file.stat().st_size for file in files) / 1e6

    def program(self, name: str, *arguments: object) -> tuple[Any, Record]:
        return run([sys.executable, Path(__file__).with_name(name), *arguments])

    def script(self, model: str, variant: str) -> Path:
        """What prepares its images and decodes its outputs. A peer's model has those of the float one."""
        variant = "float" if variant in PEERS else variant
        path = self.work / f"{model}.{variant}.py"
        if not path.exists():
            command = [self.command, "inspect", self.path(model, variant), self.calibration, "--code", "python"]
            path.write_text(run([*command, "--json"])[0]["code"])
        return path

    def quantize(self, model: str, variant: str, flags: Sequence[str] = (), images: Path | None = None) -> Record:
        def measure() -> Record:
            files = [self.path(model, "float"), images or self.calibration, "-o", self.path(model, variant)]
            result, cost = run([self.command, "quantize", *files, "--json", *flags], statuses=(0, 1))
            return {**result, **cost}

        return dict(self.kept(f"{model}.{variant}", measure))

    def peer(self, model: str, variant: str, *flags: str) -> Record:
        files = self.path(model, "float"), self.script(model, "float"), self.calibration, self.path(model, variant)

        def measure() -> Record:
            result, cost = self.program("peers.py", variant.removesuffix("-named"), *files, *flags)
            return {**result, **cost}

        return dict(self.kept(f"{model}.{variant}", measure))

    def score(self, model: str, variant: str) -> float:
        """By pycocotools."""
        files = self.path(model, variant), self.script(model, variant), self.images, self.labels
        arguments = "score.py", *files, "--runtime", runtime_of(variant)
        return float(self.kept(f"{model}.{variant}.score", lambda: self.program(*arguments)[0])["map"])

    def score_all(self, variants: Sequence[str]) -> None:
        """On every core, so nothing may be timed meanwhile."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda pair: self.score(*pair), product(self.models, ["float", *variants])))

    def loss(self, model: str, variant: str) -> float:
        return self.score(model, "float") - self.score(model, variant)

    def evaluate(self, model: str, variant: str, limit: int) -> float:
        """By `detquant eval`, which gives the same figures sooner."""
        data = [self.images, "--labels", self.labels, "--limit", limit]
        command = [self.command, "eval", self.path(model, variant), *data, "--json"]
        return float(self.kept(f"{model}.{variant}.eval{limit}", lambda: run(command)[0]["models"][0]["map"]))

    def count_images(self) -> int:
        return len(list(self.images.iterdir()))

    def print_losses(self, title: str, variants: dict[str, str], limit: int) -> None:
        """A row for each label and its variant."""
        rows = []
        for label, variant in variants.items():
            losses = [self.evaluate(m, "float", limit) - self.evaluate(m, variant, limit) for m in self.models]
            rows.append([label, *(f"{loss:.2f}" for loss in [fmean(losses), *losses])])
        print_table(title, ["", "mean", *self.models], rows)

    def speedups(
        self, model: str, variants: Sequence[str], runtime: str = "ort", baseline: str = "float", threads: int = 1
    ) -> list[float]:
        """Over the baseline on the same runtime, all in one run."""
        files = [file(model, variant) for variant in [baseline, *variants] for file in (self.path, self.script)]
        arguments = min(self.calibration.iterdir()), *files, "--runtime", runtime, "--threads", threads
        name = f"{model}.speed{threads}.{'+'.join([baseline, *variants])}"
        times = self.kept(name, lambda: self.program("timing.py", *arguments)[0])["ms"]
        return [times[0] / own for own in times[1:]]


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
