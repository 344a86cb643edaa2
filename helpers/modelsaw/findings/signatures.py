"""Notes on a tool's parameters: those that LangChain fills in, and those that a model does."""

import re
from collections.abc import Iterator
from typing import Any

from .. import upstream
from ..record.calls import Invocation, ModelCall, Step, ToolCall
from .codes import Code, Note
from .wiring import errors_in, names_in


def signatures(record: Invocation) -> Iterator[Note]:
    tools = {call.name: call.tool for call in record.tool_calls if call.tool}
    if record.error or upstream.swallowed(record.answer or ""):  # It may never have got to run.
        tools |= upstream.tools_of(record.arguments.graph)
    for seen in errors_in(record):
        tools |= {tool.name: tool for tool in (seen.failure.tools if seen.failure else ())}
    failed = {call.name for call in record.tool_calls if call.error}
    for name, tool in tools.items():
        yield from faults(tool, name in failed)


def faults(tool: Any, failed: bool) -> Iterator[Note]:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    code = getattr(function, "__code__", None)
    if code is None:
        return
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    hints = {name: str(function.__annotations__.get(name, "")) for name in names}
    is_runtime = {name for name, hint in hints.items() if re.search(r"\b(Tool)?Runtime\b", hint)}
    for name in names:
        facts = {"tool": tool.name, "parameter": name}
        if name in is_runtime:
            sound = re.fullmatch(r"(<class ')?[\w.]*ToolRuntime(\[.*\]|'>)?", hints[name])
            if not sound and name in getattr(tool.tool_call_schema, "model_fields", ()):
                yield Code.RUNTIME_TYPE, facts
        elif name == "runtime" and not hints[name]:
            yield Code.RUNTIME_TYPE, facts
        elif name in ("config", "runtime") and "RunnableConfig" not in hints[name]:
            yield Code.RESERVED_NAME, facts
    if (
        failed
        and is_runtime
        and (own := getattr(tool.args_schema, "model_fields", None)) is not None
    ):
        refuses = tool.args_schema.model_config.get("extra") == "forbid"
        if not own or (refuses and not is_runtime <= own.keys()):
            yield Code.ARGS_SCHEMA, {"tool": tool.name, "parameter": min(is_runtime)}


def chosen_by_the_model(record: Invocation) -> Iterator[Note]:
    names = {field.name.rpartition(".")[2].lower() for field in record.fields}
    for model, asked, call in _requests(record.steps):
        if model.reports_tools and asked["name"] not in model.tools:
            yield Code.NOT_OFFERED, {"tool": call.name, "agent": model.agent}
        for name, value in asked["args"].items():
            # Nobody chose the argument names of a deep agent's own tools with the context in mind.
            if name.lower() not in names or call.name in upstream.built_in(model.tools):
                continue
            used = call.args.get(name)
            from_context = used is not value and used is names_in(call.context).get(name)
            takes_it = call.tool is None or name in call.tool.args
            if takes_it and used == value and not from_context:  # Or else middleware replaced it.
                yield Code.FIELD_AS_ARGUMENT, {"field": name, "tool": call.name}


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
