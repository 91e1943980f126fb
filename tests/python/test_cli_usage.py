"""The command's own job: reading arguments, choosing streams and setting the exit status."""

import json
import os
import pty
import re
import subprocess

import pytest


@pytest.mark.parametrize(
    "verb", ["quantize", "inspect", "eval", "bench", "detect", "compare", "export", "convert", "slice"]
)
def test_every_verb_has_help_with_the_common_flags(detquant, verb):
    run = detquant(verb, "--help")
    assert run.returncode == 0
    assert all(flag in run.stdout for flag in ("--json", "--quiet", "--threads", "--runtime"))


def test_a_verb_without_images_says_so(detquant, demo_model):
    run = detquant("quantize", demo_model)
    assert (run.returncode, run.stderr) == (2, "detquant: error: no images were given\n")


def test_version(detquant):
    assert re.fullmatch(r"detquant \d+\.\d+\.\d+\n", detquant("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("", "expected a verb"),
        ("quantise m.onnx photos", "quantise"),
        ("quantize m.onnx photos --colour", "--colour"),
        ("quantize m.onnx photos --effort heroic", "--effort"),
        ("quantize m.onnx photos --target abacus", "--target"),
        ("quantize m.onnx photos --precision int3", "--precision"),
        ("quantize m.onnx photos --limit -1", "--limit"),
        ("eval m.onnx", "--labels"),
        ("bench m.onnx --runtime abacus", "--runtime"),
        ("bench m.onnx --size 640x", "--size"),
        ("inspect m.onnx --mean 1,2", "--mean"),
        ("inspect m.onnx --mean 1 2", "--mean"),
        ("inspect m.onnx --std wide", "--std"),
        ("inspect m.onnx --fit squeeze", "--fit"),
        ("inspect m.onnx --bgr --rgb", "--bgr"),
        ("inspect absent.onnx --json", "absent.onnx"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(detquant, arguments, named):
    run = detquant(*arguments.split())
    assert (run.returncode, run.stdout) == (2, "")
    (line,) = run.stderr.splitlines()
    assert named in line


@pytest.mark.parametrize(
    ("values", "mean"),
    [
        (["7"], [7, 7, 7]),
        (["1,2,3"], [1, 2, 3]),
        (["1", "2", "3"], [1, 2, 3]),
        (["1 2 3"], [1, 2, 3]),
        (["-1,", "2.5,", "-3"], [-1, 2.5, -3]),
    ],
)
def test_channel_values_leave_the_positionals_alone(detquant, demo_model, scenes, values, mean):
    run = detquant("inspect", "--mean", *values, demo_model, "--std", "255", scenes.images, "--json")
    assert json.loads(run.stdout)["preprocess"]["mean"] == mean


def test_preprocessing_flags_reach_the_library(detquant, demo_model):
    run = detquant("inspect", demo_model, "--bgr", "--fit", "corner", "--size", "512x512", "--std", "2", "--json")
    chosen = json.loads(run.stdout)["preprocess"]
    assert (chosen["order"].lower(), chosen["fit"], chosen["std"]) == ("bgr", "corner", [2, 2, 2])


def test_json_is_alone_on_stdout_and_progress_is_plain_lines(detquant, demo_model, scenes):
    run = detquant("eval", demo_model, "--images", scenes.images, "--labels", scenes.labels, "--json")
    assert json.loads(run.stdout)["models"][0]["map"] > 50
    assert "...\n" in run.stderr
    assert "\033" not in run.stderr


def test_a_terminal_gets_a_bar(command, demo_model, scenes):
    screen, terminal = pty.openpty()
    arguments = ["eval", demo_model, "--images", scenes.images, "--labels", scenes.labels, "--limit", "2"]
    subprocess.run([command, *arguments], stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=60)
    os.set_blocking(screen, False)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\[=+ *\] \d+/\d+", shown)


def test_quiet_success_prints_nothing(detquant, demo_model):
    run = detquant("bench", demo_model, "--rounds", "3", "--runtime", "ort", "--quiet")
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def test_a_failed_check_is_written_and_reported_even_when_quiet(detquant, demo_model, scenes, tmp_path):
    output = tmp_path / "out.onnx"
    # Dividing the pixels by this much leaves a black image, in which there is nothing to check.
    blind = ["--mean", "0", "--std", "1e6"]
    run = detquant("quantize", demo_model, scenes.images, "-o", output, "--effort", "quick", *blind, "--quiet")
    assert (run.returncode, run.stdout) == (1, "")
    assert "check failed" in run.stderr
    assert output.exists()
