"""`--effort thorough` trains the quantized sample detector against its float source."""

import json
import signal
import subprocess

import onnx
import pytest

from siamese import write_siamese

THOROUGH = ["--effort", "thorough"]


def edges(path):
    graph = onnx.load(path).graph
    return [(value.name, value.type) for value in [*graph.input, *graph.output]]


def operators(path):
    return sorted(node.op_type for node in onnx.load(path).graph.node)


def test_training_lowers_the_error_on_unseen_images(result_of, demo_model, scenes, tmp_path):
    flags = [demo_model, scenes.images, "--std", 255, "--per-tensor", "--without", "refit,feedback"]
    normal = result_of("quantize", *flags, "-o", tmp_path / "normal.onnx")
    page = tmp_path / "page.html"
    result = result_of("quantize", *flags, *THOROUGH, "--steps", 60, "-o", tmp_path / "trained.onnx", "--report", page)
    training = result["training"]
    assert normal["training"] is None
    assert (training["steps"], training["images"]) == (60, scenes.count - result["check_images"])
    # Without the refit there is much to gain: first from the scales, and then from the weights.
    after_scales = min(point["loss"] for point in training["curve"] if point["step"] <= 30)
    assert after_scales < 0.9
    assert training["kept"]["loss"] < min(0.85, after_scales)
    assert result["agreement"] >= training["agreement_before"] == normal["agreement"]
    assert edges(tmp_path / "trained.onnx") == edges(tmp_path / "normal.onnx")
    assert operators(tmp_path / "trained.onnx") == operators(tmp_path / "normal.onnx")
    assert page.read_text().count("<circle") == len(training["curve"])

    for name, model in {"float": demo_model, "normal": tmp_path / "normal.onnx"}.items():
        for source, output in ((model, f"{name}.out.onnx"), (tmp_path / "trained.onnx", f"like-{name}.onnx")):
            result_of("export", source, "--std", 255, "-o", tmp_path / output)
        assert edges(tmp_path / f"like-{name}.onnx") == edges(tmp_path / f"{name}.out.onnx")


def test_an_interrupted_training_goes_on_to_the_same_bytes(result_of, command, arguments, tmp_path):
    words = [str(word) for word in arguments(*THOROUGH, "--steps", 30, "-o", tmp_path / "model.onnx")]
    whole = result_of(*arguments(*THOROUGH, "--steps", 30, "--threads", 1, "-o", tmp_path / "whole.onnx"))
    with subprocess.Popen([command, *words], stderr=subprocess.PIPE, text=True) as process:
        notes = (line for line in process.stderr if line.startswith("Training: held-out loss"))
        assert all("left" in next(notes) for _ in range(6))
        process.send_signal(signal.SIGINT)
    assert process.returncode != 0
    assert {path.name for path in tmp_path.iterdir()} == {"whole.onnx", "model.onnx.training"}

    training = result_of(*words)["training"]
    assert 15 < training["resumed_at"] < 30
    assert training["curve"] == whole["training"]["curve"]
    assert (tmp_path / "model.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert not (tmp_path / "model.onnx.training").exists()


def test_a_file_of_the_users_is_not_taken_for_progress(detquant, arguments, tmp_path):
    notes = tmp_path / "model.onnx.training"
    notes.write_text("my notes")
    done = detquant(*arguments(*THOROUGH, "--steps", 2, "-o", tmp_path / "model.onnx"))
    assert (done.returncode, notes.read_text()) == (2, "my notes")
    assert notes.name in done.stderr


def test_damaged_progress_is_ignored(result_of, arguments, tmp_path):
    (tmp_path / "model.onnx.training").write_text("detquant: an unfinished training 00000000\ncut off")
    result = result_of(*arguments(*THOROUGH, "--minutes", 0.02, "-o", tmp_path / "model.onnx"))
    assert result["training"]["resumed_at"] == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--target openvino",
        "--target tensorrt",
        "--target litert --full-integer --per-tensor",
        "--target litert --activations 16",
        "--target qnn --full-integer",
        "--hard-swish --nms batch",
    ],
)
def test_every_target_trains_and_keeps_its_rules(result_of, arguments, flags):
    result = result_of(*arguments(*THOROUGH, "--steps", 12, *flags.split()))
    assert result["passed"]
    assert result["agreement"] >= result["training"]["agreement_before"] - 1
    # A simulation that differed from the target's model would lead the steps astray.
    assert max(point["loss"] for point in result["training"]["curve"]) < 2


def test_a_chain_is_trained_by_its_output_tensors(detquant, scenes, tmp_path):
    inputs = [word for name in ("template", "search") for word in ("--input", f"{name}={scenes.images}")]
    done = detquant("quantize", write_siamese(tmp_path), *inputs, "--limit", 12, *THOROUGH, "--steps", 12, "--json")
    curve = json.loads(done.stdout)["training"]["curve"]
    assert curve[-1]["step"] == 12
    assert len({point["loss"] for point in curve}) > 2


def test_max_drop_trains_only_a_model_that_is_over_its_budget(detquant, arguments, scenes):
    def training(*flags):
        labelled = ["--val", scenes.images, "--labels", scenes.labels, "--steps", 4]
        done = detquant(*arguments(*labelled, *flags))
        return "Training..." in done.stderr

    assert not training("--max-drop", 50)
    assert training("--max-drop", 0, "--without", "refit,feedback,equalisation")
    assert not training("--max-drop", 0, "--without", "refit,feedback,equalisation,training")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 5", "needs --effort thorough"),
        ("--effort thorough --steps 5 --minutes 1", "pass one of them"),
        ("--effort thorough --minutes 0", "more than 0"),
        ("--effort thorough --minutes nan", "more than 0"),
        ("--effort thorough --steps 0", "1 or more"),
        ("--effort thorough --precision fp16", "is for INT8"),
    ],
)
def test_flags_that_cannot_train_are_refused(detquant, arguments, flags, cause):
    done = detquant(*arguments(*flags.split()))
    assert done.returncode == 2
    assert cause in done.stderr
