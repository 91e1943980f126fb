"""The mistake that a general quantizer makes on a detector, and no other: one 8-bit scale for the whole output."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from PIL import Image


def write_shared_scale_model(source: Path, images: Path, output: Path) -> float:
    """Copies the float model with one uint8 Q/DQ pair on its output, and returns that pair's scale."""
    low, high = _output_range(source, images)
    scale = (high - low) / 255
    model = onnx.load(source)
    graph = model.graph
    name = graph.output[0].name
    producer = next(node for node in graph.node if name in node.output)
    producer.output[0] = "exact"
    graph.initializer.append(numpy_helper.from_array(np.array(scale, np.float32), "scale"))
    graph.initializer.append(numpy_helper.from_array(np.array(round(-low / scale), np.uint8), "zero_point"))
    graph.node.append(helper.make_node("QuantizeLinear", ["exact", "scale", "zero_point"], ["codes"]))
    graph.node.append(helper.make_node("DequantizeLinear", ["codes", "scale", "zero_point"], [name]))
    onnx.save(model, output)
    return scale


def _output_range(model: Path, images: Path) -> tuple[float, float]:
    session = onnxruntime.InferenceSession(model)
    port = session.get_inputs()[0]
    low = high = 0.0
    for path in images.iterdir():
        pixels = np.asarray(Image.open(path).resize((port.shape[3], port.shape[2])), np.float32) / 255
        (values,) = session.run(None, {port.name: pixels.transpose(2, 0, 1)[None]})
        low, high = min(low, float(values.min())), max(high, float(values.max()))
    return low, high
