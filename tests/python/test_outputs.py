"""No verb harms a file: not on a full disk, and not by writing over what it reads."""

import resource
import shutil
import signal

import onnx
import pytest

KNOWN = "--std 255 --quiet"
WRITERS = {
    "convert model.onnx -o": "old.onnx",
    f"export model.onnx {KNOWN} -o": "old.onnx",
    f"quantize model.onnx photos --effort quick {KNOWN} -o": "old.onnx",
    f"inspect model.onnx {KNOWN} --save": "old.yaml",
    f"compare model.onnx model.onnx photos --limit 1 {KNOWN} --report": "old.html",
    f"compare model.onnx photos --limit 1 {KNOWN} --save-inputs": "old.json",
    f"detect model.onnx photos {KNOWN} -o": "old.json",
}


@pytest.fixture
def folder(demo_model, few_scenes, tmp_path):
    shutil.copy(demo_model, tmp_path / "model.onnx")
    (tmp_path / "photos").mkdir()
    for image in few_scenes:
        shutil.copy(image, tmp_path / "photos")
    return tmp_path


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refusal(detquant, folder, words, **options):
    """What the command says, having changed nothing."""
    before = contents(folder)
    done = detquant(*words.split(), cwd=folder, **options)
    assert done.returncode == 2, done.stderr
    assert contents(folder) == before
    return done.stderr


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize(("words", "output"), WRITERS.items())
def test_a_full_disk_keeps_the_old_output(detquant, folder, words, output):
    (folder / output).write_text("from the last run")
    said = refusal(detquant, folder, f"{words} {output}", preexec_fn=fill_the_disk)
    # For these, the runtime's temporary files meet the limit first.
    assert f"{output}: cannot write it" in said or words.startswith(("quantize", "inspect"))


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize(("words", "output"), WRITERS.items())
def test_a_link_to_the_model_is_no_output(detquant, folder, words, output, link):
    getattr(folder / output, link)(folder / "model.onnx")
    assert f"{output}: it is an input of this run" in refusal(detquant, folder, f"{words} {output}")


@pytest.mark.parametrize(
    "words", [words for words in WRITERS if not words.startswith("detect") and "inputs" not in words]
)
def test_an_image_is_no_output(detquant, folder, words):
    assert "0000.jpg: it is an image" in refusal(detquant, folder, f"{words} photos/0000.jpg")


@pytest.mark.parametrize(
    "words", [f"quantize model.onnx data.yaml {KNOWN} --save-plan", "inspect model.onnx data.yaml --save"]
)
def test_the_file_that_names_the_images_is_no_output(detquant, folder, words):
    (folder / "data.yaml").write_text("train: photos\nval: photos\n")
    assert "data.yaml: it is an input of this run" in refusal(detquant, folder, f"{words} data.yaml")


def test_detect_does_not_take_its_last_results_for_photos(detquant, folder):
    runs = [
        (detquant("detect", "model.onnx", ".", "--std", 255, cwd=folder).returncode, contents(folder)) for _ in "12"
    ]
    assert runs[0][0] == 0
    assert runs[1] == runs[0]


def test_external_data_is_no_output(detquant, folder):
    onnx.save(onnx.load(folder / "model.onnx"), folder / "model.onnx", save_as_external_data=True, location="data.onnx")
    assert "data.onnx: it is an input of this run" in refusal(detquant, folder, "convert model.onnx -o data.onnx")
