"""Runs a model with its runtime's own Python package, and with the script that `detquant inspect --code python` prints.

That script prepares an image, decodes and suppresses in plain numpy, so nothing of detquant runs here.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Tensors = dict[str, Any]
Run = Callable[[Tensors], Tensors]


def load_script(path: Path) -> dict[str, Any]:
    script: dict[str, Any] = {"__name__": "script"}
    exec(path.read_text(), script)
    return script


def inputs_for(script: dict[str, Any], image: Path) -> Tensors:
    return dict(script["prepare"](script["cv2"].imread(str(image)))[0])


def on_runtime(model: Path, runtime: str, threads: int, script: dict[str, Any]) -> Run:
    if runtime == "openvino":
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        compiled = importlib.import_module("openvino").compile_model(model, "CPU", settings)
        return lambda inputs: {name: value for port, value in compiled(inputs).items() for name in port.names}
    if runtime == "litert":
        session = script["Interpreter"](str(model), num_threads=threads)
        session.allocate_tensors()
    else:
        options = script["onnxruntime"].SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Else the threads of one model spin on while the next is timed.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = script["onnxruntime"].InferenceSession(model, options)
    run = script["run"]
    return lambda inputs: dict(run(session, inputs))
