"""Prints the mAP lost without each method, and with few calibration images, as in docs/benchmarks.md."""

from __future__ import annotations

import random
from statistics import fmean

from harness import Harness, print_table

METHODS = ["weighting", "equalisation", "gates", "floats", "refit", "feedback"]
CHOOSING_IMAGES = 247  # Methods are chosen on the first half of the validation images.
FEW_IMAGES = 32


def row(harness: Harness, label: str, variant: str, limit: int | None) -> list[str]:
    losses = [harness.loss(model, variant, limit) for model in harness.models]
    return [label, *(f"{loss:.2f}" for loss in [fmean(losses), *losses])]


def main() -> None:
    harness = Harness(__doc__)
    header = ["", "mean", *harness.models]
    images = sorted(harness.calibration.resolve().iterdir())
    random.Random(0).shuffle(images)
    for model in harness.models:
        harness.quantize(model, "normal", ["--effort", "normal"])

    rows = [row(harness, f"{len(images)} images", "normal", None)]
    for draw in (1, 2):
        listing = harness.work / f"draw{draw}.txt"
        listing.write_text("\n".join(map(str, images[(draw - 1) * FEW_IMAGES : draw * FEW_IMAGES])))
        for model in harness.models:
            harness.quantize(model, f"draw{draw}", images=listing)
        rows.append(row(harness, f"{FEW_IMAGES} images, draw {draw}", f"draw{draw}", None))
    print_table("mAP lost with fewer calibration images", header, rows)

    rows = [row(harness, "all methods", "normal", CHOOSING_IMAGES)]
    for method in METHODS:
        for model in harness.models:
            harness.quantize(model, f"no-{method}", ["--without", method])
        rows.append(row(harness, f"without {method}", f"no-{method}", CHOOSING_IMAGES))
    print_table(f"mAP lost on the first {CHOOSING_IMAGES} images", header, rows)


if __name__ == "__main__":
    main()
