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
    said = refusal(detquant, folder, f"{words} {output} --overwrite", preexec_fn=fill_the_disk)
    # For these, the runtime's temporary files meet the limit first.
    assert f"{output}: cannot write it" in said or words.startswith(("quantize", "inspect"))


@pytest.mark.parametrize(("words", "output"), WRITERS.items())
def test_somebody_elses_file_is_replaced_only_on_request_and_ours_by_the_same_job(detquant, folder, words, output):
    (folder / output).write_text("a week's work")
    assert f"{output}: it exists" in refusal(detquant, folder, f"{words} {output}")
    for more in (["--overwrite"], []):
        done = detquant(*words.split(), output, *more, cwd=folder)
        assert done.returncode == 0, done.stderr


def test_the_result_of_another_model_of_the_same_name_is_kept(detquant, folder, qat_model):
    assert detquant("export", "model.onnx", *KNOWN.split(), "-o", "out.onnx", cwd=folder).returncode == 0
    shutil.copy(qat_model, folder / "model.onnx")
    assert "made it from something else" in refusal(detquant, folder, f"export model.onnx {KNOWN} -o out.onnx")


def test_a_model_that_fails_its_check_goes_beside_one_that_passed(result_of, demo_model, scenes, tmp_path):
    words = "quantize", demo_model, scenes.images, "--limit", 12, "--effort", "quick", "-o", tmp_path / "a.onnx"
    result_of(*words)
    sound = (tmp_path / "a.onnx").read_bytes()
    assert result_of(*words, "--conf", 0.9999, status=1)["output"] == str(tmp_path / "a.failed.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == sound


def test_a_model_is_not_written_without_its_plan(detquant, folder):
    (folder / "plan.yaml").write_text("mine: true")
    refusal(detquant, folder, f"quantize model.onnx photos {KNOWN} -o new.onnx --save-plan plan.yaml")


def test_another_tools_extension_is_refused(detquant, folder):
    assert "we cannot write a .param file" in refusal(detquant, folder, "quantize model.onnx photos -o model.param")


def test_a_named_picture_is_drawn_anew_from_any_photo(detquant, folder):
    for photo in ("0000", "0001"):
        assert detquant("detect", "model.onnx", f"photos/{photo}.jpg", "-o", "now.jpg", cwd=folder).returncode == 0


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
@pytest.mark.parametrize(("words", "output"), WRITERS.items())
def test_a_link_to_the_model_is_no_output(detquant, folder, words, output, link):
    getattr(folder / output, link)(folder / "model.onnx")
    assert f"{output}: it is an input of this run" in refusal(detquant, folder, f"{words} {output}")


@pytest.mark.parametrize(
    "words", [words for words in WRITERS if not words.startswith("detect") and "inputs" not in words]
)
def test_an_image_is_no_output(detquant, folder, words):
    assert "0000.jpg: it is an image" in refusal(detquant, folder, f"{words} photos/0000.jpg --overwrite")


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
