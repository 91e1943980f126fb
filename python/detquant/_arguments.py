"""Brings the many forms of an argument to the one that the extension takes."""

import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias, Union

from detquant._error import Error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image as PilImage

Path: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = Path | bytes
Pixels: TypeAlias = "NDArray[np.uint8]"
Picture: TypeAlias = Union[Path, "Pixels", "PilImage"]
Images: TypeAlias = Picture | int | Iterable["Images"]
Channels: TypeAlias = float | str | Iterable[float]
Names: TypeAlias = Path | Iterable[str] | Mapping[int, str] | Mapping[str, str]
Size: TypeAlias = int | str | tuple[int, int]
Progress: TypeAlias = Callable[[str, int, int], object]


def to_path(path: Path | None) -> str:
    return "" if path is None else os.fspath(path)


def to_model(model: Model) -> str | bytes:
    if not isinstance(model, str | os.PathLike | bytes):
        raise Error(f"a model must be a path or bytes, not {type(model).__name__}")
    return os.fspath(model)


def to_models(models: Model | Iterable[Model]) -> list[str | bytes]:
    if isinstance(models, str | bytes) or not isinstance(models, Iterable):
        return [to_model(models)]
    return [to_model(model) for model in models]


def is_pil_image(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def to_images(images: Images) -> Iterator[Union[str, "Pixels"]]:
    # The command starts through this package, and should not wait for numpy to load.
    import numpy as np

    if isinstance(images, str | os.PathLike):
        yield os.fspath(images)
    elif isinstance(images, int) and not isinstance(images, bool):
        yield str(images)  # A camera's number.
    elif is_pil_image(images):
        # Pillow is the caller's, and only there if such an image is.
        upright = importlib.import_module("PIL.ImageOps").exif_transpose(images)
        yield np.asarray(upright.convert("RGB"))
    elif isinstance(images, np.ndarray) and images.dtype.kind not in "UO":
        if images.dtype != np.uint8 or images.ndim not in (3, 4) or images.shape[-1] != 3:
            raise Error(f"an image must be uint8 of height x width x 3, not {images.dtype} of shape {images.shape}")
        yield from map(np.ascontiguousarray, images if images.ndim == 4 else [images])
    elif isinstance(images, Iterable) and not isinstance(images, bytes):
        for item in images:
            yield from to_images(item)
    else:
        raise Error(f"an image must be a path, a numpy array or a PIL image, not {type(images).__name__}")


def to_words(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def to_choice(name: str, words: list[str], word: str | float | None) -> int | None:
    if word is not None and str(word) not in words:
        raise Error(f"{name} must be one of {', '.join(words)}, not {word!r}")
    return None if word is None else words.index(str(word))


def to_count(name: str, count: int | None) -> int | None:
    if count is not None and count < 0:
        raise Error(f"{name} must be a count of images, not {count}")
    return count


def to_size(size: Size | None) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = to_floats(size.lower().replace("x", ",") if isinstance(size, str) else size)
    if len(sides) not in (1, 2) or not all(side.is_integer() and abs(side) < 2**31 for side in sides):
        raise Error(f"size must be a whole number, or a width and a height, not {size!r}")
    return int(sides[0]), int(sides[-1])


def to_names(names: Names) -> tuple[list[str], str]:
    """The names, or else the file that holds them. A mapping is by class index, which JSON turns into text."""
    if isinstance(names, str | os.PathLike):
        return [], to_path(names)
    if not isinstance(names, Mapping):
        return list(names), ""
    by_index = {str(key): name for key, name in names.items()}
    try:
        return [by_index[str(index)] for index in range(len(names))], ""
    except KeyError as missing:
        raise Error(f"names must be keyed by class index, from 0 and without gaps, but {missing} is missing") from None


def to_bgr(bgr: bool | None) -> bool | None:
    if isinstance(bgr, str):
        raise Error(f"bgr must be True, False or None, not {bgr!r}")
    return bgr


def to_floats(values: Channels) -> list[float]:
    """Text holds numbers with commas between, as on the command line."""
    import numpy as np

    items = values.split(",") if isinstance(values, str) else values
    try:
        numbers = np.asarray(list(items) if isinstance(items, Iterator) else items, float)
        return [float(number) for number in numbers.ravel()]
    except (TypeError, ValueError):
        raise Error(f"expected a number or a list of numbers, not {values!r}") from None
