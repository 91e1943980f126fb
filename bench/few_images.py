"""Prints the mAP lost with two separate draws of 32 calibration images, as in docs/benchmarks.md."""

import random

from harness import Harness

DRAWN_IMAGES = 32


def main() -> None:
    harness = Harness(__doc__)
    images = sorted(harness.calibration.resolve().iterdir())
    random.Random(0).shuffle(images)
    variants = {}
    for draw in (1, 2):
        listing = harness.work / f"draw{draw}.txt"
        listing.write_text("\n".join(map(str, images[(draw - 1) * DRAWN_IMAGES : draw * DRAWN_IMAGES])))
        for model in harness.models:
            harness.quantize(model, f"draw{draw}", images=listing)
        variants[f"draw {draw}"] = f"draw{draw}"
    harness.print_losses(f"mAP lost with {DRAWN_IMAGES} calibration images", variants, harness.count_images())


if __name__ == "__main__":
    main()
