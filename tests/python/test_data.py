"""Images and labels as users keep them. Every form of the same data must give the same result."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from scenes import NAMES

COUNT = 4
NO_TRIAL = ["--std", "255"]
DATA_YAML = f"path: .\ntrain: images\nval: images\nnames: [{', '.join(NAMES)}]\n"


@pytest.fixture
def data(scenes, tmp_path):
    """A folder of one's own with `images` and `labels` of a few scenes."""
    for source in (scenes.images, scenes.labels):
        (tmp_path / source.name).mkdir()
        for path in sorted(source.iterdir())[:COUNT]:
            shutil.copy(path, tmp_path / source.name)
    return tmp_path


@pytest.fixture(scope="module")
def run(detquant, demo_model):
    def verb_json(verb, *arguments, cwd=None):
        done = detquant(verb, demo_model, *arguments, *NO_TRIAL, "--json", cwd=cwd)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return verb_json


@pytest.fixture(scope="module")
def plain_map(run, scenes):
    value = run("eval", "--images", scenes.images, "--labels", scenes.labels, "--limit", COUNT)["models"][0]["map"]
    assert value > 50
    return pytest.approx(value, abs=0.05)


@pytest.fixture
def score(run, data):
    def map_of(images, *labels):
        result = run("eval", "--images", images, *(["--labels", *labels] if labels else []), cwd=data)
        assert (result["images"], result["warnings"]) == (COUNT, [])
        return result["models"][0]["map"]

    return map_of


def label_rows(data):
    """Each label file, and its rows as the class, left, top, right and bottom."""
    for path in sorted((data / "labels").iterdir()):
        yield path, [(int(k), x - w / 2, y - h / 2, x + w / 2, y + h / 2) for k, x, y, w, h in np.loadtxt(path)]


def test_every_kind_of_image_decodes_as_in_opencv(run, scenes, tmp_path):
    photo = Image.open(scenes.images / "0000.jpg").crop((0, 0, 255, 201))
    turned = Image.Exif()
    turned[0x0112] = 6
    kinds = {
        "rgb.bmp": (photo, {}),
        "rgba.BMP": (photo.convert("RGBA"), {}),
        "palette.bmp": (photo.quantize(), {}),
        "lossy.webp": (photo, {}),
        "lossless.webp": (photo.convert("RGBA"), {"lossless": True}),
        "turned.webp": (photo, {"exif": turned}),
        "plain.tif": (photo, {}),
        "packed.TIFF": (photo, {"compression": "tiff_lzw"}),
        "progressive.jpg": (photo, {"progressive": True}),
        "png named.jpg": (photo, {"format": "PNG"}),
    }
    (tmp_path / "in").mkdir()
    for name, (image, options) in kinds.items():
        image.save(tmp_path / "in" / name, **options)
    for name in kinds:
        run("detect", f"in/{name}", "--conf", 1, "-o", "out.png", cwd=tmp_path)
        assert np.array_equal(cv2.imread(tmp_path / "out.png"), cv2.imread(tmp_path / "in" / name)), name


def test_a_damaged_image_is_skipped_and_other_names_stay_intact(run, data):
    names = ["bär, größer.JPG", "stop.v2 [50%].jpg", "寝室.jpg", "cut.jpg"]
    for path, name in zip(sorted((data / "images").iterdir()), names, strict=True):
        (data / name).write_bytes(path.read_bytes()[: 9000 if name == "cut.jpg" else None])
    result = run("detect", "*.[jJ]*", cwd=data)
    assert [image["file"] for image in result["results"]] == names[:3]
    (warning,) = result["warnings"]
    assert "skipped cut.jpg" in warning


@pytest.mark.parametrize(
    "row",
    [
        lambda left, top, right, bottom: (left, top, right, top, right, bottom),
        lambda left, top, right, bottom: (left, top, right, top, right, bottom, left, bottom),
        lambda x1, y1, x2, y2: ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, x1, y1, 2, 0, 0, 0),
    ],
    ids=["polygon", "oriented box", "pose"],
)
def test_yolo_rows_of_other_tasks_give_their_boxes(data, score, plain_map, row):
    for path, rows in label_rows(data):
        np.savetxt(path, [(kind, *row(*box)) for kind, *box in rows])
    assert score("images", "labels") == plain_map


def from_one(box, size):
    return np.add(np.multiply(box, size * 2), (1, 1, 0, 0))


