"""quantize for each target, on the demo detector and the target's own runtime."""

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import numpy_helper

SUFFIXES = {"openvino": ".onnx", "tensorrt": ".onnx", "litert": ".tflite"}
RUNTIMES = {"openvino": "OpenVINO", "tensorrt": "ONNX Runtime", "litert": "LiteRT"}
QUICK = ["--effort", "quick"]


@pytest.fixture(scope="module")
def arguments(demo_model, scenes):
    def words(*flags, model=demo_model):
        return "quantize", model, scenes.images, "--limit", 12, "--std", 255, *flags

    return words


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_target_is_checked_on_its_runtime(result_of, arguments, tmp_path, target):
    result = result_of(*arguments("--target", target, "-o", tmp_path / f"model{SUFFIXES[target]}"))
    assert result["runtime"].startswith(RUNTIMES[target])
    assert result["agreement"] > 85
    assert result["integer_share"] > 0.75
    assert result["integer_confirmed"] == (target == "openvino")
    assert (result["speedup"] is None) == (target == "tensorrt")


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_trained_model_keeps_its_scales(result_of, arguments, qat_model, tmp_path, target):
    result = result_of(*arguments("--target", target, "-o", tmp_path / f"model{SUFFIXES[target]}", model=qat_model))
    assert result["kept_scales"]
    assert result["agreement"] > 85
    assert result["integer_share"] > 0.75


def test_tensorrt_gets_its_form_a_command_and_a_cache(detquant, arguments, demo_model, tmp_path):
    done = detquant(*arguments("--target", "tensorrt", "--nms", "batch", *QUICK), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "none broken; not run on TensorRT" in done.stdout
    assert "trtexec --onnx=shapes.int8.onnx" in done.stdout
    assert f"It belongs to the float model, {demo_model}" in done.stdout

    graph = onnx.load(tmp_path / "shapes.int8.onnx").graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            assert node.input[0] not in constants
            assert constants[node.input[2]].dtype == np.int8
            assert not constants[node.input[2]].any()
    assert "EfficientNMS_TRT" in {node.op_type for node in graph.node}

    source = onnx.load(demo_model).graph
    cached = {line.rpartition(": ")[0] for line in (tmp_path / "shapes.int8.cache").read_text().splitlines()[1:]}
    assert source.input[0].name in cached
    assert cached <= {source.input[0].name, *(name for node in source.node for name in node.output)}


def test_full_integer_per_tensor_has_no_float_and_one_scale_a_tensor(detquant, arguments, tmp_path):
    done = detquant(*arguments("--target", "litert", "--full-integer", "--per-tensor"), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for tensor in Interpreter(str(tmp_path / "shapes.int8.tflite")).get_tensor_details():
        assert tensor["dtype"] in (np.int8, np.int32), tensor["name"]
        assert len(tensor["quantization_parameters"]["scales"]) <= 1, tensor["name"]


def test_a_plan_is_replayed_for_a_target(result_of, arguments, tmp_path):
    first, second, plan = tmp_path / "first.tflite", tmp_path / "second.tflite", tmp_path / "plan.yaml"
    result_of(*arguments("-o", first, "--save-plan", plan, *QUICK))
    result_of(*arguments("-o", second, "--plan", plan, *QUICK))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "litert", "-o", "x.onnx"], "must end in .tflite"),
        (["--target", "openvino", "-o", "x.tflite"], "a TFLite file needs --target litert"),
        (["--keep-decode"], "--keep-decode goes with --full-integer"),
        (["--target", "tensorrt", "--full-integer"], "TensorRT computes activations in float"),
        (["--full-integer", "--keep-float", "*"], "rules out --keep-float"),
        (["--full-integer", "--nms", "batch"], "--nms works in float"),
        (["--target", "tensorrt", "--io", "uint8"], "rules out --io uint8"),
    ],
)
def test_contradictions_are_refused(detquant, arguments, tmp_path, flags, message):
    done = detquant(*arguments(*flags), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
