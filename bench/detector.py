"""Times a call of `Detector` beside the runtime's inference alone, and beside Ultralytics' predict if that is there."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import detquant
from harness import print_table
from programs import load_script, on_runtime
from timing import in_turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("photo", type=Path)
    args = parser.parse_args()
    with tempfile.NamedTemporaryFile("w") as file:
        print(detquant.inspect(args.model, args.photo, code="python").code, file=file, flush=True)
        script = load_script(Path(file.name))
    frame = script["cv2"].resize(script["cv2"].imread(str(args.photo)), (640, 480))
    rows = []
    for threads in sorted({1, os.cpu_count() or 1}):
        calls: list[Callable[[], object]] = [
            partial(on_runtime(args.model, "ort", threads, script), script["prepare"](frame)[0]),
            partial(detquant.Detector(args.model, threads=threads), frame, bgr=True),
        ]
        times = in_turns(calls, rounds=100)
        # It takes every core, and its threads spin on after a call, so it gets a turn of its own.
        if threads == os.cpu_count() and importlib.util.find_spec("ultralytics"):
            model = importlib.import_module("ultralytics").YOLO(args.model, task="detect")
            times += in_turns([partial(model.predict, frame, verbose=False)], rounds=100)
        rows.append([str(threads), f"{times[0]:.1f}", *(f"{own / times[0]:.2f}" for own in times[1:])])
    print_table("Times as long as inference", ["Threads", "Inference, ms", "`Detector`", "Ultralytics"], rows)


if __name__ == "__main__":
    main()
