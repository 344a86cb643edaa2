"""Keeping a run away from LangSmith."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import tracing_v2_callback_var


class _ProcessSwitch:
    """A plain Python thread sees no context variable, only LangSmith's setting for the process."""

    def __init__(self) -> None:
        self.lock, self.open_blocks = threading.Lock(), 0
        self.before: Any = None

    @contextmanager
    def off(self) -> Iterator[None]:
        from langsmith._internal import _context  # configure() can set this, and cannot read it.

        with self.lock:
            if not self.open_blocks:
                self.before = _context._GLOBAL_TRACING_ENABLED
                _context._GLOBAL_TRACING_ENABLED = False
            self.open_blocks += 1
        try:
            yield
        finally:
            with self.lock:
                self.open_blocks -= 1
                if not self.open_blocks:
                    _context._GLOBAL_TRACING_ENABLED = self.before


_switch = _ProcessSwitch()


@contextmanager
def without_langsmith() -> Iterator[None]:
    """Nothing in the block is uploaded, whatever the variables or the blocks around it say."""
    from langsmith import tracing_context  # It is slow to import, and `import modelsaw` is not.

    tracer = tracing_v2_callback_var.set(None)
    enclosing_run = var_child_runnable_config.set(None)  # Its callbacks may hold a tracer.
    try:
        with _switch.off(), tracing_context(enabled=False, parent=False):
            yield
    finally:
        var_child_runnable_config.reset(enclosing_run)
        tracing_v2_callback_var.reset(tracer)
