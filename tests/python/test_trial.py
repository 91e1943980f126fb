"""A head and a preprocessing are believed only once they behave like one on the images."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from surgery import CELLS, Surgery


def with_outputs(surgery, outputs, path):
    del surgery.graph.output[:]
    surgery.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs)
    onnx.save(surgery.model, path)
    return path


def still_camera(photo, folder, frames=8):
    scene, noise = cv2.imread(photo), np.random.default_rng(0)
    folder.mkdir()
    for index in range(frames):
        cv2.imwrite(folder / f"{index}.jpg", np.uint8(np.clip(scene + noise.normal(0, 2, scene.shape), 0, 255)))
    return folder


@pytest.fixture(scope="module")
def map_of(result_of, scenes):
    def score(model):
        result = result_of("eval", model, "--images", scenes.images, "--labels", scenes.labels, "--limit", 12)
        return result["models"][0]["map"]

    return score


@pytest.fixture(scope="module")
def photos(shared):
    return shared / "coco" / "calibration" / "images"


@pytest.fixture(scope="module")
def raw_darknet(result_of, shared, tmp_path_factory):
    """Yolo-Fastest without its decode, and with nothing that says what its anchors are."""
    path = tmp_path_factory.mktemp("raw") / "raw.onnx"
    cfg = shared / "models" / "darknet" / "yolo-fastest-1.1.cfg"
    result_of("convert", cfg, "--raw", "-o", path)
    model, anchors = onnx.load(path), result_of("inspect", path)["head"]["anchors"]
    del model.metadata_props[:]
    onnx.save(model, path)
    return path, anchors


@pytest.mark.parametrize("joined", [True, False])
def test_the_best_class_of_each_candidate_scores_like_its_source(result_of, map_of, demo_model, tmp_path, joined):
    surgery = Surgery(demo_model)
    boxes, scores = surgery.boxes_and_scores()
    parts = [boxes, surgery.add("ReduceMax", scores, axes=[2]), surgery.floats(surgery.add("ArgMax", scores, axis=2))]
    model = with_outputs(surgery, [surgery.add("Concat", *parts, axis=2)] if joined else parts, tmp_path / "a.onnx")
    assert result_of("inspect", model)["head"]["family"] == "best-class"
    assert map_of(model) == pytest.approx(map_of(demo_model), abs=3)


def test_boxes_that_do_not_follow_their_objects_are_no_head(detquant, result_of, demo_model, scenes, tmp_path):
    surgery = Surgery(demo_model)
    boxes, scores = surgery.boxes_and_scores()
    shuffled = surgery.add("Gather", boxes, np.random.default_rng(0).permutation(CELLS), axis=1)
    model = with_outputs(surgery, [shuffled, scores], tmp_path / "shuffled.onnx")
    assert result_of("inspect", model, scenes.images)["head"] is None
    refused = detquant("detect", model, scenes.images)
    assert refused.returncode == 2
    assert "--describe" in refused.stderr


def test_a_division_inside_outranks_the_metadata(result_of, map_of, demo_model, tmp_path):
    surgery = Surgery(demo_model)
    first = next(node for node in surgery.graph.node if "images" in node.input)
    first.input[0] = surgery.add("Div", "images", 255.0)
    surgery.graph.node.insert(0, surgery.graph.node.pop())
    helper.set_model_props(surgery.model, {"stride": "32", "names": surgery.model.metadata_props[0].value})
    model = with_outputs(surgery, ["output0"], tmp_path / "inside.onnx")
    preprocess = result_of("inspect", model)["preprocess"]
    assert (preprocess["source"], preprocess["std"]) == ("graph", [1, 1, 1])
    assert map_of(model) == pytest.approx(map_of(demo_model), abs=0.1)


def test_images_choose_among_the_published_anchors(result_of, raw_darknet, photos):
    model, anchors = raw_darknet
    head = result_of("inspect", model, photos)["head"]
    assert (head["family"], head["anchors"], head["confirmed"]) == ("raw-darknet", anchors, True)


def test_without_images_guessed_anchors_are_refused(detquant, raw_darknet, tmp_path):
    refused = detquant("export", raw_darknet[0], "-o", tmp_path / "out.onnx")
    assert refused.returncode == 2
    assert "--images" in refused.stderr
    assert "--describe" in refused.stderr


def test_mediapipes_sparse_detector_finds_a_face(detections, shared):
    model = shared / "models" / "tflite" / "mediapipe_face_full_range.tflite"
    (found,) = detections(model, [shared / "coco" / "val" / "images" / "000000192699.jpg"])
    np.testing.assert_allclose(found[0, :4], [395, 105, 461, 170], atol=6)


@pytest.mark.parametrize("scene", [1, 5, 9])
def test_one_scene_does_not_overrule_the_family(result_of, shared, photos, tmp_path, scene):
    frames = still_camera(sorted(photos.iterdir())[scene], tmp_path / "frames")
    chosen = result_of("inspect", shared / "models" / "float" / "fastestdet.onnx", frames)["preprocess"]
    assert (chosen["order"], chosen["std"], chosen["fit"]) == ("bgr", [255] * 3, "stretch")


def test_an_8_bit_input_is_fed_only_what_it_can_hold(result_of, shared):
    chosen = result_of("inspect", shared / "models" / "tflite" / "yolov8n-pose_256_uint8_input.tflite")["preprocess"]
    assert (chosen["mean"], chosen["std"]) == ([0] * 3, [255] * 3)


def test_ranges_from_one_scene_hold_on_other_photos(result_of, shared, photos, tmp_path):
    model = shared / "models" / "float" / "fastestdet.onnx"
    frames = still_camera(sorted(photos.iterdir())[7], tmp_path / "frames", frames=48)
    varied, plain, val = tmp_path / "varied.onnx", tmp_path / "plain.onnx", shared / "coco" / "val"
    result_of("quantize", model, frames, "-o", varied)
    result_of("quantize", model, frames, "-o", plain, "--without", "augmentation")
    labelled = ["--images", val / "images", "--labels", val / "instances.json", "--limit", 247]
    source, *made = (one["map"] for one in result_of("eval", model, varied, plain, *labelled)["models"])
    assert source - made[0] < 1
    assert source - made[1] > 4
