"""Times a call of `Detector` beside the runtime's inference alone, and beside Ultralytics' predict if that is there."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

import detquant
from harness import print_table
from programs import load_script
from timing import in_turns

TURNS = 25
CALLS_IN_A_TURN = 6
# ONNX Runtime's and PyTorch's threads spin on after a call, and would slow the next program's turn.
SECONDS_TO_REST = 0.2


def time_in_bursts(calls: list[Callable[[], object]]) -> list[list[float]]:
    """The milliseconds of each call in each turn. Each runs alone for some frames, as on a video."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, own in zip(calls, times, strict=True):
            time.sleep(SECONDS_TO_REST)
            own += in_turns([call], CALLS_IN_A_TURN)
    return times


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
        options = script["onnxruntime"].SessionOptions()
        options.intra_op_num_threads = threads
        calls: list[Callable[[], object]] = [
            partial(script["onnxruntime"].InferenceSession(args.model, options).run, None, script["prepare"](frame)[0]),
            partial(detquant.Detector(args.model, threads=threads), frame, bgr=True),
        ]
        # It always takes every core.
        if threads == os.cpu_count() and importlib.util.find_spec("ultralytics"):
            model = importlib.import_module("ultralytics").YOLO(args.model, task="detect")
            calls.append(partial(model.predict, frame, verbose=False))
        inference, *others = time_in_bursts(calls)
        # A shared machine's speed drifts, so only times of one turn are compared.
        ratios = [median(map(truediv, own, inference)) for own in others]
        rows.append([str(threads), f"{median(inference):.1f}", *(f"{ratio:.3f}" for ratio in ratios)])
    print_table("Times as long as inference", ["Threads", "Inference, ms", "`Detector`", "Ultralytics"], rows)


if __name__ == "__main__":
    main()
