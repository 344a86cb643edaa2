"""Notes: the mistakes that a record shows, each with its fix."""

import difflib
import inspect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from pydantic import ValidationError

from modelsaw import conventions, graphs
from modelsaw.fields import NO_SECRET, Field
from modelsaw.finder import Finder, fold, searchable
from modelsaw.language import N_, _
from modelsaw.record import (
    CallArguments,
    Failure,
    Invocation,
    ModelStep,
    Step,
    ToolStep,
    read_from,
    walk,
)
from modelsaw.request import RequestPart
from modelsaw.search import Requests, Scan, find
from modelsaw.secrets import describe
from modelsaw.values import declared, text_of, values_by_name
from modelsaw.walk import MAX_VALUES, kind_of


class Code(Enum):
    NOTHING_RECORDED = auto()
    CALL_IN_OTHER_THREAD = auto()
    TOO_DEEP = auto()
    CONTEXT_TOO_LARGE = auto()
    NOTES_FAILED = auto()
    CONTEXT_IS_LIST = auto()
    LOST_IN_CHILD = auto()
    LOST_IN_NAMED_CHILD = auto()
    LOST_IN_NODE = auto()
    LOST_IN_THREAD = auto()
    MISSING = auto()
    MISSING_ON_RESUME = auto()
    PASSED_IN_CONFIGURABLE = auto()
    READ_FROM_CONFIGURABLE = auto()
    THREAD_ID_READ_FROM_CONTEXT = auto()
    THREAD_ID_PASSED_IN_CONTEXT = auto()
    OBJECT_READ_AS_DICT = auto()
    DICT_READ_AS_OBJECT = auto()
    NO_SUCH_FIELD = auto()
    UNKNOWN_KEY = auto()
    MISSING_KEY = auto()
    RUNTIME_TYPE = auto()
    RESERVED_NAME = auto()
    NEVER_INJECTED = auto()
    ARGS_SCHEMA = auto()
    CHANGED_IN_TOOL = auto()
    CHANGED_LATER = auto()
    SECRET_SEEN = auto()
    NO_SUCH_SECRET = auto()
    CROSSED = auto()
    SHARED_THREAD = auto()
    NOT_OFFERED = auto()
    FIELD_AS_ARGUMENT = auto()


Note = tuple[Code, dict[str, Any]]


