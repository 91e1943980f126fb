"""Prints what ONNX Runtime's expert settings lose with the nodes that `compare` names left in float."""

from statistics import fmean

from harness import Harness, print_figures, run


def main() -> None:
    harness = Harness(__doc__)
    losses = {}
    for model in harness.models:
        harness.peer(model, "expert")
        files = harness.path(model, "float"), harness.path(model, "expert"), harness.calibration
        compared, _ = run([harness.command, "compare", *files, "--limit", 8, "--json"], statuses=(0, 1))
        named = {node for finding in compared["findings"] for node in finding["float_nodes"]}
        harness.peer(model, "expert-named", "--also-float", *named)
        losses[model] = [harness.loss(model, "expert"), harness.loss(model, "expert-named")]
    print_figures("mAP lost", ["As it was", "With those in float"], losses, 2, fmean)


if __name__ == "__main__":
    main()
