"""Prints the median milliseconds of some models, which run in turns so that a busy machine slows them alike."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from programs import inputs_for, load_script, on_runtime

ROUNDS = 40
# A runtime allocates and tunes during its first runs.
WARM_UP_ROUNDS = 4


def in_turns(calls: Sequence[Callable[[], object]], rounds: int = ROUNDS) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(WARM_UP_ROUNDS + rounds):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(1000 * (time.perf_counter() - start))
    return [median(own[WARM_UP_ROUNDS:]) for own in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("files", type=Path, nargs="+", help="a model and then its script, for each")
    parser.add_argument("--runtime", default="ort")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    calls = []
    for model, script in zip(args.files[::2], map(load_script, args.files[1::2]), strict=True):
        calls.append(partial(on_runtime(model, args.runtime, args.threads, script), inputs_for(script, args.photo)))
    print(json.dumps({"ms": in_turns(calls)}))


if __name__ == "__main__":
    main()