PART_NAMES = {
    RequestPart.SYSTEM_PROMPT: N_("system prompt"),
    RequestPart.USER_MESSAGE: N_("user's own message"),
    RequestPart.TASK: N_("task it was given"),
    RequestPart.FROM_MIDDLEWARE: N_("message that middleware wrote"),
    RequestPart.REPLY: N_("model's earlier reply"),
    RequestPart.TOOL_RESULT: N_("tool result"),
    RequestPart.TOOL_SCHEMA: N_("tool schemas"),
    RequestPart.RESPONSE_FORMAT: N_("response format"),
    RequestPart.SETTINGS: N_("model's settings"),
}
# Each says what happened, and how to fix it.
NOTES = {
    Code.NOTHING_RECORDED: N_(
        "Nothing was recorded. Call an agent or a model inside the `with watch()` block."
    ),
    Code.CALL_IN_OTHER_THREAD: N_(
        "This record is incomplete: while the block was open, a model was called in a Python "
        "thread or an async task that the block does not cover. If your code starts a thread, use "
        "ContextThreadPoolExecutor from langchain_core.runnables.config. If that call was "
        "unrelated, let it end before the block begins."
    ),
    Code.TOO_DEEP: N_(
        "This record is incomplete: agents called each other more than 60 deep, and the deeper "
        "calls were left out. Check for agents that keep handing the work to each other."
    ),
    Code.CONTEXT_TOO_LARGE: N_(
        "The context holds more than {limit:,} values. The deepest were not read, so they are not "
        "in the table, and a secret among them is not masked. Use a smaller context in this test."
    ),
    Code.NOTES_FAILED: N_(
        "Some notes may be missing, because the search for mistakes failed with {error}. "
        "The record itself is not affected."
    ),
    Code.CONTEXT_IS_LIST: N_(
        "The context is a list. batch() gives every input the same context, never one each. "
        "Make one call for each user, with asyncio.gather over ainvoke."
    ),
    Code.LOST_IN_CHILD: N_(
        "The tool {tool} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_NAMED_CHILD: N_(
        "The tool {tool} had a context, but the agent that it called, {agent}, had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_NODE: N_(
        "The node {node} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call."
    ),
    Code.LOST_IN_THREAD: N_(
        "The tool {tool} had a context, but something that it called had none, and that call was "
        "not recorded. A plain Python thread loses the context: use ContextThreadPoolExecutor from "
        "langchain_core.runnables.config, or pass context=runtime.context."
    ),
    Code.MISSING: N_("{who} failed because runtime.context was None. Pass context= on every call."),
    Code.MISSING_ON_RESUME: N_(
        "{who} failed because runtime.context was None. Pass context= again when you resume."
    ),
    Code.PASSED_IN_CONFIGURABLE: N_(
        'The call passed {field} in config["configurable"], which does not reach '
        "runtime.context. Pass it with context=."
    ),
    Code.READ_FROM_CONFIGURABLE: N_(
        '{who} looks for {field} in config["configurable"], but it is in the context. '
        "Read it from runtime.context."
    ),
    Code.THREAD_ID_READ_FROM_CONTEXT: N_(
        "{who} looks for thread_id in the context, which has none. "
        "It is runtime.execution_info.thread_id."
    ),
    Code.THREAD_ID_PASSED_IN_CONTEXT: N_(
        "The call passed thread_id in the context, where a checkpointer does not look. "
        'Pass it in config["configurable"].'
    ),
    Code.OBJECT_READ_AS_DICT: N_(
        "{who} read the context as a dict, but it is a {kind}. Write runtime.context.{field}."
    ),
    Code.DICT_READ_AS_OBJECT: N_(
        "{who} read the context as an object, but it is a dict. Write "
        'runtime.context["{field}"], or give the agent a dataclass as its context_schema.'
    ),
    Code.NO_SUCH_FIELD: N_("{who} read {field}, and the context has only {names}."),
    Code.UNKNOWN_KEY: N_(
        "The dict passed as the context has the key {field}, and {kind} has only {names}. "
        "Correct the key."
    ),
    Code.MISSING_KEY: N_("The dict passed as the context lacks {field}, which {kind} requires."),
    Code.RUNTIME_TYPE: N_(
        "The tool {tool} offers its parameter {parameter} to the model. Type it exactly "
        "ToolRuntime[YourContext]: not Runtime, not optional, and not left out."
    ),
    Code.RESERVED_NAME: N_(
        "The tool {tool} has an argument named {parameter}, a name that LangChain fills in "
        "itself. Rename it."
    ),
    Code.NEVER_INJECTED: N_(
        "The tool {tool} marks its parameter {parameter} as an InjectedToolArg, which hides it "
        "from the model, and nothing filled it in. Take a ToolRuntime[YourContext] instead, and "
        "read the value from runtime.context."
    ),
    Code.ARGS_SCHEMA: N_(
        "The tool {tool} cannot receive its parameter {parameter}, because its args_schema forbids "
        "extra fields or has no fields. Remove args_schema."
    ),
    Code.CHANGED_IN_TOOL: N_(
        "The context's {names} changed while the tool {tool} ran. "
        "Make it frozen, with tuples for lists, and keep what changes in state."
    ),
    Code.CHANGED_LATER: N_(
        "The context's {names} had changed by the time of a later step of {agent}. "
        "Pass one context throughout. Make it frozen, with tuples for lists, and keep what "
        "changes in state."
    ),
    Code.SECRET_SEEN: N_(
        "The secret field {field} reached the model of {agent}, in the {part}. "
        "Use it inside a tool, and keep it out of prompts, results and error text."
    ),
    Code.NO_SUCH_SECRET: N_(
        "watch() was told that {field} is secret, and no context had a field of that name. "
        "Check its spelling."
    ),
    Code.CROSSED: N_(
        "One call's {field} reached the model of {agent} in another caller's call, in the "
        "{part}. Unless that caller may see it, find what the two calls share, such as a cache, "
        "an object or stored data, and keep it apart for each user. This note covers only secrets "
        "and fields named like an identity. isolation() tests a user's other data."
    ),
    Code.SHARED_THREAD: N_(
        "Two calls with a different {field} shared one thread, so the second one's model was "
        "sent the first one's conversation. Prefix the thread id with the user's id."
    ),
    Code.NOT_OFFERED: N_(
        "The tool {tool} ran, although the model of {agent} was not offered it. "
        "Hiding a tool does not stop it: check the role inside the tool."
    ),
    Code.FIELD_AS_ARGUMENT: N_(
        "The model chose the {field} argument of {tool}, and the context has a field of that name. "
        "If it says who is calling or what they may do, remove the argument and read "
        "runtime.context."
    ),
}
ABOUT_THE_RECORD = (
    Code.NOTHING_RECORDED,
    Code.CALL_IN_OTHER_THREAD,
    Code.TOO_DEEP,
    Code.CONTEXT_TOO_LARGE,
    Code.NOTES_FAILED,
)
# The lesson that explains each note. Any other note points to lesson 08, the debugging clinic.
LESSONS = {
    1: (Code.UNKNOWN_KEY, Code.MISSING_KEY),
    5: (Code.PASSED_IN_CONFIGURABLE, Code.READ_FROM_CONFIGURABLE, Code.SHARED_THREAD),
    6: (Code.NOT_OFFERED, Code.FIELD_AS_ARGUMENT),
    7: (Code.MISSING_ON_RESUME,),
    14: (Code.SECRET_SEEN, Code.NO_SUCH_SECRET),
    15: (Code.CROSSED, Code.CONTEXT_IS_LIST, Code.CHANGED_IN_TOOL, Code.CHANGED_LATER),
}


