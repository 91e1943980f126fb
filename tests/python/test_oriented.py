"""Oriented boxes, on the sample detector that was trained for them, beside OpenCV."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from oriented_scenes import ORIENTED_NAMES, corners, write_oriented_scenes
from planted import Planted

KNOWN = "--std", 255


@pytest.fixture(scope="module")
def model(checkout):
    return checkout / "examples" / "shapes" / "shapes.oriented.onnx"


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oriented")
    write_oriented_scenes(folder, count=32, seed=3)
    return SimpleNamespace(
        images=folder / "images", labels=folder / "labels", few=sorted((folder / "images").iterdir())[:3]
    )


@pytest.fixture
def map_of(result_of, turned):
    def score(model, labels=turned.labels):
        return result_of("eval", model, "--images", turned.images, "--labels", labels, *KNOWN)["models"][0]["map"]

    return score


def boxes_of(result_of, model, images, *flags):
    results = result_of("detect", model, *images, *KNOWN, *flags)["results"]
    return [np.array([found["oriented_box"] for found in image["detections"]]) for image in results]


def as_rectangle(box):
    return tuple(map(float, box[:2])), tuple(map(float, box[2:4])), float(np.degrees(box[4]))


def with_boxes(model, boxes, scores, path):
    """The model with these as its first candidates, whatever the image, and no others."""
    edited = Planted(model)
    rows = np.zeros((1, 7, 2100), np.float32)
    rows[0, :, : len(boxes)] = np.column_stack([boxes[:, :4], scores, 0 * scores, boxes[:, 4]]).T
    for part, columns in zip(edited.nodes("Concat")[-1].input, np.split(rows, [4, 6], 1), strict=True):
        maker = next(node for node in edited.graph.node if part in node.output)
        if maker.op_type == "Sigmoid":
            logits = np.log(np.maximum(columns, 1e-9) / (1 - columns))
            edited.after(maker.input[0], ("Mul", [np.float32(0)], {}), ("Add", [np.float32(logits)], {}))
        else:
            edited.after(part, ("Mul", [np.float32(0)], {}), ("Add", [columns], {}))
    del edited.graph.value_info[:]
    edited.graph.output[0].CopyFrom(helper.make_tensor_value_info("output0", TensorProto.FLOAT, rows.shape))
    return edited.save(path)


@pytest.fixture
def described(result_of, model, turned, tmp_path):
    """Planted boxes do not follow the image, so their head would fail its trial."""
    result_of("inspect", model, *turned.few, *KNOWN, "--fit", "letterbox", "--save", tmp_path / "description.yaml")
    return "--describe", tmp_path / "description.yaml"


@pytest.mark.parametrize("iou", [0.05, 0.2, 0.45])
def test_nms_keeps_what_opencv_keeps_also_inside_a_model(result_of, model, described, tmp_path, iou):
    rng = np.random.default_rng(0)
    boxes = np.float32(rng.uniform([70, 70, 40, 10, -1], [250, 250, 90, 40, 2.3], (150, 5)))
    # OpenCV takes a box that lies wholly inside another to have an IoU of 1 with it.
    nested = [
        sum(
            cv2.rotatedRectangleIntersection(as_rectangle(one), as_rectangle(other))[0] == cv2.INTERSECT_FULL
            for other in boxes
        )
        > 1
        for one in boxes
    ]
    boxes = boxes[~np.array(nested)]
    scores = np.float32(rng.uniform(0.3, 0.99, len(boxes)))
    kept = cv2.dnn.NMSBoxesRotated(list(map(as_rectangle, boxes)), scores, 0.25, iou)
    assert 10 < len(kept) < 145
    Image.new("RGB", (320, 320)).save(tmp_path / "blank.png")
    planted = with_boxes(model, boxes, scores, tmp_path / "planted.onnx")
    limits = "--iou", iou, "--max-det", 150
    result_of("export", planted, "-o", tmp_path / "exported.onnx", *limits, *described)
    for each, flags in ((planted, limits + described), (tmp_path / "exported.onnx", ("--iou", 1, "--max-det", 150))):
        np.testing.assert_allclose(
            boxes_of(result_of, each, [tmp_path / "blank.png"], *flags)[0], boxes[kept], atol=1e-3
        )


def test_the_score_steps_where_opencvs_iou_does(result_of, model, described, tmp_path):
    rng = np.random.default_rng(1)
    box = np.float32([160, 150, 120, 40, 0.6])
    planted = with_boxes(model, box[None], np.float32([0.9]), tmp_path / "planted.onnx")
    Image.new("RGB", (320, 320)).save(tmp_path / "blank.png")
    (tmp_path / "labels").mkdir()
    for label in box + rng.normal(0, [3, 3, 6, 3, 0.1], (8, 5)):
        (tmp_path / "labels" / "blank.txt").write_text("0 " + " ".join(map(str, corners(label).ravel() / 320)))
        shared = cv2.contourArea(cv2.rotatedRectangleIntersection(as_rectangle(box), as_rectangle(label))[1])
        iou = shared / (box[2] * box[3] + label[2] * label[3] - shared)
        result = result_of(
            "eval", planted, "--images", tmp_path / "blank.png", "--labels", tmp_path / "labels", *described
        )
        assert result["models"][0]["map"] == pytest.approx(10 * (iou >= np.linspace(0.5, 0.95, 10)).sum(), abs=0.01)


def test_a_wrong_angle_loses_the_score_though_the_upright_box_is_the_same(result_of, map_of, model, turned, tmp_path):
    mirrored = Planted(model)
    last = mirrored.nodes("Concat")[-1]
    mirrored.graph.node.insert(len(mirrored.graph.node) - 1, helper.make_node("Neg", [last.input[2]], ["mirrored"]))
    last.input[2] = "mirrored"
    path = mirrored.save(tmp_path / "mirrored.onnx")
    assert map_of(model) > 75
    assert map_of(path) < 25
    assert not result_of("compare", model, path, *turned.few, *KNOWN, status=1)["passed"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_dotas_labels_score_like_yolos(map_of, model, turned, tmp_path, ending):
    for image in turned.images.iterdir():
        rows = ["# Checked twice", "imagesource:GoogleEarth", "gsd:0.15", "", "  # 1 1 9 1 9 5 1 5 bar 0"]
        for kind, *numbers in np.loadtxt(turned.labels / f"{image.stem}.txt", ndmin=2):
            pixels = np.reshape(numbers, (4, 2)) * Image.open(image).size
            rows.append(" ".join([*map(str, pixels.ravel()), ORIENTED_NAMES[int(kind)], "0"]))
        (tmp_path / f"{image.stem}.txt").write_bytes(ending.join(rows).encode())
    assert map_of(model, tmp_path) == pytest.approx(map_of(model), abs=0.01)


def test_a_short_dota_row_is_refused_by_its_line(detquant, model, turned, tmp_path):
    (tmp_path / "0000.txt").write_text("1 1 9 1 9 5 1 5 bar 0\n1 1 9 1 bar 0\n")
    done = detquant("eval", model, "--images", turned.few[0], "--labels", tmp_path, *KNOWN)
    assert done.returncode == 2
    assert "0000.txt: line 2: expected the x y of four corners" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--nms", "batch"), ("--target", "litert", "--full-integer")])
def test_quantizing_keeps_the_score(result_of, map_of, model, tmp_path, flags):
    write_oriented_scenes(tmp_path, count=32, seed=4)
    output = tmp_path / ("model.tflite" if "litert" in flags else "model.onnx")
    result_of("quantize", model, tmp_path / "images", "-o", output, *KNOWN, *flags)
    assert result_of("inspect", output)["head"]["oriented"]
    assert map_of(output) > map_of(model) - 2


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.onnx", ("--nms", "none")),
        ("a.onnx", ("--nms", "flat")),
        ("a.onnx", ("--target", "tensorrt")),
        ("a.tflite", ()),
    ],
)
def test_an_exported_model_finds_the_same(result_of, model, turned, tmp_path, name, flags):
    result_of("export", model, "-o", tmp_path / name, *KNOWN, *flags)
    for after, before in zip(
        *(boxes_of(result_of, each, turned.few) for each in (tmp_path / name, model)), strict=True
    ):
        np.testing.assert_allclose(after, before, atol=0.01)


def test_a_turned_box_is_drawn_and_listed_by_its_corners(result_of, model, turned, tmp_path):
    flags = model, turned.few[0], "--max-det", 1, *KNOWN
    [box] = boxes_of(result_of, model, turned.few[:1], "--max-det", 1)[0]
    result_of("detect", *flags, "-o", tmp_path / "found.json")
    np.testing.assert_allclose(
        json.loads((tmp_path / "found.json").read_text())[0]["poly"], corners(box).ravel(), atol=0.01
    )
    result_of("detect", *flags, "-o", tmp_path / "drawn.png")
    drawn = Image.open(tmp_path / "drawn.png")
    middles = (corners(box) + np.roll(corners(box), 1, 0)) / 2
    assert len({drawn.getpixel((int(x), int(y))) for x, y in middles}) == 1
