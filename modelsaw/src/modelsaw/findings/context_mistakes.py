"""Notes on mistakes in passing or reading the context. Each cause is confirmed from the record."""

import difflib
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..record.failure import Failure, read_from
from ..record.steps import CallArguments, Invocation, Step, ToolStep, walk
from ..record.values import declared, text_of, values_by_name
from ..record.walk import kind_of
from ..upstream import conventions
from .codes import Code, Note
from .secrets import describe

NO_ATTRIBUTE = re.compile(r"AttributeError: '(\w+)' object has no attribute '(\w+)'")
NO_ITEMS = re.compile(r"TypeError: '(\w+)' object is not subscriptable()")
NO_KEY = re.compile(r"KeyError: '(.*)'")


@dataclass(frozen=True)
class SeenError:
    """An exception in a run. `failure` is None when retry middleware has kept only its text."""

    said: str
    who: dict[str, str]
    context: Any
    failure: Failure | None
    tool: ToolStep | None = None

    def reads(self, holder: str) -> frozenset[str]:
        return read_from(self.failure.code if self.failure else None, holder)


def errors_in(record: Invocation) -> Iterator[SeenError]:
    for call in record.tool_calls:
        if call.error and call.failure and not any(step.error for step in call.steps):
            who = {"tool": call.name}
            yield SeenError(describe(call.error), who, call.failure.context, call.failure, call)
    from_a_tool = any(call.error is record.error for call in record.tool_calls)
    if record.error and record.failure and not from_a_tool:
        who = {"function": record.failure.function}
        yield SeenError(describe(record.error), who, record.failure.context, record.failure)
    reports = [(call.result, call.copy) for call in record.tool_calls if call.error is None]
    for text, context in [(record.answer, record.first_copy), *reports]:
        if isinstance(text, str) and (kept := conventions.swallowed(text)):
            yield SeenError(": ".join(kept), {}, context, None)


def context_mistakes(record: Invocation) -> list[Note]:
    if any(kind_of(context) is list for context in record.copies):
        return [(Code.CONTEXT_IS_LIST, {})]
    if lost := [*_lost_in_a_node(record), *_lost_in_a_tool(record.steps)]:
        return lost
    causes = [note for seen in errors_in(record) if (note := _cause(seen, record))]
    passed = [*_passed_wrongly(record)]
    if passed:
        # These notes say why the context or a field was missing, so drop the ones that only say
        # that it was.
        causes = [note for note in causes if note[0] not in (Code.MISSING, Code.NO_SUCH_FIELD)]
    return [*passed, *causes, *_read_in_vain(record)]


def _lost_in_a_node(record: Invocation) -> Iterator[Note]:
    if record.first_copy is None:
        return
    for step in record.steps:
        if step.context is None and step.node:
            yield Code.LOST_IN_NODE, {"node": step.node}


def _lost_in_a_tool(steps: tuple[Step, ...]) -> Iterator[Note]:
    for tool in walk(steps):
        if not isinstance(tool, ToolStep) or tool.context is None:
            continue
        for step in tool.steps:
            if step.context is None:
                code = Code.LOST_IN_CHILD if step.agent == tool.name else Code.LOST_IN_NAMED_CHILD
                yield code, {"tool": tool.name, "agent": step.agent}


def _cause(seen: SeenError, record: Invocation) -> Note | None:
    if missing := NO_KEY.fullmatch(seen.said):
        return _cause_of_missing_key(seen, missing[1])
    error = NO_ATTRIBUTE.match(seen.said) or NO_ITEMS.match(seen.said)
    if not error or error[1] != kind_of(seen.context).__name__:
        return None
    if seen.failure and not seen.failure.reads_context:
        return None
    return _cause_of_bad_read(seen, error[2], record)


def _cause_of_missing_key(seen: SeenError, key: str) -> Note | None:
    fields, only_text = values_by_name(seen.context), seen.failure is None
    if key in fields and (only_text or key in seen.reads("configurable")):
        return Code.READ_FROM_CONFIGURABLE, {**seen.who, "field": key}
    if not issubclass(kind_of(seen.context), dict) or key in fields:
        return None
    is_read = key in seen.reads("context")
    if key == "thread_id" and (is_read or only_text):
        return Code.THREAD_ID_READ_FROM_CONTEXT, seen.who
    if is_read or (only_text and difflib.get_close_matches(key, fields, cutoff=0.8)):
        return Code.NO_SUCH_FIELD, {**seen.who, "field": key, "names": [*fields]}
    return None


