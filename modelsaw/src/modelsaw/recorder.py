"""The callback handler behind `watch()`. It records each step of a run, and changes nothing."""

import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum, auto
from types import FrameType
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.runtime import get_runtime

from modelsaw import conventions, frames
from modelsaw.events import MAX_NESTING, Event, assemble
from modelsaw.record import CallArguments, Invocation, locate
from modelsaw.values import dump
from modelsaw.walk import are_the_same, copy_containers, kind_of, read


def copy_message(message: BaseMessage) -> BaseMessage:
    """A copy that does not change when middleware edits the message or its tool calls in place."""
    copy = message.model_copy()
    if isinstance(copy.content, list):
        copy.content = copy_containers(copy.content)
    if copy.additional_kwargs:
        copy.additional_kwargs = dict(copy.additional_kwargs)
    if isinstance(copy, AIMessage) and copy.tool_calls:
        copy.tool_calls = [{**call, "args": dict(call["args"])} for call in copy.tool_calls]
    return copy


class MessageCopies:
    """Each request repeats the conversation so far, so equal messages share one copy."""

    def __init__(self) -> None:
        self.copies: dict[Any, BaseMessage] = {}

    def of(self, message: BaseMessage) -> BaseMessage:
        key = type(message), message.id or (message.content if type(message.content) is str else "")
        if earlier := self.copies.get(key):
            with suppress(Exception):  # An artifact, such as an array, may refuse to be compared.
                if vars(earlier) == vars(message):
                    return earlier
        copy = self.copies[key] = copy_message(message)
        return copy


Details = dict[str, Any]  # The keyword arguments that LangChain gives a callback.


class Gap(Enum):
    """A reason why a record may lack a model call."""

    OTHER_THREAD = auto()
    TOO_DEEP = auto()


