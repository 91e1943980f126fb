"""Models that `quantize --full-integer` and `--io` write, in the hands of the other verbs."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

QUICK = "--std", 255, "--effort", "quick", "--limit", 12
FORMS = {
    "cut.onnx": ("--full-integer", "--io", "uint8"),
    "cut.tflite": ("--full-integer", "--io", "int8"),
    "kept.tflite": ("--full-integer", "--keep-decode"),
}


@pytest.fixture(scope="module")
def models(result_of, demo_model, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("integer")
    for name, flags in FORMS.items():
        result_of("quantize", demo_model, scenes.images, *QUICK, *flags, "-o", folder / name)
    return folder


@pytest.mark.parametrize("name", FORMS)
def test_the_script_finds_what_detect_finds(result_of, detections, models, few_scenes, tmp_path, name):
    (tmp_path / "script.py").write_text(result_of("inspect", models / name, "--code", "python")["code"])
    lines = subprocess.check_output([sys.executable, tmp_path / "script.py", few_scenes[0]], text=True).splitlines()
    boxes = [[float(number) for number in line.split("\t")[3:]] for line in lines]
    (expected,) = detections(models / name, few_scenes[:1])
    assert len(expected) > 0
    # OpenCV decodes and resizes a little differently, which moves a code here and there.
    np.testing.assert_allclose(sorted(boxes), sorted(expected[:, :4].tolist()), atol=4)


def test_a_cut_survives_the_trip_from_tflite(result_of, demo_model, models, scenes, tmp_path):
    result_of("convert", models / "cut.tflite", "-o", tmp_path / "back.onnx")
    seen = result_of("inspect", tmp_path / "back.onnx")
    assert (seen["head"]["family"], seen["warnings"]) == ("yolov8", [])
    assert [port["shape"] for port in seen["outputs"][:2]] == [[1, 64, 64, 4], [1, 64, 64, 5]]
    scored = result_of("eval", demo_model, tmp_path / "back.onnx", "--images", scenes.images, "--limit", 8)
    assert scored["models"][1]["agreement"] > 85


def test_export_puts_the_recorded_decode_back(result_of, detections, models, few_scenes, tmp_path):
    result_of("export", models / "cut.onnx", "-o", tmp_path / "whole.onnx")
    assert "detquant.decode" not in {entry.key for entry in onnx.load(tmp_path / "whole.onnx").metadata_props}
    (after,), (before,) = (detections(path, few_scenes[:1]) for path in (tmp_path / "whole.onnx", models / "cut.onnx"))
    np.testing.assert_allclose(sorted(after.tolist()), sorted(before.tolist()), atol=0.01)


def test_an_unknown_heads_scores_get_no_scale_of_pixels(result_of, demo_model, few_scenes, tmp_path):
    (tmp_path / "unknown.yaml").write_text("version: 1\nhead: {family: unknown}\n")
    flags = "--describe", tmp_path / "unknown.yaml", "--std", 255, "--effort", "quick", "--io", "uint8"
    result = result_of("quantize", demo_model, *few_scenes, *flags, "-o", tmp_path / "out.onnx")
    assert "output0" not in [output["name"] for output in result["outputs"]]