def advice(note: Note) -> str:
    code, facts = note
    if "function" in facts:
        who = _("The function {function}").format(**facts)
    else:
        who = _("The tool {tool}").format(**facts) if "tool" in facts else _("Some middleware")
    part = _(PART_NAMES[facts["part"]]) if "part" in facts else ""
    names = ", ".join(facts.get("names", ())[:12])
    return _(NOTES[code]).format(**{**facts, "who": who, "part": part, "names": names})


def sentence(note: Note) -> str:
    if note[0] in ABOUT_THE_RECORD:
        return advice(note)
    lesson = next((number for number, codes in LESSONS.items() if note[0] in codes), 8)
    return _("{advice} See lesson {lesson:02}.").format(advice=advice(note), lesson=lesson)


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


IDENTITY = re.compile(
    r"(.*[._])?((user|tenant|customer|account|org|organi[sz]ation|member|owner)(_?(id|name)|\.id)?"
    r"|e?mail(_address)?|login)",
    re.I,
)
SAME_FOR_ALL = (RequestPart.TOOL_SCHEMA, RequestPart.RESPONSE_FORMAT, RequestPart.SETTINGS)

Identity = dict[str, tuple[str, ...]]  # The fields that say who is calling, with their values.


def secrets_seen(records: list[Invocation], requests: Requests) -> Iterator[Note]:
    holders: dict[Field, list[Invocation]] = {}
    for record in records:
        for field in record.secret_fields:
            holders.setdefault(field, []).append(record)
    for field, own_records in holders.items():
        finder = Finder(secrets=filter(searchable, field.secrets))
        calls = (call for record in own_records for call in record.model_calls)
        if first := next(find(finder, requests, calls), None):
            call, part = first
            yield Code.SECRET_SEEN, {"field": field.name, "agent": call.agent, "part": part}


def identity(fields: Iterable[Field]) -> Identity:
    """The fields that say who is calling. They are recognised by name, such as `user_id`."""
    return {field.name: field.texts for field in fields if IDENTITY.fullmatch(field.name)}


def _differing(one: Identity, other: Identity) -> list[str]:
    return [name for name in one if other.get(name, one[name]) != one[name]]


class PrivateValue(NamedTuple):
    """A caller's secret, or a part of their identity."""

    text: str
    field: str
    secret: bool
    owner: Identity

    @property
    def finder(self) -> Finder:
        return Finder(secrets=[self.text]) if self.secret else Finder([self.text])


def private_values(fields: list[Field]) -> Iterator[PrivateValue]:
    owner = identity(fields)
    for field in fields:
        private = field.texts if field.name in owner else field.secrets
        for text in private:
            if searchable(text) and text not in NO_SECRET:
                yield PrivateValue(text, field.name, text in field.secrets, owner)


def crossings(
    records: list[Invocation], everyone: list[Invocation], requests: Requests
) -> Iterator[Note]:
    """Notes on one caller's secret or identity appearing in a request made for another caller."""
    values: dict[str, PrivateValue] = {}
    for record in everyone:
        for value in private_values(record.fields):
            values.setdefault(value.text, value)
    if len(everyone) < 2 or not values:
        return
    # One search for everybody's values finds the few texts that need a closer look.
    anybody = Finder(values, (text for text, value in values.items() if value.secret))
    scan = Scan(requests, lambda text: {text[start:end] for start, end in anybody.merged(text)})
    finders = {text: value.finder for text, value in values.items()}

    @cache
    def values_in(found: str) -> list[PrivateValue]:
        return [value for text, value in values.items() if finders[text].is_in(found)]

    for record in records:
        # A value that is also in this caller's own context or question did not leak from another
        # call.
        own = [record.question or "", *(text for field in record.fields for text in field.texts)]
        own_texts, caller = set(map(fold, own)), identity(record.fields)
        noted: set[str] = set()
        for call in record.model_calls:
            for found, part in scan.found_in(call):
                if found in own_texts:
                    continue
                for value in values_in(found):
                    is_theirs = any(map(finders[value.text].is_in, own_texts))
                    if value.field not in noted and not is_theirs and _crosses(value, caller, part):
                        noted.add(value.field)
                        facts = {"field": value.field, "agent": call.agent, "part": part}
                        yield Code.CROSSED, facts


