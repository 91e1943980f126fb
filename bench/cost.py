"""Prints the time and memory that quantizing takes beside the peers, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean

from harness import Harness, expert_peer, print_figures

PROGRAMS = ["detquant", "ONNX Runtime, expert", "NNCF"]


def main() -> None:
    harness = Harness(__doc__)
    figures = {}
    for model in harness.models:
        peers = [harness.peer(model, peer) for peer in (expert_peer(model), "nncf-ir")]
        runs = [harness.quantize(model, "normal"), *peers]
        figures[model] = [made[key] for key in ("seconds", "peak_mb") for made in runs]
    header = [f"{program}, {unit}" for unit in ("s", "MiB") for program in PROGRAMS]
    print_figures("The cost of quantizing", header, figures, 1, fmean)


if __name__ == "__main__":
    main()
