"""Prints what two transformer detectors lose and gain beside the peers, as in docs/benchmarks.md."""

from __future__ import annotations

import subprocess
import sys

from harness import DETRS, Harness, print_table

OURS = {"normal": [], "openvino": ["--target", "openvino"], "litert": ["--target", "litert"]}
PEERS = ["ort-expert", "nncf-ir"]
COLUMNS = ["`ort`", "`openvino`", "`litert`", "ONNX Runtime, expert", "NNCF on OpenVINO"]


def main() -> None:
    harness = Harness(__doc__)
    if not (exported := harness.path("detr_r50", "float")).exists():
        subprocess.run([sys.executable, harness.shared / "referee" / "detr.py", exported], check=True)
    for model in DETRS:
        runs = [harness.quantize(model, name, flags) for name, flags in OURS.items()]
        runs += [harness.peer(model, peer) for peer in PEERS]
        normal, expert = harness.speedups(model, ["normal", "ort-expert"])
        openvino, nncf = harness.speedups(model, ["openvino", "nncf-ir"], "openvino")
        names, baseline = [*OURS, *PEERS], harness.score(model, "float")
        rows = {
            "mAP lost": [f"{baseline - harness.score(model, name):.2f}" for name in names],
            "MB": [f"{harness.megabytes(model, name):.2f}" for name in names],
            "Speed-up over float": [f"{normal:.2f}", f"{openvino:.2f}", "", f"{expert:.2f}", f"{nncf:.2f}"],
            "Seconds to quantize": [f"{made['seconds']:.0f}" for made in runs],
        }
        title = f"{model}: {baseline:.2f} mAP and {harness.megabytes(model, 'float'):.1f} MB in float"
        print_table(title, ["", *COLUMNS], ([name, *row] for name, row in rows.items()))


if __name__ == "__main__":
    main()
