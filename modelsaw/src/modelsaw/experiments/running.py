"""Running an agent to its end from plain code, even one with async parts, even in a notebook."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.types import Command

from modelsaw import conventions
from modelsaw.experiments.recorder import ExperimentRecorder
from modelsaw.experiments.stops import Stop
from modelsaw.experiments.tracing import without_langsmith
from modelsaw.language import _
from modelsaw.recorder import recording
from modelsaw.walk import copy_containers

__tracebackhide__ = True

# Given a run's pauses, it says True to approve them, False to reject, or None to end the run there.
Decide = Callable[[list[Any]], bool | None]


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


def built(build: Any, *arguments: Any) -> Any:
    if isinstance(build, Runnable) or not callable(build):
        raise TypeError(
            _("Pass a function that takes a model and builds the agent, not the agent itself.")
        )
    agent = build(*arguments)
    if not isinstance(agent, Pregel):
        message = _(
            "build returned {kind}. It must return an agent or a compiled graph, with no wrapper "
            "such as with_retry() or with_fallbacks() around it."
        )
        raise TypeError(message.format(kind=type(agent).__name__))
    return agent


def has_checkpointer(agent: Any) -> bool:
    return isinstance(agent.checkpointer, BaseCheckpointSaver)


def with_new_checkpointer(agent: Any) -> Any:
    """A pause needs one, to be resumed."""
    return agent.copy({"checkpointer": InMemorySaver()})


def with_thread(config: Any, thread_id: str) -> dict[str, Any]:
    """The config, with this thread unless it names one."""
    config = config or {}
    return {**config, "configurable": {"thread_id": thread_id, **config.get("configurable", {})}}


@dataclass
class Runner:
    """One run of an experiment, with the resumes that follow its pauses."""

    agent: Any
    recorder: ExperimentRecorder
    is_async: bool
    # If given, it is passed each node's input and result, and the custom stream, at every depth.
    listener: Callable[[Any], None] | None = None
    error: BaseException | None = None  # The application's own. A `Stop` is in the recorder.
    paused: bool = False
    pauses: list[Any] = field(default_factory=list)  # A breakpoint pauses, and has none.

    def run(self, input: Any, context: Any, config: Any, decide: Decide) -> None:
        input = copy_containers(input)  # A node may change it.
        with without_langsmith(), recording(self.recorder):
            try:
                self._stream(input, context, config)
                while self.paused and (approve := decide(self.pauses)) is not None:
                    replies = {p.id: conventions.decision(p.value, approve) for p in self.pauses}
                    self._stream(Command(resume=replies) if replies else None, context, config)
            except Stop:
                self.paused = False
            except (Exception, BaseExceptionGroup) as error:
                self.paused, self.error = False, error

    def _stream(self, input: Any, context: Any, config: Any) -> None:
        self.paused, self.pauses = False, []
        options: dict[str, Any] = {"context": context, "version": "v2", "stream_mode": ["updates"]}
        if self.listener:
            options |= {"stream_mode": ["updates", "tasks", "custom"], "subgraphs": True}

        async def read_async() -> None:
            async for chunk in self.agent.astream(input, config, **options):
                self._read(chunk)

        if self.is_async:
            wait_for(read_async())
        else:
            for chunk in self.agent.stream(input, config, **options):
                self._read(chunk)

    def _read(self, chunk: Any) -> None:
        if chunk["type"] != "updates":
            if self.listener:
                self.listener(chunk)
        elif not chunk["ns"] and "__interrupt__" in chunk["data"]:
            self.paused = True
            self.pauses += chunk["data"]["__interrupt__"]
