"""Mistakes that a record shows. A note is a code and its facts; `views/words.py` words it."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

from .. import upstream
from ..record.calls import Failure, Invocation, ModelCall, Step, ToolCall
from ..record.context import Field
from .search import finders_for, sightings
from .secrets import describe


class Code(Enum):
    CONTEXT_IS_LIST = auto()
    LOST_IN_CHILD = auto()
    LOST_IN_NAMED_CHILD = auto()
    MISSING = auto()
    MISSING_ON_RESUME = auto()
    CHANGED_IN_TOOL = auto()
    CHANGED_LATER = auto()
    SECRET_SEEN = auto()
    NOT_OFFERED = auto()
    FIELD_AS_ARGUMENT = auto()


Note = tuple[Code, dict[str, Any]]


def notes(record: Invocation) -> list[Note]:
    about_context: list[Note] = [(Code.CONTEXT_IS_LIST, {})]
    if not any(type(context) is list for context in record.contexts):
        about_context = [*_lost(record.steps, None)] or [*_missing(record)]
    return [*about_context, *_changed(record), *_secret_seen(record), *_about_tools(record)]


def _lost(steps: tuple[Step, ...], around: ToolCall | None) -> Iterator[Note]:
    for step in steps:
        if around and around.context is not None and step.context is None:
            code = Code.LOST_IN_CHILD if step.agent == around.name else Code.LOST_IN_NAMED_CHILD
            yield code, {"tool": around.name, "agent": step.agent}
        if isinstance(step, ToolCall):
            yield from _lost(step.steps, step)


def _for_want_of_context(error: BaseException | None, failure: Failure | None) -> bool:
    if not (error and failure and failure.context is None and failure.reads_context):
        return False
    return isinstance(error, AttributeError | TypeError) and "NoneType" in describe(error)


def _missing(record: Invocation) -> list[Note]:
    tools = [call for call in record.tool_calls if not call.steps]
    culprits = [{"tool": t.name} for t in tools if _for_want_of_context(t.error, t.failure)]
    if not culprits and record.failure and _for_want_of_context(record.error, record.failure):
        culprits = [{"function": record.failure.function}]
    return [(Code.MISSING_ON_RESUME if record.resumed else Code.MISSING, who) for who in culprits]


def _differences(record: Invocation, before: Any, after: Any) -> list[str]:
    if before is None or after is None:
        return []
    old, new = record.fields_at[id(before)], record.fields_at[id(after)]
    return [] if old is new else sorted({field.name for field in set(old) ^ set(new)})


def _changed(record: Invocation) -> list[Note]:
    # The innermost first: the tools around it see the change too.
    for tool in reversed(record.tool_calls):
        if names := _differences(record, tool.context, tool.context_after):
            return [(Code.CHANGED_IN_TOOL, {"field": ", ".join(names), "tool": tool.name})]
    steps = [call for call in record.calls if call.context is not None]
    for step in steps[1:]:
        if names := _differences(record, steps[0].context, step.context):
            return [(Code.CHANGED_LATER, {"field": ", ".join(names), "agent": step.agent})]
    return []


def _secret_seen(record: Invocation) -> Iterator[Note]:
    hidden = [
        Field(f.name, f.shown, f.secrets, True, f.secrets) for f in record.fields if f.secrets
    ]
    finders, told = finders_for(hidden), set()
    for call in record.model_calls if hidden else ():
        for found in sightings(call, finders):
            if (name := found.field.name) not in told:
                told.add(name)
                yield Code.SECRET_SEEN, {"field": name, "agent": found.agent, "place": found.place}


def _about_tools(record: Invocation) -> Iterator[Note]:
    names = {field.name.rpartition(".")[2].lower() for field in record.fields}
    for model, asked, tool in _requests(record.steps):
        if model.reports_tools and asked["name"] not in model.tools:
            yield Code.NOT_OFFERED, {"tool": tool.name, "agent": model.agent}
        # Nobody chose the argument names of a deep agent's own tools with the context in mind.
        for name in asked["args"]:
            if name.lower() in names and tool.name not in upstream.built_in(model.tools):
                yield Code.FIELD_AS_ARGUMENT, {"field": name, "tool": tool.name}


def _requests(steps: tuple[Step, ...]) -> Iterator[tuple[ModelCall, Any, ToolCall]]:
    """Each tool that ran because a model asked, with that model call and what it asked."""
    asked: dict[str | None, tuple[ModelCall, Any]] = {}
    for step in steps:
        if isinstance(step, ModelCall):
            asked |= {c["id"]: (step, c) for c in (step.reply.tool_calls if step.reply else [])}
        else:
            if step.id in asked:
                yield *asked[step.id], step
            yield from _requests(step.steps)
