"""Makes each click or Enter key run the form once, with all the text that was typed before it."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import ipywidgets as widgets

from modelsaw.run import notebook_kernel

DOUBLE = 0.5  # Seconds. A second click on a button within this time is a double click, and ignored.
# Seconds to wait for an echo, from a browser that has echoed before and from one that has not.
PATIENCE, MOMENT = 10, 0.15
FLICKER = 0.1  # Seconds. For a run shorter than this, "Running ..." would only be a flicker.


@contextmanager
def after_a_moment(show: Callable[[], None]) -> Iterator[None]:
    """Call `show` if the block is not over at once."""
    if sys.platform == "emscripten":  # Python in a browser has no threads, and no quick runs.
        show()
        yield
        return
    timer = threading.Timer(FLICKER, show)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


class Clicks:
    """Delays a click until the kernel has received everything that was typed before it.

    The browser sends a click at once, but holds an edit back while the kernel is busy with an
    earlier one. So after an edit, a click sends the browser a number and waits for it to come
    back. Messages keep their order, so when that echo arrives, the edits have arrived too.
    """

    def __init__(self, press: Callable[[Any], None], typed: Callable[[], Any]) -> None:
        self.press, self.typed = press, typed
        self.edited = False
        # The last press: its action, what was typed, when it was clicked, and how long it took.
        self.last: tuple[Any, Any, float, float] = None, None, 0, 0
        self.waiting: list[tuple[int, Any, float]] = []
        self.call, self.echo = widgets.IntText(1), widgets.IntText(0)  # Neither is shown.
        self.echo.observe(lambda change: self._release(change["new"]), "value")
        link = widgets.jsdlink((self.call, "value"), (self.echo, "value"))
        self.widgets = [link, self.call, self.echo]

    def note_an_edit(self, change: Any) -> None:
        self.edited = True

    def click(self, action: Any, wait: bool = False) -> None:
        kernel = notebook_kernel()
        header = kernel.get_parent().get("header", {}) if kernel else {}
        if header.get("msg_type") != "comm_msg":  # Code called it, and not a browser.
            self.press(action)
            return
        when = datetime.fromisoformat(str(header["date"])).timestamp()  # JupyterLite's is text.
        if wait or self.edited or self.waiting:
            self.edited = False
            self.call.value += 1
            self.waiting.append((self.call.value, action, when))
            limit = PATIENCE if self.echo.value else MOMENT
            asyncio.get_event_loop().call_later(limit, self._release, self.call.value)
        else:
            self._once(action, when)

    def _release(self, echoed: int) -> None:
        while self.waiting and self.waiting[0][0] <= echoed:
            _number, action, when = self.waiting.pop(0)
            self._once(action, when)

    def _once(self, action: Any, now: float) -> None:
        """With nothing edited, ignore a double click, and any click that was made during a run."""
        before, typed, then, took = self.last
        is_double = action == before and abs(now - then) <= DOUBLE
        was_running = 0 <= now - then < took
        if typed != self.typed() or not (is_double or was_running):
            start = time.monotonic()
            self.press(action)
            self.last = action, self.typed(), now, time.monotonic() - start
