"""compare on the boxes of somebody's own pipeline, which decodes Yolo-Fastest's bare heads in NumPy."""

import json
import re
from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

SIDE = 320
ANCHORS = np.reshape([12, 18, 37, 49, 52, 132, 115, 73, 119, 199, 242, 238], (6, 2))
MASKS = ([3, 4, 5], [0, 1, 2])
COCO_IDS = np.setdiff1d(np.arange(1, 91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def softmax(values):
    return np.exp(values) / np.exp(values).sum(-1, keepdims=True)


def host(
    heads,
    size,
    *,
    masks=MASKS,
    scores=sigmoid,
    objectness=sigmoid,
    scale_x_y=1,
    strides=1,
    sizes=np.exp,
    nms=True,
    undo="stretch",
):
    """One image's boxes, scores and classes. Each keyword is a place where host code goes wrong."""
    rows = []
    for head, mask in zip(heads, masks, strict=True):
        cells = head.shape[-1]
        raw = head.reshape(3, -1, cells, cells).transpose(2, 3, 0, 1)
        places = np.stack(np.meshgrid(np.arange(cells), np.arange(cells)), -1)[:, :, None]
        centres = (places + scale_x_y * sigmoid(raw[..., :2]) - (scale_x_y - 1) / 2) * SIDE / cells * strides
        extents = sizes(raw[..., 2:4]) * ANCHORS[mask]
        level = np.concatenate([centres - extents / 2, extents, objectness(raw[..., 4:5]) * scores(raw[..., 5:])], -1)
        rows.append(level.reshape(cells * cells * 3, -1))
    rows = np.concatenate(rows)
    if undo == "letterbox":
        boxes = rows[:, :4] * max(size) / SIDE - [*(max(size) - size) / 2, 0, 0]
    else:
        boxes = rows[:, :4] * np.tile(size, 2) / SIDE
    best = np.argsort(-rows[:, 4:], axis=None)[:300]
    row, label = np.unravel_index(best, rows[:, 4:].shape)
    values = rows[row, 4 + label]
    kept = cv2.dnn.NMSBoxesBatched(boxes[row], values, label, 0.01, 0.45) if nms else np.flatnonzero(values > 0.01)
    return [(boxes[row[index]].tolist(), float(values[index]), int(label[index])) for index in kept[:100]]


@pytest.fixture(scope="module")
def fastest(result_of, shared, tmp_path_factory):
    cfg = shared / "models" / "darknet" / "yolo-fastest-1.1.cfg"
    folder = tmp_path_factory.mktemp("fastest")
    result_of("convert", cfg, "--raw", "-o", folder / "raw.onnx")
    session = onnxruntime.InferenceSession(folder / "raw.onnx")
    images = sorted((shared / "coco" / "calibration" / "images").iterdir())[:16]

    def run(path, swap=True):
        picture = cv2.imread(str(path))
        pixels = cv2.dnn.blobFromImage(picture, 1 / 255, (SIDE, SIDE), swapRB=swap)
        return session.run(None, {session.get_inputs()[0].name: pixels}), np.array(picture.shape[1::-1])

    return SimpleNamespace(cfg=cfg, raw=folder / "raw.onnx", images=images, run=run, runs=list(map(run, images)))


def with_classes(fastest, classes, folder):
    """The bare model and its runs, with only the first classes."""
    if classes == 80:
        return fastest.cfg, fastest.runs
    keep = (np.arange(3)[:, None] * 85 + np.arange(5 + classes)).ravel()
    model = onnx.load(fastest.raw)
    for tensor in model.graph.initializer:
        if tensor.dims[:1] == [255]:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor)[keep], tensor.name))
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_value = len(keep)
    onnx.save(model, folder / "few.onnx")
    return folder / "few.onnx", [([head[:, keep] for head in heads], size) for heads, size in fastest.runs]


def write_results(path, images, runs, ids=COCO_IDS, **mistake):
    entries = [
        {"image_id": int(image.stem), "category_id": int(ids[label]), "bbox": box, "score": score}
        for image, run in zip(images, runs, strict=True)
        for box, score, label in host(*run, **mistake)
    ]
    path.write_text(json.dumps(entries))
    return path


def twice(values):
    return sigmoid(sigmoid(values))


