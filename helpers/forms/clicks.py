"""Turning a browser's clicks and Enter keys into presses: one each, with the text on show."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from helpers.modelsaw.show import notebook_kernel

DOUBLE = 0.5  # Seconds, by the browser's clock, within which a like click is half of a double.
JUST_NOW, SETTLE = 0.05, 0.15


class Clicks:
    def __init__(self, press: Callable[[Any], None], typed: Callable[[], Any]) -> None:
        self.press, self.typed = press, typed
        self.edited = 0.0
        self.last: tuple[Any, float] = None, 0

    def note_an_edit(self, change: Any) -> None:
        self.edited = time.monotonic()

    def click(self, action: Any, wait: bool = False) -> None:
        """A browser holds an edit back until the one before is answered, but not a click.

        So a click that comes hard on an edit, as after a busy cell, waits for any that follow.
        """
        kernel = notebook_kernel()
        header = kernel.get_parent().get("header", {}) if kernel else {}
        if header.get("msg_type") != "comm_msg":  # Code called it, and not a browser.
            self.press(action)
        elif wait or time.monotonic() - self.edited < JUST_NOW:
            asyncio.get_event_loop().call_later(SETTLE, self._once, action, header["date"])
        else:
            self._once(action, header["date"])

    def _once(self, action: Any, date: Any) -> None:
        (before, then), now = self.last, date.timestamp()
        if before != (action, self.typed()) or abs(now - then) > DOUBLE:
            self.press(action)
            self.last = (action, self.typed()), now
