"""`detect` from end to end: what it finds, each kind of output, videos, and what a failure leaves behind."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detquant as dq
from scenes import NAMES

NO_TRIAL = ["--std", "255"]


@pytest.fixture
def detect(detquant, demo_model, tmp_path):
    """Runs the verb in tmp_path, and returns its JSON."""

    def run(*arguments):
        done = detquant("detect", demo_model, *arguments, *NO_TRIAL, "--json", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def true_objects(scenes, index):
    """The class names and the corners in pixels."""
    rows = np.loadtxt(scenes.labels / f"{index:04}.txt", ndmin=2)
    with Image.open(scenes.images / f"{index:04}.jpg") as image:
        centres, sizes = rows[:, 1:3] * image.size, rows[:, 3:] * image.size
    return [NAMES[int(kind)] for kind in rows[:, 0]], np.hstack([centres - sizes / 2, centres + sizes / 2])


def share_that_is_true(detections, names, boxes):
    def is_true(found):
        gaps = np.abs(boxes - found["box"]).max(axis=1)
        return gaps.min() < 6 and names[gaps.argmin()] == found["class_name"]

    return np.mean([is_true(found) for found in detections])


def frames_of(ffmpeg, video, width, height):
    pixels = ffmpeg("-i", video, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, height, width, 3).astype(int)


def test_json_alone_has_the_boxes_in_the_pixels_of_the_image_and_writes_nothing(detect, scenes, tmp_path):
    result = detect(scenes.images, "--limit", 3)
    assert [Path(image["file"]).name for image in result["results"]] == ["0000.jpg", "0001.jpg", "0002.jpg"]
    for index, image in enumerate(result["results"]):
        names, boxes = true_objects(scenes, index)
        assert len(image["detections"]) > 0.8 * len(names)
        assert share_that_is_true(image["detections"], names, boxes) > 0.8
    assert sum(entry["detections"] for entry in result["classes"]) == result["detections"]
    assert result["fps"] > 0
    assert (result["output"], list(tmp_path.iterdir())) == (None, [])


def test_json_lines_are_the_same_on_any_number_of_threads(detect, scenes, tmp_path):
    expected = detect(scenes.images, "--limit", 6, "--threads", 1)["results"]
    assert detect(scenes.images, "--limit", 6, "--threads", 4, "-o", "out.jsonl")["results"] is None
    assert json_lines(tmp_path / "out.jsonl") == expected


def test_default_outputs_land_in_the_working_directory(detquant, demo_model, scenes, clip, tmp_path):
    for source in (scenes.images / "0000.jpg", scenes.images, clip):
        run = detquant("detect", demo_model, source, "--limit", 2, cwd=tmp_path)
        assert re.search(r"\d frames per second", run.stdout), run.stderr
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.*")}
    assert written == {"0000.detected.jpg", "detected/0000.jpg", "detected/0001.jpg", "my clip: 100%.detected.mp4"}


@pytest.mark.parametrize("kind", ["png", "bmp", "jpeg", "webp"])
def test_a_picture_is_the_image_with_its_boxes_drawn(detect, scenes, tmp_path, kind):
    source = scenes.images / "0001.jpg"
    detect(source, "--max-det", 1, "-o", f"out.{kind}")
    left, _, right, bottom = np.rint(detect(source, "--max-det", 1)["results"][0]["detections"][0]["box"]).astype(int)
    with Image.open(tmp_path / f"out.{kind}") as picture, Image.open(source) as image:
        assert picture.format == kind.upper()
        change = np.abs(np.asarray(picture, int) - np.asarray(image, int)).max(axis=2)
    assert change[bottom - 1, left:right].mean() > 30
    assert change.mean() < (1 if kind in ("png", "bmp") else 10)


def test_pycocotools_scores_the_coco_results_as_eval_does(detquant, shared, tmp_path):
    model, val = shared / "models/float/fastestdet.onnx", shared / "coco/val"
    flags = [*NO_TRIAL, "--limit", 8, "--conf", 0.001, "--json"]
    detquant("detect", model, val / "images", *flags, "-o", tmp_path / "results.json", check=True)
    own = detquant("eval", model, "--images", val / "images", "--labels", val / "instances.json", *flags)
    truth = COCO(val / "instances.json")
    scorer = COCOeval(truth, truth.loadRes(str(tmp_path / "results.json")), "bbox")
    scorer.params.imgIds = sorted(truth.imgs)[:8]
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    assert 100 * scorer.stats[0] == pytest.approx(json.loads(own.stdout)["models"][0]["map"], abs=0.01)
    assert scorer.stats[0] > 0.05


def test_the_frames_of_a_video_come_in_order(detect, scenes, clip):
    results = detect(clip, "--conf", 0.6)["results"]
    assert [(image["frame"], image["size"]) for image in results] == [(index, [448, 384]) for index in range(12)]
    shares = [share_that_is_true(image["detections"], *true_objects(scenes, image["frame"])) for image in results]
    assert min(shares) > 0.5


def test_a_video_keeps_its_frames_colours_and_rate(detect, ffmpeg, clip, tmp_path):
    detect(clip, "--max-det", 1, "-o", "out.mp4")
    change = np.abs(frames_of(ffmpeg, tmp_path / "out.mp4", 448, 384) - frames_of(ffmpeg, clip, 448, 384))
    assert change.mean() < 6
    assert (change.max(axis=(1, 2, 3)) > 80).all()
    assert b"#tb 0: 1001/30000" in ffmpeg("-i", tmp_path / "out.mp4", "-f", "framecrc", "-")


def test_frames_are_neither_repeated_nor_dropped(detect, ffmpeg, clip, tmp_path):
    ffmpeg("-i", clip, "-vf", "select='not(between(n,2,9))'", "-fps_mode", "vfr", tmp_path / "uneven.mkv")
    ffmpeg("-ss", 0.29, "-i", clip, "-c", "copy", tmp_path / "trimmed.mp4")
    assert (detect("uneven.mkv")["images"], detect("trimmed.mp4")["images"]) == (4, 3)


def test_a_phone_video_is_turned_upright(detect, ffmpeg, clip, tmp_path):
    ffmpeg("-display_rotation", 90, "-i", clip, "-c", "copy", tmp_path / "phone.MOV")
    assert detect("phone.MOV", "--limit", 1)["results"][0]["size"] == [384, 448]


def test_images_with_odd_sides_become_a_video_and_frames_become_pictures(detect, ffmpeg, tmp_path):
    Image.new("RGB", (65, 49)).save(tmp_path / "odd.png")
    detect("odd.png", "-o", "odd.mp4")
    assert len(frames_of(ffmpeg, tmp_path / "odd.mp4", 66, 50)) == 1
    detect("odd.mp4", "-o", "frames")
    assert [path.name for path in (tmp_path / "frames").iterdir()] == ["odd_000000.jpg"]


@pytest.mark.parametrize("kind", ["avi", "mkv", "webm"])
def test_other_containers_are_written(detect, ffmpeg, clip, tmp_path, kind):
    detect(clip, "--limit", 2, "-o", f"out.{kind}")
    assert len(frames_of(ffmpeg, tmp_path / f"out.{kind}", 448, 384)) == 2


def test_a_video_that_is_cut_short_gives_its_first_frames_and_a_warning(detect, ffmpeg, clip, tmp_path):
    whole = ffmpeg("-i", clip, "-c", "copy", "-f", "matroska", "-")
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    result = detect("cut.mkv")
    assert 0 < result["images"] < 12
    assert "cut.mkv: it is damaged" in result["warnings"][0]


def peak_megabytes(arguments):
    peak = 0
    with subprocess.Popen(arguments) as process:
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1]) / 1000
            time.sleep(0.02)
    assert process.returncode == 0
    return peak


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="it reads the peak memory from /proc")
def test_memory_does_not_grow_with_a_video(command, demo_model, ffmpeg, tmp_path):
    video = tmp_path / "grey.avi"
    ffmpeg("-f", "lavfi", "-i", "color=gray:s=1280x720", "-frames:v", 80, video)
    arguments = [command, "detect", demo_model, video, *NO_TRIAL, "--threads", "2", "-q", "-o", tmp_path / "out.avi"]
    # The threads' timing raises some runs' peak by 70 MB. Frames that are kept would raise it in every run.
    whole, start = (min(peak_megabytes([*arguments, *limit]) for _ in range(3)) for limit in ([], ["--limit", "30"]))
    # Fifty more frames are 138 MB. Thirty fill every queue between the threads.
    assert whole < start + 40


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.jpg", "absent.jpg: cannot read it"),
        ("cut.jpg", "cut.jpg: cannot decode the JPEG"),
        ("text.mp4", "text.mp4: cannot read it as a video"),
        ("sound.mp4", "sound.mp4: cannot read it as a video: it has no frames"),
        ("playlist.mp4", "playlist.mp4: cannot read it as a video"),
        ("a.jpg b.jpg -o out.mp4", "a video has one size"),
        ("a.jpg -o out.3gp", "out.3gp: cannot write it"),
        ("a.jpg b.jpg -o out.jpg", "one picture cannot hold 2 images"),
        ("a.jpg clip.mp4 -o out.json", "cannot share COCO results"),
        ("a.jpg -o out.txt", "out.txt: detect writes"),
        ("a.jpg -o -", "pass --json"),
        ("a.jpg b.jpg -o .", "it is an input of this run"),
        ("clip.mp4 -o clip.mp4", "it is an input of this run"),
        ("a.jpg --conf 25", "--conf"),
        ("a.jpg --max-det 0", "--max-det"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(
    detquant, demo_model, scenes, ffmpeg, clip, tmp_path, arguments, cause
):
    shutil.copy(clip, tmp_path / "clip.mp4")
    shutil.copy(scenes.images / "0000.jpg", tmp_path / "a.jpg")
    shutil.copy(scenes.images / "0001.jpg", tmp_path / "b.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:9000])
    (tmp_path / "text.mp4").write_text("<html>Not found</html>")
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile clip.mp4\n")
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "sound.mp4")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = detquant("detect", demo_model, *arguments.split(), *NO_TRIAL, "--quiet", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    (line,) = run.stderr.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_ffmpeg_is_named(detquant, demo_model, clip, tmp_path):
    for value, cause in (("", "video needs ffmpeg"), ("/absent", "$DETQUANT_FFMPEG")):
        run = detquant("detect", demo_model, clip, env=os.environ | {"DETQUANT_FFMPEG": value, "PATH": str(tmp_path)})
        assert run.returncode == 2
        assert cause in run.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_an_interrupted_run_leaves_nothing(command, demo_model, clip, tmp_path, stop):
    arguments = [command, "detect", demo_model, *[clip] * 20, *NO_TRIAL, "-o", "out.mp4"]
    # A shell starts background jobs with Ctrl-C ignored, and the command respects that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        signal.signal(signal.SIGINT, inherited)
        while process.poll() is None and not list(tmp_path.glob(".*/**/out.mp4")):
            time.sleep(0.02)
        process.send_signal(stop)
        assert process.wait(60) == -stop
    assert list(tmp_path.iterdir()) == []


def test_python_takes_arrays_and_returns_the_detections(detect, demo_model, scenes, tmp_path, monkeypatch):
    source = scenes.images / "0000.jpg"
    Image.open(source).save(tmp_path / "a.png")
    monkeypatch.chdir(tmp_path)
    result = dq.detect(demo_model.read_bytes(), np.asarray(Image.open(source)), std=255)
    (image,) = result.to_dict()["results"]
    assert image == detect("a.png")["results"][0] | {"file": None}
    assert result.results[0].detections[0].class_name in NAMES
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_python_streams_a_video_and_can_be_cancelled(demo_model, clip, tmp_path):
    def cancel(stage, done, total):
        if done == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        dq.detect(demo_model, clip, output=tmp_path / "out.mp4", std=255, progress=cancel)
    assert list(tmp_path.iterdir()) == []
    result = dq.detect(demo_model, clip, output=tmp_path / "out.jsonl", keep_results=False, limit=3, std=255)
    assert (result.results, len(json_lines(tmp_path / "out.jsonl"))) == (None, 3)