USUAL = {
    "": {},
    "wrong_anchors": {"masks": ([2, 3, 4], [0, 1, 2])},
    "double_sigmoid": {"scores": twice, "objectness": twice},
    "softmax_classes": {"scores": softmax},
    "wrong_letterbox": {"undo": "letterbox"},
    "missing_nms": {"nms": False},
}
RARER = {
    "wrong_scale_x_y": {"scale_x_y": 1.2},
    "wrong_stride": {"strides": 0.5},
    "wrong_new_coords": {"sizes": lambda values: (2 * sigmoid(values)) ** 2},
    "missing_objectness": {"objectness": np.ones_like},
}


@pytest.mark.parametrize(("cause", "classes"), [*product(USUAL, (1, 3, 80)), *product(RARER, [80])])
def test_the_boxes_alone_name_the_mistake(result_of, fastest, tmp_path, cause, classes):
    model, runs = with_classes(fastest, classes, tmp_path)
    ids = {1: [1], 3: [0, 1, 2], 80: COCO_IDS}[classes]
    results = write_results(tmp_path / "results.json", fastest.images, runs, ids, **(USUAL | RARER)[cause])
    result = result_of("compare", model, results, *fastest.images, status=int(bool(cause)))
    assert [finding["cause"] for finding in result["findings"]] == ([cause] if cause else [])
    assert result["not_seen"] == ["the network's layers and outputs"]


def test_swapped_colours_and_two_mistakes_at_once_are_named(result_of, fastest, tmp_path):
    runs = [fastest.run(image, swap=False) for image in fastest.images]
    results = write_results(tmp_path / "results.json", fastest.images, runs, undo="letterbox")
    result = result_of("compare", fastest.cfg, results, *fastest.images, status=1)
    assert [finding["cause"] for finding in result["findings"]] == ["swapped_channels", "wrong_letterbox"]


def test_the_old_darknet_case_is_the_mask_or_a_second_sigmoid_and_not_fp16(result_of, fastest, tmp_path):
    images, text = fastest.images[:4], fastest.cfg.read_text()
    assert result_of("compare", fastest.cfg, "--as", "fp16", *images)["findings"] == []

    weights = ["--weights", fastest.cfg.with_suffix(".weights")]
    (tmp_path / "mask.cfg").write_text(re.sub(r"mask *= *3,4,5", "mask=2,3,4", text))
    result_of("convert", tmp_path / "mask.cfg", *weights, "-o", tmp_path / "mask.onnx")
    (finding,) = result_of("compare", fastest.cfg, tmp_path / "mask.onnx", *images, status=1)["findings"]
    assert finding["cause"] == "wrong_anchors"
    assert "52, 132, 115, 73, 119, 199 where the source has 115, 73, 119, 199, 242, 238" in finding["message"]
    results = write_results(tmp_path / "results.json", fastest.images, fastest.runs, **USUAL["wrong_anchors"])
    assert (
        "mask=2,3,4" in result_of("compare", fastest.cfg, results, *fastest.images, status=1)["findings"][0]["message"]
    )

    # A head with new_coords ends in its own sigmoid, and a converter that does not know the setting adds another.
    logistic = re.sub(r"activation=linear(\s*\[yolo\])", r"activation=logistic\1", text)
    (tmp_path / "right.cfg").write_text(logistic.replace("[yolo]", "[yolo]\nnew_coords=1"))
    (tmp_path / "twice.cfg").write_text(logistic)
    result = result_of("compare", tmp_path / "right.cfg", tmp_path / "twice.cfg", *images, *weights, status=1)
    assert result["findings"][0]["cause"] == "double_sigmoid"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no detections"),
        ('[{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1], "score": 1}]', 'entry 0 is wrong: "bbox"'),
        ('[{"image_id": "x", "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}]', "it has ids like x"),
        ('[{"image_id": 1,', "cut short"),
    ],
)
def test_results_that_will_not_do_are_refused(detquant, demo_model, few_scenes, tmp_path, text, message):
    (tmp_path / "results.json").write_text(text)
    done = detquant("compare", demo_model, "results.json", *few_scenes, cwd=tmp_path)
    assert (done.returncode, "results.json" in done.stderr, message in done.stderr) == (2, True, True), done.stderr
