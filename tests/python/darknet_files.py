"""Seeded weights for a Darknet cfg file."""

import numpy as np


def sections_of(text):
    sections = []
    for line in (line.split("#")[0].replace(" ", "").strip() for line in text.splitlines()):
        if line.startswith("["):
            sections.append({"kind": line[1:-1]})
        elif line:
            sections[-1].update([line.split("=")])
    return sections


def numbers(section, key):
    return [float(n) if "." in n else int(n) for n in section[key].split(",")]


def write_weights(text, path, seed=0):
    """Of a size that keeps the activations near 1 in a deep network."""
    random, (net, *layers) = np.random.default_rng(seed), sections_of(text)
    channels, parts = [], []
    for layer, after in zip(layers, [*layers[1:], net], strict=True):
        count = channels[-1] if channels else int(net["channels"])
        if layer["kind"] == "route":
            count = sum(channels[n] for n in numbers(layer, "layers")) // int(layer.get("groups", 1))
        if layer["kind"] == "convolutional":
            length = count // int(layer.get("groups", 1)) * int(layer["size"]) ** 2
            count = int(layer["filters"])
            parts.append(random.uniform(-0.3, 0.3, count))
            if layer.get("batch_normalize") == "1":
                parts += [random.uniform(*span, count) for span in ((0.7, 1.3), (-0.2, 0.2), (0.7, 1.3))]
            reach = (0.6 if after["kind"] == "shortcut" else 2.2) / length**0.5
            parts.append((random.random(count * length, np.float32) - 0.5) * np.float32(2 * reach))
        channels.append(count)
    with open(path, "wb") as file:
        file.write(np.int32([0, 2, 5, 0, 0]).tobytes())
        for part in parts:
            file.write(np.float32(part).tobytes())
    return path
