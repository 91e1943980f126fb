"""Prints the accuracy, speed and cost of detquant beside its peers, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean, geometric_mean

from harness import Harness, print_figures

COLUMNS = ["detquant", "`--effort quick`", "ONNX Runtime, expert", "NNCF on OpenVINO"]


def variants(model: str) -> list[str]:
    # The expert settings make a NanoDet that ONNX Runtime cannot run.
    return ["normal", "quick", "conv-only" if model == "nanodet_m_320" else "ort-expert", "nncf-ir"]


def main() -> None:
    harness = Harness(__doc__)
    losses, speeds, shares, seconds, memory = {}, {}, {}, {}, {}
    for model in harness.models:
        names = variants(model)
        runs = [harness.quantize(model, effort, ["--effort", effort]) for effort in names[:2]]
        shares[model] = [100 * run["integer_share"] for run in runs]
        runs += [harness.peer(model, peer) for peer in names[2:]]
        seconds[model] = [run["seconds"] for run in runs]
        memory[model] = [run["peak_mb"] for run in runs]
        speeds[model] = harness.speedups(model, names[:3]) + harness.speedups(model, names[3:], "openvino")
        baseline = harness.score(model, "float")
        losses[model] = [baseline, *(baseline - harness.score(model, name) for name in names)]
    print_figures("mAP lost", ["float mAP", *COLUMNS], losses, 2, fmean)
    print_figures("Speed-up over float (geometric mean)", COLUMNS, speeds, 2, geometric_mean)
    print_figures("Percent of multiply-adds in integer kernels", COLUMNS[:2], shares, 0, fmean)
    print_figures("Seconds to quantize", COLUMNS, seconds, 1, fmean)
    print_figures("Peak MB to quantize", COLUMNS, memory, 0, fmean)


if __name__ == "__main__":
    main()
