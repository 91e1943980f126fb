"""A progress bar for verbs that run in a notebook."""

import sys
import time
from html import escape
from typing import Any

from detquant import _core

# A notebook's page is redrawn for each update.
_SECONDS_BETWEEN_UPDATES = 0.2


class _ProgressBar:
    def __init__(self, display: Any) -> None:
        self._handle = display({"text/html": ""}, raw=True, display_id=True)
        self._shown = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._shown >= _SECONDS_BETWEEN_UPDATES:
            self._shown = time.monotonic()
            share = f' value="{done}" max="{total}"' if total else ""
            self.show(f"<progress{share}></progress> {escape(stage)}")

    def show(self, html: str) -> None:
        self._handle.update({"text/html": html}, raw=True)


def run(verb: str, arguments: dict[str, object]) -> tuple[Any, ...]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if arguments["progress"] is not None or not hasattr(shell, "kernel"):
        return _core.run(verb, arguments)
    bar = _ProgressBar(sys.modules["IPython"].display.display)
    try:
        return _core.run(verb, arguments | {"progress": bar})
    finally:
        bar.show("")
