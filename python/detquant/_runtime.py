"""Tells the library where ONNX Runtime is."""

import importlib.util
import os
from pathlib import Path


def locate_onnxruntime() -> None:
    """Names the wheel's library in DETQUANT_ONNXRUNTIME, without the cost of importing its Python package."""
    package = importlib.util.find_spec("onnxruntime")
    if package and package.origin:
        for library in Path(package.origin).parent.glob("capi/libonnxruntime.*"):
            os.environ.setdefault("DETQUANT_ONNXRUNTIME", str(library))
