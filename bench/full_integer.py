"""Prints what fully integer models lose, as in docs/benchmarks.md."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from harness import Harness, print_figures, print_table

FULL_INTEGER = ["--full-integer", "--io", "int8"]
CUT = {"litert-full": FULL_INTEGER, "litert-per-tensor": [*FULL_INTEGER, "--per-tensor"]}


def loss_with_decode(harness: Harness, model: str) -> str:
    if harness.quantize(model, "litert-full")["head"]["family"] not in ("yolov5", "yolov8"):
        return ""
    harness.quantize(model, "litert-decode", [*FULL_INTEGER, "--keep-decode"])
    return f"{harness.loss(model, 'litert-decode'):.2f}"


def left_on_cpu(harness: Harness, model: str, variant: str) -> str:
    """The operators that Arm's compiler does not put on an Ethos-U55."""

    def measure() -> str:
        command = [Path(sys.executable).with_name("vela"), harness.path(model, variant), "--show-cpu-operations"]
        command += ["--accelerator-config", "ethos-u55-128", "--output-dir", harness.work / "vela"]
        return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout

    operators = re.findall(r"CPU: (\w+)", harness.kept(f"{model}.{variant}.vela", measure))
    return ", ".join(f"{operators.count(name)} {name}" for name in sorted(set(operators))) or "none"


def main() -> None:
    harness = Harness(__doc__)
    losses, rows = {}, []
    for model in harness.models:
        for name, flags in CUT.items():
            harness.quantize(model, name, flags)
    harness.score_all(list(CUT))
    for model in harness.models:
        losses[model] = [harness.loss(model, name) for name in CUT]
        rows.append([model, loss_with_decode(harness, model), left_on_cpu(harness, model, "litert-full")])
    print_figures("mAP lost", ["Cut before the decode", "`--per-tensor`"], losses, 2, fmean)
    print_table("With the decode, and on an NPU", ["Model", "`--keep-decode`", "Left on the CPU"], rows)


if __name__ == "__main__":
    main()