def test_pascal_voc(data, score, plain_map):
    for path, rows in label_rows(data):
        size = Image.open(data / "images" / f"{path.stem}.jpg").size
        corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        objects = "".join(
            f"<object><name>{NAMES[kind]}</name><bndbox>{corners.format(*from_one(box, size))}</bndbox></object>"
            for kind, *box in rows
        )
        (data / "images" / f"{path.stem}.xml").write_text(f"<annotation>{objects}</annotation>")
    assert score("images", "images") == plain_map


def test_a_data_yaml_brings_images_and_labels(data, score, plain_map):
    (data / "data.yaml").write_text(DATA_YAML.replace("train: images", "train: absent"))
    assert score("data.yaml") == plain_map
    assert score("images/*.jpg", "data.yaml") == plain_map


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: "# Exported on Monday\n" + text,
    ],
    ids=["BOM and CRLF", "CR", "blank rows", "comment"],
)
def test_text_files_as_editors_save_them(data, score, plain_map, save):
    (data / "labels" / "classes.txt").write_text("\n".join(NAMES).upper())
    (data / "val.txt").write_text("".join(f"./images/{index:04}.jpg\n" for index in range(COUNT)))
    (data / "data.yaml").write_text(DATA_YAML.replace("val: images", "val: val.txt"))
    for path in [data / "val.txt", data / "data.yaml", *data.glob("labels/0*")]:
        path.write_bytes(save(path.read_text()).encode())
    assert score("data.yaml") == plain_map
    assert score("val.txt", "labels") == plain_map


def test_quantize_takes_frames_from_a_video_and_labels_from_a_data_yaml(run, data, clip):
    (data / "data.yaml").write_text(DATA_YAML)
    result = run("quantize", clip, "--limit", 8, "--val", "data.yaml", "--effort", "quick", "-o", "q.onnx", cwd=data)
    assert (result["calibration_images"], result["check_images"], result["loss"]["images"]) == (6, 2, COUNT)


def test_frames_are_sampled_from_all_of_a_video(detquant, demo_model, ffmpeg, clip, tmp_path):
    ffmpeg("-i", clip, "-vf", "tpad=start=36", "-preset", "superfast", tmp_path / "late.mp4")
    # Without a detection there would be nothing to agree with, and only the last quarter has any.
    run = detquant("eval", demo_model, demo_model, "--images", tmp_path / "late.mp4", "--limit", 4, *NO_TRIAL, "--json")
    result = json.loads(run.stdout)
    assert (result["images"], result["models"][1]["agreement"]) == (4, pytest.approx(100))


def test_video_frames_have_no_labels(detquant, demo_model, scenes, clip):
    run = detquant("eval", demo_model, "--images", clip, "--labels", scenes.labels)
    assert run.returncode == 2
    assert "video frames" in run.stderr


def test_a_jpeg_without_its_end_marker_is_whole(run, scenes, tmp_path):
    whole = scenes.images / "0000.jpg"
    (tmp_path / "open.jpg").write_bytes(whole.read_bytes().removesuffix(b"\xff\xd9"))
    found = [run("detect", image)["results"][0]["detections"] for image in (whole, tmp_path / "open.jpg")]
    assert found[0]
    assert found[1] == found[0]


@pytest.mark.usefixtures("ffmpeg")
def test_an_image_does_not_hide_the_videos_beside_it(run, scenes, tmp_path):
    frames = [(scenes.images / "0000.jpg").read_bytes()] * 3
    (tmp_path / "camera.mjpeg").write_bytes(b"".join(frames))
    (tmp_path / "cover.jpg").write_bytes(frames[0])
    assert run("detect", tmp_path)["images"] == 4


def test_what_detect_drew_is_not_calibrated_on(run, data):
    run("detect", "images", "-o", "detected", cwd=data)
    result = run("quantize", ".", "--effort", "quick", cwd=data)
    assert result["calibration_images"] + result["check_images"] == COUNT


def test_classes_that_are_counted_from_one_are_refused(detquant, demo_model, data):
    for path, rows in label_rows(data):
        path.write_text(
            "".join(" ".join(map(str, [kind + 1, *centred(*box)])) + "\n" for kind, *box in rows if kind < 4)
        )
    done = detquant("eval", demo_model, "--images", "images", "--labels", "labels", *NO_TRIAL, cwd=data)
    assert done.returncode == 2
    assert "counted from 1" in done.stderr


def centred(left, top, right, bottom):
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
