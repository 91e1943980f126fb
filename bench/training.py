"""Prints what `--effort thorough` gains over `normal`, as in docs/benchmarks.md."""

from __future__ import annotations

from itertools import product
from statistics import fmean

from harness import Harness, print_figures, run

THOROUGH = ["--effort", "thorough", "--steps", "120"]
FULL_INTEGER = ["--target", "litert", "--full-integer", "--io", "int8"]
FLAGS = {
    "normal": [],
    "tensorrt": ["--target", "tensorrt"],
    "litert-full": FULL_INTEGER,
    "litert-per-tensor": [*FULL_INTEGER, "--per-tensor"],
}


def make_both(harness: Harness, model: str, variant: str) -> list[str]:
    harness.quantize(model, variant, FLAGS[variant])
    harness.quantize(model, f"{variant}-trained", [*FLAGS[variant], *THOROUGH])
    return [variant, f"{variant}-trained"]


def agreement(harness: Harness, model: str, variant: str) -> float:
    files = harness.path(model, "float"), harness.path(model, variant), harness.images
    command = [harness.command, "compare", *files, "--limit", harness.count_images() // 2, "--json"]
    return float(harness.kept(f"{model}.{variant}.agreement", lambda: run(command, (0, 1))[0]["agreement"]))


def main() -> None:
    harness = Harness(__doc__)
    losses = {}
    for model, variant in product(harness.models, FLAGS):
        pair = make_both(harness, model, variant)
        losses[f"{model}, {variant}"] = [harness.loss(model, name) for name in pair]
    print_figures("mAP lost", ["`normal`", "`thorough`"], losses, 2, fmean)

    rows = {}
    for model in harness.models:
        pair = make_both(harness, model, "normal")
        [speedup] = harness.speedups(model, pair[1:], baseline=pair[0])
        rows[model] = [*(agreement(harness, model, name) for name in pair), speedup]
    print_figures("Agreement on unseen images", ["`normal`", "`thorough`", "Speed-up"], rows, 2, fmean)


if __name__ == "__main__":
    main()
