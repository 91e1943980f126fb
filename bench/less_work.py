"""Prints what NMS inside, a 16:9 input and hard-swish do to speed and accuracy, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean, geometric_mean

from harness import RECIPES, Harness, expert_peer, print_figures, run

# Three fifths of each YOLO's height, rounded up to its stride.
WIDE = {
    "yolov5n": "640x384",
    "yolov8n": "640x384",
    "yolo11n_320": "320x192",
    "yolo26n": "640x384",
    "yolox_nano": "416x256",
}
# The usual threshold for mAP, at which nearly every cell is a candidate.
SCORING_CONF = 0.001


def export(harness: Harness, model: str, variant: str, *flags: object) -> None:
    files = [harness.path(model, "normal"), "-o", harness.path(model, variant)]
    run([harness.command, "export", *files, "--nms", "batch", "--overwrite", "--json", *flags])


def loss_by_nms(harness: Harness, model: str) -> float:
    export(harness, model, "nms-all", "--conf", SCORING_CONF)
    arguments = ["score", RECIPES[model], harness.path(model, "nms-all"), "--nms-inside"]
    inside = harness.kept(f"{model}.nms-all.score", lambda: harness.script("referee.py", *arguments)[0])
    return harness.score(model, "normal") - float(inside["map"])


def main() -> None:
    harness = Harness(__doc__)
    speeds, losses, wide = {}, {}, {}
    for model in harness.models:
        harness.peer(model, expert := expert_peer(model))
        harness.quantize(model, "normal")
        harness.quantize(model, "hard-swish", ["--hard-swish"])
        export(harness, model, "nms")
        speeds[model] = [
            speedup
            for threads in (1, 2)
            for speedup in harness.speedups(model, ["normal", "nms", "hard-swish"], baseline=expert, threads=threads)
        ]
        by_hard_swish = harness.score(model, "normal") - harness.score(model, "hard-swish")
        losses[model] = [loss_by_nms(harness, model), by_hard_swish]
        if model in WIDE:
            harness.quantize(model, "wide", ["--size", WIDE[model]])
            wide[model] = [harness.speedups(model, ["wide"], baseline="normal", threads=n)[0] for n in (1, 2)]
    columns = ["No flags", "`--nms batch`", "`--hard-swish`"]
    header = [*columns, *(f"{column}, 2 threads" for column in columns)]
    print_figures("Speed-up over ONNX Runtime's expert settings", header, speeds, 2, geometric_mean)
    print_figures("mAP lost beside the default file", columns[1:], losses, 2, fmean)
    if wide:
        print_figures("Speed-up by a 16:9 input", ["1 thread", "2 threads"], wide, 2, geometric_mean)


if __name__ == "__main__":
    main()
