"""Waiting for async code from a plain call, such as `check()` or a click in a form."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from modelsaw.engine import NeedsLoop, step_through

Result = TypeVar("Result")


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """A notebook's own event loop is already running, so this one gets another Python thread."""
    with (
        asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner,
        ThreadPoolExecutor(1) as pool,
    ):
        loop = runner.get_loop()
        task = loop.create_task(work, context=copy_context())
        try:
            return pool.submit(loop.run_until_complete, task).result()
        finally:  # After Ctrl+C it would run on. A loop cannot be closed from inside another.
            loop.call_soon_threadsafe(task.cancel)
            pool.submit(runner.close).result()


def finish(start: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
    """Run an experiment to its end, with an event loop only if its agent has async parts."""
    try:
        return step_through(start())
    except NeedsLoop:
        return wait_for(start())
