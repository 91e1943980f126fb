"""Fixtures for tests of the installed command and package."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import pytest

from scenes import write_scenes

CHECKOUT = Path(__file__).resolve().parents[2]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def command():
    """The installed command, or the executable that $DETQUANT_COMMAND names."""
    return Path(os.environ.get("DETQUANT_COMMAND", Path(sysconfig.get_path("scripts")) / "detquant")).absolute()


@pytest.fixture(scope="session")
def detquant(command, tmp_path_factory):
    """Runs the command, by default in an empty folder, and returns the completed process with its output as text."""

    def run(*arguments, cwd=None, **options):
        folder = cwd or tmp_path_factory.mktemp("cwd")
        return subprocess.run([command, *map(str, arguments)], cwd=folder, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs the ffmpeg of the extra `video`, which the command then uses too, and returns its standard output."""
    program = os.environ.setdefault("DETQUANT_FFMPEG", imageio_ffmpeg.get_ffmpeg_exe())

    def run(*arguments):
        words = [program, "-nostdin", "-loglevel", "error", *map(str, arguments)]
        return subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout

    return run


@pytest.fixture(scope="session")
def clip(ffmpeg, scenes, tmp_path_factory):
    """The first 12 scenes as the frames of a video of 448x384, at 29.97 frames a second."""
    path = tmp_path_factory.mktemp("clip") / "my clip: 100%.mp4"
    source = ["-framerate", "30000/1001", "-i", scenes.images / "%04d.jpg", "-frames:v", 12]
    ffmpeg(*source, "-vf", "crop=448:384:0:0", "-pix_fmt", "yuv420p", "-preset", "superfast", "-crf", 12, path)
    return path


@pytest.fixture(scope="session")
def shared():
    """The folder of real models and COCO images, which are not ours to commit."""
    folder = Path(os.environ.get("DETQUANT_SHARED", CHECKOUT.parent / "shared")).absolute()
    if not folder.is_dir():
        pytest.skip(f"the real models are not in {folder}; set DETQUANT_SHARED")
    return folder


@pytest.fixture(scope="session")
def demo_model():
    return CHECKOUT / "examples" / "shapes" / "shapes.onnx"


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """32 scenes for the demo model: the folders `images` and, in YOLO's format, `labels`."""
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, count=32, seed=3)
    return SimpleNamespace(images=folder / "images", labels=folder / "labels", count=32)


@pytest.fixture(scope="session")
def qat_model():
    return CHECKOUT / "examples" / "shapes" / "shapes.qat.onnx"


@pytest.fixture(scope="session")
def result_of(detquant):
    """Runs the command with --json, and returns what it printed."""

    def run(*arguments, status=0):
        done = detquant(*arguments, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def detections(result_of, tmp_path_factory):
    """For each image, the rows of box, score and class that `detect` finds."""

    def run(model, images, *flags):
        path = tmp_path_factory.mktemp("found") / "found.jsonl"
        result_of("detect", model, *images, "-o", path, *flags)
        found = (json.loads(line)["detections"] for line in path.read_text().splitlines())
        return [np.reshape([[*d["box"], d["score"], d["class_index"]] for d in image], (-1, 6)) for image in found]

    return run


@pytest.fixture(scope="session")
def few_scenes(scenes):
    return sorted(scenes.images.iterdir())[:3]


@pytest.fixture(scope="session")
def arguments(demo_model, scenes):
    """The words that quantize the demo detector on a few scenes."""

    def words(*flags, model=demo_model):
        return "quantize", model, scenes.images, "--limit", 12, "--std", 255, *flags

    return words
