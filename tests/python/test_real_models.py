"""End to end on other people's detectors, with a few images, judged by a referee that shares no code with us."""

import json
import subprocess
import sys

import onnx
import pytest

IMAGENET_MEAN = [123.675, 116.28, 103.53]
# The referee's recipe, the head's family, and the channel order, mean, first std and fit that the model wants.
MODELS = {
    "yolov5n": ("yolov5", "yolov5", "rgb", [0, 0, 0], 255, "letterbox"),
    "yolov8n": ("yolov8", "yolov8", "rgb", [0, 0, 0], 255, "letterbox"),
    "yolo11n_320": ("yolov8", "yolov8", "rgb", [0, 0, 0], 255, "letterbox"),
    "yolo26n": ("end-to-end", "end-to-end", "rgb", [0, 0, 0], 255, "letterbox"),
    "yolox_nano": ("yolox", "yolox", "bgr", [0, 0, 0], 1, "corner"),
    "nanodet_m_320": ("nanodet", "gfl", "bgr", IMAGENET_MEAN[::-1], 57.375, "stretch"),
    "picodet_s_320": ("picodet", "gfl", "rgb", IMAGENET_MEAN, 58.395, "stretch"),
    "fastestdet": ("fastestdet", "fastestdet", "bgr", [0, 0, 0], 255, "stretch"),
}
REFEREED_IMAGES = 24
# With fewer, chance alone moves the loss by more than a point.
SCORED_IMAGES = 160


@pytest.fixture(scope="module")
def calibration(shared):
    return shared / "coco" / "calibration" / "images"


def result_of(done, status=0):
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def anonymous_copy(source, path):
    """With no metadata and no telling name."""
    model, names = onnx.load(source), {"": ""}
    graph = model.graph

    def rename(name):
        return names.setdefault(name, f"t{len(names)}")

    for item in (*graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info):
        item.name = rename(item.name)
    for node in graph.node:
        node.input[:], node.output[:] = map(rename, list(node.input)), map(rename, list(node.output))
    del model.metadata_props[:]
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("name", MODELS)
def test_quantize_and_eval_with_no_flags_and_no_names(detquant, shared, calibration, tmp_path, name):
    recipe, family, order, mean, std, fit = MODELS[name]
    source = anonymous_copy(shared / "models" / "float" / f"{name}.onnx", tmp_path / "float.onnx")
    written = tmp_path / "float.int8.onnx"
    result = result_of(detquant("quantize", source, calibration, "--limit", 24, "--json", cwd=tmp_path))
    chosen = result["preprocess"]
    assert (result["head"]["family"], result["head"]["classes"]) == (family, 80)
    assert (chosen["source"], chosen["order"], chosen["fit"]) == ("trial", order, fit)
    assert [*chosen["mean"], chosen["std"][0]] == pytest.approx([*mean, std])
    assert result["integer_share"] >= 0.75
    onnx.checker.check_model(written)

    val = shared / "coco" / "val"
    data = "--images", val / "images", "--labels", val / "instances.json", "--json", "--limit"
    made, given = result_of(detquant("eval", written, source, *data, SCORED_IMAGES))["models"]
    assert given["map"] - made["map"] < 1.5

    [scored] = result_of(detquant("eval", written, *data, REFEREED_IMAGES))["models"]
    referee = [sys.executable, "-B", shared / "referee" / "referee.py", "score", recipe, written]
    judged = result_of(subprocess.run([*referee, "--limit", str(REFEREED_IMAGES)], capture_output=True, text=True))
    assert scored["map"] == pytest.approx(judged["map"], abs=0.1)


def test_the_trial_overturns_the_familys_usual_scaling(detquant, shared, calibration, tmp_path):
    model = onnx.load(shared / "models" / "float" / "yolo11n_320.onnx")
    del model.metadata_props[:]
    stem = next(node for node in model.graph.node if node.op_type == "Conv")
    weights = next(tensor for tensor in model.graph.initializer if tensor.name == stem.input[1])
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights) / 255, weights.name))
    onnx.save(model, tmp_path / "bytes.onnx")
    assert result_of(detquant("inspect", tmp_path / "bytes.onnx", calibration, "--json"))["preprocess"]["std"] == [
        1,
        1,
        1,
    ]


def test_an_fp16_model_keeps_its_edges(detquant, shared, calibration, tmp_path):
    source = shared / "models" / "unusual" / "yolov5n_fp16.onnx"
    flags = "-o", tmp_path / "model.onnx", "--effort", "quick", "--limit", 12, "--json"
    assert result_of(detquant("quantize", source, calibration, *flags))["integer_share"] > 0.9
    before, after = onnx.load(source).graph, onnx.load(tmp_path / "model.onnx").graph
    assert [*after.input, *after.output] == [*before.input, *before.output]


def test_one_range_a_tensor_is_reported_to_ruin_a_mobile_model(detquant, shared, calibration, tmp_path):
    source = shared / "models" / "float" / "picodet_s_320.onnx"
    flags = "--effort", "quick", "--without", "equalisation", "--limit", 16
    done = detquant("quantize", source, calibration, *flags, cwd=tmp_path)
    assert done.returncode == 1
    assert "the model is damaged" in done.stdout
    assert "the worst layers" in done.stdout
