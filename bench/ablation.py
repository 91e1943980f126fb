"""Prints the mAP lost without each method, as in docs/benchmarks.md."""

from harness import Harness

METHODS = ["weighting", "equalisation", "gates", "floats", "refit", "feedback"]
CHOOSING_IMAGES = 247  # Methods are chosen on the first half of the validation images.


def main() -> None:
    harness = Harness(__doc__)
    for model in harness.models:
        harness.quantize(model, "normal")
        for method in METHODS:
            harness.quantize(model, f"no-{method}", ["--without", method])
    variants = {"all methods": "normal"} | {f"without {method}": f"no-{method}" for method in METHODS}
    harness.print_losses(f"mAP lost on the first {CHOOSING_IMAGES} images", variants, CHOOSING_IMAGES)


if __name__ == "__main__":
    main()
