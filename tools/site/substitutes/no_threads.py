"""A substitute for threads, which Python in a browser cannot start.

A function that is handed to a `ThreadPoolExecutor` runs at once, and has ended when `submit`
returns. So tools that a model calls together run one after the other.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context
from typing import Any


def install() -> None:
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
    asyncio.new_event_loop = WorkersLoop


def submit(pool: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
    """Like a new thread, the work starts with no context variables and no event loop."""
    future: Future[Any] = Future()
    try:
        with _outside_the_event_loop():
            future.set_result(Context().run(work, *args, **kwargs))
    except BaseException as error:
        future.set_exception(error)
    return future


@contextmanager
def _outside_the_event_loop() -> Iterator[None]:
    tasks: Any = asyncio.tasks
    loop = asyncio._get_running_loop()
    task = asyncio.current_task() if loop else None
    if task:
        tasks._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if task:
            tasks._enter_task(loop, task)


class WorkersLoop(asyncio.BaseEventLoop):
    """The loop in which such work can wait for a coroutine. It has timers, and no sockets.

    The browser's own loop cannot serve, because it runs only while Python is idle.
    """

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, seconds: float | None) -> list[Any]:
        if seconds is None:
            raise RuntimeError("This code waits for another thread, and a browser has only one.")
        end = time.monotonic() + seconds
        while time.monotonic() < end:  # The browser's time.sleep() would let other code run.
            pass
        return []

    def _process_events(self, events: list[Any]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        pass
