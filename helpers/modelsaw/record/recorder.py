"""A callback handler that writes down each step, and changes none."""

import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph.runtime import get_runtime

from .. import upstream
from .calls import CallArguments, Invocation
from .events import Event, assemble
from .failure import locate
from .snapshots import is_flat_copy, snapshot


def copy_message(message: BaseMessage) -> BaseMessage:
    """A copy that stays as it is when middleware edits the message, or its calls, in place."""
    copy = message.model_copy()
    if isinstance(copy.content, list):
        copy.content = snapshot(copy.content)
    if isinstance(copy, AIMessage) and copy.tool_calls:
        copy.tool_calls = [{**call, "args": dict(call["args"])} for call in copy.tool_calls]
    return copy


class Recorder(BaseCallbackHandler):
    # Inline, so that get_runtime() gives the context that this very step has.
    run_inline = True
    closed = False

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.events: dict[UUID, Event] = {}
        self.running: dict[UUID, FrameType | None] = {}  # Each top-level call that has not ended.
        outer = _recorder.get()
        # Not holding itself too: with no cycle, a record is freed as soon as its Run is.
        self.outer: list[Recorder] = [outer, *outer.outer] if outer else []
        self.secrets: frozenset[str] = frozenset(secrets)
        for each in self.outer:  # What is secret in one block is secret in those around it too.
            self.secrets = each.secrets = self.secrets | each.secrets
        self.last: tuple[Any, Any] = None, None
        self.thread = threading.current_thread().name
        self.stale = False
        self.assembled: list[Invocation] = []

    def invocations(self) -> list[Invocation]:
        if self.stale:
            self.stale = False
            self.assembled = assemble(self.events.copy(), self.thread, self.secrets)
        return self.assembled

    def start(self, kind: Any, name: Any, details: dict[str, Any], **facts: Any) -> Event:
        ids = details["run_id"], details.get("parent_run_id")
        event = Event(kind, *ids, str(name), details.get("metadata") or {}, **facts)
        event.above = self.events.get(event.parent)  # type: ignore[arg-type]
        if event.above is None:
            event.thread = threading.current_thread().name
            in_pool = event.thread != self.thread
            event.raced = in_pool and (bool(self.running) or upstream.in_batch())
        for recorder in self, *self.outer:
            if not recorder.closed or event.parent in recorder.events:
                recorder.events[event.id] = event
                recorder.stale = True
        return event

    def copy_of(self, context: Any) -> Any:
        """Most contexts are flat and never change, so the last copy usually serves again."""
        original, copy = self.last
        if context is original and is_flat_copy(copy, context):
            return copy
        self.last = context, (copy := snapshot(context))
        return copy

    def current_context(self) -> Any:
        try:
            return self.copy_of(get_runtime().context)
        except (RuntimeError, KeyError, AttributeError):  # A model or tool used outside any graph.
            return None

    def end(self, run_id: UUID, **facts: Any) -> None:
        for recorder in self, *self.outer:
            if event := recorder.events.get(run_id):
                for name, value in facts.items():
                    setattr(event, name, value)
                recorder.stale = True

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        parent = details.get("parent_run_id")
        if parent in self.events:
            if (frame := self.running.get(parent)) and self.events[parent].context is None:
                self.events[parent].context = snapshot(upstream.context_in(frame))
            self.start("chain", details.get("name"), details)
            return
        # An application may go on to append to the very list that it passed in.
        if type(inputs) is dict and type(inputs.get("messages")) is list:
            inputs = {"messages": inputs["messages"][-1:]}
        event = self.start("chain", details.get("name"), details, input=inputs)
        self.running[event.id] = self.note_arguments(event, upstream.graph_frame())

    def note_arguments(self, event: Event, frame: FrameType | None) -> FrameType | None:
        """Returns the frame again if there is more to read from it later."""
        if frame is None:
            return None
        graph, context, configurable, may_stop = upstream.arguments_in(frame)
        context = self.copy_of(context)
        event.arguments = CallArguments(graph, context, configurable, configurable.get("thread_id"))
        is_final = not issubclass(type(context), dict)  # A dict may yet be made into the schema.
        event.context = context if is_final else None
        return frame if may_stop or not is_final else None

    def note_a_refusal(self, error: Exception) -> None:
        """A graph can refuse a call before any callback, as for want of a thread's id."""
        frame = upstream.graph_frame([each for each, _ in traceback.walk_tb(error.__traceback__)])
        if frame and not any(event.error is error for event in self.events.copy().values()):
            self.note_arguments(self.start("chain", "", {"run_id": uuid4()}, error=error), frame)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        if run_id in self.running:
            frame = self.running.pop(run_id)
            if type(outputs) is dict and type(outputs.get("messages")) is list:
                outputs = {**outputs, "messages": outputs["messages"][-1:]}
            self.end(
                run_id, output=outputs, at_breakpoint=bool(frame and upstream.paused_in(frame))
            )

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        failure = None
        if run_id in self.running:
            del self.running[run_id]
            failure = locate(error, getattr(self.events.get(run_id), "context", None))
        self.end(run_id, error=error, failure=failure)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **details: Any
    ) -> None:
        self.start(
            "model",
            details.get("name") or (serialized or {}).get("name"),
            details,
            input=[copy_message(message) for message in messages[0]],
            context=self.current_context(),
            detail=details.get("invocation_params") or {},
        )

    def on_llm_start(self, serialized: Any, prompts: list[str], **details: Any) -> None:
        """A completion model is sent one text, which is recorded as one message."""
        self.on_chat_model_start(serialized, [[HumanMessage(p) for p in prompts]], **details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        for generation in response.generations[0][:1]:
            message = getattr(generation, "message", None)
            self.end(
                run_id, output=copy_message(message) if message else AIMessage(generation.text)
            )

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.end(run_id, error=error)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        given = details.get("inputs")
        self.start(
            "tool",
            (serialized or {}).get("name"),
            details,
            input=input_str if given is None else snapshot(given),
            context=self.current_context(),
            detail=details.get("tool_call_id"),
            tool=upstream.caller(BaseTool),
        )

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if isinstance(output, BaseMessage):  # Middleware may yet edit it in place.
            output = output.model_copy()
        self.end(run_id, output=output, context_after=self.current_context())

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        context = self.current_context()
        self.end(run_id, error=error, failure=locate(error, context), context_after=context)


_recorder: ContextVar[Recorder | None] = ContextVar("modelsaw_recorder", default=None)
register_configure_hook(_recorder, inheritable=True)


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    before = _recorder.get()
    _recorder.set(recorder)
    try:
        yield
    except Exception as error:
        recorder.note_a_refusal(error)
        raise
    finally:
        # Not reset(): a web server may resume a generator in another context, where that raises.
        recorder.closed = True
        if _recorder.get() is recorder:
            _recorder.set(before)
