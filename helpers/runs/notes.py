"""Mistakes that a record shows. Each note says what happened, the fix, and where it is taught."""

from collections.abc import Iterator
from typing import Any

from helpers.runs.calls import Failure, Invocation, ModelCall, Step, ToolCall
from helpers.runs.context import Field
from helpers.runs.masking import describe
from helpers.runs.search import finders_for, sightings

# A deep agent's own tools, whose argument names nobody chose with the context in mind.
BUILT_IN = {"task", "ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep"}


def notes(record: Invocation) -> list[str]:
    if any(type(context) is list for context in record.contexts):
        about_context = [
            "The context is a list. batch() gives every input the same context, never one each. "
            "Make one call for each user, with asyncio.gather over ainvoke. See lesson 07."
        ]
    else:
        about_context = [*_lost(record.steps, None)] or [*_missing(record)]
    return [*about_context, *_changed(record), *_secret_seen(record), *_about_tools(record)]


def _lost(steps: tuple[Step, ...], around: ToolCall | None) -> Iterator[str]:
    for step in steps:
        if around and around.context is not None and step.context is None:
            named = "" if step.agent == around.name else f", {step.agent},"
            yield (
                f"The tool {around.name} had a context, but the agent that it called{named} had "
                "none. Pass context=runtime.context in that call. See lesson 08."
            )
        if isinstance(step, ToolCall):
            yield from _lost(step.steps, step)


def _for_want_of_context(error: BaseException | None, failure: Failure | None) -> bool:
    if not (error and failure and failure.context is None and failure.reads_context):
        return False
    return isinstance(error, AttributeError | TypeError) and "NoneType" in describe(error)


def _missing(record: Invocation) -> Iterator[str]:
    tools = [call for call in record.tool_calls if not call.steps]
    culprits = [f"The tool {t.name}" for t in tools if _for_want_of_context(t.error, t.failure)]
    if not culprits and record.failure and _for_want_of_context(record.error, record.failure):
        culprits = [f"The function {record.failure.function}"]
    fix = (
        "again when you resume. See lesson 07" if record.resumed else "on every call. See lesson 08"
    )
    for culprit in culprits:
        yield f"{culprit} failed because runtime.context was None. Pass context= {fix}."


def _differences(record: Invocation, before: Any, after: Any) -> list[str]:
    if before is None or after is None:
        return []
    old, new = record.fields_at[id(before)], record.fields_at[id(after)]
    return [] if old is new else sorted({field.name for field in set(old) ^ set(new)})


def _changed(record: Invocation) -> Iterator[str]:
    fix = "Make it frozen, with tuples for lists, and keep what changes in state. See lesson 07."
    # The innermost first: the tools around it see the change too.
    for tool in reversed(record.tool_calls):
        if names := _differences(record, tool.context, tool.context_after):
            yield f"The context's {', '.join(names)} changed while the tool {tool.name} ran. {fix}"
            return
    steps = [call for call in record.calls if call.context is not None]
    for step in steps[1:]:
        if names := _differences(record, steps[0].context, step.context):
            yield (
                f"The context's {', '.join(names)} had changed by the time of a later step of "
                f"{step.agent}. Pass one context throughout. {fix}"
            )
            return


def _secret_seen(record: Invocation) -> Iterator[str]:
    hidden = [
        Field(f.name, f.shown, f.secrets, True, f.secrets) for f in record.fields if f.secrets
    ]
    finders, told = finders_for(hidden), set()
    for call in record.model_calls if hidden else ():
        for found in sightings(call, finders):
            if found.field.name not in told:
                told.add(found.field.name)
                yield (
                    f"The secret field {found.field.name} reached the model of {found.agent}, in "
                    f"the {found.place}. Use it inside a tool, and keep it out of prompts, "
                    "results and error text. See lesson 06."
                )


def _about_tools(record: Invocation) -> Iterator[str]:
    names = {field.name.rpartition(".")[2].lower() for field in record.fields}
    for model, asked, tool in _requests(record.steps):
        if model.reports_tools and asked["name"] not in model.tools:
            yield (
                f"The tool {tool.name} ran, although the model of {model.agent} was not offered "
                "it. Hiding a tool does not stop it: check the role inside the tool. See lesson 06."
            )
        if tool.name in BUILT_IN and "read_file" in model.tools:
            continue
        for name in (name for name in asked["args"] if name.lower() in names):
            yield (
                f"The model chose the {name} argument of {tool.name}, and the context has a field "
                "of that name. If it says who is calling or what they may do, remove the argument "
                "and read runtime.context. See lesson 06."
            )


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
