"""A tiny Siamese network with seeded weights, and a way to run a chain that shares no code with detquant."""

import numpy as np
import onnx
import onnxruntime
import yaml
from onnx import TensorProto, helper, numpy_helper

CHAIN = """\
parts:
  template: {model: backbone.onnx, size: 16}
  search: backbone.onnx
  head:
    model: head.onnx
    inputs:
      z: template
      x: search.features
"""


def save(path, nodes, inputs, outputs, weights):
    def ports(shapes):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    constants = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, path.stem, ports(inputs), ports(outputs), constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)


def write_siamese(folder):
    """Writes backbone.onnx, head.onnx and the chain that it returns."""
    random, node = np.random.default_rng(0), helper.make_node

    def filters(*shape):
        return np.float32(random.normal(size=shape) / np.sqrt(np.prod(shape[1:])))

    halving = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
    backbone = [
        node("Conv", ["image", "w1"], ["c1"], **halving),
        node("Relu", ["c1"], ["r1"]),
        node("Conv", ["r1", "w2"], ["features"], **halving),
    ]
    weights = {"w1": filters(16, 3, 3, 3), "w2": filters(8, 16, 3, 3)}
    save(folder / "backbone.onnx", backbone, {"image": [1, 3, 32, 32]}, {"features": [1, 8, 8, 8]}, weights)
    head = [
        node("Conv", ["z", "wz"], ["kernel"]),
        node("Conv", ["x", "wx"], ["area"]),
        node("Reshape", ["kernel", "as_filters"], ["filters"]),
        node("Conv", ["area", "filters"], ["match"], group=8),
        node("Conv", ["match", "ws"], ["score"]),
        node("Conv", ["match", "wr"], ["log_reach"]),
        node("Exp", ["log_reach"], ["reach"]),
    ]
    weights = {"wz": filters(8, 8, 1, 1), "wx": filters(8, 8, 1, 1), "as_filters": np.int64([8, 1, 4, 4])}
    weights |= {"ws": filters(2, 8, 1, 1), "wr": filters(4, 8, 1, 1) / 10}
    outputs = {"score": [1, 2, 5, 5], "reach": [1, 4, 5, 5]}
    save(folder / "head.onnx", head, {"z": [1, 8, 4, 4], "x": [1, 8, 8, 8]}, outputs, weights)
    (folder / "tracker.yaml").write_text(CHAIN)
    return folder / "tracker.yaml"


def session_of(model):
    """It runs each node as it is written, so that where a graph is cut changes no result."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def run_model(model, inputs):
    session = session_of(model)
    values = session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})
    return dict(zip((port.name for port in session.get_outputs()), values, strict=True))


def run_chain(path, inputs):
    """Every part's outputs, by their own names. An outer input goes by its own name or by its part's."""
    known = {}
    for name, part in yaml.safe_load(path.read_text())["parts"].items():
        model, sources = path.parent / part["model"], part.get("inputs", {})
        feed = {
            port.name: known[sources[port.name]] if port.name in sources else inputs.get(port.name, inputs.get(name))
            for port in session_of(model).get_inputs()
        }
        known |= {f"{name}.{tensor}": value for tensor, value in (feed | run_model(model, feed)).items()}
    return {port.split(".", 1)[1]: value for port, value in known.items()}


def error_of(found, expected):
    """As a share of the expected values' spread."""
    return np.sqrt(np.mean((np.float64(found) - expected) ** 2)) / np.std(expected)
