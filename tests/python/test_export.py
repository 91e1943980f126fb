"""`export` and `quantize --nms`: one contract for every form of a model."""

import shlex

import numpy as np
import onnx
import pytest
from PIL import Image

from surgery import CELLS, CLASSES, Surgery, run

KNOWN = "--std", 255
BATCH_PORTS = [
    ("graph2_num_predictions", "int64", [1, 1]),
    ("graph2_pred_boxes", "float32", [1, 100, 4]),
    ("graph2_pred_scores", "float32", [1, 100]),
    ("graph2_pred_classes", "int64", [1, 100]),
]
PORTS = {
    "none": [("boxes", "float32", [1, CELLS, 4]), ("scores", "float32", [1, CELLS, CLASSES])],
    "batch": BATCH_PORTS,
    "flat": [("graph2_flat_predictions", "float32", ["detections", 7])],
}


@pytest.fixture(scope="module")
def forms(result_of, demo_model, qat_model, scenes, tmp_path_factory):
    ptq = tmp_path_factory.mktemp("ptq") / "ptq.onnx"
    result_of("quantize", demo_model, scenes.images, *KNOWN, "--effort", "quick", "--limit", 12, "-o", ptq)
    return {"float": demo_model, "ptq": ptq, "qat": qat_model}


@pytest.fixture
def export(result_of, tmp_path):
    def write(model, *flags):
        path = tmp_path / f"exported{len(list(tmp_path.iterdir()))}.onnx"
        result_of("export", model, "-o", path, *KNOWN, *flags)
        onnx.checker.check_model(path, full_check=True)
        return path

    return write


def ports_of(result):
    return [(port["name"], port["dtype"], port["shape"]) for port in result["outputs"]]


@pytest.mark.parametrize("form", ["float", "ptq", "qat"])
@pytest.mark.parametrize("nms", PORTS)
def test_every_form_gets_the_same_outputs_and_finds_what_it_found(
    result_of, detections, export, forms, few_scenes, form, nms
):
    exported = export(forms[form], "--nms", nms)
    assert ports_of(result_of("inspect", exported)) == PORTS[nms]
    for after, before in zip(
        detections(exported, few_scenes), detections(forms[form], few_scenes, *KNOWN), strict=True
    ):
        assert len(before) > 0
        np.testing.assert_allclose(sorted(after.tolist()), sorted(before.tolist()), atol=0.01)


@pytest.mark.parametrize("batch", [3, "batch"])
def test_a_batch_with_an_empty_image(export, demo_model, few_scenes, tmp_path, batch):
    Image.new("RGB", (64, 64), "grey").save(tmp_path / "empty.png")
    images = [few_scenes[0], tmp_path / "empty.png", few_scenes[1]]
    model = Surgery(demo_model).with_batch(batch).save(tmp_path / "batch.onnx")
    counts, boxes, scores, classes = run(export(model), images)
    (flat,) = run(export(model, "--nms", "flat"), images)
    single = export(demo_model)
    assert (counts[:, 0] > 0).tolist() == [True, False, True]
    for index, count in enumerate(counts[:, 0]):
        np.testing.assert_allclose(boxes[index], run(single, [images[index]])[1][0], atol=0.01)
        assert {*boxes[index, count:].flat, *scores[index, count:], *classes[index, count:]} == {-1}
        rows = np.column_stack([boxes[index], scores[index], classes[index]])[:count]
        np.testing.assert_allclose(flat[flat[:, 0] == index, 1:], rows)


def test_nothing_found_gives_no_rows(export, demo_model, few_scenes):
    assert run(export(demo_model, "--nms", "flat", "--conf", 1), few_scenes[:1])[0].shape == (0, 7)


def test_an_exported_batch_is_read_back(detections, export, demo_model, few_scenes, tmp_path):
    model = Surgery(demo_model).with_batch(2).save(tmp_path / "batch.onnx")
    expected = detections(demo_model, few_scenes, *KNOWN)
    for nms in ("batch", "flat"):
        found = detections(export(model, "--nms", nms, "--max-det", 1), few_scenes)
        np.testing.assert_allclose(found, [rows[:1] for rows in expected], atol=0.01)


def test_overflow_keeps_the_best_scores_whatever_their_class(export, demo_model, few_scenes):
    _, _, all_scores, all_classes = run(export(demo_model, "--conf", 0.001), few_scenes[:1])
    count, _, scores, classes = run(export(demo_model, "--conf", 0.001, "--max-det", 4), few_scenes[:1])
    assert count == 4
    assert len(set(classes[0])) > 1
    assert scores[0].tolist() == sorted(all_scores[0], reverse=True)[:4]
    assert classes[0].tolist() == all_classes[0, :4].tolist()


def test_a_second_export_replaces_the_first_nms(export, demo_model, few_scenes):
    twice = export(export(demo_model, "--max-det", 1), "--nms", "flat")
    assert [node.op_type for node in onnx.load(twice).graph.node].count("NonMaxSuppression") == 1
    np.testing.assert_allclose(*(run(m, few_scenes[:1]) for m in (twice, export(demo_model, "--nms", "flat"))))


@pytest.mark.parametrize("scaling", [(), ("--mean", "9,0,5")])
def test_with_the_scaling_inside_it_takes_bytes(result_of, detections, export, demo_model, few_scenes, scaling):
    exported = export(demo_model, "--preprocess", *scaling)
    assert result_of("inspect", exported)["inputs"][0]["dtype"] == "uint8"
    assert run(exported, few_scenes[:1])[0] > 0
    expected = detections(demo_model, few_scenes[:1], *KNOWN, *scaling)
    np.testing.assert_allclose(detections(exported, few_scenes[:1]), expected, atol=0.01)


