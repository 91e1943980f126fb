"""Quantizes object detectors, and checks that they still work.

`Detector` runs a model on image after image. Each function is a verb of the `detquant` command, and its keyword
arguments are that verb's flags. They share these:

- A model is the path of a model or of a chain, or the bytes of an ONNX or TFLite file. `weights` is for a Darknet .cfg
  file, and by default lies beside it.
- Images are a path (an image, a video, a folder, a glob, a text file that lists images, or a data.yaml), a PIL image,
  a uint8 RGB array of height x width x 3, a stack of those, or any finite iterable of these. Arrays are all held in
  memory; files are read as they are needed.
- `mean` and `std` (one value or three, for pixels of 0..255), `bgr`, `fit` and `size` (N, or width and height) give
  the preprocessing. What is left out comes from the model's metadata, else from a trial on the images.
- `describe` is a description file, as `inspect` saves it. `names` are the classes, or the path of a file that names
  them.
- `inputs` maps an input's name to what it is fed: numbers for a constant, images, arrays, or an `Input`.
- `overwrite` lets an output replace a file that is not the result of the same job.
- `runtime` runs the models: by default LiteRT for a TFLite file, else ONNX Runtime, on its `provider`.
- `progress(stage, done, total)` is called from any working thread, one call at a time. An exception from it cancels
  the verb, as Ctrl-C does.
- Bad usage or input raises `Error`, and nothing is written.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from detquant._core import __version__
from detquant._error import Error
from detquant._inputs import Input
from detquant._results import ConvertResult, ExportResult, QuantizeResult, Record, Result, SliceResult
from detquant._runtime import locate_programs
from detquant._verbs import bench, compare, convert, detect, eval, export, inspect, quantize, slice

if TYPE_CHECKING:
    from detquant._detections import Detections
    from detquant._detector import Detector

__all__ = [
    "ConvertResult",
    "Detections",
    "Detector",
    "Error",
    "ExportResult",
    "Input",
    "QuantizeResult",
    "Record",
    "Result",
    "SliceResult",
    "__version__",
    "bench",
    "compare",
    "convert",
    "detect",
    "eval",
    "export",
    "inspect",
    "quantize",
    "slice",
]

locate_programs()


def __getattr__(name: str) -> object:
    # These two need numpy, which the command should not wait for.
    if name in ("Detections", "Detector"):
        return getattr(import_module(f"detquant._{name.lower()}"), name)
    raise AttributeError(f"module 'detquant' has no attribute {name!r}")
