"""The callback handler behind `watch()`. It records each step of a run, and changes nothing."""

import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from types import FrameType
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from modelsaw import upstream
from modelsaw.language import N_
from modelsaw.record import (
    Event,
    Failure,
    Invocation,
    ModelStep,
    Step,
    ToolStep,
    last_message,
    tick,
)
from modelsaw.values import dump
from modelsaw.walk import Contents, copy_containers, is_up_to_date, read

# How deeply chains, nodes and tools may be nested. Each agent inside a tool adds three levels.
MAX_NESTING = 180
# The reasons why a record may lack a model call.
OTHER_THREAD = N_(
    "This record is incomplete: while the block was open, a model was called in a Python "
    "thread or an async task that the block does not cover. If your code starts a thread, use "
    "ContextThreadPoolExecutor from langchain_core.runnables.config. If that call was "
    "unrelated, let it end before the block begins."
)
TOO_DEEP = N_(
    "This record is incomplete: agents called each other more than 60 deep, and the deeper "
    "calls were left out. Check for agents that keep handing the work to each other."
)


def copy_message(message: Any) -> Any:
    """A copy that does not change when middleware edits the message or its tool calls in place."""
    copy = message.model_copy()
    stored = vars(copy)
    for name in stored.keys() & {"content", "additional_kwargs", "tool_calls"}:
        stored[name] = copy_containers(stored[name])
    return copy


