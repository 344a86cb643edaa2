"""Turns the recorder's flat list of events into one `Invocation` for each top-level call.

Steps that ran in parallel are sorted, so that the same run always gives the same record.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal
from uuid import UUID

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from modelsaw import conventions
from modelsaw.record import (
    MAIN,
    CallArguments,
    Failure,
    Invocation,
    ModelStep,
    Step,
    ToolStep,
    as_text,
)
from modelsaw.values import literal

# How deeply chains, nodes and tools may be nested. Each agent inside a tool adds three levels.
MAX_NESTING = 180


@dataclass(slots=True, eq=False, repr=False)
class Event:
    """A chain, model call or tool call that LangChain started. The recorder adds how it ended."""

    kind: Literal["chain", "model", "tool"]
    id: UUID
    name: str
    metadata: dict[str, Any]
    parent: "Event | None" = None
    depth: int = 0
    input: Any = None
    context: Any = None  # The application's own object.
    copy: Any = None  # The plain values that were in it when the event began.
    settings: Any = None  # The parameters of a model request, such as its tools.
    tool: Any = None
    tool_call_id: str | None = None
    # Set for a top-level call only: its Python thread, and whether it ran in parallel with others.
    python_thread: str = ""
    raced: bool = False
    # Set for an outermost graph only.
    arguments: CallArguments = CallArguments()
    at_breakpoint: bool = False
    has_ended: bool = False  # True only if it ended without an error.
    output: Any = None
    error: BaseException | None = None
    copy_after: Any = None
    failure: Failure | None = None

    @property
    def ancestors(self) -> "list[Event]":
        """The events that this one is inside, the outermost first."""
        found, event = [], self.parent
        while event:
            found.append(event)
            event = event.parent
        return found[::-1]

    @property
    def path(self) -> tuple[str, ...]:
        """The nodes and tool calls that led here."""
        return tuple(
            str(each.tool_call_id if each.kind == "tool" else conventions.node_path(each.metadata))
            for each in [*self.ancestors, self][1:]
        )

    @property
    def agent(self) -> str:
        """The agent that this event belongs to: "main", a subagent, or the tool that it is in."""
        name = MAIN
        for each in self.ancestors[1:]:
            name = _agent_inside(each) if each.kind == "tool" else _named(each, name)
        return name

    @property
    def arguments_of_tool(self) -> dict[str, Any]:
        args = self.input if isinstance(self.input, dict) else {"input": self.input}
        # Leave out the `ToolRuntime`: LangChain passes it in, and the model did not send it.
        return {name: value for name, value in args.items() if type(value) is not ToolRuntime}

    @property
    def outermost_node(self) -> str:
        names = (conventions.node_name(each.metadata) for each in self.ancestors)
        return next(filter(None, names), "")


Children = dict[Event | None, list[Event]]


def assemble(
    events: dict[UUID, Event], home_thread: str, secrets: frozenset[str]
) -> list[Invocation]:
    children: Children = defaultdict(list)
    for event in events.values():
        if event.depth <= MAX_NESTING:
            is_inside = event.parent is not None and event.parent.id in events
            children[event.parent if is_inside else None].append(event)

    def pool(event: Event) -> object:
        worker = re.fullmatch(r"(ThreadPoolExecutor-\d+)_\d+", event.python_thread)
        return worker[1] if worker and event.python_thread != home_thread else event.id

    # Calls keep the order in which they began. Calls that ran in parallel in one thread pool began
    # in a random order, so they are sorted by their question and context.
    found: list[Invocation] = []
    for _, together in groupby(children[None], pool):
        roots = list(together)
        group = [_invocation(root, children, secrets) for root in roots]
        raced = len(roots) > 1 and any(root.raced for root in roots)
        found += sorted(group, key=_by_content) if raced else group
    return found


@lru_cache(maxsize=256)
def _natural(text: str) -> str:
    """A sort key that puts "user 2" before "user 10"."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), text)


def _by_content(call: Invocation) -> tuple[str, str]:
    return _natural(call.question or ""), _natural(literal(next(iter(call.copies), None)))


def _graph_order(event: Event) -> tuple[int, str]:
    step, path = conventions.position(event.metadata)
    return step, _natural(path)


