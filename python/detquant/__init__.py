"""Quantizes object detectors, and checks that they still work.

Each function is a verb of the `detquant` command, and its keyword arguments are that verb's flags. They share these:

- A model is a path, or the bytes of an ONNX file.
- Images are a path (an image, a video, a folder, a glob, a text file that lists images, or a data.yaml), a uint8 RGB
  array of height x width x 3, a stack of those, or any finite iterable of these. Arrays are all held in memory; files
  are read as they are needed.
- `mean` and `std` (one value or three, for pixels of 0..255), `bgr`, `fit` and `size` (N, or width and height) give
  the preprocessing. What is left out comes from the model's metadata, else from a trial on the images.
- `progress(stage, done, total)` is called from any working thread, one call at a time. An exception from it cancels
  the verb, as Ctrl-C does.
- Bad usage or input raises `Error`, and nothing is written.
"""

from detquant._core import __version__
from detquant._error import Error
from detquant._results import QuantizeResult, Record, Result
from detquant._runtime import locate_ffmpeg, locate_onnxruntime
from detquant._verbs import bench, detect, eval, inspect, quantize

__all__ = [
    "Error",
    "QuantizeResult",
    "Record",
    "Result",
    "__version__",
    "bench",
    "detect",
    "eval",
    "inspect",
    "quantize",
]

locate_onnxruntime()
locate_ffmpeg()
