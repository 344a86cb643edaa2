"""Notes on a tool's parameters: those that LangChain fills in, and those that a model does."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from ..record.steps import Invocation, ModelStep, Step, ToolStep
from ..record.values import values_by_name
from ..upstream import conventions, graphs
from .codes import Code, Note
from .context_mistakes import errors_in


def signatures(record: Invocation) -> Iterator[Note]:
    tools = {call.name: call.tool for call in record.tool_calls if call.tool}
    if record.error or conventions.swallowed(record.answer or ""):
        # The run failed, perhaps before the faulty tool could start, so check every tool that the
        # agent has.
        tools |= graphs.tools_of(record.arguments.graph)
    for seen in errors_in(record):
        if seen.failure:
            tools |= {tool.name: tool for tool in seen.failure.tools}
    failed = {call.name for call in record.tool_calls if call.error}
    for name, tool in tools.items():
        yield from signature_faults(tool, name in failed)
    for call in record.tool_calls:
        yield from _never_injected(call)


def _parameters(tool: Any) -> dict[str, str]:
    """Each parameter of a tool's function, with its type as text."""
    function: Any = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    code = getattr(function, "__code__", None)
    if code is None:
        return {}
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return {name: str(function.__annotations__.get(name, "")) for name in names}


def signature_faults(tool: Any, failed: bool) -> Iterator[Note]:
    hints = _parameters(tool)
    runtimes = {name for name, hint in hints.items() if re.search(r"\b(Tool)?Runtime\b", hint)}
    for name, hint in hints.items():
        facts = {"tool": tool.name, "parameter": name}
        if name in runtimes:
            sound = re.fullmatch(r"(<class ')?[\w.]*ToolRuntime(\[.*\]|'>)?", hint)
            if not sound and name in getattr(tool.tool_call_schema, "model_fields", ()):
                yield Code.RUNTIME_TYPE, facts
        elif name == "runtime" and not hint:
            yield Code.RUNTIME_TYPE, facts
        elif name in ("config", "runtime") and "RunnableConfig" not in hint:
            yield Code.RESERVED_NAME, facts
    if failed and runtimes and _schema_keeps_out(tool.args_schema, runtimes):
        yield Code.ARGS_SCHEMA, {"tool": tool.name, "parameter": min(runtimes)}


def _schema_keeps_out(schema: Any, names: set[str]) -> bool:
    own = getattr(schema, "model_fields", None)
    if own is None:
        return False
    return not own or (schema.model_config.get("extra") == "forbid" and not names <= own.keys())


def _never_injected(call: ToolStep) -> Iterator[Note]:
    """A missing `InjectedToolArg`. The model never sees one, so the application must supply it."""
    if not isinstance(call.error, ValidationError):
        return
    missing = {each["loc"][:1] for each in call.error.errors() if each["type"] == "missing"}
    for name, hint in _parameters(call.tool).items():
        if "InjectedToolArg" in hint and (name,) in missing:
            yield Code.NEVER_INJECTED, {"tool": call.name, "parameter": name}


def chosen_by_the_model(record: Invocation) -> Iterator[Note]:
    """Notes on a call to a tool that was not offered, and on a field used as a tool argument."""
    names = {field.name.rpartition(".")[2].lower() for field in record.fields}
    for model, asked, call in _requests(record.steps):
        if model.reports_tools and asked["name"] not in model.tools:
            yield Code.NOT_OFFERED, {"tool": call.name, "agent": model.agent}
        for name, value in asked["args"].items():
            # A built-in tool's argument may have the same name as a context field by coincidence.
            if name.lower() not in names or call.name in conventions.built_in_names(model.tools):
                continue
            used = call.args.get(name)
            from_context = used is not value and used is values_by_name(call.copy).get(name)
            takes_it = call.tool is None or name in call.tool.args
            # If middleware replaced the model's value, there is nothing to report.
            if takes_it and used == value and not from_context:
                yield Code.FIELD_AS_ARGUMENT, {"field": name, "tool": call.name}


def _requests(steps: tuple[Step, ...]) -> Iterator[tuple[ModelStep, Any, ToolStep]]:
    """Each tool that ran at a model's request, as (model call, requested call, tool call)."""
    asked: dict[str | None, tuple[ModelStep, Any]] = {}
    for step in steps:
        if isinstance(step, ModelStep):
            if step.reply:
                asked |= {call["id"]: (step, call) for call in step.reply.tool_calls}
        else:
            if step.id in asked:
                yield *asked[step.id], step
            yield from _requests(step.steps)
