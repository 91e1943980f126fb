"""Plants the faults of a conversion in the sample detector. Each returns the first tensor that it spoils."""

import numpy as np
from onnx import helper, numpy_helper

from surgery import Surgery


class Planted(Surgery):
    def nodes(self, op):
        return [node for node in self.graph.node if node.op_type == op]

    def activation(self, index):
        """The result of a SiLU. They come before the decode's Mul."""
        return self.nodes("Mul")[index].output[0]

    def change_constant(self, name, change):
        inline = {node.output[0]: node.attribute[0].t for node in self.nodes("Constant")}
        tensor = inline.get(name) or next(tensor for tensor in self.graph.initializer if tensor.name == name)
        tensor.CopyFrom(numpy_helper.from_array(np.float32(change(numpy_helper.to_array(tensor))), tensor.name))

    def change_weights(self, index, change):
        conv = self.nodes("Conv")[index]
        self.change_constant(conv.input[1], change)
        return conv.output[0]

    def set(self, node, name, value):
        next(item for item in node.attribute if item.name == name).CopyFrom(helper.make_attribute(name, value))
        return node.output[0]

    def after(self, tensor, *steps):
        """Puts steps, each an operator with its other inputs and its attributes, between a tensor and its readers."""
        place, maker = next((place, node) for place, node in enumerate(self.graph.node) if tensor in node.output)
        names = [f"{tensor}_{len(self.graph.node)}_{index}" for index in range(len(steps))] + [tensor]
        maker.output[list(maker.output).index(tensor)] = names[0]
        for index, (op, others, attributes) in enumerate(steps):
            inputs = [names[index], *map(self.constant, others)]
            self.graph.node.insert(place + 1 + index, helper.make_node(op, inputs, [names[index + 1]], **attributes))
        return tensor

    def rounded(self, tensor, low, high):
        coding = [np.float32((high - low) / 255), np.uint8(round(-255 * low / (high - low)))]
        return self.after(tensor, ("QuantizeLinear", coding, {}), ("DequantizeLinear", coding, {}))

    def scrambled(self):
        """Renames every tensor and node, and returns the function that gives the new names."""

        def rename(name):
            return name and f"t{name[::-1]}"

        for item in (*self.graph.node, *self.graph.initializer, *self.graph.input, *self.graph.output):
            item.name = rename(item.name)
        for node in self.graph.node:
            node.input[:], node.output[:] = list(map(rename, node.input)), list(map(rename, node.output))
        del self.graph.value_info[:]
        return rename

    def shared_scale(self):
        return self.rounded("output0", 0, 540)

    def clipped_range(self):
        self.rounded(self.activation(9), -0.5, 60)
        return self.rounded(self.activation(2), -0.3, 1)

    def coarse_weights(self):
        return self.change_weights(2, lambda w: np.round(w / (step := np.abs(w).max() / 2)) * step)

    def swapped_channels(self):
        return self.change_weights(0, lambda weights: weights[:, ::-1])

    def missing_division(self):
        return self.change_weights(0, lambda weights: weights * 255)

    def wrong_stride(self):
        node = self.nodes("Mul")[-1]
        self.change_constant(node.input[1], lambda strides: np.where(strides == 16, 8, strides))
        return node.output[0]

    def missing_activation(self):
        node = self.nodes("Mul")[7]
        node.op_type = "Identity"
        del node.input[1:]
        return node.output[0]

    def resize_mode(self):
        return self.set(self.nodes("Resize")[1], "mode", "linear")

    def resize_coordinates(self):
        return self.set(self.nodes("Resize")[0], "coordinate_transformation_mode", "align_corners")

    def padding_side(self):
        return self.set(self.nodes("Conv")[2], "pads", [0, 0, 1, 1])

    def double_sigmoid(self):
        return self.after(self.nodes("Sigmoid")[-1].output[0], ("Sigmoid", [], {}))

    def softmax_classes(self):
        node = self.nodes("Sigmoid")[-1]
        node.op_type = "Softmax"
        node.attribute.append(helper.make_attribute("axis", 1))
        return node.output[0]

    def unknown(self):
        return self.change_weights(2, lambda weights: weights.transpose(0, 1, 3, 2))