def _cause_of_bad_read(seen: SeenError, name: str, record: Invocation) -> Note | None:
    """`name` is the attribute that the context lacked, or "" if the code used `context[...]`."""
    context, who = seen.context, seen.who
    fields, reads = values_by_name(context), seen.reads("context")
    by_key = name in ("", "get")
    if "thread_id" not in fields and (name == "thread_id" or (by_key and "thread_id" in reads)):
        return Code.THREAD_ID_READ_FROM_CONTEXT, who
    if context is None:
        return _cause_of_no_context(seen, name, record)
    if issubclass(kind_of(context), dict):
        is_a_field = name in fields or name in reads
        return (Code.DICT_READ_AS_OBJECT, {**who, "field": name}) if is_a_field else None
    if by_key:
        example = min(reads & fields.keys() or fields, default="name")
        kind = kind_of(context).__name__
        return Code.OBJECT_READ_AS_DICT, {**who, "field": example, "kind": kind}
    return Code.NO_SUCH_FIELD, {**who, "field": name, "names": [*fields]}


def _cause_of_no_context(seen: SeenError, name: str, record: Invocation) -> Note | None:
    if seen.tool and seen.tool.context is not None:
        return Code.LOST_IN_THREAD, seen.who
    if seen.failure and record.first_copy is not None:  # The caller did pass a context.
        return Code.LOST_IN_NODE, {"node": record.failed_node}
    schema = record.arguments.schema
    is_a_field = schema and name in ("", "get", *getattr(schema, "__annotations__", ()))
    if seen.failure or is_a_field:
        return Code.MISSING_ON_RESUME if record.resumed else Code.MISSING, seen.who
    return None


def _passed_wrongly(record: Invocation) -> Iterator[Note]:
    given, context = record.arguments, record.first_copy
    if given.configurable.keys() - {"thread_id"}:
        yield from _in_configurable(record)
    if record.error and not record.calls:
        wants_thread = getattr(given.graph, "checkpointer", None) and given.thread is None
        if wants_thread and "thread_id" in values_by_name(given.context):
            yield Code.THREAD_ID_PASSED_IN_CONTEXT, {}
    # A TypedDict stays a dict, even with @dataclass on it, so nothing checks its keys.
    is_converted = declared(given.schema) and not issubclass(given.schema, dict)
    if is_converted and issubclass(kind_of(given.context), dict):
        yield from _keys(given, refused=bool(record.error) and context is None)


def _in_configurable(record: Invocation) -> Iterator[Note]:
    """Values passed in `configurable` that were meant for the context, unless it has them too."""
    given, fields = record.arguments, values_by_name(record.first_copy)
    wanted = {*declared(given.schema), *fields}
    wanted |= {name for seen in errors_in(record) for name in seen.reads("context")}
    if record.first_copy is None:
        wanted.add("context")
    for name, value in given.configurable.items():
        differs = name not in fields or text_of(fields[name]) != text_of(value)
        if name in wanted and name != "thread_id" and differs:
            yield Code.PASSED_IN_CONFIGURABLE, {"field": name}


def _keys(given: CallArguments, refused: bool) -> Iterator[Note]:
    schema, keys = declared(given.schema), values_by_name(given.context)
    facts = {"kind": given.schema.__name__, "names": [*schema]}
    declarations = getattr(given.schema, "model_fields", {}).items()
    aliases = {name: each.validation_alias for name, each in declarations if each.validation_alias}
    left_out = [name for name in schema if name not in keys and name not in aliases]
    unknown = [key for key in keys if key not in schema and key not in aliases.values()]
    # Pydantic silently ignores an unknown key, so also report one that looks like a misspelt field.
    for key in unknown:
        if refused or difflib.get_close_matches(key, left_out):
            yield Code.UNKNOWN_KEY, {"field": key, **facts}
    if refused and not unknown and not aliases:
        needed = inspect.signature(given.schema).parameters
        for name in left_out:
            if name in needed and needed[name].default is inspect.Parameter.empty:
                yield Code.MISSING_KEY, {"field": name, **facts}


def _read_in_vain(record: Invocation) -> Iterator[Note]:
    """Tools that read a key from the wrong place. With `.get`, that mistake raises no error."""
    for call in record.tool_calls:
        function = getattr(call.tool, "func", None) or getattr(call.tool, "coroutine", None)
        code, who = getattr(function, "__code__", None), {"tool": call.name}
        from_context, from_config = read_from(code, "context"), read_from(code, "configurable")
        if not (from_config or "thread_id" in from_context) or not record.arguments.graph:
            continue
        fields = values_by_name(call.copy)
        for name in sorted(from_config - from_context - {"thread_id"}):
            if name in fields and name not in record.arguments.configurable:
                yield Code.READ_FROM_CONFIGURABLE, {**who, "field": name}
        if "thread_id" in from_context - from_config - fields.keys():
            yield Code.THREAD_ID_READ_FROM_CONTEXT, who
