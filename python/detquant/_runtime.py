"""Tells the library where the runtimes, ffmpeg and this Python are."""

import importlib.util
import os
import sys
from pathlib import Path

_PLACES = {
    "DETQUANT_ONNXRUNTIME": ("onnxruntime", "capi/libonnxruntime.*"),
    "DETQUANT_OPENVINO": ("openvino", "libs/libopenvino_c.*"),
    "DETQUANT_LITERT": ("ai_edge_litert", "libLiteRt.*"),
    "DETQUANT_QNN": ("onnxruntime_qnn", "libonnxruntime_providers_qnn.*"),
    "DETQUANT_FFMPEG": ("imageio_ffmpeg", "binaries/ffmpeg-*"),
}


def locate_programs() -> None:
    """Names each installed wheel's file in its variable, without the cost of importing the wheel's package."""
    os.environ.setdefault("DETQUANT_PYTHON", sys.executable)
    for variable, (name, pattern) in _PLACES.items():
        package = importlib.util.find_spec(name)
        if package and package.origin:
            for file in Path(package.origin).parent.glob(pattern):
                os.environ.setdefault(variable, str(file))