def test_quantize_attaches_the_same(result_of, export, forms, scenes, tmp_path):
    flags = "--effort", "quick", "--limit", 12, "--nms", "batch", "--max-det", 7, "-o", tmp_path / "int8.onnx"
    result_of("quantize", forms["float"], scenes.images, *KNOWN, *flags)
    in_one_step, in_two = onnx.load(tmp_path / "int8.onnx"), onnx.load(export(forms["ptq"], "--max-det", 7))
    # The last entry is the stamp, which names the verb.
    del in_one_step.metadata_props[-1], in_two.metadata_props[-1]
    assert in_one_step == in_two


def test_for_tensorrt_the_batch_comes_from_its_plugin(result_of, detections, demo_model, few_scenes, tmp_path):
    path = tmp_path / "my model.onnx"
    result = result_of(
        "export", demo_model, "-o", path, *KNOWN, "--tensorrt-version", 10, "--max-det", 9, "--preprocess"
    )
    onnx.checker.check_model(path)
    assert ports_of(result) == [
        ("num_dets", "int32", [1, 1]),
        ("det_boxes", "float32", [1, 9, 4]),
        ("det_scores", "float32", [1, 9]),
        ("det_classes", "int32", [1, 9]),
    ]
    assert result["warnings"] == []
    assert shlex.split(result["command"])[:2] == ["trtexec", f"--onnx={path}"]
    plugin = onnx.load(path).graph.node[-1]
    settings = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in plugin.attribute}
    assert (plugin.op_type, settings["max_output_boxes"], settings["score_threshold"]) == ("EfficientNMS_TRT", 9, 0.25)
    np.testing.assert_allclose(
        detections(path, few_scenes[:1]), detections(demo_model, few_scenes[:1], *KNOWN), atol=0.01
    )


def test_for_tensorrt_broken_rules_are_named(result_of, forms, tmp_path):
    warnings = result_of("export", forms["ptq"], "-o", tmp_path / "out.onnx", "--target", "tensorrt")["warnings"]
    assert any("for TensorRT, a bias must be float" in warning for warning in warnings)


@pytest.mark.parametrize("nms", ["none", "batch"])
def test_for_litert_the_decode_goes_inside(result_of, detections, demo_model, few_scenes, tmp_path, nms):
    path = tmp_path / "out.tflite"
    result = result_of("export", demo_model, "-o", path, *KNOWN, "--nms", nms, "--preprocess")
    assert ports_of(result) == PORTS[nms]
    assert (result["inputs"][0]["dtype"], result["inputs"][0]["layout"]) == ("uint8", "NHWC")
    np.testing.assert_allclose(
        detections(path, few_scenes[:1]), detections(demo_model, few_scenes[:1], *KNOWN), atol=0.01
    )


def test_an_unknown_head_is_refused(detquant, demo_model, tmp_path):
    net = Surgery(demo_model)
    model = net.save(tmp_path / "sum.onnx", [net.add("ReduceSum", "output0")])
    done = detquant("export", model, "-o", tmp_path / "out.onnx")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [model])
    assert "not those of a detector that we recognise" in done.stderr


@pytest.mark.parametrize(
    "name",
    [
        "float/yolo26n",
        "float/yolox_nano",
        "float/nanodet_m_320",
        "float/fastestdet",
        "unusual/yolov5n_fp16",
        "unusual/blazeface_nhwc_nms",
        "unusual/picodet_xs_320_lcnet_nms",
        "unusual/ultraface_rfb_320",
        "unusual/yunet_n_dynamic",
        "quantized/yolo26n-person_256_qdq_st",
        "quantized/yolov8n-seg_320_dynint8",
    ],
)
def test_a_real_model_finds_the_same_after_export(result_of, detections, shared, tmp_path, name):
    model, images = shared / "models" / f"{name}.onnx", [shared / "coco" / "val" / "images" / "000000004134.jpg"]
    result_of("inspect", model, "--save", tmp_path / "model.yaml")
    described = "--describe", tmp_path / "model.yaml"
    assert ports_of(result_of("export", model, "-o", tmp_path / "nms.onnx", *described))[1][2][1:] == [100, 4]
    assert result_of("inspect", tmp_path / "nms.onnx", "--code", "python")["head"]["selection"] == "nms"
    (before,), (after,) = detections(model, images, *described), detections(tmp_path / "nms.onnx", images)
    np.testing.assert_allclose(after[:2], before[:2], atol=0.01)


@pytest.mark.parametrize("cell_offset", [0, 0.5])
def test_the_trial_keeps_the_reading_that_a_models_own_nms_bears_out(result_of, shared, tmp_path, cell_offset):
    described, exported = tmp_path / "model.yaml", tmp_path / "nms.onnx"
    described.write_text(f"version: 1\nhead: {{family: gfl, cell_offset: {cell_offset}}}\n")
    source, photos = shared / "models/float/nanodet_m_320.onnx", shared / "coco/calibration/images"
    result_of("export", source, "--describe", described, "-o", exported)
    # Another tool's export would hold no description.
    model = onnx.load(exported)
    onnx.helper.set_model_props(model, {one.key: one.value for one in model.metadata_props if one.key != "detquant"})
    onnx.save(model, exported)
    result = result_of("inspect", exported, photos, "--code", "python")
    assert (result["head"]["cell_offset"], result["head"]["confirmed"]) == (cell_offset, True)
    assert "graph2_pred_boxes" in result["code"]
