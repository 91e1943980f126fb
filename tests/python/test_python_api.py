"""The Python layer's own job: converting arguments and results, errors, the GIL and Ctrl-C."""

import json
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import onnx
import pytest
from PIL import Image

import detquant as dq


@pytest.fixture(scope="module")
def stack(scenes):
    return np.stack([Image.open(path).resize((512, 448)) for path in sorted(scenes.images.iterdir())[:16]])


def quantize_quickly(model, images):
    return dq.quantize(model.read_bytes(), images, effort="quick")


def test_a_result_has_the_keys_and_the_summary_of_the_command(detquant, demo_model):
    result = dq.inspect(demo_model, mean=(1, 2, 3), std=2, bgr=True, fit="stretch", size=512)
    flags = ["--mean", "1,2,3", "--std", "2", "--bgr", "--fit", "stretch", "--size", "512"]
    assert result.to_dict() == json.loads(detquant("inspect", demo_model, *flags, "--json").stdout)
    assert str(result).strip() == detquant("inspect", demo_model, *flags).stdout.strip()
    assert result.inputs[0].shape == (1, 3, 512, 512)


def test_a_result_is_a_read_only_value(demo_model):
    result = dq.inspect(demo_model)
    with pytest.raises(AttributeError, match="read-only"):
        result.inputs[0].name = "other"
    with pytest.raises(AttributeError, match=r"there are: .*inputs"):
        _ = result.absent
    result.to_dict()["inputs"].clear()
    assert result.to_dict()["inputs"]
    assert pickle.loads(pickle.dumps(result)) == result


def test_quantize_writes_what_the_command_writes(detquant, demo_model, scenes, tmp_path):
    result = dq.quantize(demo_model, scenes.images, output=tmp_path / "python.onnx")
    detquant("quantize", demo_model, scenes.images, "-o", tmp_path / "command.onnx")
    assert result.passed
    assert result.model == (tmp_path / "python.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()


def test_a_model_in_memory_is_only_returned(demo_model, stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = quantize_quickly(demo_model, stack)
    assert onnx.load_from_string(result.model).graph.output[0].name == "output0"
    assert not list(tmp_path.iterdir())


def refill_one_buffer(stack):
    buffer = np.empty_like(stack[0])
    for image in stack:
        buffer[:] = image
        yield buffer


@pytest.mark.parametrize(
    "form", [list, np.asfortranarray, refill_one_buffer, lambda stack: [stack[0], stack[1:]]], ids=lambda f: f.__name__
)
def test_every_form_of_the_same_pixels_gives_the_same_model(demo_model, stack, form):
    assert quantize_quickly(demo_model, form(stack)).model == quantize_quickly(demo_model, stack).model


def test_eval_takes_paths_and_bytes_together(demo_model, scenes):
    result = dq.eval([demo_model, demo_model.read_bytes()], sorted(scenes.images.iterdir()), labels=scenes.labels)
    assert result.models[0].map == result.models[1].map > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "absent.onnx"}, "absent.onnx"),
        ({"model": 7}, "path or bytes"),
        ({"images": np.zeros((8, 8, 3), np.float32)}, "uint8"),
        ({"images": np.zeros((3, 8, 8), np.uint8)}, "height x width x 3"),
        ({"images": [None]}, "NoneType"),
        ({"effort": "heroic"}, "quick, normal"),
        ({"fit": "squeeze"}, "letterbox"),
        ({"limit": -1}, "limit"),
    ],
)
def test_bad_input_raises_our_error(demo_model, scenes, arguments, message):
    with pytest.raises(dq.Error, match=message):
        dq.quantize(**{"model": demo_model.read_bytes(), "images": scenes.images, **arguments})


def test_an_exception_from_progress_cancels_and_comes_back(demo_model, scenes, tmp_path):
    def give_up(stage, done, total):
        if done > 0:
            raise TimeoutError(stage)

    with pytest.raises(TimeoutError):
        dq.quantize(demo_model, scenes.images, output=tmp_path / "out.onnx", progress=give_up)
    assert not list(tmp_path.iterdir())


def test_other_threads_run_during_a_verb(demo_model):
    worker = threading.Thread(target=dq.bench, args=[demo_model], kwargs={"rounds": 25})
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 10


def test_ctrl_c_stops_a_verb(demo_model):
    script = """
import detquant, os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with it ignored.
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
detquant.bench(sys.argv[1], rounds=100_000)
"""
    run = subprocess.run([sys.executable, "-c", script, demo_model], capture_output=True, text=True, timeout=20)
    assert "KeyboardInterrupt" in run.stderr


def test_importing_finds_the_runtime_without_loading_it():
    script = (
        "import os, sys; os.environ.pop('DETQUANT_ONNXRUNTIME', None); import detquant;"
        "print(os.path.isfile(os.environ['DETQUANT_ONNXRUNTIME']), {'numpy', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"


def test_numbers_and_names_may_come_as_text_from_a_config_file(demo_model):
    names = {str(index): name for index, name in reversed(list(enumerate("abcde")))}
    result = dq.inspect(demo_model, std="255", names=names)
    assert list(result.preprocess.std) == [255] * 3
    assert list(result.head.names) == list("abcde")
