from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

__version__: str

class Input:
    def __init__(
        self,
        constant: list[float],
        data: Iterable[str | NDArray[np.uint8]],
        npy: bytes,
        mean: list[float],
        std: list[float],
        scale: float | None,
        zero_point: int | None,
        made_by: str,
    ) -> None: ...

def run(verb: str, arguments: dict[str, object], /) -> tuple[Any, ...]: ...
