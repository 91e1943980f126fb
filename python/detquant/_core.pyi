import enum
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__version__: str

_Images: TypeAlias = Iterable[str | NDArray[np.uint8]]
_Progress: TypeAlias = Callable[[str, int, int], object] | None
_JsonTextModel: TypeAlias = tuple[str, str, bytes]

class Effort(enum.Enum):
    quick = 0
    normal = 1

class Fit(enum.Enum):
    letterbox = 0
    corner = 1
    stretch = 2

class Nms(enum.Enum):
    none = 0
    batch = 1
    flat = 2

class Language(enum.Enum):
    none = 0
    python = 1

class Runtime(enum.Enum):
    ort = 0
    openvino = 1
    litert = 2

class Target(enum.Enum):
    ort = 0
    openvino = 1
    tensorrt = 2
    litert = 3

class Precision(enum.Enum):
    int8 = 0
    fp16 = 1

class Io(enum.Enum):
    float = 0
    uint8 = 1
    int8 = 2

class Run:
    def __init__(self, threads: int, runtime: Runtime | None, provider: str, overwrite: bool) -> None: ...

class Input:
    def __init__(
        self,
        constant: list[float],
        data: _Images,
        npy: bytes,
        mean: list[float],
        std: list[float],
        scale: float | None,
        zero_point: int | None,
        made_by: str,
    ) -> None: ...

class Description:
    def __init__(self, file: str, names: list[str], names_file: str, inputs: dict[str, Input]) -> None: ...

class Size:
    def __init__(self, width: int, height: int) -> None: ...

class Preprocess:
    def __init__(
        self, mean: list[float], std: list[float], bgr: bool | None, fit: Fit | None, size: Size | None
    ) -> None: ...

def quantize(
    model: str | bytes,
    weights: str,
    images: _Images,
    output: str,
    from_: list[str],
    to: list[str],
    target: Target | None,
    precision: Precision,
    per_tensor: bool,
    full_integer: bool,
    keep_decode: bool,
    io: Io | None,
    effort: Effort,
    limit: int,
    keep_float: list[str],
    plan: str,
    save_plan: str,
    report: str,
    val: _Images,
    labels: str,
    max_drop: float | None,
    conf: float,
    nms: Nms | None,
    iou: float,
    max_det: int,
    without: list[str],
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def inspect(
    model: str | bytes,
    weights: str,
    images: _Images,
    save: str,
    code: Language,
    cuts: bool,
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def eval(
    models: Iterable[str | bytes],
    weights: str,
    images: _Images,
    labels: str,
    limit: int | None,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def detect(
    model: str | bytes,
    weights: str,
    images: _Images,
    output: str,
    keep_results: bool,
    limit: int | None,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def export(
    model: str | bytes,
    weights: str,
    images: _Images,
    output: str,
    nms: Nms,
    target: Target | None,
    preprocess_inside: bool,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def bench(
    models: Iterable[str | bytes],
    weights: str,
    size: Size | None,
    description: Description,
    rounds: int,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def convert(
    model: str | bytes,
    weights: str,
    output: str,
    images: _Images,
    raw: bool,
    size: Size | None,
    description: Description,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def slice(
    model: str | bytes,
    weights: str,
    from_: list[str],
    to: list[str],
    at: list[str],
    output: str,
    size: Size | None,
    description: Description,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
def compare(
    source: str | bytes,
    weights: str,
    converted: str | bytes,
    images: _Images,
    as_precision: Precision | None,
    labels: str,
    limit: int | None,
    conf: float,
    report: str,
    save_inputs: str,
    description: Description,
    preprocess: Preprocess,
    run: Run,
    progress: _Progress,
) -> _JsonTextModel: ...
