"""quantize for each target, on the demo detector and the target's own runtime."""

import numpy as np
import onnx
import openvino
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnx import numpy_helper

SUFFIXES = {"openvino": ".onnx", "tensorrt": ".onnx", "litert": ".tflite", "qnn": ".onnx"}
RUNTIMES = {"openvino": "OpenVINO", "tensorrt": "ONNX Runtime", "litert": "LiteRT", "qnn": "ONNX Runtime"}
QUICK = ["--effort", "quick"]


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_target_is_checked_on_its_runtime(result_of, arguments, tmp_path, target):
    result = result_of(*arguments("--target", target, "-o", tmp_path / f"model{SUFFIXES[target]}"))
    assert result["runtime"].startswith(RUNTIMES[target])
    assert result["agreement"] > 85
    assert result["integer_share"] > 0.75
    assert result["integer_confirmed"] == (target == "openvino")
    assert (result["speedup"] is None) == (target in ("tensorrt", "qnn"))


@pytest.mark.parametrize("target", SUFFIXES)
def test_a_trained_model_keeps_its_scales(result_of, arguments, qat_model, tmp_path, target):
    result = result_of(*arguments("--target", target, "-o", tmp_path / f"model{SUFFIXES[target]}", model=qat_model))
    assert result["kept_scales"]
    assert result["agreement"] > 85
    assert result["integer_share"] > 0.75


def test_tensorrt_gets_its_form_a_command_and_a_cache(detquant, arguments, demo_model, tmp_path):
    done = detquant(*arguments("--tensorrt-version", 10, "--nms", "batch", *QUICK), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "of version 10's rules, none broken" in done.stdout
    assert "trtexec --onnx=shapes.int8.onnx" in done.stdout
    assert f"belongs to the float model, {demo_model}" in done.stdout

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
        (["--activations", "16"], "is for --target litert or qnn"),
        (["--target", "qnn", "--tensorrt-version", "10"], "goes with --target tensorrt"),
        (["--target", "ort", "-o", "x.engine"], "an engine goes with --target tensorrt"),
        (["--tensorrt-version", "8.6", "-o", "x.engine"], "must be built by that one"),
        (["--provider-option", "a=1"], "goes with a --provider"),
        (["--runtime", "qnn", "--provider-option", "a"], "takes KEY=VALUE"),
    ],
)
def test_contradictions_are_refused(detquant, arguments, tmp_path, flags, message):
    done = detquant(*arguments(*flags), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_openvino_is_checked_in_its_own_default_precision_too(result_of, arguments, tmp_path):
    usual = openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT")
    result = result_of(*arguments("--target", "openvino", "-o", tmp_path / "model.onnx", *QUICK))
    assert (result["bf16_agreement"] is not None) == (usual == openvino.Type.bf16)


def test_litert_keeps_a_decode_in_16_bits(result_of, detections, arguments, demo_model, few_scenes, tmp_path):
    path = tmp_path / "model.tflite"
    result = result_of(*arguments("-o", path, "--full-integer", "--keep-decode", "--activations", 16))
    assert result["int16_convolutions"] == result["convolutions"]
    floats = [tensor for tensor in Interpreter(str(path)).get_tensor_details() if tensor["dtype"] == np.float32]
    assert len(floats) == len(result["inputs"]) + len(result["outputs"])
    (found,), (right,) = (detections(model, few_scenes[:1], "--std", 255) for model in (path, demo_model))
    np.testing.assert_allclose(found[found[:, 0].argsort()], right[right[:, 0].argsort()], atol=0.5)


def test_a_plan_mixes_8_and_16_bits(result_of, detquant, arguments, tmp_path):
    plan = tmp_path / "plan.yaml"
    flags = ["-o", tmp_path / "model.tflite", "--full-integer", *QUICK]
    assert result_of(*arguments(*flags, "--save-plan", plan))["int16_convolutions"] == 0
    plan.write_text(plan.read_text().replace("precision: int8", "precision: int16", 3))
    mixed = result_of(*arguments(*flags, "--plan", plan))
    assert (mixed["int16_convolutions"], mixed["warnings"]) == (3, result_of(*arguments(*flags))["warnings"])
    assert "which this target lacks" in detquant(*arguments("--plan", plan), cwd=tmp_path).stderr
