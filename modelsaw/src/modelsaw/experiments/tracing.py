"""Turns LangSmith tracing off during a run, so that test data is never uploaded."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import tracing_v2_callback_var


class _ProcessSwitch:
    """Turns tracing off for the whole process, until the last open `off()` block ends.

    This is needed because a plain Python thread does not inherit context variables, and so ignores
    `tracing_context`.
    """

    def __init__(self) -> None:
        self.lock, self.open_blocks = threading.Lock(), 0
        self.before: Any = None

    @contextmanager
    def off(self) -> Iterator[None]:
        # The public `langsmith.configure()` can set this value but cannot read it, and the old
        # value has to be restored afterwards.
        from langsmith._internal import _context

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
    """Upload nothing from this block, even if an environment variable or outer block says to."""
    # Imported here because it is slow to load, which would slow down `import modelsaw`.
    from langsmith import tracing_context

    tracer = tracing_v2_callback_var.set(None)
    enclosing_run = var_child_runnable_config.set(None)  # Its callbacks may hold a tracer.
    try:
        with _switch.off(), tracing_context(enabled=False, parent=False):
            yield
    finally:
        var_child_runnable_config.reset(enclosing_run)
        tracing_v2_callback_var.reset(tracer)
