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

class Description:
    def __init__(self, file: str, names: list[str], names_file: str, inputs: dict[str, list[float]]) -> None: ...

class Size:
    def __init__(self, width: int, height: int) -> None: ...

class Preprocess:
    def __init__(
        self, mean: list[float], std: list[float], bgr: bool | None, fit: Fit | None, size: Size | None
    ) -> None: ...

def quantize(
    model: str | bytes,
    images: _Images,
    output: str,
    effort: Effort,
    limit: int,
    keep_float: list[str],
    plan: str,
    save_plan: str,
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
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
def inspect(
    model: str | bytes,
    images: _Images,
    save: str,
    code: Language,
    description: Description,
    preprocess: Preprocess,
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
def eval(
    models: Iterable[str | bytes],
    images: _Images,
    labels: str,
    limit: int | None,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
def detect(
    model: str | bytes,
    images: _Images,
    output: str,
    keep_results: bool,
    limit: int | None,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
def export(
    model: str | bytes,
    images: _Images,
    output: str,
    nms: Nms,
    preprocess_inside: bool,
    conf: float,
    iou: float,
    max_det: int,
    description: Description,
    preprocess: Preprocess,
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
def bench(
    models: Iterable[str | bytes],
    size: Size | None,
    description: Description,
    rounds: int,
    threads: int,
    progress: _Progress,
) -> _JsonTextModel: ...