class Recorder(BaseCallbackHandler):
    # Run each callback inside the step that triggers it, so that get_runtime() returns that step's
    # context.
    run_inline = True

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.events: dict[UUID, Event] = {}
        self.gaps: set[Gap] = set()
        self.closed = False
        outer = _recorder.get()
        # The recorders of any `watch()` blocks around this one. They get every event too.
        self.outer: list[Recorder] = [outer, *outer.outer] if outer else []
        self.secrets: frozenset[str] = frozenset(secrets)
        for each in self.outer:  # Nested blocks share their lists of secret field names.
            self.secrets = each.secrets = self.secrets | each.secrets
        self._running: set[UUID] = set()  # The top-level calls that have not ended yet.
        # The stack frames of running graphs, kept to read their context or a breakpoint later.
        self._frames: dict[UUID, FrameType] = {}
        self._messages = MessageCopies()
        self._copies: dict[int, tuple[Any, Any]] = {}  # Each context and its last copy, by id.
        self._python_thread = threading.current_thread().name
        self._assembled: list[Invocation] | None = None

    def invocations(self) -> list[Invocation]:
        assembled = self._assembled
        if assembled is None:
            assembled = assemble(self.events.copy(), self._python_thread, self.secrets)
            self._assembled = assembled
        return assembled

    def missed(self, kind: str, name: str) -> None:
        """Called when a model or tool starts in a Python thread that this recorder cannot see."""
        if kind == "model":
            self.gaps.add(Gap.OTHER_THREAD)

    def _event(self, run_id: Any) -> Event | None:
        """The event with this id, from this block or from one around it."""
        for recorder in self, *self.outer:
            if event := recorder.events.get(run_id):
                return event
        return None

    def _parent(self, details: Details) -> Event | None:
        # A call made with `callbacks=[]` reports no parent, so fall back on the node or tool that
        # is running.
        return self._event(details.get("parent_run_id")) or self._event(conventions.enclosing_run())

    def _is_top_level(self, event: Event) -> bool:
        """Whether the event has no parent in this block. It may have one in an outer block."""
        return event.parent is None or event.parent.id not in self.events

    def start(self, kind: Any, name: Any, details: Details, **facts: Any) -> Event:
        metadata, parent = details.get("metadata") or {}, self._parent(details)
        event = Event(kind, details["run_id"], str(name), metadata, parent, **facts)
        if parent:
            event.depth = parent.depth + 1
        else:
            event.python_thread = threading.current_thread().name
            in_pool = event.python_thread != self._python_thread
            event.raced = in_pool and (bool(self._running) or frames.in_batch())
        for recorder in self, *self.outer:
            if not recorder.closed or (parent and parent.id in recorder.events):
                recorder.events[event.id] = event
                recorder._assembled = None
                if event.depth > MAX_NESTING:
                    recorder.gaps.add(Gap.TOO_DEEP)
        if event.id not in self.events:
            # This code was started in a `watch()` block that has since ended, so the event was not
            # recorded.
            _missed_calls.report(kind, name, event.id)
        return event

    def end(self, run_id: UUID, **facts: Any) -> None:
        for recorder in self, *self.outer:
            if event := recorder.events.get(run_id):
                for name, value in facts.items():
                    setattr(event, name, value)
                recorder._assembled = None

    def _copy_of(self, context: Any) -> Any:
        """The plain values in a context. The last copy is used again if nothing has changed."""
        copy, last = read(context, is_context=True), self._copies.get(id(context))
        if last is None or not are_the_same(copy, last[1]):
            self._copies[id(context)] = last = context, copy
        return last[1]

    def _current_context(self) -> dict[str, Any]:
        try:
            context = get_runtime().context
        except (RuntimeError, KeyError, AttributeError):  # A model or tool used outside any graph.
            context = None
        return {"context": context, "copy": self._copy_of(context)}

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if details.get("run_type") == "llm":
            # A decision model, which `AutoModeMiddleware` uses, reports itself as a chain.
            # Record it as a model call.
            self.on_chat_model_start(serialized, [[HumanMessage(dump(inputs))]], **details)
            return
        event = self.start("chain", details.get("name"), details)
        if event.parent is None or self._is_top_level(event):
            event.input = _with_last_message(inputs)
            self._running.add(event.id)
        elif (frame := self._frames.get(event.parent.id)) and event.parent.copy is None:
            event.parent.copy = self._copy_of(frames.context_in(frame))
        if conventions.node_name(event.metadata) is None or self._is_top_level(event):
            self._note_graph(event, frames.starting_graph())

    def _note_graph(self, event: Event, frame: FrameType | None) -> None:
        """Read an outermost graph's arguments from its stack frame. No callback gets them."""
        around = (each for each in event.ancestors if each.id in self.events)
        if frame is None or any(each.arguments.graph for each in around):
            return
        call = frames.graph_call(frame)
        context = self._copy_of(call.context)
        event.arguments = CallArguments(call.graph, context, read(call.configurable))
        # LangGraph may still convert a dict to the `context_schema` class.
        is_final = not issubclass(kind_of(context), dict)
        event.copy = context if is_final else None
        if call.has_breakpoint or not is_final:
            self._frames[event.id] = frame

    def note_a_refusal(self, error: Exception) -> None:
        """Record a call that a graph rejected before any callback, as it does with no thread id."""
        frame = frames.starting_graph([each for each, _ in traceback.walk_tb(error.__traceback__)])
        if frame and not any(event.error is error for event in self.events.copy().values()):
            event = self.start("chain", "", {"run_id": uuid4()}, error=error)
            self._note_graph(event, frame)
            self._frames.pop(event.id, None)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        event = self.events.get(run_id)
        self.end(run_id, has_ended=True)
        if frame := self._frames.pop(run_id, None):
            self.end(run_id, at_breakpoint=frames.paused_in(frame))
        if run_id in self._running:
            self._running.discard(run_id)
            self.end(run_id, output=_with_last_message(outputs))
        elif event and event.kind == "model":
            self.end(run_id, output=AIMessage(dump(outputs)))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self._frames.pop(run_id, None)
        failure = None
        if run_id in self._running:
            self._running.discard(run_id)
            failure = locate(error, getattr(self.events.get(run_id), "copy", None))
        self.end(run_id, error=error, failure=failure)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **details: Any
    ) -> None:
        self.start(
            "model",
            details.get("name") or (serialized or {}).get("name"),
            details,
            input=[self._messages.of(message) for message in messages[0]],
            settings=details.get("invocation_params") or {},
            **self._current_context(),
        )

    def on_llm_start(self, serialized: Any, prompts: list[str], **details: Any) -> None:
        """A completion model is sent one text, which is recorded as one message."""
        self.on_chat_model_start(serialized, [[HumanMessage(p) for p in prompts]], **details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        if response.generations[0]:
            generation = response.generations[0][0]
            message = getattr(generation, "message", None)
            reply = copy_message(message) if message else AIMessage(generation.text)
            self.end(run_id, output=reply, has_ended=True)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.end(run_id, error=error)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        given = details.get("inputs")
        self.start(
            "tool",
            (serialized or {}).get("name"),
            details,
            input=input_str if given is None else copy_containers(given),
            tool_call_id=details.get("tool_call_id"),
            tool=frames.starting_tool(),
            **self._current_context(),
        )

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        # Copy it, because middleware may edit it in place later.
        if issubclass(type(output), BaseMessage):
            output = output.model_copy()
        self.end(run_id, output=output, has_ended=True, copy_after=self._current_context()["copy"])

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        copy = self._current_context()["copy"]
        self.end(run_id, error=error, failure=locate(error, copy), copy_after=copy)


def _with_last_message(state: Any) -> Any:
    """The state with only its last message, in a new list that the application cannot append to."""
    if type(state) is dict and type(state.get("messages")) is list:
        return {**state, "messages": state["messages"][-1:]}
    return state


class MissedCalls(BaseCallbackHandler):
    """Notices a call that no `watch()` block sees while one is open, as in a plain Python thread.

    There is no way to tell which block the call belongs to, so it cannot be recorded. Instead,
    every open recorder is told that it may have missed a call.
    """

    run_inline = raise_error = True

    def __init__(self) -> None:
        self.open: list[Recorder] = []

    def get(self) -> BaseCallbackHandler | None:
        """The handler that LangChain adds to each call.

        `register_configure_hook` expects a ContextVar, but only calls its `get()`, so this object
        can take its place.
        """
        return _recorder.get() or (self if self.open else None)

    def report(self, kind: str, name: Any, run_id: UUID) -> None:
        recorders = list(self.open)
        # A Python thread that was given the caller's config is recorded after all, because the
        # config holds the recorder. Such a call was not missed.
        if kind != "chain" and not any(run_id in recorder.events for recorder in recorders):
            for recorder in recorders:
                recorder.missed(kind, str(name))

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if details.get("run_type") == "llm":
            self.report("model", details.get("name"), details["run_id"])

    def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> None:
        self.report("model", (serialized or {}).get("name"), details["run_id"])

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        self.on_llm_start(serialized, messages, **details)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        self.report("tool", (serialized or {}).get("name"), details["run_id"])


_recorder: ContextVar[Recorder | None] = ContextVar("modelsaw_recorder", default=None)
_missed_calls = MissedCalls()
register_configure_hook(_missed_calls, inheritable=True)  # type: ignore[arg-type]


def secret_names_in_force() -> frozenset[str]:
    """The fields that the `watch()` blocks around the running code were told are secret."""
    recorder = _recorder.get()
    return recorder.secrets if recorder else frozenset()


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    before = _recorder.get()
    _recorder.set(recorder)
    _missed_calls.open.append(recorder)
    try:
        yield
    except Exception as error:
        recorder.note_a_refusal(error)
        raise
    finally:
        _missed_calls.open.remove(recorder)
        recorder.closed = True
        # `_recorder.reset()` would raise if a web server resumed a generator with different context
        # variables, so set the old value instead.
        if _recorder.get() is recorder:
            _recorder.set(before)
