"""A model that is loaded once, and then called on images."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator
from typing import overload

import numpy as np

from detquant import _core
from detquant._arguments import Images, Picture, is_pil_image, to_images
from detquant._detections import Detections
from detquant._results import Record
from detquant._verbs import OpenedDetector


class Detector(OpenedDetector):
    """Finds objects in images: `found = Detector("model.onnx")(image)`. Several threads may call it at once."""

    _state: tuple[str, Record] | None = None

    @overload
    def __call__(self, images: Picture, *, bgr: bool = False) -> Detections: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, images: Iterable[Picture], *, bgr: bool = False) -> list[Detections]: ...
    def __call__(self, images: Images, *, bgr: bool = False) -> Detections | list[Detections]:
        """One result for a path, a PIL image or an RGB array, and a list for a list. `bgr` is for OpenCV's arrays."""
        is_one = isinstance(images, str | int | os.PathLike) or is_pil_image(images) or getattr(images, "ndim", 0) == 3
        found = [self._on(image, bgr=is_bgr) for image, is_bgr in _with_order(images, bgr)]
        return found[0] if is_one else found

    def stream(self, source: Images, *, bgr: bool = False) -> Iterator[Detections]:
        """Yields a result at a time for a video, a folder, a camera's number, a stream's URL or any iterable of images.

        Frames that a live source gives while your loop is busy are dropped. `bgr` says that arrays are OpenCV's, and
        that `plot()` should be too.
        """
        for item, is_bgr in _with_order(source, bgr):
            if not isinstance(item, str):
                yield self._on(item, bgr=is_bgr)
                continue
            frames = self._core.stream(item)
            while (found := frames.next()) is not None:
                yield Detections(found, self.head, bgr=bgr)
            for warning in frames.warnings():
                warnings.warn(warning, stacklevel=2)

    @property
    def head(self) -> Record:
        """How the model's outputs are read, with its classes' `names`: as in the result of `detect`."""
        head: Record = self._settled().head
        return head

    @property
    def preprocess(self) -> Record:
        """How it is fed, and how that was found out."""
        preprocess: Record = self._settled().preprocess
        return preprocess

    def _on(self, image: "str | np.typing.NDArray[np.uint8]", *, bgr: bool) -> Detections:
        if isinstance(image, str):
            found: _core.DetectedImage = self._core.on_file(image)
        else:
            found = self._core.on_pixels(image, bgr)
        return Detections(found, self.head, bgr=bgr)

    def _settled(self) -> Record:
        text, state = self._core.json(), self._state
        if state is None or state[0] != text:
            said = state[1].warnings if state else ()
            state = self._state = text, Record(json.loads(text))
            for warning in state[1].warnings:
                if warning not in said:
                    warnings.warn(warning, stacklevel=2)
        return state[1]


def _with_order(images: Images, bgr: bool) -> Iterator[tuple["str | np.typing.NDArray[np.uint8]", bool]]:
    """A PIL image knows its own order."""
    if isinstance(images, Iterable) and not isinstance(images, str | bytes | np.ndarray):
        for item in images:
            yield from _with_order(item, bgr)
    else:
        yield from ((image, bgr and not is_pil_image(images)) for image in to_images(images))
