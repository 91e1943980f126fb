"""Draws the README's picture from the files that `make demo` leaves."""

import argparse
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import detquant

HEADING = 40
GAP = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/demo"), help="the demo's folder")
    parser.add_argument("--scene", default="0000.jpg", help="one of its validation images")
    parser.add_argument("--output", type=Path, default=Path("docs/picture.jpg"))
    options = parser.parse_args()
    scene, drawn = options.folder / "val" / "images" / options.scene, options.folder / "drawn.png"
    models = {
        "Float": Path(__file__).with_name("shapes.onnx"),
        "Boxes and scores on one 8-bit scale": options.folder / "shapes.shared-scale.onnx",
        "INT8 from detquant": options.folder / "shapes.int8.onnx",
    }
    times = detquant.bench(list(models.values())).models
    width, height = Image.open(scene).size
    picture = Image.new("RGB", (len(models) * (width + GAP) - GAP, HEADING + height), "white")
    for index, (title, model) in enumerate(models.items()):
        detquant.detect(model, scene, output=drawn)
        caption = f"{title}: {times[index].speedup:.1f}x as fast" if model.name.endswith("int8.onnx") else title
        left = index * (width + GAP)
        picture.paste(Image.open(drawn), (left, HEADING))
        ImageDraw.Draw(picture).text(
            (left + width / 2, HEADING / 2), caption, "black", ImageFont.load_default(22), "mm"
        )
    picture.save(options.output, quality=88)


if __name__ == "__main__":
    main()
