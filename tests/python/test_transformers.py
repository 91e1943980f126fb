"""A real DETR with deformable attention, whose queries are chosen by a TopK between its layers."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from planted import Planted

FIRST_LAYER = "/model/decoder/decoder/layers.0"


@pytest.fixture(scope="module")
def deim(shared):
    return shared / "models" / "transformer" / "deimv2_atto.onnx"


@pytest.fixture(scope="module")
def photos(shared):
    return shared / "coco" / "calibration" / "images"


def refereed(shared, model, engine):
    words = [sys.executable, "-B", shared / "referee" / "referee.py", "score", "deim", model, "--engine", engine]
    return json.loads(subprocess.run([*words, "--limit", "100"], capture_output=True, check=True).stdout)["map"]


@pytest.mark.parametrize("target", ["ort", "openvino", "litert"])
def test_it_keeps_its_accuracy_and_compare_finds_no_fault(result_of, shared, deim, photos, tmp_path, target):
    output = tmp_path / ("model.tflite" if target == "litert" else "model.onnx")
    result = result_of("quantize", deim, photos, "--limit", 32, "--target", target, "-o", output)
    assert result["agreement"] > 90
    assert not [warning for warning in result["warnings"] if "gradient" in warning]
    assert output.stat().st_size < (1.8e6 if target == "litert" else 1.15e6)
    assert refereed(shared, deim, "ort") - refereed(shared, output, target) < 1.5
    assert result_of("compare", deim, output, photos, "--limit", 4)["findings"] == []


def test_training_follows_the_float_models_queries(result_of, deim, photos, tmp_path):
    flags = "--limit", 16, "--effort", "thorough", "--steps", 4, "-o", tmp_path / "model.onnx"
    losses = [point["loss"] for point in result_of("quantize", deim, photos, *flags)["training"]["curve"]]
    assert len(set(losses)) > 2
    assert max(losses) < 2


def rounded(model, tensor, low, high):
    qparams = [np.float32((high - low) / 255), np.uint8(round(-low / (high - low) * 255))]
    return model.after(tensor, ("QuantizeLinear", qparams, {}), ("DequantizeLinear", qparams, {}))


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == f"{FIRST_LAYER}/{name}")


def with_mask(model):
    mask = np.zeros(100, np.float32)
    mask[-3:] = -1e4
    logits = model.after(node_named(model, "self_attn/Softmax").input[0], ("Add", [mask], {}))
    return lambda: rounded(model, logits, -1e4, 50) and node_named(model, "self_attn/Softmax").output[0]


def with_positions(model):
    return lambda: rounded(model, node_named(model, "cross_attn/GridSample").input[1], -16, 16)


def with_outliers(model):
    layer = node_named(model, "swish_ffn/w12/MatMul")
    gains = np.ones(64, np.float32)
    gains[[7, 20]] = 150
    # The residual reads the norm's result too, so the layer gets a copy.
    wide = f"{layer.input[0]}_wide"
    place = list(model.graph.node).index(layer)
    model.graph.node.insert(place, onnx.helper.make_node("Mul", [layer.input[0], model.constant(gains)], [wide]))
    layer = node_named(model, "swish_ffn/w12/MatMul")
    layer.input[0] = wide
    model.change_constant(layer.input[1], lambda weights: weights / gains[:, None])
    return lambda: rounded(model, wide, -600, 600)


def with_large_norm_input(model):
    square = node_named(model, "norm1/Pow")
    model.after(square.input[0], ("Mul", [np.float32(200)], {}))
    halves = ("Cast", [], {"to": TensorProto.FLOAT16}), ("Cast", [], {"to": TensorProto.FLOAT})
    return lambda: model.after(node_named(model, "norm1/Pow").output[0], *halves)


@pytest.mark.parametrize(
    ("prepare", "cause", "said", "float_node"),
    [
        (with_mask, "quantized_mask", "mask of -1e+04", "self_attn/Softmax"),
        (with_positions, "quantized_positions", "GridSample", "cross_attn/sampling_offsets/MatMul"),
        (with_outliers, "outlier_channels", "2 of its 64 channels (7, 20)", "swish_ffn/w12/MatMul"),
        (with_large_norm_input, "fp16_overflow", "LayerNorm", "norm1/ReduceMean"),
    ],
)
def test_compare_names_a_transformers_own_faults(result_of, deim, photos, tmp_path, prepare, cause, said, float_node):
    model = Planted(deim)
    plant = prepare(model)
    source = model.save(tmp_path / "source.onnx")
    tensor = plant()
    result = result_of("compare", source, model.save(tmp_path / "converted.onnx"), photos, "--limit", 6, status=1)
    [finding] = result["findings"]
    assert (finding["cause"], finding["source_tensor"]) == (cause, tensor)
    assert said in finding["message"]
    assert f"{FIRST_LAYER}/{float_node}" in finding["float_nodes"]


def test_compare_sees_a_fault_in_the_choice_of_queries(result_of, deim, photos, tmp_path):
    model = Planted(deim)
    layer = next(node for node in model.graph.node if "enc_score_head" in node.name and node.op_type == "MatMul")
    weights = next(tensor for tensor in model.graph.initializer if tensor.name == layer.input[1])
    weights.CopyFrom(numpy_helper.from_array(-numpy_helper.to_array(weights), weights.name))
    result = result_of("compare", deim, model.save(tmp_path / "converted.onnx"), photos, "--limit", 6, status=1)
    assert "enc_score_head" in result["findings"][0]["source_tensor"]
