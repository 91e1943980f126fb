"""Darknet's cfg and weights files, against OpenCV's reader of them."""

import re
import shutil

import cv2
import numpy as np
import onnxruntime
import pytest

from darknet_files import weights_for_opencv, write_weights

NOISE = np.random.default_rng(0).random((1, 3, 64, 96), np.float32)

TINY = """[net]
width=64
height=64
channels=3
letter_box={letter_box}

[convolutional]
batch_normalize=1
filters=8
size=3
stride=2
pad=1
activation=swish

[maxpool]
size=2
stride=2

[route]
layers=-1
groups=2
group_id=1

[convolutional]
filters={filters}
size=1
stride=1
pad=1
activation={last}

[yolo]
mask=1,2
anchors=6,8, 12,10, 20,28
classes={classes}
num=3
scale_x_y=1.2
new_coords={new_coords}

[route]
layers=1

[convolutional]
filters={filters}
size=3
stride=2
pad=1
activation={last}

[yolo]
mask=0,2
anchors=6,8, 12,10, 20,28
classes={classes}
num=3
scale_x_y=1.05
new_coords={new_coords}
"""


def tiny(folder, classes=3, new_coords=0, last="linear", letter_box=0):
    text = TINY.format(filters=2 * (5 + classes), **locals())
    write_weights(text, folder / "tiny.weights")
    (folder / "tiny.cfg").write_text(text)
    return folder / "tiny.cfg"


def opencv_rows(text, weights, pixels):
    """Centre and size as shares of the input, objectness, and its product with each class."""
    cfg = np.frombuffer(text.replace("[yolo]", "[yolo]\nthresh=0").encode(), np.uint8)
    net = cv2.dnn.readNetFromDarknet(cfg, weights_for_opencv(text, weights))
    net.setInput(pixels)
    return np.concatenate(net.forward([name for name in net.getLayerNames() if name.startswith("yolo")]))


def our_rows(model, pixels):
    (rows,) = onnxruntime.InferenceSession(model).run(None, {"images": pixels})[0]
    height, width = pixels.shape[2:]
    return np.hstack([rows[:, :4] / [width, height, width, height], rows[:, 4:5], rows[:, 5:] * rows[:, 4:5]])


def assert_like_opencv(result_of, cfg, weights, folder, pixels=NOISE):
    height, width = pixels.shape[2:]
    result_of("convert", cfg, "--weights", weights, "--size", f"{width}x{height}", "-o", folder / "out.onnx")
    expected = opencv_rows(cfg.read_text(), weights, pixels)
    assert expected[:, 4].std() > 0.01
    np.testing.assert_allclose(our_rows(folder / "out.onnx", pixels), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("classes", "new_coords", "last"), [(1, 0, "linear"), (3, 1, "logistic")])
def test_a_small_network_matches_opencv(result_of, tmp_path, classes, new_coords, last):
    assert_like_opencv(result_of, tiny(tmp_path, classes, new_coords, last), tmp_path / "tiny.weights", tmp_path)


@pytest.mark.parametrize("name", ["yolov3-tiny", "yolov4-tiny", "yolov3", "yolov4", "yolov4-csp"])
def test_the_published_networks_match_opencv(result_of, shared, tmp_path, name):
    def thinner(match):
        return match[0] if match[1] == "255" else f"filters={int(match[1]) // 8}"

    text = re.sub(r"filters=(\d+)", thinner, (shared / "models" / "darknet" / f"{name}.cfg").read_text())
    (tmp_path / "thin.cfg").write_text(text)
    assert_like_opencv(result_of, tmp_path / "thin.cfg", write_weights(text, tmp_path / "seeded.bin"), tmp_path)


