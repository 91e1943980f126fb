"""The manual's commands run, with small models under its names, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from darknet_files import write_weights
from siamese import write_siamese
from test_darknet import TINY

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md")), *CHECKOUT.glob("examples/*/README.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A synopsis, or a command that needs a GPU, its results or a camera.
CANNOT_RUN = re.compile(r"\bIMAGES\b|--provider|outputs\.json|--show|rtsp:")


def commands_in(page):
    commands = []
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            commands.append(
                [sys.executable, "-c", f"import detquant, numpy\nrgb_array = numpy.zeros((9, 9, 3), 'u1')\n{text}"]
            )
        lines = [line for line in text.splitlines() if line.startswith(("detquant ", "python run.py"))]
        commands += [["sh", "-c", line] for line in lines if not CANNOT_RUN.search(line)]
    return commands


@pytest.fixture(scope="module")
def stand_ins(result_of, ffmpeg, demo_model, scenes, clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    images = sorted(scenes.images.iterdir())[:8]
    for name in ("photos", "val/images", "val/labels", "template", "search"):
        (folder / name).mkdir(parents=True)
        for image in images:
            shutil.copy(scenes.labels / f"{image.stem}.txt" if "labels" in name else image, folder / name)
    (folder / "data.yaml").write_text("train: photos\nval: val/images\n")
    result_of("quantize", demo_model, folder / "photos", "--std", 255, "-o", folder / "yolov5n.int8.onnx")
    result_of("convert", demo_model, "-o", folder / "ssd_mobilenet.tflite")
    ffmpeg("-i", clip, "-c", "copy", folder / "street.ts")
    copies = {"street.jpg": images[0], "street.mp4": clip, "long.mp4": clip}
    for name, source in (
        copies | dict.fromkeys(["best.onnx", "model.onnx", "yolov5n.onnx", "yolov8n.onnx"], demo_model)
    ).items():
        shutil.copy(source, folder / name)

    cfg = TINY.format(letter_box=0, filters=20, classes=5, last="linear", new_coords=0)
    (folder / "coco.names").write_text("a\nb\nc\nd\ne\n")
    for name in ("yolov4-tiny", "model", "best"):
        (folder / f"{name}.cfg").write_text(cfg)
        write_weights(cfg, folder / f"{name}.weights")

    write_siamese(folder).rename(folder / "nanotrack.yaml")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.stem)
def test_a_pages_commands_run_in_turn(page, stand_ins, command, tmp_path):
    run_in_turn(commands_in(page), shutil.copytree(stand_ins, tmp_path / "folder"), command)


def test_each_help_opens_with_two_examples_that_run(detquant, stand_ins, command, tmp_path):
    lines = []
    for verb in ("quantize", "inspect", "eval", "detect", "bench", "compare", "export", "convert", "slice"):
        examples = detquant(verb, "--help").stdout.splitlines()[3:5]
        assert [line.split()[:2] for line in examples] == [["detquant", verb]] * 2
        lines += [["sh", "-c", line] for line in examples if not CANNOT_RUN.search(line)]
    run_in_turn(lines, shutil.copytree(stand_ins, tmp_path / "folder"), command)


def run_in_turn(commands, folder, command):
    path = os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    for words in commands:
        done = subprocess.run(words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        # Seeded weights detect nothing of note, so their check may fail.
        seeded = re.search(r"\.cfg|nanotrack", words[-1])
        assert done.returncode in ((0, 1) if seeded else (0,)), f"{words[-1]}\n{done.stderr}"


def anchors_in(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors_in(target), f"{page.name}: {file}#{anchor}"
