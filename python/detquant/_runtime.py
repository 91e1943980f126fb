"""Tells the library where ONNX Runtime and ffmpeg are."""

import importlib.util
import os
from pathlib import Path


def locate_onnxruntime() -> None:
    """Names the wheel's library in DETQUANT_ONNXRUNTIME, without the cost of importing its Python package."""
    package = importlib.util.find_spec("onnxruntime")
    if package and package.origin:
        for library in Path(package.origin).parent.glob("capi/libonnxruntime.*"):
            os.environ.setdefault("DETQUANT_ONNXRUNTIME", str(library))


def locate_ffmpeg() -> None:
    """Names the program that the extra `video` brings in DETQUANT_FFMPEG."""
    package = importlib.util.find_spec("imageio_ffmpeg")
    if package and package.origin:
        for program in Path(package.origin).parent.glob("binaries/ffmpeg-*"):
            os.environ.setdefault("DETQUANT_FFMPEG", str(program))
