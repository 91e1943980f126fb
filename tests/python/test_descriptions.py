"""Description files, class names, and the script that `inspect --code` prints."""

import json
import subprocess
import sys

import numpy as np
import pytest
import yaml

import detquant as dq
from surgery import Surgery

# As version 1 was first written. Every later release has to read it.
VERSION_1 = """version: 1
preprocess:
  order: bgr
  mean: [1, 2, 3.5]
  std: [255, 255, 255]
  fit: corner
  size: [512, 512]
head:
  family: yolov8
  boxes: xyxy
  normalised: false
  strides: [8, 16, 32]
classes:
  - "a"
  - b
  - "c: \\"d\\""
  - "no"
  - é
"""
VARIANTS = {
    "plain": VERSION_1.encode(),
    "windows": b"\xef\xbb\xbf" + VERSION_1.replace("\n", "  \r\n\r\n").encode(),
    "old mac": VERSION_1.replace("\n", "\r").encode(),
    "utf-16": VERSION_1.encode("utf-16"),
    "capitals": VERSION_1.replace("order: bgr", "Order: BGR")
    .replace("yolov8", "YOLOv8")
    .replace("false", "False")
    .encode(),
    "json": json.dumps(yaml.safe_load(VERSION_1)).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_version_1_is_read_however_it_was_saved(result_of, demo_model, tmp_path, variant):
    (tmp_path / "model.yaml").write_bytes(VARIANTS[variant])
    seen = result_of("inspect", demo_model, "--describe", tmp_path / "model.yaml")
    assert [seen["preprocess"][key] for key in ("order", "mean", "fit", "source")] == [
        "bgr",
        [1, 2, 3.5],
        "corner",
        "description",
    ]
    assert (seen["head"]["boxes"], seen["head"]["names"]) == ("xyxy", ["a", "b", 'c: "d"', "no", "é"])


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("version: 1", "version: 2\nnew: 1", "a later detquant wrote it"),
        ("version: 1", "", "it has no `version`"),
        ("  fit:", "\tfit:", "this is not YAML"),
        ("fit:", "fitt:", "line 6: unknown key 'fitt'"),
        ("fit: corner", "fit: corner\n  fit: stretch", "line 7: 'fit' is given twice"),
        ("[1, 2, 3.5]", "[1, 2]", "line 4: expected one number, or three"),
        ("[1, 2, 3.5]", "1,5", "line 4: expected a number or a list"),
        ("yolov8", "yolox", "do not fit the head described"),
        ("[8, 16, 32]", "[4, 8, 16]", "`strides` cannot be changed"),
        ("  - b\n", "", "it names 4 classes, but"),
    ],
)
def test_a_wrong_description_names_its_cause(detquant, demo_model, tmp_path, right, wrong, cause):
    (tmp_path / "model.yaml").write_text(VERSION_1.replace(right, wrong))
    done = detquant("inspect", demo_model, "--describe", tmp_path / "model.yaml")
    assert done.returncode == 2
    assert "model.yaml" in done.stderr
    assert cause in done.stderr


def test_what_is_saved_describes_the_same_model(demo_model, tmp_path):
    names = ["null", "a: b", "# c", '"d"\n', "- e"]
    saved = dq.inspect(demo_model, save=tmp_path / "model.yaml", names=names, mean=(1, 2, 3), bgr=True)
    again = dq.inspect(demo_model, describe=tmp_path / "model.yaml")
    assert list(again.head.names) == names == yaml.safe_load((tmp_path / "model.yaml").read_text())["classes"]
    assert (again.preprocess.mean, again.preprocess.order) == (saved.preprocess.mean, "bgr")
    assert dq.inspect(demo_model, describe=tmp_path / "model.yaml", fit="stretch").preprocess.fit == "stretch"


def test_a_description_travels_in_the_models_made_with_it(result_of, demo_model, scenes, tmp_path):
    (tmp_path / "model.yaml").write_text(VERSION_1.replace("xyxy", "cycxhw"))
    flags = "--describe", tmp_path / "model.yaml", "--limit", 8, "--effort", "quick", "-o", tmp_path / "int8.onnx"
    result_of("quantize", demo_model, scenes.images, *flags)
    head = result_of("inspect", tmp_path / "int8.onnx")["head"]
    assert (head["boxes"], head["names"][-1], head["names_source"]) == ("cycxhw", "é", "metadata")


def test_names_come_from_a_list_or_a_file(result_of, detquant, demo_model, tmp_path):
    (tmp_path / "names.txt").write_text("a\nb b\nc\nd\ne\n")
    for names in ("a, b b,c,d,e", tmp_path / "names.txt"):
        assert result_of("inspect", demo_model, "--names", names)["head"]["names"] == ["a", "b b", "c", "d", "e"]
    assert "absent.txt: cannot read it" in detquant("inspect", demo_model, "--names", "absent.txt").stderr


def test_the_tail_nodes_can_be_pasted(detquant, result_of, demo_model):
    text = detquant("inspect", demo_model).stdout
    assert json.loads(text[text.index('["') :]) == result_of("inspect", demo_model)["tail_nodes"]


def assert_script_matches_detect(detquant, detections, model, images, folder, *flags):
    (folder / "script.py").write_text(detquant("inspect", model, "--code", "python", *flags, check=True).stdout)
    printed = subprocess.run(
        [sys.executable, folder / "script.py", *images], capture_output=True, text=True, check=True
    )
    rows = np.float32([line.split("\t")[2:7] for line in printed.stdout.splitlines()])
    expected = np.concatenate(detections(model, images, *flags))
    assert len(expected) > 0
    np.testing.assert_allclose(rows[:, 1:], expected[:, :4], atol=0.11)
    np.testing.assert_allclose(rows[:, 0], expected[:, 4], atol=0.001)


def test_the_script_finds_what_detect_finds(detquant, detections, demo_model, few_scenes, tmp_path):
    model = Surgery(demo_model).with_batch(2).save(tmp_path / 'it\'s "odd".onnx')
    names = "--names", '""",\\,{a},#,\'); exit(1'
    assert_script_matches_detect(detquant, detections, model, few_scenes, tmp_path, "--std", 255, *names)
    detquant("export", model, "--nms", "flat", "--preprocess", "--std", 255, "-o", tmp_path / "flat.onnx", check=True)
    assert_script_matches_detect(detquant, detections, tmp_path / "flat.onnx", few_scenes, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "float/yolo26n",
        "float/yolox_nano",
        "float/nanodet_m_320",
        "float/fastestdet",
        "unusual/yolov5n_fp16",
        "unusual/v5lite-e_320",
        "unusual/picodet_xs_320_lcnet_nms",
        "unusual/ultraface_rfb_320",
        "unusual/yunet_n_dynamic",
        "quantized/yolo26n-person_256_qdq_st",
    ],
)
def test_the_script_of_a_real_model(detquant, result_of, detections, shared, tmp_path, name):
    model, images = shared / "models" / f"{name}.onnx", [shared / "coco" / "val" / "images" / "000000000785.jpg"]
    result_of("inspect", model, shared / "coco" / "calibration" / "images", "--save", tmp_path / "model.yaml")
    assert_script_matches_detect(detquant, detections, model, images, tmp_path, "--describe", tmp_path / "model.yaml")
