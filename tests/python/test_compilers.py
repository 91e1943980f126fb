"""NVIDIA's builder and Qualcomm's simulator, on the demo detector."""

import importlib.util
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from surgery import Surgery

QUICK = ["--effort", "quick"]
needs_builder = pytest.mark.skipif(not importlib.util.find_spec("tensorrt_rtx_libs"), reason="no TensorRT for RTX")
needs_qnn = pytest.mark.skipif(not importlib.util.find_spec("onnxruntime_qnn"), reason="no QNN")


@needs_builder
def test_an_engine_is_written_with_its_model_and_replaced_only_by_the_same_job(detquant, arguments, tmp_path):
    words = arguments("-o", "shapes.engine", "--nms", "batch", *QUICK)
    for _ in range(2):
        done = detquant(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert "builds it; the engine was not run" in done.stdout
    assert "RTX GPUs from Ampere" in done.stdout
    assert "trtexec --onnx=shapes.engine.onnx --saveEngine=shapes.engine\n" in done.stdout
    assert sorted(file.name for file in tmp_path.iterdir()) == ["shapes.engine", "shapes.engine.onnx"]
    types = {tensor.data_type for tensor in onnx.load(tmp_path / "shapes.engine.onnx").graph.initializer}
    assert {onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8, onnx.TensorProto.FLOAT} <= types

    (tmp_path / "shapes.engine").write_bytes(b"built on the Jetson")
    assert detquant(*words, cwd=tmp_path).returncode == 2
    assert (tmp_path / "shapes.engine").read_bytes() == b"built on the Jetson"


@needs_builder
def test_the_builders_refusal_fails_the_check(detquant, arguments, demo_model, tmp_path):
    net = Surgery(demo_model)
    model = net.save(tmp_path / "odd.onnx", ["output0", net.add("Unique", "output0")])
    done = detquant(*arguments("--target", "tensorrt", *QUICK, model=model), cwd=tmp_path)
    assert done.returncode == 1
    assert "cannot build it" in done.stdout


def test_without_the_builder_the_rules_stand_in(command, arguments, tmp_path):
    def run(*flags):
        words = [command, *map(str, arguments(*flags, *QUICK))]
        environment = os.environ | {"DETQUANT_PYTHON": "false"}
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert "needs NVIDIA's builder" in run("-o", "x.engine").stderr
    assert not list(tmp_path.iterdir())
    assert "stand in for NVIDIA's builder" in run("--target", "tensorrt").stdout


def test_a_named_layer_stays_in_fp32(result_of, arguments, demo_model, tmp_path):
    layer = [node for node in onnx.load(demo_model).graph.node if node.op_type == "Conv"][2]
    flags = ["--tensorrt-version", "8.6", "--keep-float", layer.name, "-o", tmp_path / "model.onnx", *QUICK]
    words = shlex.split(result_of(*arguments(*flags))["tensorrt"]["command"])
    assert "--precisionConstraints=obey" in words
    assert f"{layer.name}:fp32" in words[-1].removeprefix("--layerPrecisions=").split(",")


def test_polygraphy_takes_the_flags_for_version_8_2(result_of, arguments, tmp_path):
    flags = ["--tensorrt-version", "8.2", "--precision", "fp16", "-o", tmp_path / "model.onnx"]
    words = shlex.split(result_of(*arguments(*flags))["tensorrt"]["command"])
    tool = [Path(sys.executable).with_name("polygraphy"), "convert", "--help"]
    known = subprocess.run(tool, capture_output=True, text=True, check=True).stdout.replace(",", " ").split()
    assert words[:2] == ["polygraphy", "convert"]
    assert {word for word in words if word.startswith("--")} <= set(known)


@pytest.mark.parametrize("nms", ["batch", "flat"])
def test_nms_with_fixed_shapes_gives_the_usual_detections(result_of, demo_model, tmp_path, nms):
    model = onnx.load(demo_model)
    shape = [side.dim_value for side in model.graph.input[0].type.tensor_type.shape.dim]
    # Noise at a low threshold gives crowds of boxes that suppress each other in chains.
    feed = {model.graph.input[0].name: np.random.default_rng(0).random(shape, np.float32)}
    conf = np.sort(onnxruntime.InferenceSession(demo_model).run(None, feed)[0][0, 4:], axis=None)[-390]
    results = []
    for target in ("ort", "tensorrt"):
        path = tmp_path / f"{target}.onnx"
        flags = ["--std", 255, "--target", target, "--nms", nms, "--conf", conf, "--iou", 0.3, "--max-det", 400]
        assert result_of("export", demo_model, "-o", path, *flags)["warnings"] == []
        results.append(onnxruntime.InferenceSession(path).run(None, feed))
    usual, fixed = results
    count = len(usual[0]) if nms == "flat" else usual[0].item()
    assert 10 < count < 400
    if nms == "flat":
        np.testing.assert_allclose(fixed[0][:count], usual[0], atol=1e-5)
        assert (fixed[0][count:] == -1).all()
        return
    assert fixed[0].item() == count
    for one, other in zip(fixed[1:], usual[1:], strict=True):
        np.testing.assert_allclose(one[:, :count], other[:, :count], atol=1e-5)
        assert not one[:, count:].any()


@needs_qnn
@pytest.mark.parametrize("flags", [[], ["--full-integer"], ["--full-integer", "--keep-decode", "--activations", 16]])
def test_the_npu_runs_all_of_a_qnn_model(result_of, arguments, tmp_path, flags):
    check = result_of(*arguments("--target", "qnn", "-o", tmp_path / "model.onnx", *flags))["qnn"]
    assert (check["cpu_nodes"], check["images"]) == ([], 2)
    assert check["output_error"] < 0.08


@needs_qnn
def test_compare_names_a_layer_that_only_the_npu_gets_wrong(
    detquant, result_of, arguments, demo_model, scenes, tmp_path
):
    path = tmp_path / "model.onnx"
    result_of(*arguments("--target", "qnn", "--activations", 16, "-o", path, *QUICK))
    words = ["compare", demo_model, path, scenes.images, "--limit", 2, "--std", 255, "--runtime", "qnn"]
    assert result_of(*words)["findings"] == []

    # The NPU takes a bias's scale to be the input's times the weights', whatever the graph says.
    model = onnx.load(path)
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    conv = [node for node in model.graph.node if node.op_type == "Conv"][2]
    for name, factor in zip(makers[conv.input[2]].input, (16, 1 / 16), strict=False):
        values = onnx.numpy_helper.to_array(constants[name])
        constants[name].CopyFrom(onnx.numpy_helper.from_array((values * factor).astype(values.dtype), name))
    onnx.save(model, path)
    assert result_of(*words[:-2])["findings"] == []
    assert "npu_kernel" in detquant(*words).stdout


@needs_qnn
def test_a_provider_option_reaches_qnn(detquant, demo_model, few_scenes):
    words = ["detect", demo_model, few_scenes[0], "--std", 255, "--runtime", "qnn", "--json"]
    assert detquant(*words).stdout.startswith("{")
    # The oldest NPU has no FP16.
    assert detquant(*words, "--provider-option", "soc_model=0").returncode == 2
