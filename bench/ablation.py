"""Prints the mAP lost without each method, as in docs/benchmarks.md."""

from harness import Harness

METHODS = ["weighting", "equalisation", "gates", "floats", "refit", "feedback"]


def main() -> None:
    harness = Harness(__doc__)
    for model in harness.models:
        harness.quantize(model, "normal")
        for method in METHODS:
            harness.quantize(model, f"no-{method}", ["--without", method])
    variants = {"all methods": "normal"} | {f"without {method}": f"no-{method}" for method in METHODS}
    # Methods are chosen on the first half of the images.
    half = harness.count_images() // 2
    harness.print_losses(f"mAP lost on the first {half} images", variants, half)


if __name__ == "__main__":
    main()
