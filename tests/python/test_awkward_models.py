"""The awkward and broken models that `cases/awkward.py` builds from real ones, and other people's unusual ones."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

# Each valid case, and the head that it must be seen to have.
VALID = {
    "unnamed_nodes": "yolov5",
    "raw_heads": "raw-yolov5",
    "boxes_and_scores": "boxes-and-scores",
    "efficient_nms": "boxes-and-scores",
    **dict.fromkeys(["scrambled_names", "uint8_nhwc_input", "single_class"], "yolov8"),
    **dict.fromkeys(["zero_filter", "tiny_filter_large_bias", "dead_channel"], "yolov8"),
    **dict.fromkeys(["duplicate_node_names", "no_value_info", "external_data", "initializers_as_inputs"], "fastestdet"),
    **dict.fromkeys(["dynamic_batch", "batch_of_four", "dynamic_size", "non_square"], "fastestdet"),
    **dict.fromkeys(["shared_weights", "shared_bias", "residual_diamonds", "custom_op_at_end"], "fastestdet"),
}
BROKEN = {
    "custom_op_inside": "the operator Refine of domain 'org.example'",
    "truncated_model": "cut short",
    "lfs_pointer": "git lfs pull",
    "empty_model": "is empty",
    "cycle": "cycle through node",
    "nan_weights": "'onnx::Conv_949' holds NaN",
}
# The head, and the box of the person or of the face in the picture of a skier.
PERSON, FACE = [280, 45, 499, 391], [352, 68, 386, 104]
UNUSUAL = {
    "unusual/picodet_xs_320_lcnet_nms": ("boxes-and-scores", PERSON),
    "unusual/v5lite-e_320": ("raw-yolov5", PERSON),
    "unusual/ultraface_rfb_320": ("boxes-and-scores", FACE),
    "unusual/yunet_n_dynamic": ("yunet", FACE),
    "quantized/yolo26n-person_256_qdq_st": ("yolov8", PERSON),
    "quantized/yolov8n-seg_320_dynint8": ("yolov8", PERSON),
}


@pytest.fixture(scope="module")
def cases(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    subprocess.run([sys.executable, "-B", shared / "cases" / "awkward.py", folder, *VALID, *BROKEN], check=True)
    return folder


@pytest.fixture(scope="module")
def photos(shared):
    return shared / "coco" / "calibration" / "images"


def edges_of(path):
    graph = onnx.load(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    types = [(value.name, value.type.tensor_type) for value in (*graph.input, *graph.output)]
    # Paddle writes an unknown size as -1, and ONNX as nothing.
    return [
        (name, kind.elem_type, [size.dim_param or max(size.dim_value, 0) for size in kind.shape.dim])
        for name, kind in types
        if name not in weights
    ]


def quantize_as_a_drop_in(detquant, source, photos, folder, least_share=0.7):
    done = detquant("quantize", source, photos, "--limit", 16, "--json", "-o", folder / "int8.onnx")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["agreement"] > 80
    assert result["integer_share"] > least_share
    assert edges_of(folder / "int8.onnx") == edges_of(source)
    return result


@pytest.mark.parametrize("name", VALID)
def test_a_valid_model_quantizes(detquant, cases, photos, tmp_path, name):
    result = quantize_as_a_drop_in(detquant, cases / name / "model.onnx", photos, tmp_path)
    assert result["head"]["family"] == VALID[name]
    warnings = " ".join(result["warnings"])
    if name == "raw_heads":
        assert result["head"]["anchors"][0] == [10, 13, 16, 30, 33, 23]
        assert result["head"]["confirmed"]
    assert ("640x640 was used" in warnings) == (name == "dynamic_size")
    if name in ("efficient_nms", "custom_op_at_end"):
        assert "was kept as it is" in warnings
        before, after = (
            onnx.load(path).graph.node[-1] for path in (cases / name / "model.onnx", tmp_path / "int8.onnx")
        )
        assert (after.op_type, after.domain, after.input, after.attribute) == (
            before.op_type,
            before.domain,
            before.input,
            before.attribute,
        )


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_model_is_refused(detquant, cases, photos, tmp_path, name):
    done = detquant("quantize", cases / name / "model.onnx", photos, "--quiet", "--std", 255, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert f"{name}/model.onnx" in done.stderr
    assert BROKEN[name] in done.stderr


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_model_finds_the_skier(result_of, shared, name):
    family, box = UNUSUAL[name]
    result = result_of("detect", shared / "models" / f"{name}.onnx", shared / "coco/val/images/000000000785.jpg")
    assert result["head"]["family"] == family
    np.testing.assert_allclose(result["results"][0]["detections"][0]["box"], box, atol=(box[2] - box[0]) / 4)


@pytest.mark.parametrize(
    "name", ["unusual/blazeface_nhwc_nms", "unusual/picodet_xs_320_lcnet_nms", "quantized/yolov8n-seg_320_dynint8"]
)
def test_an_unusual_model_quantizes(detquant, shared, photos, tmp_path, name):
    least_share = 0.6 if "blazeface" in name else 0.7  # It passes only after falling back to more layers in float.
    quantize_as_a_drop_in(detquant, shared / "models" / f"{name}.onnx", photos, tmp_path, least_share)


def test_raw_heads_find_what_their_decode_finds_until_the_anchors_are_edited(
    result_of, detections, shared, cases, tmp_path
):
    model, images = cases / "raw_heads" / "model.onnx", [shared / "coco/val/images/000000000785.jpg"]
    (decoded,) = detections(shared / "models" / "float" / "yolov5n.onnx", images)
    np.testing.assert_allclose(detections(model, images)[0], decoded, atol=0.1)
    halved = (np.array(result_of("inspect", model)["head"]["anchors"]) / 2).tolist()
    (tmp_path / "model.yaml").write_text(f"version: 1\nhead:\n  anchors: {halved}\n")
    assert (
        result_of("export", model, "--describe", tmp_path / "model.yaml", "-o", tmp_path / "nms.onnx")["warnings"] == []
    )
    best = detections(tmp_path / "nms.onnx", images)[0][0]
    np.testing.assert_allclose(best[2:4] - best[:2], (decoded[0, 2:4] - decoded[0, :2]) / 2, atol=0.1)


def test_a_file_with_no_detector_is_called_that(detquant, shared, photos):
    done = detquant("detect", shared / "models" / "unusual" / "nms-yolov5.onnx", photos)
    assert done.returncode == 2
    assert "it holds no detector" in done.stderr


def last_convolutions(graph):
    """Of the decode's branches: those with a bias and no activation."""
    joins = {name for node in graph.node if node.op_type in ("Concat", "Reshape") for name in node.input}
    convolutions = [node for node in graph.node if node.op_type == "Conv" and len(node.input) == 3]
    return [node.output[0] for node in convolutions if node.output[0] in joins][-6:]


def before_the_priors(graph):
    return ["scores", next(node for node in graph.node if node.op_type == "Slice").input[0]]


@pytest.mark.parametrize(
    ("name", "outputs_in", "family"),
    [("unusual/ultraface_rfb_320", before_the_priors, "ssd"), ("float/yolo11n_320", last_convolutions, "gfl")],
)
def test_a_model_cut_before_its_decode_finds_the_same(
    result_of, detections, shared, tmp_path, name, outputs_in, family
):
    source, images = shared / "models" / f"{name}.onnx", [shared / "coco/val/images/000000004134.jpg"]
    model = onnx.load(source)
    names = outputs_in(model.graph)
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    onnx.save(model, tmp_path / "cut.onnx")
    assert result_of("inspect", tmp_path / "cut.onnx")["head"]["family"] == family
    np.testing.assert_allclose(detections(tmp_path / "cut.onnx", images)[0], detections(source, images)[0], atol=0.1)
