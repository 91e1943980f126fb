"""Prints what models for a Snapdragon's NPU lose, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean

from harness import Harness, print_figures


def main() -> None:
    harness = Harness(__doc__)
    figures = {}
    for model in harness.models:
        made = harness.quantize(model, "qnn", ["--target", "qnn", "--full-integer"])
        loss = harness.loss(model, "qnn")
        figures[model] = [loss, made["int16_share"], len(made["qnn"]["cpu_nodes"]), made["qnn"]["output_error"]]
    header = ["mAP lost", "Share with 16 bits", "Nodes on the CPU", "Error on the simulator"]
    print_figures("For QNN, fully integer", header, figures, 2, fmean)


if __name__ == "__main__":
    main()