@pytest.mark.parametrize(("classes", "new_coords", "last"), [(1, 0, "linear"), (3, 1, "logistic"), (3, 0, "logistic")])
def test_raw_heads_decode_as_the_decode_inside_does(
    result_of, detections, few_scenes, tmp_path, classes, new_coords, last
):
    cfg, raw = tiny(tmp_path, classes, new_coords, last, letter_box=new_coords), tmp_path / "raw.onnx"
    converted = result_of("convert", cfg, "--raw", "-o", raw)
    assert [port["shape"] for port in converted["outputs"]] == [[1, 2 * (5 + classes), n, n] for n in (16, 8)]
    seen = result_of("inspect", raw, "--save", tmp_path / "raw.yaml")
    assert seen["warnings"] == []
    assert seen["preprocess"]["fit"] == ("letterbox" if new_coords else "stretch")
    assert (seen["head"]["scale_x_y"], seen["head"]["new_coords"]) == ([1.2, 1.05], bool(new_coords))

    expected = detections(cfg, few_scenes[:1], "--max-det", 10, "--conf", 0.1)
    assert len(expected[0]) == 10
    for flags in ([], ["--describe", tmp_path / "raw.yaml"]):
        np.testing.assert_allclose(
            detections(raw, few_scenes[:1], "--max-det", 10, "--conf", 0.1, *flags), expected, atol=0.02
        )


def test_cbn_has_the_weights_of_batch_normalisation(detections, few_scenes, tmp_path):
    cfg = tiny(tmp_path)
    usual = detections(cfg, few_scenes[:1], "--conf", 0.1)[0]
    cfg.write_text(cfg.read_text().replace("batch_normalize=1", "cbn=1"))
    assert len(usual) > 0
    assert detections(cfg, few_scenes[:1], "--conf", 0.1)[0].tolist() == usual.tolist()


def test_masks_may_differ_in_length(detquant, result_of, tmp_path):
    cfg = tiny(tmp_path)
    text = cfg.read_text().replace("mask=1,2", "mask=1").replace("filters=16", "filters=8", 1)
    cfg.write_text(text)
    write_weights(text, tmp_path / "tiny.weights")
    head = result_of("inspect", cfg)["head"]
    assert (head["family"], head["classes"]) == ("yolov5", 3)
    assert "masks of one length" in detquant("convert", cfg, "--raw", "-o", "raw.onnx").stderr


def test_a_cfg_file_as_people_save_it_gives_the_same_model(result_of, tmp_path):
    cfg = tiny(tmp_path)
    result_of("convert", cfg, "-o", tmp_path / "clean.onnx")
    text = cfg.read_text().replace("20,28", "20,\xa028,").replace("=", " =\t").replace("swish", "Swish  # was leaky")
    cfg.write_bytes(("\ufeff" + text.replace("\n\n", "\n; a note\n").replace("\n", " \r\n")).encode())
    weights = (tmp_path / "tiny.weights").read_bytes()
    (tmp_path / "tiny.weights").write_bytes(np.int32([0, 1, 0, 7]).tobytes() + weights[20:])
    result_of("convert", cfg, "-o", tmp_path / "typed.onnx")
    assert (tmp_path / "typed.onnx").read_bytes() == (tmp_path / "clean.onnx").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[maxpool]", "[local_avgpool]", "line 15, [local_avgpool]: this kind of layer is not supported"),
        ("swish", "selu", "line 13, [convolutional]: the activation 'selu'"),
        ("filters=8", "filters=8\nantialiasing=1", "`antialiasing` is not supported"),
        ("filters=8", "filters=eight", "line 9, [convolutional]: `filters` takes numbers, not 'eight'"),
        ("layers=-1", "layers=-3", "`layers` takes whole numbers from -2 to 1, not -3"),
        ("layers=1", "layers=0,1", "it joins maps of 32x32 and 16x16"),
        ("mask=1,2", "mask=2,3", "`mask` takes whole numbers from 0 to 2, not 3"),
        ("classes=3", "classes=4", "2 anchors and 4 classes need filters=18 in the layer before, which has 16"),
        ("[net]", "<html>", "this is not a Darknet cfg file"),
        ("filters=8", "filters=10", "it holds 1496 weights, but tiny.cfg needs 1862"),
        ("filters=8", "filters=6", "it holds 1496 weights, but tiny.cfg needs 1130"),
    ],
)
def test_a_bad_cfg_file_is_refused(detquant, tmp_path, old, new, message):
    cfg = tiny(tmp_path)
    cfg.write_text(cfg.read_text().replace(old, new, 1))
    done = detquant("convert", "tiny.cfg", "-o", "out.onnx", cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "out.onnx").exists()


