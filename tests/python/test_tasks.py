"""Key points and masks, on real models, beside pycocotools."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from planted import Planted

MODELS = {"keypoints": "yolo11n-pose", "masks": "yolov8n-seg_320"}
IMAGES = 24


def model_for(shared, task):
    return shared / "models" / "tasks" / f"{MODELS[task]}.onnx"


def some_labels(shared, task):
    labels = json.loads((shared / "coco" / "val" / f"{task}.json").read_text())
    labels["images"] = sorted(labels["images"], key=lambda image: image["id"])[:IMAGES]
    ids = {image["id"] for image in labels["images"]}
    labels["annotations"] = [entry for entry in labels["annotations"] if entry["image_id"] in ids]
    return labels | {"info": {}}, [
        shared / "coco" / "val" / "images" / entry["file_name"] for entry in labels["images"]
    ]


def written(path, labels):
    path.write_text(json.dumps(labels))
    return path


@pytest.mark.parametrize(("task", "kind", "tolerance"), [("keypoints", "keypoints", 0.01), ("masks", "segm", 0.3)])
def test_eval_and_pycocotools_agree_on_what_detect_writes(result_of, shared, tmp_path, task, kind, tolerance):
    labels, images = some_labels(shared, task)
    model, path = model_for(shared, task), written(tmp_path / "labels.json", labels)
    [scored] = result_of("eval", model, "--images", *images, "--labels", path)["models"]
    result_of("detect", model, *images, "--conf", 0.001, "-o", tmp_path / "found.json")
    found = json.loads((tmp_path / "found.json").read_text())
    for entry in found if task == "keypoints" else []:
        entry["category_id"] = 1
    truth = COCO(str(path))
    judge = COCOeval(truth, truth.loadRes(found), kind)
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    assert scored[task]["map"] > 20
    # pycocotools fills a polygon's edge a little differently.
    assert scored[task]["map"] == pytest.approx(100 * judge.stats[0], abs=tolerance)


def test_masks_as_compressed_and_plain_rle_score_alike(result_of, shared, tmp_path):
    labels, images = some_labels(shared, "masks")
    truth = COCO(str(written(tmp_path / "polygons.json", labels)))
    figures = []
    for compressed in (True, False):
        for entry in labels["annotations"]:
            rle = truth.annToRLE(truth.anns[entry["id"]])
            changes = np.flatnonzero(np.diff(run_lengths.decode(rle).ravel("F"), prepend=0, append=2))
            counts = rle["counts"].decode() if compressed else np.diff(changes, prepend=0).tolist()
            entry["segmentation"] = {"size": rle["size"], "counts": counts}
        path = written(tmp_path / "rle.json", labels)
        result = result_of("eval", model_for(shared, "masks"), "--images", *images[:8], "--labels", path)
        figures.append(result["models"][0]["masks"]["map"])
    assert figures[0] == figures[1] > 20


@pytest.mark.parametrize("counts", ["~~~", [5, 10**8], "o" * 40])
def test_a_damaged_mask_is_refused_by_its_place(detquant, shared, tmp_path, counts):
    labels, images = some_labels(shared, "masks")
    labels["annotations"][2]["segmentation"] = {"size": [426, 640], "counts": counts}
    path = written(tmp_path / "labels.json", labels)
    done = detquant("eval", model_for(shared, "masks"), "--images", images[0], "--labels", path)
    assert done.returncode == 2
    assert "labels.json: annotations[2]" in done.stderr


def test_yolo_pose_labels_score_like_cocos(result_of, shared, tmp_path):
    labels, images = some_labels(shared, "keypoints")
    labels["annotations"] = [entry for entry in labels["annotations"] if not entry["iscrowd"]]
    (tmp_path / "labels").mkdir()
    for image, path in zip(labels["images"], images, strict=True):
        size, rows = np.array([image["width"], image["height"]]), []
        for entry in (entry for entry in labels["annotations"] if entry["image_id"] == image["id"]):
            corner, sides = np.reshape(entry["bbox"], (2, 2))
            entry["area"] = 0.53 * sides.prod()
            points = np.reshape(entry["keypoints"], (-1, 3)) / [*size, 1]
            rows.append(" ".join(map(str, [0, *(corner + sides / 2) / size, *sides / size, *points.ravel()])))
        (tmp_path / "labels" / f"{path.stem}.txt").write_text("\n".join(rows))
    yolo, coco = (
        result_of("eval", model_for(shared, "keypoints"), "--images", *images, "--labels", path)["models"][0]
        for path in (tmp_path / "labels", written(tmp_path / "labels.json", labels))
    )
    assert yolo["keypoints"]["map"] == pytest.approx(coco["keypoints"]["map"], abs=0.01)


@pytest.mark.parametrize("task", MODELS)
def test_they_are_found_without_metadata_and_survive_tflite(result_of, shared, tmp_path, task):
    source, image = model_for(shared, task), some_labels(shared, "keypoints")[1][1]
    bare = onnx.load(source)
    del bare.metadata_props[:]
    onnx.save(bare, tmp_path / "bare.onnx")
    result_of("convert", source, "-o", tmp_path / "model.tflite")
    right, *others = (
        result_of("detect", model, image, "--std", 255)["results"][0]["detections"][0]
        for model in (source, tmp_path / "bare.onnx", tmp_path / "model.tflite")
    )
    for other in others:
        if task == "masks":
            assert run_lengths.iou([right["mask"]], [other["mask"]], [0]).item() > 0.99
        else:
            assert np.allclose(right["keypoints"], other["keypoints"], atol=0.05)


def test_a_faces_landmarks_lie_in_it_in_their_order(result_of, shared):
    model = next((shared / "models" / "unusual").glob("yunet*"))
    found = result_of("detect", model, *some_labels(shared, "keypoints")[1], "--size", "640x480", "--conf", 0.85)
    faces = [face for image in found["results"] for face in image["detections"]]
    assert faces
    for face in faces:
        points = np.array(face["keypoints"])[:, :2]
        low, high = np.reshape(face["box"], (2, 2))
        # In profile, the nose may stand out of the box.
        assert np.all(np.abs(points - (low + high) / 2) < 0.7 * (high - low))
        assert points[:2, 1].mean() < points[2, 1] < points[3:, 1].mean()


def test_a_mask_is_drawn_where_it_is_reported(result_of, shared, tmp_path):
    image = some_labels(shared, "keypoints")[1][1]
    flags = model_for(shared, "masks"), image, "--max-det", 1
    mask = run_lengths.decode(result_of("detect", *flags)["results"][0]["detections"][0]["mask"]) > 0
    result_of("detect", *flags, "-o", tmp_path / "drawn.png")
    changed = np.abs(np.int16(Image.open(tmp_path / "drawn.png")) - np.int16(Image.open(image))).max(2) > 8
    assert changed[mask].mean() > 0.95
    assert changed[~mask].mean() < 0.05


def test_damage_to_masks_alone_shows_in_their_agreement(result_of, shared, tmp_path):
    source, images = model_for(shared, "masks"), some_labels(shared, "masks")[1][:8]
    model = Planted(source)
    model.after(model.graph.output[1].name, ("Clip", [np.float32(-1), np.float32(0.05)], {}))
    _, damaged = result_of("eval", source, model.save(tmp_path / "clipped.onnx"), "--images", *images)["models"]
    assert damaged["agreement"] == 100
    assert damaged["masks"]["agreement"] < 60
    assert result_of("quantize", source, *images, "-o", tmp_path / "model.onnx")["mask_agreement"] > 75


def test_yolo_polygons_score_like_cocos(result_of, shared, tmp_path):
    labels, images = some_labels(shared, "masks")
    labels["annotations"] = [
        entry for entry in labels["annotations"] if not entry["iscrowd"] and len(entry["segmentation"]) == 1
    ]
    ids = sorted(category["id"] for category in labels["categories"])
    (tmp_path / "labels").mkdir()
    for image, path in zip(labels["images"], images, strict=True):
        rows = [
            [
                ids.index(entry["category_id"]),
                *(np.reshape(entry["segmentation"], (-1, 2)) / [image["width"], image["height"]]).ravel(),
            ]
            for entry in labels["annotations"]
            if entry["image_id"] == image["id"]
        ]
        (tmp_path / "labels" / f"{path.stem}.txt").write_text("\n".join(" ".join(map(str, row)) for row in rows))
    yolo, coco = (
        result_of("eval", model_for(shared, "masks"), *images, "--labels", path)["models"][0]["masks"]["map"]
        for path in (tmp_path / "labels", written(tmp_path / "labels.json", labels))
    )
    assert yolo == pytest.approx(coco, abs=0.05)
