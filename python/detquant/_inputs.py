"""What each input of a model is fed."""

import io
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from detquant import _core
from detquant._arguments import Channels, Images, Path, to_floats, to_images, to_path
from detquant._error import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray

Source: TypeAlias = Union[float, Iterable[float], Images, "NDArray[Any]", Iterable["NDArray[Any]"]]


class Input(NamedTuple):
    """A source for one input, with what it takes to turn it into that input's values.

    Attributes:
        source: Numbers for a constant, images, the path of .npy or .npz arrays, a stack of samples, or a list of them.
            None stands for the verb's own images.
        mean: The input gets (value - mean) / std. Each is one number, or one for each channel.
        scale: Integer arrays stand for (value - zero_point) * scale.
        made_by: In place of those two: the quantized model whose output the arrays are.
    """

    source: Source | None = None
    mean: Channels = ()
    std: Channels = ()
    scale: float | None = None
    zero_point: int | None = None
    made_by: Path | None = None


Inputs: TypeAlias = Mapping[str, Source | Input]


def to_inputs(inputs: Inputs | None) -> dict[str, _core.Input]:
    return {
        name: _to_input(name, given if isinstance(given, Input) else Input(given))
        for name, given in (inputs or {}).items()
    }


def _to_input(name: str, given: Input) -> _core.Input:
    import numpy as np

    source: Any = given.source
    if isinstance(source, np.ndarray) and source.ndim == 0:
        source = source.item()
    is_single = isinstance(source, str) or not isinstance(source, Iterable)
    items = [] if source is None else [source] if is_single else list(source)
    are_quantized = given.scale is not None or given.made_by is not None

    def is_picture(item: object) -> bool:
        if not isinstance(item, np.ndarray):
            return isinstance(item, str | os.PathLike)
        return item.dtype == np.uint8 and item.ndim == 3 and item.shape[-1] == 3 and not are_quantized

    constant: list[float] = []
    images: list[Any] = []
    stack = io.BytesIO()
    if isinstance(source, np.ndarray) and is_picture(source):
        images = [source]
    elif all(isinstance(item, numbers.Real) for item in items):
        constant = to_floats(items)
    elif all(map(is_picture, items)):
        images = items
    else:
        try:
            np.save(stack, np.asarray(source if isinstance(source, np.ndarray) else items), allow_pickle=False)
        except ValueError as error:
            raise Error(f"the input {name!r} takes numbers, images, or arrays of one shape") from error
    scaling = to_floats(given.mean), to_floats(given.std), given.scale, given.zero_point, to_path(given.made_by)
    return _core.Input(constant, to_images(images), stack.getvalue(), *scaling)
