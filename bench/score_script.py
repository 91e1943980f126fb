"""Scores a model through the script of `detquant inspect --code python`, with pycocotools.

That is how a model that was cut before its decode is judged: the referee has no recipe for it. The script prepares the
image, runs the model, decodes and suppresses; the thresholds and the scoring are the referee's.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from harness import CHECKOUT, run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--val", type=Path, default=CHECKOUT.parent / "shared" / "coco" / "val")
    parser.add_argument("--detquant", default="detquant", help="the command")
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    script: dict[str, Any] = {"__name__": "script"}
    exec(run([args.detquant, "inspect", args.model, "--code", "python", "--json"])[0]["code"], script)
    script["CONF"] = 0.001
    session = script["load"]()
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(args.val / "instances.json")
        ids, categories = sorted(truth.imgs)[: args.limit], sorted(truth.cats)
        found = []
        for image in ids:
            pixels = script["cv2"].imread(str(args.val / "images" / truth.imgs[image]["file_name"]))
            for box, score, label in script["detect"](session, pixels):
                bbox = [*box[:2], *(box[2:] - box[:2])]
                found.append({"image_id": image, "category_id": categories[label], "bbox": bbox, "score": score})
        truth.dataset.setdefault("info", {})
        judge = COCOeval(truth, truth.loadRes(found), "bbox")
        judge.params.imgIds = ids
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    print(
        json.dumps({"images": len(ids), "map": round(100 * judge.stats[0], 2), "map50": round(100 * judge.stats[1], 2)})
    )


if __name__ == "__main__":
    main()
