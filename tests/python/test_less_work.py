"""Another size, fewer classes, sparse heads and hard-swish: each leaves work out, and keeps the results."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from PIL import Image, ImageOps

from surgery import CELLS, SIDE, Surgery

KNOWN = "--std", 255
STRIDES = 8, 16, 32
HARD_LAYER = re.compile(r": int8(-gated)?-hard")


def outputs_of(model, path, size=(SIDE, SIDE)):
    pixels = np.asarray(Image.open(path).convert("RGB").resize(size), np.float32).transpose(2, 0, 1)[None] / 255
    session = onnxruntime.InferenceSession(model)
    return session.run(None, {session.get_inputs()[0].name: pixels})


def exported_at(path, width, height):
    """The sample detector with the grids that its network has at this size."""
    model = onnx.load(path)
    cells = [(x + 0.5, y + 0.5, s) for s in STRIDES for y in range(height // s) for x in range(width // s)]
    table = np.float32(cells).T
    constants = [node.attribute[0].t for node in model.graph.node if node.op_type == "Constant"]
    for tensor in [*constants, *model.graph.initializer]:
        if tensor.dims[-1:] == [CELLS]:
            rows = table[:2] if np.prod(tensor.dims) == 2 * CELLS else table[2]
            tensor.CopyFrom(numpy_helper.from_array(rows.reshape(*tensor.dims[:-1], -1), tensor.name))
    sides = model.graph.input[0].type.tensor_type.shape.dim
    sides[2].dim_value, sides[3].dim_value = height, width
    model.graph.output[0].type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model.SerializeToString()


@pytest.mark.parametrize("size", [(512, 288), (96, 640)])
def test_a_resized_model_equals_a_fresh_export(result_of, demo_model, few_scenes, tmp_path, size):
    path = tmp_path / "resized.onnx"
    result_of("export", demo_model, *KNOWN, "--nms", "none", "--size", "{}x{}".format(*size), "-o", path)
    boxes, scores = outputs_of(path, few_scenes[0], size)
    rows = outputs_of(exported_at(demo_model, *size), few_scenes[0], size)[0].transpose(0, 2, 1)
    np.testing.assert_allclose(scores, rows[..., 4:], atol=1e-5)
    np.testing.assert_allclose(boxes[..., :2], rows[..., :2] - rows[..., 2:4] / 2, atol=1e-2)
    np.testing.assert_allclose(boxes[..., 2:], rows[..., :2] + rows[..., 2:4] / 2, atol=1e-2)


def test_wide_photos_get_a_size_that_then_works(result_of, demo_model, scenes, tmp_path):
    for path in sorted(scenes.images.iterdir())[:12]:
        Image.open(path).resize((640, 640)).crop((0, 0, 640, 360)).save(tmp_path / path.name)
    flags = [demo_model, tmp_path, *KNOWN, "--effort", "quick"]
    assert any("--size 512x288" in warning for warning in result_of("quantize", *flags)["warnings"])
    resized = result_of("quantize", *flags, "--size", "512x288", "-o", tmp_path / "wide.onnx")
    assert result_of("inspect", tmp_path / "wide.onnx")["inputs"][0]["shape"] == [1, 3, 288, 512]
    assert not any("--size" in warning for warning in resized["warnings"])


@pytest.mark.parametrize("form", ["demo_model", "qat_model"])
def test_kept_classes_keep_their_scores_and_names(result_of, few_scenes, tmp_path, request, form):
    source, whole, cut = request.getfixturevalue(form), tmp_path / "whole.onnx", tmp_path / "cut.onnx"
    flags = [*KNOWN, "--nms", "none", "--names", "a,b,c,d,e"]
    result_of("export", source, *flags, "-o", whole)
    result_of("export", source, *flags, "--classes", " D,1", "-o", cut)
    (boxes, scores), (cut_boxes, cut_scores) = (outputs_of(model, few_scenes[0]) for model in (whole, cut))
    np.testing.assert_allclose(cut_scores, scores[..., [1, 3]], atol=1e-6)
    np.testing.assert_allclose(cut_boxes, boxes, atol=1e-3)
    assert result_of("inspect", cut)["head"]["names"] == ["b", "d"]


def test_quantizing_some_classes_cuts_the_output(result_of, demo_model, scenes, tmp_path):
    path = tmp_path / "cut.onnx"
    result_of("quantize", demo_model, scenes.images, *KNOWN, "--limit", 24, "--classes", "0,2", "-o", path)
    assert result_of("inspect", path)["outputs"][0]["shape"] == [1, 4 + 2, CELLS]


@pytest.mark.parametrize("conf", [0.001, 0.25, 0.9999])
def test_a_sparse_head_gives_the_detections_of_a_dense_one(result_of, demo_model, few_scenes, tmp_path, conf):
    sparse, dense = tmp_path / "sparse.onnx", tmp_path / "dense.onnx"
    flags = [demo_model, *KNOWN, "--conf", conf]
    assert result_of("export", *flags, "-o", sparse)["sparse_head"]
    assert not result_of("export", *flags, "-o", dense, "--target", "openvino")["sparse_head"]
    for scene in few_scenes:
        for got, wanted in zip(outputs_of(sparse, scene), outputs_of(dense, scene), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-2)


def test_a_head_whose_float_layers_store_bytes_is_made_sparse_too(result_of, demo_model, tmp_path):
    model = Surgery(demo_model)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for conv in [node for node in model.graph.node if node.op_type == "Conv" and len(weights[node.input[1]]) > 1]:
        name, step = conv.input[1], np.abs(weights[conv.input[1]]).max() / 127
        stored = model.constant(np.int8(np.round(weights[name] / step)))
        conv.input[1] = f"{name}_scaled"
        model.graph.node.insert(
            0, onnx.helper.make_node("Mul", [f"{name}_cast", model.constant(step)], conv.input[1:2])
        )
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [f"{name}_cast"], to=onnx.TensorProto.FLOAT))
    assert result_of("export", model.save(tmp_path / "bytes.onnx"), *KNOWN, "-o", tmp_path / "nms.onnx")["sparse_head"]


def test_hard_swishes_are_planned_and_no_fault_to_compare(result_of, demo_model, scenes, tmp_path):
    plan, path = tmp_path / "plan.yaml", tmp_path / "hard.onnx"
    flags = [demo_model, scenes.images, *KNOWN, "--limit", 32, "--save-plan", plan]
    result_of("quantize", *flags)
    assert not HARD_LAYER.search(plan.read_text())
    assert result_of("quantize", *flags, "--hard-swish", "--overwrite", "-o", path)["passed"]
    before, after = ([node.op_type for node in onnx.load(model).graph.node] for model in (demo_model, path))
    assert HARD_LAYER.search(plan.read_text())
    assert after.count("Clip") > 0
    assert after.count("Sigmoid") < before.count("Sigmoid")
    assert result_of("compare", demo_model, path, scenes.images, *KNOWN, "--limit", 8)["findings"] == []


def test_hard_swishes_replace_only_the_silus_that_matter_little(result_of, shared, tmp_path):
    source, plan = shared / "models" / "float" / "yolov5n.onnx", tmp_path / "plan.yaml"
    flags = ["--hard-swish", "--save-plan", plan, "-o", tmp_path / "hard.onnx"]
    assert result_of("quantize", source, shared / "coco" / "calibration" / "images", *flags)["agreement"] > 88
    silus = [node.op_type for node in onnx.load(source).graph.node].count("Sigmoid")
    assert 0 < len(HARD_LAYER.findall(plan.read_text())) < silus / 2


@pytest.mark.parametrize("flags", [["--target", "openvino"], ["--per-tensor"]])
def test_hard_swishes_are_refused_where_they_gain_nothing(detquant, arguments, flags):
    done = detquant(*arguments("--hard-swish", *flags))
    assert done.returncode == 2
    assert "--hard-swish gains speed only" in done.stderr


@pytest.mark.parametrize(("name", "size"), [("yolov5n", "640x384"), ("yolo26n", "640x384"), ("yolox_nano", "416x256")])
def test_real_models_find_the_same_objects_without_their_padding(result_of, shared, tmp_path, name, size):
    for path in sorted((shared / "coco" / "calibration" / "images").iterdir())[:8]:
        ImageOps.fit(Image.open(path), (640, 360)).save(tmp_path / path.name)
    source, wide = shared / "models" / "float" / f"{name}.onnx", tmp_path / "wide.onnx"
    result_of("convert", source, "--size", size, "-o", wide)
    assert result_of("eval", source, wide, "--images", tmp_path)["models"][1]["agreement"] > 80
