"""Our files in the programs that people load them in."""

import json
import zipfile

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

from surgery import SIDE

NAMES = {0: "disc", 1: "square", 2: "triangle", 3: "star", 4: "ring"}


@pytest.fixture(scope="module")
def from_ultralytics(demo_model, tmp_path_factory):
    model, path = onnx.load(demo_model), tmp_path_factory.mktemp("ultralytics") / "best.onnx"
    entries = {"author": "Ultralytics", "stride": 32, "task": "detect", "batch": 1, "imgsz": [SIDE] * 2, "names": NAMES}
    onnx.helper.set_model_props(model, {key: str(value) for key, value in entries.items()})
    onnx.save(model, path)
    return path


def picture(path, side):
    return cv2.dnn.blobFromImage(cv2.imread(path), 1 / 255, (side, side), swapRB=True)


def on_onnx_runtime(model, pixels):
    return onnxruntime.InferenceSession(model).run(None, {"images": pixels})[0][0]


def assert_same_best(found, expected, pixels, scores):
    best = np.argsort(expected[4:].max(axis=0))[-5:]
    np.testing.assert_allclose(found[:4, best], expected[:4, best], atol=pixels)
    np.testing.assert_allclose(found[4:, best], expected[4:, best], atol=scores)


@pytest.mark.parametrize("verb", ["convert", "quantize"])
def test_a_tflite_file_of_theirs_is_as_ultralytics_expects(result_of, from_ultralytics, scenes, tmp_path, verb):
    path = tmp_path / "best.tflite"
    result_of(verb, from_ultralytics, *([scenes.images, "--limit", 12] if verb == "quantize" else []), "-o", path)
    metadata = json.loads(zipfile.ZipFile(path).read("metadata.json"))
    assert (metadata["task"], metadata["imgsz"], metadata["names"]["3"]) == ("detect", [SIDE] * 2, "star")

    pixels, interpreter = picture(scenes.images / "0000.jpg", SIDE), Interpreter(str(path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], pixels.transpose(0, 2, 3, 1).copy())
    interpreter.invoke()
    found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]
    found[:4] *= SIDE
    assert_same_best(found, on_onnx_runtime(from_ultralytics, pixels), pixels=3, scores=0.15)


def test_a_tflite_sources_packed_files_are_kept(result_of, demo_model, tmp_path):
    result_of("convert", demo_model, "-o", tmp_path / "source.tflite")
    with zipfile.ZipFile(tmp_path / "source.tflite", "a") as packed:
        packed.writestr("licence.txt", "keep me")
    result_of("convert", tmp_path / "source.tflite", "-o", tmp_path / "again.tflite")
    assert zipfile.ZipFile(tmp_path / "again.tflite").read("licence.txt") == b"keep me"


def test_a_default_file_with_gates_is_right_in_opencv(result_of, shared, tmp_path):
    model, path = shared / "models" / "float" / "yolo11n_320.onnx", tmp_path / "int8.onnx"
    images = shared / "coco" / "calibration" / "images"
    result_of("quantize", model, images, "--limit", 16, "-o", path, "--save-plan", tmp_path / "plan.yaml")
    assert ": int8-gated" in (tmp_path / "plan.yaml").read_text()
    pixels, network = picture(shared / "coco" / "val" / "images" / "000000000785.jpg", 320), cv2.dnn.readNet(path)
    network.setInput(pixels)
    assert_same_best(network.forward()[0], on_onnx_runtime(path, pixels), pixels=6, scores=0.15)

    # OpenCV 5 misreads a Q node with a scale for each channel, but the tests need version 4, which reads Darknet.
    graph = onnx.load(path).graph
    sizes = {tensor.name: np.prod(tensor.dims) for tensor in graph.initializer}
    assert {sizes[node.input[1]] for node in graph.node if node.op_type == "QuantizeLinear"} == {1}

    # Equalisation, and clipping before a Swish, are no errors.
    compared = result_of("compare", model, path, images, "--limit", 2)
    assert max(layer["own"] for layer in compared["layers"]) < 0.3
