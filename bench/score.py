"""Prints a model's mAP by pycocotools. Its classes must be the categories of the labels, in the order of their ids."""

from __future__ import annotations

import argparse
import contextlib
import io
import json
from pathlib import Path

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from programs import load_script, on_runtime

# The usual threshold for mAP.
SCORING_CONF = 0.001


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "script", "images", "labels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--runtime", default="ort")
    args = parser.parse_args()

    script = load_script(args.script)
    run = on_runtime(args.model, args.runtime, 1, script)
    script.update(CONF=SCORING_CONF, run=lambda _session, inputs: run(inputs))
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(args.labels)
        files = {key: args.images / image["file_name"] for key, image in truth.imgs.items()}
        ids, categories = sorted(key for key, file in files.items() if file.exists()), sorted(truth.cats)
        found = []
        for image in ids:
            for box, score, label in script["detect"](None, script["cv2"].imread(str(files[image]))):
                # Some models have a class for each of COCO's ids, the unused ones too.
                category = categories[label] if len(script["NAMES"]) == len(categories) else label + 1
                bbox = [*box[:2], *(box[2:] - box[:2])]
                found.append({"image_id": image, "category_id": category, "bbox": bbox, "score": score})
        truth.dataset.setdefault("info", {})
        judge = COCOeval(truth, truth.loadRes(found) if found else COCO(), "bbox")
        judge.params.imgIds = ids
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    print(json.dumps({"images": len(ids), "map": 100 * judge.stats[0]}))


if __name__ == "__main__":
    main()