def test_bad_weights_are_refused(detquant, tmp_path):
    cfg, weights = tiny(tmp_path), tmp_path / "tiny.weights"
    assert ".cfg" in detquant("inspect", weights).stderr
    weights.write_bytes(weights.read_bytes()[:-4] + np.float32("nan").tobytes())
    assert "layer 6 has a weight that is not finite" in detquant("inspect", cfg).stderr
    weights.unlink()
    assert "there is no tiny.weights beside it" in detquant("inspect", cfg).stderr


@pytest.fixture(scope="module")
def fastest(shared):
    return shared / "models" / "darknet" / "yolo-fastest-1.1.cfg"


def test_trained_weights_match_opencv(result_of, shared, fastest, tmp_path):
    photo = cv2.imread(str(min((shared / "coco" / "val" / "images").iterdir())))
    pixels = cv2.dnn.blobFromImage(photo, 1 / 255, (320, 320), swapRB=True)
    assert_like_opencv(result_of, fastest, fastest.with_suffix(".weights"), tmp_path, pixels)


@pytest.fixture(scope="module")
def evaluated(result_of, shared):
    """A model's mAP, and the warnings."""

    def run(model, *flags):
        val = shared / "coco" / "val"
        data = ["--images", val / "images", "--labels", val / "instances.json", "--limit", 32]
        result = result_of("eval", model, *data, *flags)
        return result["models"][0]["map"], result["warnings"]

    return run


def test_eval_names_a_better_mask_and_leaves_the_right_one_alone(evaluated, fastest, tmp_path):
    right, warnings = evaluated(fastest)
    assert warnings == []

    shifted, text = tmp_path / "shifted.cfg", re.sub(r"mask *= *0,1,2", "mask=1,2,3", fastest.read_text())
    shifted.write_text(text)
    shutil.copy(fastest.with_suffix(".weights"), shifted.with_suffix(".weights"))
    wrong, (warning,) = evaluated(shifted)
    assert wrong < right - 1
    assert f"mAP {right:.2f} against {wrong:.2f}" in warning
    assert f"`mask = 0,1,2` in place of 1,2,3 on line {text.splitlines().index('mask=1,2,3') + 1} " in warning
    assert shifted.read_text() == text


def test_eval_names_better_anchors_for_a_described_head(evaluated, result_of, fastest, tmp_path):
    fine, coarse = [12, 18, 37, 49, 52, 132], [115, 73, 119, 199, 242, 238]
    result_of("convert", fastest, "--raw", "-o", tmp_path / "raw.onnx")
    (tmp_path / "swapped.yaml").write_text(f"version: 1\nhead: {{anchors: {[coarse, fine]}}}")
    _, (warning,) = evaluated(tmp_path / "raw.onnx", "--describe", tmp_path / "swapped.yaml")
    assert f"`anchors: {[fine, coarse]}`" in warning


def test_a_cfg_file_quantizes(result_of, shared, fastest, tmp_path):
    flags = ["--limit", 12, "--effort", "quick", "-o", tmp_path / "int8.onnx"]
    result = result_of("quantize", fastest, shared / "coco" / "calibration", *flags)
    assert result["integer_convolutions"] > 0
    assert result_of("inspect", tmp_path / "int8.onnx")["head"] == result_of("inspect", fastest)["head"]
