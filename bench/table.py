"""Prints the accuracy, speed, size and cost of each target beside the peers, as in docs/benchmarks.md."""

from __future__ import annotations

from statistics import fmean, geometric_mean

from harness import Harness, Record, print_figures, run

OURS = {
    "normal": [],
    "quick": ["--effort", "quick"],
    "openvino": ["--target", "openvino"],
    "tensorrt": ["--target", "tensorrt"],
    "litert": ["--target", "litert"],
}
COLUMNS = ["`ort`", "`ort`, quick", "`openvino`", "`tensorrt`", "`litert`", "ONNX Runtime, expert", "NNCF on OpenVINO"]
PEERS = ["expert", "nncf"]


def quantize(harness: Harness, model: str) -> list[Record]:
    ours = [harness.quantize(model, name, flags) for name, flags in OURS.items()]
    return ours + [harness.peer(model, peer) for peer in PEERS]


def speedups(harness: Harness, model: str) -> list[float]:
    """Each on its own runtime, which leaves TensorRT out."""
    if not (converted := harness.path(model, "litert-float")).exists():
        run([harness.command, "convert", harness.path(model, "float"), "-o", converted, "--json"])
    normal, quick, expert = harness.speedups(model, ["normal", "quick", "expert"])
    openvino, nncf = harness.speedups(model, ["openvino", "nncf"], "openvino")
    [litert] = harness.speedups(model, ["litert"], "litert", baseline="litert-float")
    return [normal, quick, openvino, litert, expert, nncf]


def main() -> None:
    harness = Harness(__doc__)
    losses, speeds, shares, sizes, costs = {}, {}, {}, {}, {}
    names = [*OURS, *PEERS]
    for model in harness.models:
        runs = quantize(harness, model)
        shares[model] = [100 * made["integer_share"] for made in runs[: len(OURS)]]
        sizes[model] = [harness.megabytes(model, name) for name in ["float", *names]]
        costs[model] = [made[key] for key in ("seconds", "peak_mb") for made in (runs[0], *runs[len(OURS) :])]
        speeds[model] = speedups(harness, model)
    harness.score_all(names)
    for model in harness.models:
        losses[model] = [harness.score(model, "float"), *(harness.loss(model, name) for name in names)]
    print_figures("mAP lost", ["float mAP", *COLUMNS], losses, 2, fmean)
    timed = [column for column in COLUMNS if column != "`tensorrt`"]
    print_figures("Speed-up over float (geometric mean)", timed, speeds, 2, geometric_mean)
    print_figures("Percent of multiply-adds in integer kernels", COLUMNS[: len(OURS)], shares, 0, fmean)
    print_figures("MB on disk", ["float", *COLUMNS], sizes, 1, fmean)
    header = [f"{program}, {unit}" for unit in ("s", "MiB") for program in ("detquant", *COLUMNS[len(OURS) :])]
    print_figures("The cost of quantizing", header, costs, 1, fmean)


if __name__ == "__main__":
    main()
