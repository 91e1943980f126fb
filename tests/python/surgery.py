"""Rebuilds the sample detector's decode as other exporters write theirs."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE, CELLS, CLASSES = 512, 5376, 5
KEPT = 20


class Surgery:
    def __init__(self, path):
        self.model = onnx.load(path)
        self.graph = self.model.graph

    def add(self, op, *inputs, outputs=1, **attributes):
        """Inputs that are no names become constants: floats as float32, and whole numbers as int64."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        made = [f"{op}_{len(self.graph.node)}_{index}" for index in range(outputs)]
        self.graph.node.append(helper.make_node(op, names, made, **attributes))
        return made[0] if outputs == 1 else made

    def constant(self, value):
        array, name = np.asarray(value), f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(
            numpy_helper.from_array(np.float32(array) if array.dtype == float else array, name)
        )
        return name

    def input(self, name, kind, shape):
        self.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def floats(self, tensor):
        return self.add("Cast", tensor, to=TensorProto.FLOAT)

    def columns(self, tensor, begin, end):
        return self.add("Slice", tensor, [begin], [end], [-1])

    def boxes_and_scores(self):
        """Corners [B, N, 4] and scores [B, N, C]."""
        rows = self.add("Transpose", "output0", perm=[0, 2, 1])
        centres, half = self.columns(rows, 0, 2), self.add("Mul", self.columns(rows, 2, 4), 0.5)
        boxes = self.add("Concat", self.add("Sub", centres, half), self.add("Add", centres, half), axis=2)
        return boxes, self.columns(rows, 4, 4 + CLASSES)

    def suppress(self, boxes, scores, settings=([KEPT], [0.65], [0.25])):
        """For one image: the survivors' boxes [K, 4], scores [K, 1] and classes [K, 1], class by class."""
        by_class = self.add("Transpose", scores, perm=[0, 2, 1])
        chosen = self.add("NonMaxSuppression", boxes, by_class, *settings)
        return (
            self.add("GatherND", boxes, self.add("Gather", chosen, [0, 2], axis=1)),
            self.add("Unsqueeze", self.add("GatherND", by_class, chosen), [1]),
            self.floats(self.columns(chosen, 1, 2)),
        )

    def padded(self, rows, width, value):
        """[1, KEPT, width]"""
        rows = self.add("Concat", rows, np.full((KEPT, width), value, np.float32), axis=0)
        return self.add("Unsqueeze", self.add("Slice", rows, [0], [KEPT], [0]), [0])

    def with_batch(self, batch):
        for value in (self.graph.input[0], self.graph.output[0]):
            value.type.tensor_type.shape.dim[0].Clear()
            setattr(value.type.tensor_type.shape.dim[0], "dim_param" if isinstance(batch, str) else "dim_value", batch)
        del self.graph.value_info[:]
        return self

    def save(self, path, outputs=None):
        if outputs:
            del self.graph.output[:]
            kinds = {
                v.name: v.type.tensor_type.elem_type
                for v in onnx.shape_inference.infer_shapes(self.model).graph.value_info
            }
            self.graph.output.extend(helper.make_tensor_value_info(name, kinds.get(name, 1), None) for name in outputs)
        onnx.save(self.model, path)
        return path


def run(model, images, **others):
    """Runs a model of the sample's size on pictures, which are stretched."""
    session = onnxruntime.InferenceSession(model)
    pixels = np.stack([Image.open(path).resize((SIDE, SIDE)) for path in images]).transpose(0, 3, 1, 2)
    port = session.get_inputs()[0]
    return session.run(None, {port.name: pixels if "uint8" in port.type else np.float32(pixels / 255), **others})
