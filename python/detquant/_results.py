"""Read-only views of a verb's JSON, so that Python and `--json` have the same keys."""

import json
from copy import deepcopy
from html import escape
from typing import Any, NoReturn


class Record:
    """A JSON object whose keys are attributes. The objects in it are records too, and its lists are tuples."""

    _fields: dict[str, Any]

    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self).update({key: _frozen(value) for key, value in fields.items()}, _fields=fields)

    def to_dict(self) -> dict[str, Any]:
        """A copy as plain dicts and lists, just as `--json` prints it."""
        return deepcopy(self._fields)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no field {name!r}; there are: {', '.join(vars(self).get('_fields', ()))}")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a result is read-only")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a result is read-only")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_dict()})"


class Result(Record):
    """What a verb found. `str()` gives the summary that the command prints."""

    def __init__(self, json_text: str, summary: str, html: str) -> None:
        super().__init__(json.loads(json_text))
        vars(self).update(_summary=summary, _html=html)

    def __str__(self) -> str:
        return str(self._summary)

    def _repr_html_(self) -> str:
        return str(self._html) or f"<pre>{escape(self._summary)}</pre>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self._summary)


class _ResultWithModel(Result):
    model: bytes

    def __init__(self, json_text: str, summary: str, html: str, model: bytes) -> None:
        super().__init__(json_text, summary, html)
        vars(self)["model"] = model


class QuantizeResult(_ResultWithModel):
    """What `quantize` found, and in `model` the bytes of the quantized ONNX or TFLite file, or of the chain file."""


class ExportResult(_ResultWithModel):
    """What `export` found, and in `model` the bytes of the exported file."""


class ConvertResult(_ResultWithModel):
    """What `convert` found, and in `model` the bytes of the converted file."""


class SliceResult(_ResultWithModel):
    """What `slice` made, and in `model` the bytes of the part, or of the chain file."""


def _frozen(value: object) -> object:
    if isinstance(value, dict):
        return Record(value)
    if isinstance(value, list):
        return tuple(_frozen(item) for item in value)
    return value