def _invocation(root: Event, children: Children, secrets: frozenset[str]) -> Invocation:
    steps = _in_order_asked(_steps(root, MAIN, children))
    family = [root]
    for event in family:
        family += children.get(event, [])
    # If a wrapper such as with_retry() ran the graph several times, use the last attempt.
    graphs = [event for event in family if event.arguments.graph] or [root]
    graph = [event for event in graphs if event.depth == graphs[0].depth][-1]
    pauses = [event.error for event in family if isinstance(event.error, GraphInterrupt)]
    asks = {pause.id: pause.value for error in pauses for pause in error.args[0]}
    error = _real(root.error)
    interrupted = not error and (bool(pauses) or graph.at_breakpoint)
    # A stream that was left is either still open, or was closed with `GeneratorExit`.
    has_stopped = root.has_ended or not isinstance(root.error, GeneratorExit | None)
    is_unfinished = not (has_stopped or interrupted)
    return Invocation(
        question=_question(root.input) if root.kind != "tool" else None,
        resumed=type(root.input) is Command or (root.input is None and bool(graph.arguments.graph)),
        steps=steps,
        answer=None if error or interrupted or is_unfinished else _answer(root.output, steps),
        error=error,
        failure=root.failure,
        interrupted=interrupted,
        is_unfinished=is_unfinished,
        interrupts=tuple(sorted(asks.values(), key=literal)),
        arguments=graph.arguments,
        first_copy=graph.copy,
        named_secrets=secrets,
        failed_node=next((e.name for e in children.get(graph, []) if _real(e.error)), ""),
    )


def _answer(output: Any, steps: tuple[Step, ...]) -> str | None:
    if isinstance(output, dict) and conventions.holds_a_response(output):
        return literal(output["structured_response"])
    last = _last_message(output)
    if last is None:
        replies = [step.reply for step in steps if isinstance(step, ModelStep)]
        last = replies[-1] if replies else None
    return as_text(last.content) if last is not None and last.type != "human" else None


def _real(error: BaseException | None) -> BaseException | None:
    """The error, or None if it only signals an interrupt or a stream that was closed early."""
    return None if isinstance(error, GraphBubbleUp | GeneratorExit) else error


def _last_message(value: Any) -> BaseMessage | None:
    value = value.update if isinstance(value, Command) else value
    value = value.get("messages") if isinstance(value, dict) else value
    value = value[-1:] if isinstance(value, list) else [value]
    try:
        return value[0] if isinstance(value[0], BaseMessage) else convert_to_messages(value)[0]
    except Exception:  # The input and output of a graph can be anything.
        return None


def _question(value: Any) -> str | None:
    message = _last_message(value)
    return as_text(message.content) if message and message.type == "human" else None


def _steps(event: Event, agent: str, children: Children) -> list[Step]:
    if event.kind == "model":
        return [_model_call(event, agent)]
    below = sorted(children.get(event, []), key=_graph_order)
    if event.kind == "tool":
        inner = _agent_inside(event)
        steps = [step for child in below for step in _steps(child, _named(child, inner), children)]
        return [_tool_call(event, agent, _in_order_asked(steps))]
    return [step for child in below for step in _steps(child, _named(child, agent), children)]


def _agent_inside(tool: Event) -> str:
    return conventions.delegated_to(tool.name, tool.arguments_of_tool) or tool.name


def _named(event: Event, otherwise: str) -> str:
    is_agent = event.kind == "chain" and conventions.begins_agent(event.name, event.metadata)
    return event.name if is_agent else otherwise


def _in_order_asked(steps: list[Step]) -> tuple[Step, ...]:
    """Parallel tool calls start in any order, so list them in the order that the model asked."""
    ordered: list[Step] = []
    asked: dict[str | None, int] = {}
    for _, group in groupby(steps, type):
        ordered += sorted(group, key=lambda step: asked.get(getattr(step, "id", ""), len(asked)))
        if isinstance(last := ordered[-1], ModelStep) and last.reply:
            asked = {call["id"]: number for number, call in enumerate(last.reply.tool_calls)}
    return tuple(ordered)


def _model_call(event: Event, agent: str) -> ModelStep:
    tools, name = (
        dict(conventions.tools_offered(event.settings)),
        conventions.model_name(event.metadata),
    )
    middleware = conventions.calling_middleware(event.metadata)
    return ModelStep(
        agent=middleware or agent,
        model=str(name or event.name),
        context=event.context,
        copy=event.copy,
        messages=event.input,
        tools=tools,
        reply=event.output,
        error=_real(event.error),
        reports_tools=bool(tools or name),
        settings=event.settings,
        middleware_of=agent if middleware else None,
        path=event.path,
        node=event.outermost_node,
    )


def _tool_call(event: Event, agent: str, steps: tuple[Step, ...]) -> ToolStep:
    result, error = event.output, _real(event.error)
    message = _last_message(result) if isinstance(result, Command | ToolMessage) else None
    if isinstance(message, ToolMessage):
        result = message.content
        if message.status == "error":
            error = ToolException(as_text(result))
    return ToolStep(
        agent=agent,
        name=event.name,
        context=event.context,
        args=event.arguments_of_tool,
        result=result,
        error=error,
        failure=event.failure,
        paused=isinstance(event.error, GraphInterrupt),
        copy=event.copy,
        copy_after=event.copy_after,
        id=event.tool_call_id,
        steps=steps,
        tool=event.tool,
        node=event.outermost_node,
    )
