"""FP16 models, scored with each FP16 tensor really rounded."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from half_rounding import really_rounded

GAIN = np.float32(2**16)


@pytest.fixture(scope="module")
def overflowing(demo_model, tmp_path_factory):
    """The sample detector with one layer's results far beyond FP16's range, which the next layer undoes."""
    model = onnx.load(demo_model)
    nodes = model.graph.node
    index = [index for index, node in enumerate(nodes) if node.op_type == "Conv"][2]
    layer, sigmoid, _, following = nodes[index : index + 4]
    gains = {layer.input[1]: GAIN, layer.input[2]: GAIN, following.input[1]: 1 / GAIN}
    for tensor in model.graph.initializer:
        if tensor.name in gains:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * gains[tensor.name], tensor.name))
    model.graph.initializer.append(numpy_helper.from_array(GAIN, "gain"))
    sigmoid.input[0] = "gate"
    nodes.insert(index + 1, helper.make_node("Div", [layer.output[0], "gain"], ["gate"], "gate"))
    path = tmp_path_factory.mktemp("overflowing") / "large.onnx"
    onnx.save(model, path)
    return SimpleNamespace(path=path, tensor=layer.output[0])


@pytest.fixture(scope="module")
def maps_of(result_of, scenes):
    """The mAP of a float model, of an FP16 one rounded by half_rounding.py, and of that one as `eval` rounds it."""

    def run(source, halves):
        rounded = halves.with_suffix(".rounded.onnx")
        onnx.save(really_rounded(onnx.load(halves)), rounded)
        data = ["--images", scenes.images, "--labels", scenes.labels, "--limit", 8]
        return [model["map"] for model in result_of("eval", source, rounded, halves, *data)["models"]]

    return run


def test_what_would_overflow_stays_in_fp32(result_of, maps_of, overflowing, scenes, tmp_path):
    output = tmp_path / "halves.onnx"
    halves = result_of("quantize", overflowing.path, scenes.images, "--precision", "fp16", "--limit", 12, "-o", output)[
        "halves"
    ]
    kept = {group["reason"]: group["nodes"] for group in halves["kept"]}
    assert sorted(kept) == ["decode", "overflow"]
    assert overflowing.tensor in kept["overflow"]
    assert halves["half_layers"] == halves["layers"] - 2

    source, rounded, direct = maps_of(overflowing.path, output)
    assert rounded >= source - 0.1
    assert direct == pytest.approx(rounded, abs=0.1)


def test_a_naive_conversion_fails_that_test(maps_of, overflowing, tmp_path):
    naive = convert_float_to_float16(onnx.load(overflowing.path), keep_io_types=True, max_finite_val=65504)
    OnnxModel(naive).topological_sort()
    onnx.save(naive, tmp_path / "naive.onnx")
    source, rounded, direct = maps_of(overflowing.path, tmp_path / "naive.onnx")
    assert max(rounded, direct) < source / 2


def test_a_flag_for_int8_is_refused(detquant, demo_model, scenes):
    done = detquant("quantize", demo_model, scenes.images, "--precision", "fp16", "--per-tensor")
    assert done.returncode == 2
    assert "--per-tensor is for INT8" in done.stderr


def test_a_tflite_output_is_refused_however_it_is_spelt(detquant, demo_model, scenes, tmp_path):
    done = detquant("quantize", demo_model, scenes.images, "--precision", "fp16", "-o", tmp_path / "half.TFLITE")
    assert done.returncode == 2
    assert "--precision fp16 writes ONNX" in done.stderr
