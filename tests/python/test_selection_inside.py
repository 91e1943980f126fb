"""Models with NMS or TopK inside, or with more inputs than the image, find what their plain source finds."""

import numpy as np
import pytest
from onnx import TensorProto

from surgery import CLASSES, KEPT, SIDE, Surgery

KNOWN = "--std", 255, "--fit", "letterbox"


def rows_padded_with_zeros(net):
    return [net.padded(net.add("Concat", *net.suppress(*net.boxes_and_scores()), axis=1), 6, 0)]


def class_first_and_a_scale_factor(net):
    boxes, scores = net.boxes_and_scores()
    factor = net.add("Tile", net.input("factor", TensorProto.FLOAT, [1, 2]), [1, 2])
    boxes, scores, classes = net.suppress(net.add("Div", boxes, factor), scores)
    return [net.add("Concat", classes, scores, boxes, axis=1)]


def tensorflow_outputs_padded_with_junk(net):
    """Classes from 1, and boxes in 0..1 with y first. Only the count tells the padding."""
    boxes, scores, classes = net.suppress(*net.boxes_and_scores())
    boxes = net.add("Div", net.add("Gather", boxes, [1, 0, 3, 2], axis=1), float(SIDE))
    count = net.floats(net.columns(net.add("Shape", scores), 0, 1))
    lists = [net.add("Squeeze", net.padded(part, 1, 1), [2]) for part in (net.add("Add", classes, 1.0), scores)]
    return [lists[0], count, net.padded(boxes, 4, 0.5), lists[1]]


def settings_in_one_input(net):
    config = net.input("config", TensorProto.FLOAT, [3])
    most, iou, conf = (net.columns(config, index, index + 1) for index in range(3))
    most = net.add("Cast", most, to=TensorProto.INT64)
    return list(net.suppress(*net.boxes_and_scores(), (most, iou, conf)))


def top_k_and_the_image_size(net):
    boxes, scores = net.boxes_and_scores()
    size = net.floats(net.add("Tile", net.input("sizes", TensorProto.INT64, ["N", 2]), [1, 2]))
    boxes = net.add("Mul", net.add("Div", boxes, float(SIDE)), net.add("Unsqueeze", size, [1]))
    best, places = net.add("TopK", net.add("Flatten", scores), [300], outputs=2)
    rows = net.add("Unsqueeze", net.add("Div", places, CLASSES), [2])
    return [net.add("Mod", places, CLASSES), net.add("GatherND", boxes, rows, batch_dims=1), best]


FORMS = [
    rows_padded_with_zeros,
    class_first_and_a_scale_factor,
    tensorflow_outputs_padded_with_junk,
    settings_in_one_input,
    top_k_and_the_image_size,
]


@pytest.fixture(scope="module")
def expected(detections, demo_model, few_scenes):
    found = detections(demo_model, few_scenes, *KNOWN)
    assert 0 < max(map(len, found)) < KEPT
    return found


def build(form, demo_model, folder):
    net = Surgery(demo_model)
    return net.save(folder / "model.onnx", form(net))


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_its_own_outputs_are_read(result_of, detections, demo_model, few_scenes, expected, tmp_path, form):
    model = build(form, demo_model, tmp_path)
    # A script can be written only for a model whose outputs are understood.
    head = result_of("inspect", model, "--code", "python")["head"]
    assert (head["classes"], head["selection"]) == (CLASSES, "topk" if form is top_k_and_the_image_size else "nms")
    assert_same(detections(model, few_scenes, *KNOWN), expected)


@pytest.mark.parametrize("form", [class_first_and_a_scale_factor, settings_in_one_input, top_k_and_the_image_size])
def test_export_replaces_the_selection_and_its_inputs(
    result_of, detections, demo_model, few_scenes, expected, tmp_path, form
):
    exported = result_of("export", build(form, demo_model, tmp_path), "--nms", "none", "-o", tmp_path / "plain.onnx")
    assert [port["name"] for port in exported["inputs"] + exported["outputs"]] == ["images", "boxes", "scores"]
    assert_same(detections(tmp_path / "plain.onnx", few_scenes, *KNOWN), expected)


def test_quantize_keeps_the_selection_and_its_inputs(result_of, demo_model, scenes, tmp_path):
    model, written = build(class_first_and_a_scale_factor, demo_model, tmp_path), tmp_path / "int8.onnx"
    assert (
        result_of("quantize", model, scenes.images, *KNOWN, "--limit", 12, "--effort", "quick", "-o", written)[
            "agreement"
        ]
        > 85
    )
    before, after = result_of("inspect", model), result_of("inspect", written)
    assert (after["inputs"], after["outputs"]) == (before["inputs"], before["outputs"])


def test_outputs_with_no_scores_are_passed_over_for_what_nms_is_handed(
    detquant, detections, demo_model, few_scenes, expected, tmp_path
):
    model = build(lambda net: net.suppress(*net.boxes_and_scores())[:1], demo_model, tmp_path)
    assert_same(detections(model, few_scenes, *KNOWN), expected)
    assert "Run `detquant export` on it first" in detquant("inspect", model, "--code", "python").stderr


def test_an_input_that_is_set_takes_effect(detections, demo_model, few_scenes, expected, tmp_path):
    model, conf = build(settings_in_one_input, demo_model, tmp_path), np.concatenate(expected)[:, 4].mean()
    found = detections(model, few_scenes, *KNOWN, "--input", f"config=20,0.65,{conf}")
    assert_same(found, [rows[rows[:, 4] > conf] for rows in expected])


def test_an_input_of_unknown_use_is_asked_for(detquant, result_of, demo_model, few_scenes, tmp_path):
    def shifted(net):
        boxes, scores = net.boxes_and_scores()
        return [net.add("Add", boxes, net.input("shift", TensorProto.FLOAT, [4])), scores]

    model = build(shifted, demo_model, tmp_path)
    assert "'shift' (float32 [4]) is for. Set it with --input" in detquant("detect", model, few_scenes[0]).stderr
    assert "which 3 numbers do not fill" in detquant("bench", model, "--input", "shift=1,2,3").stderr
    assert (
        "besides the image it takes shift" in detquant("inspect", model, "--input", "shift=0", "--input", "x=1").stderr
    )
    assert result_of("inspect", model, "--input", "shift=1,2.5")["inputs"][1]["value"] == [1, 2.5, 1, 2.5]
