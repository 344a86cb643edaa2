"""A callback handler that writes down each step, and changes none."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime, get_runtime

from .. import upstream
from .calls import Failure, Invocation
from .context import snapshot
from .events import Event, assemble


def current_context() -> Any:
    try:
        return snapshot(get_runtime().context)
    except (RuntimeError, KeyError, AttributeError):  # A model or a tool used outside any graph.
        return None


def locate(error: BaseException) -> Failure | None:
    """Middleware has no callbacks of its own, so its context is read from the traceback."""
    function, reads = "", False
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not upstream.is_library(str(frame.f_globals.get("__name__"))):
            function = frame.f_code.co_qualname.rpartition("<locals>.")[2]
            reads = reads or "context" in frame.f_code.co_names
        for value in map(upstream.runtime_of, list(frame.f_locals.values())):
            if issubclass(type(value), Runtime | ToolRuntime):
                return Failure(function, snapshot(value.context), reads)
    return Failure(function, None, reads) if reads else None


class Recorder(BaseCallbackHandler):
    # Inline, so that get_runtime() gives the context that this very step has.
    run_inline = True

    def __init__(self, outer: "Recorder | None") -> None:
        self.events: dict[UUID, Event] = {}
        # Not holding itself too: with no cycle, a record is freed as soon as its Run is.
        self.outer: list[Recorder] = [outer, *outer.outer] if outer else []
        self.thread = threading.current_thread().name
        self.stale = False
        self.assembled: list[Invocation] = []

    def invocations(self) -> list[Invocation]:
        if self.stale:
            self.stale = False
            self.assembled = assemble(self.events.copy(), self.thread)
        return self.assembled

    def start(self, kind: Any, name: Any, details: dict[str, Any], **facts: Any) -> None:
        ids = details["run_id"], details.get("parent_run_id")
        event = Event(kind, *ids, str(name), details.get("metadata") or {}, **facts)
        if event.parent not in self.events:
            event.thread = threading.current_thread().name
        for recorder in self, *self.outer:
            recorder.events[event.id] = event
            recorder.stale = True

    def end(self, run_id: UUID, **facts: Any) -> None:
        for recorder in self, *self.outer:
            if event := recorder.events.get(run_id):
                for name, value in facts.items():
                    setattr(event, name, value)
                recorder.stale = True

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        is_root = details.get("parent_run_id") not in self.events
        # An application may go on to append to the very list that it passed in.
        if is_root and type(inputs) is dict and type(inputs.get("messages")) is list:
            inputs = {"messages": inputs["messages"][-1:]}
        self.start("chain", details.get("name"), details, input=inputs if is_root else None)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if details.get("parent_run_id") not in self.events:
            if type(outputs) is dict and type(outputs.get("messages")) is list:
                outputs = {**outputs, "messages": outputs["messages"][-1:]}
            self.end(run_id, output=outputs)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        is_root = details.get("parent_run_id") not in self.events
        self.end(run_id, error=error, failure=locate(error) if is_root else None)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **details: Any
    ) -> None:
        self.start(
            "model",
            details.get("name") or (serialized or {}).get("name"),
            details,
            input=[message.model_copy() for message in messages[0]],
            context=current_context(),
            detail=details.get("invocation_params") or {},
        )

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        for generation in response.generations[0][:1]:
            if message := getattr(generation, "message", None):
                self.end(run_id, output=message.model_copy())

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.end(run_id, error=error)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        given = details.get("inputs")
        self.start(
            "tool",
            (serialized or {}).get("name"),
            details,
            input=input_str if given is None else snapshot(given),
            context=current_context(),
            detail=details.get("tool_call_id"),
        )

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if isinstance(output, BaseMessage):  # Middleware may yet edit it in place.
            output = output.model_copy()
        self.end(run_id, output=output, context_after=current_context())

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.end(run_id, error=error, failure=locate(error), context_after=current_context())


_recorder: ContextVar[Recorder | None] = ContextVar("modelsaw_recorder", default=None)
register_configure_hook(_recorder, inheritable=True)


@contextmanager
def recording() -> Iterator[Recorder]:
    recorder = Recorder(outer=_recorder.get())
    token = _recorder.set(recorder)
    try:
        yield recorder
    finally:
        _recorder.reset(token)
