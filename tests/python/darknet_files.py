"""Weights for a Darknet cfg file."""

import numpy as np


def sections_of(text):
    sections = []
    for line in (line.split("#")[0].replace(" ", "").strip() for line in text.splitlines()):
        if line.startswith("["):
            sections.append({"kind": line[1:-1]})
        elif line:
            sections[-1].update([line.split("=")])
    return sections


def convolutions(text):
    """For each: its filters, their length, whether it is normalised, and whether a shortcut follows."""
    (net, *layers), channels = sections_of(text), []
    for layer, after in zip(layers, [*layers[1:], net], strict=True):
        count = channels[-1] if channels else int(net["channels"])
        if layer["kind"] == "route":
            count = sum(channels[int(n)] for n in layer["layers"].split(",")) // int(layer.get("groups", 1))
        if layer["kind"] == "convolutional":
            length = count // int(layer.get("groups", 1)) * int(layer["size"]) ** 2
            count = int(layer["filters"])
            yield count, length, layer.get("batch_normalize") == "1", after["kind"] == "shortcut"
        channels.append(count)


def write_weights(text, path, seed=0):
    """Of a size that keeps the activations near 1 in a deep network."""
    random, parts = np.random.default_rng(seed), []
    for count, length, normalised, residual in convolutions(text):
        parts.append(random.uniform(-0.3, 0.3, count))
        if normalised:
            parts += [random.uniform(*span, count) for span in ((0.7, 1.3), (-0.2, 0.2), (0.7, 1.3))]
        reach = (0.6 if residual else 2.2) / length**0.5
        parts.append((random.random(count * length, np.float32) - 0.5) * np.float32(2 * reach))
    path.write_bytes(np.int32([0, 2, 5, 0, 0]).tobytes() + np.concatenate(parts, dtype=np.float32).tobytes())
    return path


def weights_for_opencv(text, path):
    """OpenCV adds 1e-6 to a variance where Darknet adds 1e-5, so these variances hold the difference."""
    values, start = np.fromfile(path, np.float32), 5
    for count, length, normalised, _ in convolutions(text):
        if normalised:
            values[start + 3 * count : start + 4 * count] += 9e-6
        start += count * (length + (4 if normalised else 1))
    return values.view(np.uint8)
