"""Quantizes as the peer ort-expert does, but with the nodes that `compare` names left in float, and scores that."""

import argparse
import importlib
import json
import subprocess
import sys
from pathlib import Path

from harness import CHECKOUT, RECIPES, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("expert", type=Path, help="what ort-expert made of it")
    parser.add_argument("--shared", type=Path, default=CHECKOUT.parent / "shared")
    parser.add_argument("--command", default="detquant")
    args = parser.parse_args()
    source, output = args.shared / "models" / "float" / f"{args.model}.onnx", args.expert.with_suffix(".named.onnx")
    images = args.shared / "coco" / "calibration" / "images"
    compared, _ = run([args.command, "compare", source, args.expert, images, "--limit", 8, "--json"], statuses=[1])
    named = {node for finding in compared["findings"] for node in finding["float_nodes"]}

    sys.path.append(str(args.shared / "referee"))
    peers = importlib.import_module("peers")
    tail = peers.decode_tail
    vars(peers)["decode_tail"] = lambda graph: [*tail(graph), *named]
    sys.argv[1:] = ["ort-expert", RECIPES[args.model], str(source), str(output)]
    peers.main()
    convolutions = [node.name for node in peers.onnx.load(source).graph.node if node.op_type == "Conv"]
    print(json.dumps({"findings": len(compared["findings"]), "convolutions": len(named & set(convolutions))}))
    subprocess.run(
        [sys.executable, args.shared / "referee" / "referee.py", "score", RECIPES[args.model], output], check=True
    )


if __name__ == "__main__":
    main()
