"""The record of a run: a tree of events for each top-level call.

Steps that ran in parallel are sorted, so that the same run always gives the same record.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, groupby
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Command

from modelsaw import upstream
from modelsaw.language import _
from modelsaw.request import RequestPart, Text, other_texts, text_in
from modelsaw.values import Field, dump, fields, literal, secret_keys, values_by_name
from modelsaw.walk import kind_of

MAIN = "main"
tick = count().__next__  # Times in a record only say which of two things came first.


@dataclass(frozen=True)
class ModelCall:
    """One request to a model: all that it was given, and its reply."""

    agent: str  # "main", a subagent, or middleware such as the summariser.
    model: str
    context: Any = field(repr=False)
    messages: list[BaseMessage] = field(repr=False)
    tools: dict[str, dict[str, Any]] = field(repr=False)  # Each schema, by the tool's name.
    reply: AIMessage | None = field(repr=False)
    settings: dict[str, Any] = field(repr=False)  # The rest of the request.


@dataclass(frozen=True)
class ToolCall:
    """One run of a tool."""

    agent: str
    name: str
    context: Any = field(repr=False)
    args: dict[str, Any] = field(repr=False)
    result: Any = field(repr=False)
    error: BaseException | None = field(repr=False)


class Failure(NamedTuple):
    """Where an exception arose."""

    function: str  # The application's own.
    copy: Any  # The plain values in the context that it had.
    words: set[Any]  # The names and texts that it mentions.


class Event:
    """A graph, a node or any other step that LangChain started. The recorder adds how it ended."""

    name: str = ""
    id: str | None = None  # For a tool, the id of the model's call to it.
    metadata: Mapping[str, Any] = {}
    parent: "Event | None" = None
    ancestors: "tuple[Event, ...]" = ()  # The events that it is inside, the outermost first.
    is_top_level: bool = False  # Whether it is inside no other event of some `watch()` block.
    is_in_a_graph: bool = False
    ended: float = math.inf
    input: Any = None
    output: Any = None
    raised: BaseException | None = None
    failure: Failure | None = None
    context: Any = None  # The application's own object.
    copy: Any = None  # The plain values that were in it when the event began.
    # Only a block's outermost graph has these. `given` and `configurable` copy its arguments.
    graph: Any = None
    given: Any = None
    configurable: Any = None
    frame: Any = None  # Its stack frame while it runs, to read its context or a breakpoint later.
    at_breakpoint: bool = False

    def __init__(self, **known: Any) -> None:
        self.began = tick()
        self.children: list[Event] = []
        for name, value in known.items():
            setattr(self, name, value)

    @property
    def error(self) -> BaseException | None:
        """What was raised, unless it only signals an interrupt or a stream that was closed."""
        return None if isinstance(self.raised, GraphBubbleUp | GeneratorExit) else self.raised

    @property
    def has_succeeded(self) -> bool:
        return self.ended < math.inf and self.raised is None

    @property
    def agent(self) -> str:
        """The agent that it is inside: "main", or a subagent."""
        for each in reversed(self.ancestors):
            if isinstance(each, ToolStep):
                return each.inner_agent
            if each.parent and upstream.begins_agent(each.name, each.metadata):
                return each.name
        return MAIN

    @property
    def steps(self) -> "list[Step]":
        """The model calls and tool calls in it. Tools are in the order that the model asked."""
        ordered: list[Step] = []
        asked: dict[str | None, int] = {}
        for _kind, group in groupby(self._steps_by_position(), type):
            ordered += sorted(group, key=lambda step: asked.get(step.id, len(asked)))
            if isinstance(last := ordered[-1], ModelStep):
                asked = {call["id"]: number for number, call in enumerate(last.asked)}
        return ordered

    def _steps_by_position(self) -> "Iterator[Step]":
        children = self.children
        if len(children) > 1:
            children = sorted(children, key=lambda each: upstream.position(each.metadata))
        for child in children:
            yield from [child] if isinstance(child, Step) else child._steps_by_position()


class ModelStep(Event):
    model: str
    messages: list[BaseMessage]
    settings: dict[str, Any]  # The rest of the request.
    options: dict[str, Any]  # What LangChain says about the call, and does not send.
    reply: AIMessage | None = None

    @cached_property
    def agent(self) -> str:
        """Middleware that calls a model, such as the summariser, counts as an agent of its own."""
        return upstream.calling_middleware(self.metadata) or super().agent

    @property
    def middleware_of(self) -> str | None:
        """If middleware made the call, as for a summary, the agent that it belongs to."""
        return upstream.calling_middleware(self.metadata) and super().agent

    @property
    def form(self) -> str:
        """For a call from `with_structured_output`, the name of its schema."""
        return next(iter(self.tools), "") if upstream.asks_for_a_form(self.options) else ""

    @cached_property
    def tools(self) -> dict[str, upstream.Schema]:
        return dict(upstream.tools_offered(self.settings))

    @property
    def answered_by(self) -> str:
        """The model's name. A reply that was replayed from a recording names its own model."""
        about = self.reply.response_metadata if self.reply else {}
        if about.get("recorded"):
            return _("{model}, recorded").format(model=about.get("model_name"))
        return self.model

    @property
    def asked(self) -> list[Any]:
        """The tool calls in its reply."""
        return self.reply.tool_calls if self.reply else []

    @cached_property
    def texts(self) -> list[Text]:
        """All that a search looks through: a text for each message, and then the other parts."""
        # Only the main agent's "user" is really the user.
        users_part = RequestPart.USER_MESSAGE if self.agent == MAIN else RequestPart.TASK
        if self.middleware_of:
            users_part = RequestPart.FROM_MIDDLEWARE
        return [*(text_in(each, users_part) for each in self.messages), *other_texts(self.settings)]


