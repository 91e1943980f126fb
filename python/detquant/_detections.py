"""What a `Detector` finds in one image."""

import json
import operator
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detquant import _core
from detquant._results import Record


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """An RGB array that a notebook shows as a picture."""

    def _repr_jpeg_(self) -> bytes | None:
        is_picture = self.dtype == np.uint8 and self.ndim == 3 and self.shape[2] == 3 and self.size > 0
        return _core.to_jpeg(np.ascontiguousarray(self)) if is_picture else None

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(f"Picture of shape {self.shape}" if self.ndim == 3 else repr(np.asarray(self)))


class Detections:
    """N objects, best first, in the pixels of their image. Iterating gives each as `detect --json` has it.

    Attributes:
        boxes: float32 [N, 4]: left, top, right and bottom.
        scores: float32 [N].
        classes: int64 [N].
        names: The name of each one's class.
        keypoints: float32 [N, K, 3]: x, y and a score. None unless the model gives them, as with the next two.
        oriented_boxes: float32 [N, 5]: the centre, the size, and the angle in radians, clockwise.
        file: Where the image came from, or None.
        frame: Its number in a video, or None.
    """

    def __init__(self, found: _core.DetectedImage, head: Record, *, bgr: bool) -> None:
        fields = json.loads(found.json())
        self._found, self._bgr, self._has_masks = found, bgr, head.masks
        self._objects, self._size = fields["detections"], fields["size"]
        self.file: str | None = fields["file"]
        self.frame: int | None = fields["frame"]
        self.boxes = self._column("box", 4)
        self.scores = self._column("score")
        self.classes = np.array([one["class_index"] for one in self._objects], np.int64)
        self.names: list[str] = [one["class_name"] for one in self._objects]
        self.keypoints = self._column("keypoints", head.keypoints, 3) if head.keypoints else None
        self.oriented_boxes = self._column("oriented_box", 5) if head.oriented else None

    def _column(self, key: str, *shape: int) -> NDArray[np.float32]:
        return np.array([one[key] for one in self._objects], np.float32).reshape(len(self), *shape)

    @cached_property
    def masks(self) -> NDArray[np.bool_] | None:
        """bool [N, height, width]."""
        if not self._has_masks:
            return None
        masks = [self._found.mask(index) for index in range(len(self))]
        return np.array(masks, bool).reshape(len(self), *self._size[::-1])

    @property
    def image(self) -> NDArray[np.uint8]:
        """The image that was looked at, in the channel order in which it came."""
        return self._in_order(self._found.image())

    def plot(self) -> NDArray[np.uint8]:
        """The image with the objects drawn on it: RGB, or BGR if it came so."""
        return self._in_order(self._found.plot())

    def _in_order(self, rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.ascontiguousarray(rgb[..., ::-1]) if self._bgr else rgb.view(Picture)

    def to_supervision(self) -> Any:
        """The same as a `supervision.Detections`, which needs that package."""
        import supervision

        data: dict[str, Any] = {"class_name": np.array(self.names, str)}
        if self.oriented_boxes is not None:
            centres, sizes, angles = np.split(self.oriented_boxes[:, None], [2, 4], axis=2)
            x, y = np.split(sizes * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32) / 2, 2, axis=2)
            cos, sin = np.cos(angles), np.sin(angles)
            data["xyxyxyxy"] = centres + np.concatenate([x * cos - y * sin, x * sin + y * cos], axis=2)
        return supervision.Detections(
            xyxy=self.boxes, mask=self.masks, confidence=self.scores, class_id=self.classes, data=data
        )

    def __len__(self) -> int:
        return len(self._objects)

    def __getitem__(self, index: int) -> Record:
        return Record(self._objects[operator.index(index)])

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} ({count})" for name, count in Counter(self.names).most_common())
        return f"Detections({counts})"

    def _repr_jpeg_(self) -> bytes:
        return _core.to_jpeg(self._found.plot())
