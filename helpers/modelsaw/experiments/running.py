"""Running an agent from plain code, even one that has only async parts, even in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from langchain_core.runnables import Runnable

from ..language import _


def wait_for(work: Coroutine[Any, Any, Any]) -> Any:
    """A notebook's own event loop is already running, so this one gets another thread."""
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


def invoke(agent: Any, is_async: bool, *arguments: Any, **options: Any) -> Any:
    if is_async:
        return wait_for(agent.ainvoke(*arguments, **options))
    return agent.invoke(*arguments, **options)


def built(build: Any, model: Any) -> Any:
    if isinstance(build, Runnable) or not callable(build):
        raise TypeError(
            _("Pass a function that takes a model and builds the agent, not the agent itself.")
        )
    agent = build(model)
    if not (isinstance(agent, Runnable) and hasattr(agent, "checkpointer")):
        message = _("build(model) returned {kind}. It must return an agent or a compiled graph.")
        raise TypeError(message.format(kind=type(agent).__name__))
    return agent