def _crosses(value: PrivateValue, caller: Identity, part: RequestPart) -> bool:
    is_somebody_elses = value.field in _differing(value.owner, caller)
    return value.secret or (is_somebody_elses and part not in SAME_FOR_ALL)


def shared_threads(records: list[Invocation], everyone: list[Invocation]) -> Iterator[Note]:
    """Notes on a call that continued a thread which a different user had begun."""
    wanted = set(map(id, records))
    earlier_callers: dict[tuple[int, str], list[Identity]] = {}
    for record in everyone:
        saver = getattr(record.arguments.graph, "checkpointer", None)
        if not saver or record.arguments.thread is None:
            continue
        caller = identity(record.fields)
        callers = earlier_callers.setdefault((id(saver), str(record.arguments.thread)), [])
        names = next(filter(None, (_differing(each, caller) for each in callers)), None)
        if names and record.model_calls and id(record) in wanted:
            yield Code.SHARED_THREAD, {"field": names[0]}
        if caller not in callers:
            callers.append(caller)


def notes(
    records: list[Invocation], everyone: list[Invocation], requests: Requests
) -> Iterator[Note]:
    """The notes on `records`. `everyone` is every call in the block, to find leaks between them."""
    if not records:
        yield Code.NOTHING_RECORDED, {}
    for record in records:
        if any(getattr(copy, "is_cut_short", False) for copy in record.copies):
            yield Code.CONTEXT_TOO_LARGE, {"limit": MAX_VALUES}
        yield from context_mistakes(record)
        yield from signatures(record)
        yield from _changed(record)
        yield from chosen_by_the_model(record)
    yield from secrets_seen(records, requests)
    yield from crossings(records, everyone, requests)
    yield from shared_threads(records, everyone)
    yield from _unknown_secrets(everyone)


def _unknown_secrets(everyone: list[Invocation]) -> Iterator[Note]:
    """Names in `watch(secrets=...)` that match no field. A typo leaves the real field unmasked."""
    if not everyone:
        return
    for name in sorted(everyone[0].named_secrets):
        fields = (f for record in everyone for f in (*record.fields, *record.secret_fields))
        if not any(name in (f.name, *f.name.split(".")) or name in f.shown for f in fields):
            yield Code.NO_SUCH_SECRET, {"field": name}


def _differences(record: Invocation, before: Any, after: Any) -> list[tuple[Any, Any]]:
    """The old and new version of each field that differs. None stands for a missing field."""
    if before is None or after is None:
        return []
    was, now = record.fields_at[id(before)], record.fields_at[id(after)]
    if was is now:
        return []
    old, new = {f.name: f for f in was}, {f.name: f for f in now}

    def differs(name: str) -> bool:
        return getattr(old.get(name), "steady", ()) != getattr(new.get(name), "steady", ())

    return [(old.get(n), new.get(n)) for n in sorted(old | new) if differs(n)]


def _names(differences: list[tuple[Any, Any]]) -> list[str]:
    return [(old or new).name for old, new in differences]


def _holds_more(old: Field | None, new: Field | None) -> bool:
    """Whether the field gained a value. Passing a subagent less, such as no token, is fine."""
    return bool(old and new and set(new.steady) - set(old.steady) - set(NO_SECRET))


def _changed(record: Invocation) -> list[Note]:
    # Check inner tools first, because the tools around them see the same change.
    for tool in reversed(record.tool_calls):
        if found := _differences(record, tool.copy, tool.copy_after):
            return [(Code.CHANGED_IN_TOOL, {"names": _names(found), "tool": tool.name})]
    steps = [call for call in record.calls if call.context is not None]
    outermost = set(map(id, record.steps))
    for step in steps[1:]:
        found = _differences(record, steps[0].copy, step.copy)
        if found := [pair for pair in found if id(step) in outermost or _holds_more(*pair)]:
            return [(Code.CHANGED_LATER, {"names": _names(found), "agent": step.agent})]
    return []
