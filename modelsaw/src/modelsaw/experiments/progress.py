"""Showing that a long experiment is still at work."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from modelsaw.language import _
from modelsaw.run import notebook_kernel

QUIET_SECONDS = 2  # The wait before the first message, and between messages.


class Progress:
    def __init__(self, name: str) -> None:
        self.name, self.runs = name, 0
        self._last = time.monotonic()
        self._display: Any = None

    def count_run(self) -> None:
        self.runs += 1
        if time.monotonic() - self._last >= QUIET_SECONDS:
            self._last = time.monotonic()
            self._show(
                _("{name}() is at work: run {count}").format(name=self.name, count=self.runs)
            )

    def _show(self, text: str) -> None:
        if not notebook_kernel():
            print(text, file=sys.stderr)
            return
        if self._display is None:
            # The display starts empty and is emptied again at the end, so that the cell's saved
            # output is the same however long the experiment took.
            self._display = sys.modules["IPython"].display.display({}, raw=True, display_id=True)
        self._display.update({"text/plain": text}, raw=True)

    def clear(self) -> None:
        if self._display is not None:
            self._display.update({}, raw=True)


@contextmanager
def showing_progress(name: str) -> Iterator[Progress]:
    progress = Progress(name)
    try:
        yield progress
    finally:
        progress.clear()