class ToolStep(Event):
    args: dict[str, Any]
    tool: Any = None
    is_permitted: bool = True  # False if an experiment stopped it as it started.
    copy_after: Any = None
    result: Any = None
    returned_an_error: bool = False

    @property
    def inner_agent(self) -> str:
        return upstream.delegated_to(self.name, self.args) or self.name

    @property
    def paused(self) -> bool:
        return isinstance(self.raised, GraphInterrupt)

    @property
    def error(self) -> BaseException | None:
        return ToolException(as_text(self.result)) if self.returned_an_error else super().error


Step = ModelStep | ToolStep


class Invocation:
    """One top-level call, from its input to how it ended."""

    def __init__(self, root: Event, named_secrets: frozenset[str]) -> None:
        self.root, self.error = root, root.error
        family = [root]
        for event in family:  # The list grows during the loop.
            family += event.children
        # If a wrapper such as with_retry() ran the graph several times, use the last attempt.
        graphs = (event for event in reversed(family) if event.graph and not event.is_in_a_graph)
        outermost = next(graphs, root)
        # `given` is the context as it was passed, and `copy` is as the first node got it.
        self.graph, self.given = outermost.graph, outermost.given
        self._config = outermost.configurable
        self.copy = outermost.copy
        self.schema: Any = getattr(self.graph, "context_schema", None)
        self.configurable = values_by_name(self._config)
        self.thread = str(self.configurable.get("thread_id"))
        self.named_secrets = named_secrets
        if issubclass(kind_of(self.given), dict):
            self.named_secrets |= secret_keys(self.schema)

        self.steps = [root] if isinstance(root, Step) else root.steps
        self.calls = list(walk(self.steps))  # With those inside a tool straight after it.
        self.model_calls = [call for call in self.calls if isinstance(call, ModelStep)]
        self.tool_calls = [call for call in self.calls if isinstance(call, ToolStep)]
        self.context = self.calls[0].context if self.calls and not self.graph else outermost.context

        pauses = [event.raised for event in family if isinstance(event.raised, GraphInterrupt)]
        asks = {pause.id: pause.value for raised in pauses for pause in raised.args[0]}
        self.interrupts = sorted(asks.values(), key=literal)
        self.interrupted = not self.error and (bool(pauses) or outermost.at_breakpoint)
        self.resumed = type(root.input) is Command or bool(self.graph and root.input is None)
        # A stream that was left is either still open, or was closed with `GeneratorExit`.
        is_left = root.ended == math.inf or isinstance(root.raised, GeneratorExit)
        self.is_unfinished = is_left and not self.interrupted

    @cached_property
    def question(self) -> str | None:
        message = last_message(self.root.input)
        return as_text(message.content) if message and message.type == "human" else None

    @property
    def typed(self) -> str:
        """The input as text, without any earlier replies and tool results that it passes back."""
        input = self.root.input
        if type(input) is dict and type(input.get("messages")) is list:
            kept = [each for each in input["messages"] if not _is_from_the_agent(each)]
            input = input | {"messages": kept}
        return dump(input)

    @property
    def answer(self) -> str | None:
        output = self.root.output
        if self.error or self.interrupted or self.is_unfinished:
            return None
        if isinstance(output, dict) and upstream.holds_a_response(output):
            return literal(output["structured_response"])
        replies = [step.reply for step in self.steps if isinstance(step, ModelStep)]
        last = last_message(output) or next(reversed(replies), None)
        return as_text(last.content) if last and last.type != "human" else None

    @cached_property
    def fields(self) -> list[Field]:
        """The context's fields. One that changed is here once for each value that it had."""
        copies = [call.copy for call in self.calls] + [call.copy_after for call in self.tool_calls]
        copies += [self.root.failure.copy] if self.root.failure else []
        if all(copy is None for copy in copies):  # No step ran, or the schema rejected the context.
            copies = [self.given if self.copy is None else self.copy]
        distinct = {id(copy): copy for copy in copies}.values()
        found = (each for copy in distinct for each in fields(copy, self.named_secrets))
        return list(dict.fromkeys(found))

    @cached_property
    def secret_fields(self) -> list[Field]:
        """Each field of the context, or entry of `configurable`, that holds a secret."""
        passed = fields(self._config, self.named_secrets)
        return [each for each in (*self.fields, *passed) if each.secrets]


def walk(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from walk(step.steps)


def tool_results(calls: Iterable[ModelStep]) -> dict[str | None, Any]:
    """The tool results that these requests held, each by the id of its tool call."""
    sent = (message for call in calls for message in call.messages)
    return {each.tool_call_id: each.content for each in sent if isinstance(each, ToolMessage)}


def last_message(value: Any) -> BaseMessage | None:
    value = value.update if isinstance(value, Command) else value
    value = value.get("messages") if isinstance(value, dict) else value
    try:
        return convert_to_messages(value[-1:] if isinstance(value, list) else [value])[0]
    except Exception:  # The input and output of a graph can be anything.
        return None


def _is_from_the_agent(given: Any) -> bool:
    return isinstance(last_message([given]), AIMessage | ToolMessage)


def as_text(content: Any) -> str:
    """A message's content, or a tool's result, as one string."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(block, str | dict) for block in content):
        return "\n".join(map(as_text, content))
    if isinstance(content, dict) and content.get("type") == "text":
        return as_text(content.get("text"))
    try:
        return json.dumps(content, ensure_ascii=False, default=lambda v: f"<{type(v).__name__}>")
    except (TypeError, ValueError, RecursionError):
        return f"<{type(content).__name__}>"
