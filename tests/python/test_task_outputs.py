"""Key points and masks in every form that a model can be given, and faults that touch only them."""

import runpy

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper
from pycocotools import mask as run_lengths

from oriented_scenes import write_oriented_scenes
from planted import Planted
from test_tasks import MODELS, model_for, some_labels


@pytest.fixture(scope="module")
def people(shared):
    return some_labels(shared, "keypoints")[1][:8]


def found_by(result_of, model, images):
    results = result_of("detect", model, *images, "--std", 255, "--conf", 0.4)["results"]
    return [found for image in results for found in image["detections"]]


def assert_alike(found, expected, task):
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        if task == "masks":
            assert run_lengths.iou([one["mask"]], [other["mask"]], [0]).item() > 0.99
        else:
            np.testing.assert_allclose(one["keypoints"], other["keypoints"], atol=0.05)


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.onnx", ("--nms", "none")),
        ("a.onnx", ("--nms", "batch")),
        ("a.onnx", ("--nms", "flat")),
        ("a.onnx", ("--target", "tensorrt")),
        ("a.tflite", ("--nms", "none")),
        ("a.tflite", ("--nms", "batch")),
    ],
)
def test_an_exported_model_gives_what_detect_gives(result_of, shared, people, tmp_path, task, name, flags):
    source = model_for(shared, task)
    exported = result_of("export", source, "-o", tmp_path / name, *flags)
    further = ["keypoints"] if task == "keypoints" else ["mask_coefficients", "mask_prototypes"]
    assert [port["name"] for port in exported["outputs"]][-len(further) :] == further
    assert exported["sparse_head"] == (name == "a.onnx" and flags[1] in ("batch", "flat"))
    assert_alike(found_by(result_of, tmp_path / name, people[:2]), found_by(result_of, source, people[:2]), task)


@pytest.mark.parametrize("name", ["a.onnx", "a.tflite"])
def test_an_exported_face_model_keeps_its_landmarks(result_of, shared, people, tmp_path, name):
    source, how = next((shared / "models" / "unusual").glob("yunet*")), ("--size", 640, "--std", 1, "--bgr")
    result_of("export", source, "-o", tmp_path / name, *how)
    found, expected = (
        [
            face
            for image in result_of("detect", model, *people, *how, "--fit", "corner", "--conf", 0.7)["results"]
            for face in image["detections"]
        ]
        for model in (tmp_path / name, source)
    )
    assert_alike(found, expected, "keypoints")


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("flags", [(), ("--keep-decode",)])
def test_a_fully_integer_model_keeps_them(result_of, shared, people, tmp_path, task, flags):
    source, output = model_for(shared, task), tmp_path / "model.tflite"
    result_of("quantize", source, *people, "-o", output, "--full-integer", "--io", "int8", *flags)
    assert result_of("eval", source, output, "--images", *people)["models"][1][task]["agreement"] > 70


@pytest.mark.parametrize("task", [*MODELS, "oriented_box"])
def test_the_printed_script_gives_them(detquant, result_of, shared, checkout, people, tmp_path, task):
    if task in MODELS:
        source, image = model_for(shared, task), people[1]
    else:
        write_oriented_scenes(tmp_path, count=1, seed=1)
        source, image = checkout / "examples" / "shapes" / "shapes.oriented.onnx", tmp_path / "images" / "0000.jpg"
    (tmp_path / "script.py").write_text(detquant("inspect", source, "--code", "python", "--std", 255).stdout)
    script = runpy.run_path(tmp_path / "script.py")
    found = [
        {"mask": run_lengths.encode(np.asfortranarray(extra))} if task == "masks" else {task: extra}
        for _, score, _, extra in script["detect"](script["load"](), cv2.imread(str(image)), extras=True)
        if score >= 0.4
    ]
    expected = found_by(result_of, source, [image])
    if task in MODELS:
        assert_alike(found, expected, task)
    else:
        np.testing.assert_allclose(*([one[task] for one in each] for each in (found, expected)), atol=0.1)


def with_exact_decode(model):
    """These models were rebuilt from 8-bit ones, which rounded the constants of their decodes."""
    model.change_constant(next(node for node in model.nodes("Conv") if "dfl" in node.name).input[1], np.round)
    sizes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    sizes |= {node.output[0]: node.attribute[0].t.dims for node in model.nodes("Constant")}
    for name, shape in sizes.items():
        if shape and shape[-1] in (2100, 8400):
            step = 0.5 if len(shape) == 3 else 1
            model.change_constant(name, lambda values, step=step: np.round(values / step) * step)
    return model


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("joined", [True, False])
def test_a_model_without_its_decode_gives_them(result_of, shared, people, tmp_path, task, joined):
    source = with_exact_decode(Planted(model_for(shared, task))).save(tmp_path / "source.onnx")
    model = Planted(source)
    kept = list(model.graph.output[1:])
    del model.graph.output[:]
    for level in range(3):
        ends = [f"cv{branch}.{level}.2/Conv" for branch in (2, 3, 4)]
        maps = [next(node.output[0] for node in model.nodes("Conv") if node.name.endswith(end)) for end in ends]
        if joined:
            model.graph.node.append(helper.make_node("Concat", maps, [f"level{level}"], axis=1))
        for name in [f"level{level}"] if joined else maps:
            model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    model.graph.output.extend(kept)
    raw = model.save(tmp_path / "raw.onnx")
    assert_alike(found_by(result_of, raw, people[:2]), found_by(result_of, source, people[:2]), task)


def test_compare_names_clipped_prototypes(result_of, shared, people, tmp_path):
    source = model_for(shared, "masks")
    model = Planted(source)
    model.rounded("output1", -0.3, 0.2)
    result = result_of("compare", source, model.save(tmp_path / "clipped.onnx"), *people, status=1)
    assert result["agreement"] == 100
    assert result["mask_agreement"] < 75
    assert [(one["cause"], one["source_tensor"]) for one in result["findings"]] == [("clipped_range", "output1")]


def test_compare_names_key_points_on_one_scale(result_of, shared, people, tmp_path):
    source = model_for(shared, "keypoints")
    model = Planted(source)
    tensor = model.rounded(model.nodes("Concat")[-1].input[-1], -100, 740)
    result = result_of("compare", source, model.save(tmp_path / "shared.onnx"), *people, status=1)
    [finding] = result["findings"]
    assert (finding["cause"], finding["source_tensor"]) == ("shared_scale", tensor)
    assert finding["message"].startswith("key points and their scores share")


def test_compare_names_a_wrong_layer_of_the_key_points_branch(result_of, shared, people, tmp_path):
    source = model_for(shared, "keypoints")
    model = Planted(source)
    layer = next(index for index, node in enumerate(model.nodes("Conv")) if "cv4.2.1" in node.name)
    tensor = model.change_weights(layer, lambda weights: weights.transpose(0, 1, 3, 2))
    result = result_of("compare", source, model.save(tmp_path / "wrong.onnx"), *people, status=1)
    assert result["agreement"] == 100
    assert result["findings"][0]["source_tensor"] == tensor
