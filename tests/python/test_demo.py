"""The demo runs, and what it claims is true."""

import json
import subprocess
import sys


def test_the_demo_keeps_the_accuracy_that_a_shared_scale_loses(detquant, checkout, demo_model, tmp_path):
    script = checkout / "examples" / "shapes" / "demo.py"
    shown = subprocess.check_output([sys.executable, script, "--folder", tmp_path], text=True)
    assert all(part in shown for part in ("sample", "$ detquant quantize", "$ detquant eval", "real model"))

    models = [demo_model, tmp_path / "shapes.int8.onnx", tmp_path / "shapes.shared-scale.onnx"]
    run = detquant("eval", *models, "--images", tmp_path / "val/images", "--labels", tmp_path / "val/labels", "--json")
    original, quantized, shared_scale = (model["map"] for model in json.loads(run.stdout)["models"])
    assert original > 60
    assert quantized > original - 2
    assert shared_scale < 5
