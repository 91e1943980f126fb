"""Prints the accuracy and speed of each target, as in docs/benchmarks.md."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean, geometric_mean

from harness import RECIPES, Harness, print_figures, print_table, run

TARGETS = ["openvino", "tensorrt", "litert"]
FULL_INTEGER = ["--full-integer", "--io", "int8"]
CUT = {"litert-full": FULL_INTEGER, "litert-per-tensor": [*FULL_INTEGER, "--per-tensor"]}
# The referee has recipes for normalised coordinates for these families alone.
NORMALISED = {"yolov5", "yolov8"}


def loss_with_decode(harness: Harness, model: str) -> float:
    harness.quantize(model, "litert-decode", [*FULL_INTEGER, "--keep-decode"])
    return harness.score(model, "float") - harness.score(model, "litert-decode", f"{RECIPES[model]}-normalised")


def left_on_cpu(harness: Harness, model: str, variant: str) -> str:
    """The operators that Arm's compiler does not put on an Ethos-U55."""

    def measure() -> str:
        command = [Path(sys.executable).with_name("vela"), harness.path(model, variant), "--show-cpu-operations"]
        command += ["--accelerator-config", "ethos-u55-128", "--output-dir", harness.work / "vela"]
        return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout

    operators = re.findall(r"CPU: (\w+)", harness.kept(f"{model}.{variant}.vela", measure))
    return ", ".join(f"{operators.count(name)} {name}" for name in sorted(set(operators))) or "none"


def speedups(harness: Harness, model: str) -> list[float]:
    if not (converted := harness.path(model, "litert-float")).exists():
        run([harness.command, "convert", harness.path(model, "float"), "-o", converted, "--json"])
    on_openvino = harness.speedups(model, ["nncf-ir", "openvino"], "openvino")
    return on_openvino + harness.speedups(model, ["litert", "litert-full"], "litert", baseline="litert-float")


def main() -> None:
    harness = Harness(__doc__)
    losses, shares, speeds, cut_losses, integer_rows = {}, {}, {}, {}, []
    for model in harness.models:
        baseline = harness.score(model, "float")
        shares[model] = [100 * harness.quantize(model, name, ["--target", name])["integer_share"] for name in TARGETS]
        harness.peer(model, "nncf-ir")
        losses[model] = [baseline - harness.score(model, name) for name in ["nncf-ir", *TARGETS]]
        for name, flags in CUT.items():
            harness.quantize(model, name, flags)
        cut_losses[model] = [baseline - harness.score_cut(model, name) for name in CUT]
        with_decode = f"{loss_with_decode(harness, model):.2f}" if RECIPES[model] in NORMALISED else ""
        integer_rows.append([model, with_decode, left_on_cpu(harness, model, "litert-full")])
        speeds[model] = speedups(harness, model)

    print_figures("mAP lost", ["NNCF on OpenVINO", *TARGETS], losses, 2, fmean)
    print_figures("Percent of multiply-adds in integer kernels", TARGETS, shares, 0, fmean)
    print_figures("mAP lost, fully integer", ["per channel", "per tensor"], cut_losses, 2, fmean)
    print_table("Fully integer", ["Model", "mAP lost with `--keep-decode`", "Vela leaves on the CPU"], integer_rows)
    header = ["NNCF on OpenVINO", "openvino", "litert", "litert, fully integer"]
    print_figures("Speed-up over float on the same runtime (geometric mean)", header, speeds, 2, geometric_mean)


if __name__ == "__main__":
    main()