class Recorder(BaseCallbackHandler):
    # Run each callback inside the step that triggers it, so that get_runtime() returns that step's
    # context.
    run_inline = True
    # LangChain reads one of these before each callback. In its base class they are properties.
    ignore_chain = ignore_llm = ignore_chat_model = ignore_agent = False

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.events: set[Event] = set()
        self.gaps: set[str] = set()
        self.closed = False
        outer = self._outer = current_recorder.get()
        # This recorder, and those of any `watch()` blocks around it. They all get every event.
        self.blocks: list[Recorder] = [self, *(outer.blocks if outer else ())]
        self.known: dict[Any, Event] = outer.known if outer else {}  # The events of them all.
        self.secrets: frozenset[str] = frozenset(secrets).union(outer.secrets if outer else ())
        for block in self.blocks:
            block.secrets = self.secrets
        self._roots: list[Event] = []
        self._invocations: list[Invocation] | None = None
        self._messages: dict[Any, BaseMessage] = {}
        self._copies: dict[int, Any] = {}  # The last copy of each context, by the context's id.

    def __enter__(self) -> None:
        current_recorder.set(self)
        _missed_calls.open.append(self)

    def __exit__(self, kind: Any, error: BaseException | None, where: Any) -> None:
        _missed_calls.open.remove(self)
        # `reset()` would raise if a web server resumed a generator with different context
        # variables, so set the old value instead.
        if current_recorder.get() is self:
            current_recorder.set(self._outer)
        if isinstance(error, Exception):
            self._note_a_refusal(error)
        self.closed = True

    def invocations(self) -> list[Invocation]:
        found = self._invocations
        if found is None:
            found = [Invocation(root, self.secrets) for root in list(self._roots)]
            self._invocations = found
        return found

    def missed(self, is_model: bool, name: str) -> None:
        """Called when a model or tool starts in a Python thread that this recorder cannot see."""
        if is_model:
            self.gaps.add(OTHER_THREAD)

    def start(self, event: Event, details: dict[str, Any]) -> Any:
        """Put a new event in its place in the tree."""
        known = self.known
        event.metadata = details.get("metadata") or {}
        # A call made with `callbacks=[]` reports no parent. It is in the running node or tool.
        parent = known.get(details.get("parent_run_id")) or known.get(upstream.enclosing_run())
        if (first := known.setdefault(details["run_id"], event)) is not event:
            event = first  # The recorder of another block heard of it before this one.
        elif parent:
            event.parent, event.ancestors = parent, (*parent.ancestors, parent)
            event.is_in_a_graph = parent.is_in_a_graph or parent.graph is not None
            if len(event.ancestors) <= MAX_NESTING:
                parent.children.append(event)
        for block in self.blocks:
            is_inside = parent in block.events
            if event not in block.events and (is_inside or not block.closed):
                block.events.add(event)
                block._invocations = None
                if not is_inside:
                    block._roots.append(event)
                    event.is_top_level = True
                if len(event.ancestors) > MAX_NESTING:
                    block.gaps.add(TOO_DEEP)
        if isinstance(event, Step):
            try:
                event.context = get_runtime().context
            except (RuntimeError, KeyError, AttributeError):
                event.context = None  # It is outside any graph.
            event.copy = self._copy_of(event.context)
            if event not in self.events:  # Its code began in a block that has since ended.
                _missed_calls.report(type(event) is ModelStep, event.name, details["run_id"])
        return event

    def _end(self, event: Event) -> None:
        event.ended = tick()
        if type(event) is ToolStep:
            event.copy_after = self._copy_of(event.context)
        elif event.frame:
            event.at_breakpoint, event.frame = upstream.paused_in(event.frame), None
        for block in self.blocks:
            block._invocations = None

    def _copy_of(self, context: Any) -> Any:
        """The plain values in a context. The last copy is used again if nothing has changed."""
        copy = self._copies.get(id(context))
        if type(copy) is not Contents or not is_up_to_date(copy):
            copy = self._copies[id(context)] = read(context, is_context=True)
        return copy

    def _sent(self, message: BaseMessage) -> BaseMessage:
        """A copy. Each request repeats the conversation so far, so equal messages share one."""
        key = message.id or message.text
        try:
            if key in self._messages and vars(self._messages[key]) == vars(message):
                return self._messages[key]
        except Exception:
            pass  # An artifact such as an array refuses to compare.
        copy = self._messages[key] = copy_message(message)
        return copy

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if details.get("run_type") == "llm":  # A decision model reports itself as a chain.
            self.on_llm_start(serialized, [dump(inputs)], **details)
            return
        event = self.start(Event(name=str(details.get("name"))), details)
        if (parent := event.parent) and parent.frame and parent.children[0] is event:
            # Only now has LangGraph converted a dict to the `context_schema` class.
            parent.context = upstream.context_in(parent.frame)
            parent.copy = self._copy_of(parent.context)
        if event.is_top_level:
            event.input = _kept(inputs)
        if event.is_top_level or not event.is_in_a_graph:
            self._note_graph(event, upstream.starting_graph())

    def _note_graph(self, event: Event, frame: FrameType | None) -> None:
        """Read an outermost graph's arguments from its stack frame. No callback gets them."""
        if frame:
            event.graph, context, configurable = upstream.graph_call(frame)
            event.given, event.configurable = self._copy_of(context), read(configurable or None)
            event.frame = frame

    def _note_a_refusal(self, error: Exception) -> None:
        """Record a call that a graph rejected before any callback, as it does with no thread id."""
        frames = [frame for frame, _line in traceback.walk_tb(error.__traceback__)]
        frame, run_id = upstream.starting_graph(frames), uuid4()
        if frame and not any(root.raised is error for root in self._roots):
            self._note_graph(self.start(Event(), {"run_id": run_id}), frame)
            self.on_chain_error(error, run_id=run_id)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        event = self.known[run_id]
        if type(event) is ModelStep:
            event.reply = AIMessage(dump(outputs))
        elif event.is_top_level:
            event.output = _kept(outputs, first=-1)
        self._end(event)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        name = details.get("name") or (serialized or {}).get("name")
        model = str(upstream.model_name(details.get("metadata") or {}) or name)
        sent = list(map(self._sent, messages[0]))
        step = ModelStep(
            model=model,
            input=sent,
            messages=sent,
            settings=details.get("invocation_params") or {},
            options=details.get("options") or {},
        )
        self.start(step, details)

    def on_llm_start(self, serialized: Any, prompts: list[str], **details: Any) -> None:
        """A completion model is sent one text, which is recorded as one message."""
        self.on_chat_model_start(serialized, [list(map(HumanMessage, prompts))], **details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        step: Any = self.known[run_id]
        for generation in response.generations[0][:1]:
            message = getattr(generation, "message", None) or AIMessage(generation.text)
            step.reply = self._sent(message)  # The next request holds it too.
            self._end(step)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        given = details.get("inputs")
        given = {"input": input_str} if given is None else given
        # LangChain passes the `ToolRuntime` in. The model did not send it.
        args = {name: value for name, value in given.items() if type(value) is not ToolRuntime}
        step = ToolStep(
            name=str(serialized.get("name")),
            args=copy_containers(args),
            id=details.get("tool_call_id"),
            tool=upstream.starting_tool(),
        )
        self.start(step, details)

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        step: Any = self.known[run_id]
        message: Any = last_message(output) if type(output) is Command else output
        step.output = step.result = output
        if issubclass(type(message), ToolMessage):
            step.result = copy_containers(message.content)  # Middleware may edit it later.
            step.returned_an_error = message.status == "error"
        self._end(step)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        event = self.known[run_id]
        event.raised = error
        if event.error and (event.graph or type(event) is ToolStep):
            event.failure = _locate(error, event.copy)
        self._end(event)

    on_llm_error = on_tool_error = on_chain_error


def _kept(state: Any, first: int = 0) -> Any:
    """The state, with its messages from `first` on, in a list that the application does not have.

    Of an output only the last is kept, since each turn of a thread returns all the earlier ones.
    """
    if type(state) is dict and type(state.get("messages")) is list:
        return {**state, "messages": state["messages"][first:]}
    return state


def _locate(error: BaseException, copy: Any) -> Failure:
    """Search the traceback for the application's function that failed, and for its context.

    A hook such as `wrap_model_call` triggers no callback, so only the traceback shows its context.
    """
    function, words = "", set[Any]()
    for frame, _line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not upstream.is_library(str(frame.f_globals.get("__name__"))):
            function = frame.f_code.co_qualname.rpartition("<locals>.")[2]
            words.update(frame.f_code.co_names, frame.f_code.co_consts)
        for value in map(upstream.runtime_of, list(frame.f_locals.values())):
            if issubclass(type(value), Runtime | ToolRuntime):
                return Failure(function, read(value.context, is_context=True), words)
    return Failure(function, copy, words)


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
        return current_recorder.get() or (self if self.open else None)

    def report(self, is_model: bool, name: Any, run_id: UUID) -> None:
        recorders = list(self.open)
        # A Python thread that was given the caller's config is recorded after all, because the
        # config holds the recorder. Such a call was not missed.
        if not any(each.known.get(run_id) in each.events for each in recorders):
            for recorder in recorders:
                recorder.missed(is_model, str(name))

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if details.get("run_type") == "llm":
            self.report(True, "", details["run_id"])

    def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> None:
        self.report(True, "", details["run_id"])  # A chat model falls back on this too.

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        self.report(False, serialized.get("name"), details["run_id"])


current_recorder: ContextVar[Recorder | None] = ContextVar("modelsaw_recorder", default=None)
_missed_calls = MissedCalls()
register_configure_hook(_missed_calls, inheritable=True)  # type: ignore[arg-type]
