"""Prints what NMS inside, a 16:9 input and hard-swish do to speed and accuracy, as in docs/benchmarks.md."""

from __future__ import annotations

import math
from statistics import fmean, geometric_mean

from harness import Harness, print_figures, run
from score import SCORING_CONF

COARSEST_STRIDE = 32


def wide_size(harness: Harness, model: str) -> str:
    """Three fifths of its height, rounded up to the stride."""
    width, height = harness.quantize(model, "normal")["preprocess"]["size"]
    return f"{width}x{math.ceil(0.6 * height / COARSEST_STRIDE) * COARSEST_STRIDE}"


def export(harness: Harness, model: str, variant: str, *flags: object) -> None:
    files = [harness.path(model, "normal"), "-o", harness.path(model, variant)]
    run([harness.command, "export", *files, "--nms", "batch", "--overwrite", "--json", *flags])


def loss_by_nms(harness: Harness, model: str) -> float:
    export(harness, model, "nms-all", "--conf", SCORING_CONF)
    return harness.score(model, "normal") - harness.score(model, "nms-all")


def main() -> None:
    harness = Harness(__doc__)
    speeds, losses, wide = {}, {}, {}
    for model in harness.models:
        harness.peer(model, "expert")
        harness.quantize(model, "normal")
        harness.quantize(model, "hard-swish", ["--hard-swish"])
        export(harness, model, "nms")
        speeds[model] = [
            speedup
            for threads in (1, 2)
            for speedup in harness.speedups(model, ["normal", "nms", "hard-swish"], baseline="expert", threads=threads)
        ]
        by_hard_swish = harness.score(model, "normal") - harness.score(model, "hard-swish")
        losses[model] = [loss_by_nms(harness, model), by_hard_swish]
        if "YOLO" in harness.quantize(model, "normal")["head"]["title"]:
            harness.quantize(model, "wide", ["--size", wide_size(harness, model)])
            wide[model] = [harness.speedups(model, ["wide"], baseline="normal", threads=n)[0] for n in (1, 2)]
    columns = ["No flags", "`--nms batch`", "`--hard-swish`"]
    header = [*columns, *(f"{column}, 2 threads" for column in columns)]
    print_figures("Speed-up over ONNX Runtime's expert settings", header, speeds, 2, geometric_mean)
    print_figures("mAP lost beside the default file", columns[1:], losses, 2, fmean)
    if wide:
        print_figures("Speed-up by a 16:9 input", ["1 thread", "2 threads"], wide, 2, geometric_mean)


if __name__ == "__main__":
    main()
