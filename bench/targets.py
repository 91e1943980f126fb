"""Prints the accuracy and speed of each target, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean, geometric_mean

from harness import Harness, print_figures, run

TARGETS = ["openvino", "tensorrt", "litert"]
FULL_INTEGER = ["--full-integer", "--io", "int8"]
CUT = {"litert-full": FULL_INTEGER, "litert-per-tensor": [*FULL_INTEGER, "--per-tensor"]}


def main() -> None:
    harness = Harness(__doc__)
    losses, shares, speeds, cut_losses = {}, {}, {}, {}
    for model in harness.models:
        baseline = harness.score(model, "float")
        shares[model] = [100 * harness.quantize(model, name, ["--target", name])["integer_share"] for name in TARGETS]
        harness.peer(model, "nncf-ir")
        losses[model] = [baseline - harness.score(model, name) for name in ["nncf-ir", *TARGETS]]

        for name, flags in CUT.items():
            harness.quantize(model, name, flags)
        cut_losses[model] = [baseline - harness.score_cut(model, name) for name in CUT]

        if not (converted := harness.path(model, "litert-float")).exists():
            run([harness.command, "convert", harness.path(model, "float"), "-o", converted, "--json"])
        speeds[model] = harness.speedups(model, ["nncf-ir", "openvino"], "openvino")
        speeds[model] += harness.speedups(model, ["litert", "litert-full"], "litert", baseline="litert-float")

    print_figures("mAP lost", ["NNCF on OpenVINO", *TARGETS], losses, 2, fmean)
    print_figures("Percent of multiply-adds in integer kernels", TARGETS, shares, 0, fmean)
    print_figures("mAP lost, fully integer", ["per channel", "per tensor"], cut_losses, 2, fmean)
    header = ["NNCF on OpenVINO", "openvino", "litert", "litert, fully integer"]
    print_figures("Speed-up over float on the same runtime (geometric mean)", header, speeds, 2, geometric_mean)


if __name__ == "__main__":
    main()
