"""`Detector`: a model that is loaded once and called on images."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

import detquant
from oriented_scenes import corners, write_oriented_scenes
from scenes import NAMES
from test_tasks import model_for, some_labels


@pytest.fixture(scope="module")
def detector(demo_model, scenes):
    return detquant.Detector(demo_model, scenes.images, threads=1)


@pytest.fixture
def picture(few_scenes, tmp_path):
    """A PNG file, which every library decodes alike."""
    Image.open(few_scenes[0]).save(tmp_path / "scene.png")
    return tmp_path / "scene.png"


def rows_of(found):
    return np.column_stack([found.boxes, found.scores, found.classes])


def test_every_form_of_an_image_gives_what_detect_gives(detector, detections, demo_model, picture):
    [expected] = detections(demo_model, [picture], "--std", 255, "--fit", "letterbox", "--rgb")
    detector = detquant.Detector(demo_model, std=255, fit="letterbox", bgr=False)
    rgb = np.asarray(Image.open(picture))
    results = [
        *map(detector, (picture, str(picture), rgb, Image.open(picture), Image.open(picture).convert("RGBA"))),
        detector(cv2.imread(str(picture)), bgr=True),
        *detector([cv2.imread(str(picture)), Image.open(picture), picture], bgr=True),
        *detector(np.stack([rgb, rgb])),
    ]
    assert len(expected) > 0
    for found in results:
        np.testing.assert_allclose(rows_of(found), expected, atol=1e-3)
        assert found.names == [NAMES[index] for index in found.classes] == [one.class_name for one in found]


def test_an_empty_result_has_empty_arrays(detector):
    found = detector(np.full((48, 64, 3), 114, np.uint8))
    assert (found.boxes.shape, found.scores.shape, found.classes.dtype) == ((0, 4), (0,), np.int64)
    assert found.masks is found.keypoints is found.oriented_boxes is None


def test_a_dark_first_frame_does_not_settle_the_preprocessing(demo_model, picture):
    detector = detquant.Detector(demo_model)
    detector(np.zeros((48, 64, 3), np.uint8))
    assert not detector.head.confirmed
    assert len(detector(picture)) > 0
    assert detector.head.confirmed


def test_threads_get_the_results_of_their_own_images(demo_model, scenes):
    images = sorted(scenes.images.iterdir())[:12]
    detector = detquant.Detector(demo_model, std=255, fit="letterbox", bgr=False)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(detector, images))
    for found, image in zip(results, images, strict=True):
        np.testing.assert_array_equal(rows_of(found), rows_of(detector(image)))


def test_the_plot_is_what_detect_draws_in_the_order_that_came(detector, demo_model, picture, tmp_path):
    how = detector.preprocess
    detquant.detect(demo_model, picture, output=tmp_path / "drawn.png", std=how.std, fit=how.fit, bgr=False)
    drawn = np.asarray(Image.open(tmp_path / "drawn.png"))
    np.testing.assert_array_equal(detector(picture).plot(), drawn)
    np.testing.assert_array_equal(detector(cv2.imread(str(picture)), bgr=True).plot(), drawn[..., ::-1])


def test_a_stream_reads_no_further_than_it_is_asked(detector, clip, picture):
    assert [found.frame for found in detector.stream(clip)] == list(range(12))
    endless = itertools.repeat(np.asarray(Image.open(picture)))
    assert len(list(itertools.islice(detector.stream(endless), 2))) == 2


def test_a_stream_warns_of_a_video_that_is_cut_short(detector, ffmpeg, clip, tmp_path):
    whole = ffmpeg("-i", clip, "-c", "copy", "-f", "matroska", "-")
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    with pytest.warns(UserWarning, match=r"cut\.mkv: it is damaged"):
        assert 0 < len(list(detector.stream(tmp_path / "cut.mkv"))) < 12


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        ("absent.jpg", "absent.jpg"),
        (np.zeros((4, 4, 3)), "must be uint8"),
        ("clip.mp4", r"stream\(\)"),
        (None, "NoneType"),
    ],
)
def test_what_is_no_image_is_refused(detector, image, cause):
    with pytest.raises(detquant.Error, match=cause):
        detector(image)


def test_key_points_and_masks_are_arrays(shared):
    image = some_labels(shared, "keypoints")[1][1]
    posed, masked = (detquant.Detector(model_for(shared, task))(image) for task in ("keypoints", "masks"))
    np.testing.assert_allclose(posed.keypoints[0], posed[0].keypoints)
    assert posed.keypoints.shape == (len(posed), 17, 3)
    np.testing.assert_array_equal(masked.masks[-1], run_lengths.decode(masked[-1].mask.to_dict()))


def test_supervision_gets_the_corners_of_turned_boxes(checkout, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", SimpleNamespace(Detections=SimpleNamespace))
    write_oriented_scenes(tmp_path, count=1, seed=1)
    found = detquant.Detector(checkout / "examples/shapes/shapes.oriented.onnx")(tmp_path / "images" / "0000.jpg")
    given = found.to_supervision()
    np.testing.assert_allclose(given.data["xyxyxyxy"], list(map(corners, found.oriented_boxes)), atol=1e-3)
    assert list(given.data["class_name"]) == found.names != []
