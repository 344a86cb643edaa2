"""Notes: the mistakes that a record shows, each with its fix. Each rests on a recorded fact."""

import difflib
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from modelsaw import graphs, upstream
from modelsaw.finder import Finder, searchable
from modelsaw.language import _
from modelsaw.record import Event, Failure, Invocation, ModelStep, ToolStep
from modelsaw.search import sightings
from modelsaw.values import NO_SECRET, fields, text_of, values_by_name
from modelsaw.walk import MAX_VALUES, declared, kind_of


def note(advice: str, lesson: int = 8, **facts: Any) -> str:
    """`lesson` is the one that explains the mistake. Lesson 08 is the debugging clinic."""
    advice = advice.format(**facts)
    return _("{advice} See lesson {lesson:02}.").format(advice=advice, lesson=lesson)


def notes(
    records: list[Invocation], everyone: list[Invocation], told: frozenset[str], secrets: Finder
) -> Iterator[str]:
    """The notes on `records`. `everyone` is every call in the block, and `told` its `secrets=`."""
    if not records:
        yield _("Nothing was recorded. Call an agent or a model inside the `with watch()` block.")
    for record in records:
        if any(getattr(call.copy, "is_cut_short", False) for call in record.calls):
            yield _(
                "The context holds more than {limit:,} values. The deepest were not read, so they "
                "are not in the table, and a secret among them is not masked. Use a smaller "
                "context in this test."
            ).format(limit=MAX_VALUES)
        # A context that was passed wrongly is the cause of any error in reading it.
        yield from list(_passed_wrongly(record)) or _read_wrongly(record)
        yield from _signatures(record)
        yield from _changed(record)
        yield from _chosen_by_the_model(record)
    yield from _secrets_seen(records, everyone, secrets)
    yield from _unknown_secrets(everyone, told)


def _passed_wrongly(record: Invocation) -> Iterator[str]:
    if kind_of(record.given) is list:
        text = _(
            "The context is a list. batch() gives every input the same context, never one each. "
            "Make one call for each user, with asyncio.gather over ainvoke."
        )
        yield note(text, 15)
    fields, schema = values_by_name(record.copy), declared(record.schema)
    for name, value in record.configurable.items():
        is_for_the_context = name in schema or name in fields or name == "context"
        differs = name not in fields or text_of(fields[name]) != text_of(value)
        if is_for_the_context and differs and name != "thread_id":
            text = _(
                'The call passed {field} in config["configurable"], which does not reach '
                "runtime.context. Pass it with context=."
            )
            yield note(text, 5, field=name)
    was_refused = record.error is not None and record.copy is None
    needs_a_thread = (
        getattr(record.graph, "checkpointer", None) and "thread_id" not in record.configurable
    )
    if was_refused and needs_a_thread and "thread_id" in values_by_name(record.given):
        text = _(
            "The call passed thread_id in the context, where a checkpointer does not look. "
            'Pass it in config["configurable"].'
        )
        yield note(text)
    # A TypedDict stays a dict, even with @dataclass on it, so nothing checks its keys.
    elif schema and not issubclass(record.schema, dict) and kind_of(record.given) is dict:
        yield from _wrong_keys(record.schema, values_by_name(record.given), was_refused)


def _wrong_keys(schema: Any, given: dict[str, Any], was_refused: bool) -> Iterator[str]:
    parameters = inspect.signature(schema).parameters
    left_out = [name for name in parameters if name not in given]
    unknown = [key for key in given if key not in parameters and key not in declared(schema)]
    for key in unknown:
        # Pydantic silently ignores an unknown key, so report one that looks like a misspelt field.
        if was_refused or difflib.get_close_matches(key, left_out):
            text = _(
                "The dict passed as the context has the key {field}, and {kind} has only {names}. "
                "Correct the key."
            )
            yield note(text, 1, field=key, kind=schema.__name__, names=", ".join(parameters))
    for name in left_out if was_refused and not unknown else ():
        if parameters[name].default is inspect.Parameter.empty:
            text = _("The dict passed as the context lacks {field}, which {kind} requires.")
            yield note(text, 1, field=name, kind=schema.__name__)


def _read_wrongly(record: Invocation) -> Iterator[str]:
    """A context that was lost on the way, or else the cause of each error in reading one."""
    for tool in record.tool_calls:
        if tool.context is not None and any(step.context is None for step in tool.steps):
            yield _lost_in(_("The tool {tool}").format(tool=tool.name))
            return
    for step in record.steps:
        if record.copy is not None and step.context is None:
            nodes = (upstream.node_name(each.metadata) for each in step.ancestors)
            yield _lost_in(_("The node {node}").format(node=next(filter(None, nodes), "")))
            return
    failed: list[Event] = [call for call in record.tool_calls if call.failure]
    failed = [call for call in failed if not any(step.error for step in call.steps)]
    if not any(call.error is record.error for call in record.tool_calls):
        failed.append(record.root)
    for event in failed:
        if event.failure and (cause := _cause(event, event.failure, record)):
            yield cause


def _lost_in(who: str) -> str:
    text = _(
        "{who} had a context, but the agent that it called had none. "
        "Pass context=runtime.context in that call."
    )
    return note(text, who=who)


def _cause(event: Event, failure: Failure, record: Invocation) -> str | None:
    who = _("The function {function}").format(function=failure.function)
    if isinstance(event, ToolStep):
        who = _("The tool {tool}").format(tool=event.name)
    error, fields, kind = event.raised, values_by_name(failure.copy), kind_of(failure.copy)
    name, is_by_key = "", isinstance(error, KeyError)
    if isinstance(error, KeyError) and error.args:
        name = text_of(error.args[0]) or ""
    elif isinstance(error, AttributeError) and type(error.obj) is kind:
        name = str(error.name)
    elif str(error) != f"'{kind.__name__}' object is not subscriptable":
        return None
    names = ", ".join(list(fields)[:12])
    facts: dict[str, Any] = {"who": who, "field": name, "names": names, "kind": kind.__name__}

    if is_by_key and name in fields and "configurable" in failure.words:
        text = _(
            '{who} looks for {field} in config["configurable"], but it is in the context. '
            "Read it from runtime.context."
        )
        return note(text, 5, **facts)
    if "context" not in failure.words or (is_by_key and (name in fields or kind is not dict)):
        return None
    if name == "thread_id" and name not in fields:
        text = _(
            "{who} looks for thread_id in the context, which has none. "
            "It is runtime.execution_info.thread_id."
        )
    elif failure.copy is None:
        return _cause_of_no_context(who, event, record)
    elif kind is dict and name in fields:
        text = _(
            "{who} read the context as an object, but it is a dict. Write "
            'runtime.context["{field}"], or give the agent a dataclass as its context_schema.'
        )
    elif name in ("", "get"):
        text = _(
            "{who} read the context as a dict, but it is a {kind}. Write runtime.context.field in "
            'place of runtime.context["field"]. Its fields are {names}.'
        )
    # An error does not say which dict it was about, so only a misspelt field gets a note.
    elif kind is not dict or difflib.get_close_matches(name, fields, cutoff=0.8):
        text = _("{who} read {field}, and the context has only {names}.")
    else:
        return None
    return note(text, **facts)


def _cause_of_no_context(who: str, event: Event, record: Invocation) -> str:
    lesson = 8
    if isinstance(event, ToolStep) and event.context is not None:
        text = _(
            "{who} had a context, but something that it called had none, and that call was not "
            "recorded. A plain Python thread loses the context: use ContextThreadPoolExecutor from "
            "langchain_core.runnables.config, or pass context=runtime.context."
        )
    elif record.copy is not None:
        node = next((child.name for child in event.children if child.error), "")
        return _lost_in(_("The node {node}").format(node=node))
    elif record.given is not None:
        lesson = 1
        text = _(
            "{who} failed because runtime.context was None. The call passed an empty context, "
            "which LangGraph treats as none. Pass at least one key, or use a dataclass as the "
            "schema."
        )
    elif record.resumed:
        lesson = 7
        text = _(
            "{who} failed because runtime.context was None. Pass context= again when you resume."
        )
    else:
        text = _("{who} failed because runtime.context was None. Pass context= on every call.")
    return note(text, lesson, who=who)


def _signatures(record: Invocation) -> Iterator[str]:
    """Notes on the parameters that LangChain fills in."""
    tools = {call.name: call.tool for call in record.tool_calls if call.tool}
    if record.error:  # The run may have failed before the faulty tool could start.
        tools |= {tool.name: tool for tool in graphs.all_tools(record.graph)}
    errors = {call.name: call.error for call in record.tool_calls}
    for name, tool in tools.items():
        yield from _signature_faults(tool, errors.get(name))


def _signature_faults(tool: Any, error: BaseException | None) -> Iterator[str]:
    function = graphs.function_of(tool)
    parameters = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    missing = [each["loc"] for each in error.errors()] if isinstance(error, ValidationError) else []
    for name, parameter in parameters.items():
        hint = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
        is_runtime = re.search(r"\b(Tool)?Runtime\b", hint) or (name == "runtime" and not hint)
        is_sound = re.fullmatch(r"(<class ')?[\w.]*ToolRuntime(\[.*\]|'>)?", hint)
        if (
            is_runtime
            and not is_sound
            and name in getattr(tool.tool_call_schema, "model_fields", ())
        ):
            text = _(
                "The tool {tool} offers its parameter {parameter} to the model. Type it exactly "
                "ToolRuntime[YourContext]: not Runtime, not optional, and not left out."
            )
        elif is_runtime and error and _keeps_out(tool.args_schema, name):
            text = _(
                "The tool {tool} cannot receive its parameter {parameter}, because its args_schema "
                "forbids extra fields or has no fields. Remove args_schema."
            )
        elif name in ("config", "runtime") and not is_runtime and "RunnableConfig" not in hint:
            text = _(
                "The tool {tool} has an argument named {parameter}, a name that LangChain fills in "
                "itself. Rename it."
            )
        elif "InjectedToolArg" in hint and (name,) in missing:
            text = _(
                "The tool {tool} marks its parameter {parameter} as an InjectedToolArg, which "
                "hides it from the model, and nothing filled it in. Take a "
                "ToolRuntime[YourContext] instead, and read the value from runtime.context."
            )
        else:
            continue
        yield note(text, tool=tool.name, parameter=name)


def _keeps_out(schema: Any, name: str) -> bool:
    own = getattr(schema, "model_fields", [name])
    return name not in own and (not own or schema.model_config.get("extra") == "forbid")


def _changed(record: Invocation) -> Iterator[str]:
    def changed(before: Any, after: Any, may_hold_less: bool = False) -> str:
        if before is after or before is None or after is None:
            return ""
        old, new = (
            {each.name: each.steady for each in fields(copy, record.named_secrets) if each.steady}
            for copy in (before, after)
        )
        names = [name for name in old | new if old.get(name) != new.get(name)]
        if may_hold_less:
            names = [n for n in names if n in old and set(new.get(n, ())) - {*old[n], *NO_SECRET}]
        return ", ".join(names[:12])

    for tool in reversed(record.tool_calls):  # The tools around one see the same change.
        if names := changed(tool.copy, tool.copy_after):
            text = _(
                "The context's {names} changed while the tool {tool} ran. "
                "Make it frozen, with tuples for lists, and keep what changes in state."
            )
            yield note(text, 15, names=names, tool=tool.name)
            return
    for step in record.calls:
        # It is fine to pass another agent less, such as no token.
        if names := changed(record.calls[0].copy, step.copy, step not in record.steps):
            text = _(
                "The context's {names} had changed by the time of a later step of {agent}. "
                "Pass one context throughout. Make it frozen, with tuples for lists, and keep what "
                "changes in state."
            )
            yield note(text, 15, names=names, agent=step.agent)
            return


def _chosen_by_the_model(record: Invocation) -> Iterator[str]:
    """Notes on a call to a tool that was not offered, and on a field used as a tool's argument.

    There is none for a tool that runs after a resume, since its request was in an earlier call.
    """
    names = {field.name.rpartition(".")[2].lower() for field in record.fields}
    asked: dict[Any, tuple[ModelStep, Any]] = {}
    for call in record.calls:
        if isinstance(call, ModelStep):
            for each in call.asked:
                asked[call.agent, each["id"]] = call, each["args"]
        elif (call.agent, call.id) in asked:
            model, args = asked[call.agent, call.id]
            # A fake model may not report its tools, and then it has no name either.
            if call.name not in model.tools and (
                model.tools or upstream.model_name(model.metadata)
            ):
                text = _(
                    "The tool {tool} ran, although the model of {agent} was not offered it. "
                    "Hiding a tool does not stop it: check the role inside the tool."
                )
                yield note(text, 6, tool=call.name, agent=model.agent)
            # A built-in tool's argument may have the same name as a field by coincidence.
            if not call.tool or call.name in upstream.built_in_names(model.tools):
                continue
            for name, value in args.items():
                # If middleware put another object in its place, the model did not choose it.
                if (
                    name.lower() in names
                    and name in call.tool.args
                    and call.args.get(name) is value
                ):
                    text = _(
                        "The model chose the {field} argument of {tool}, and the context has a "
                        "field of that name. If it says who is calling or what they may do, remove "
                        "the argument and read runtime.context."
                    )
                    yield note(text, 6, field=name, tool=call.name)


def _secrets_seen(
    records: list[Invocation], everyone: list[Invocation], secrets: Finder
) -> Iterator[str]:
    """The first time that each secret field was sent, even if it was another call's."""
    names: dict[str, set[str]] = defaultdict(set)
    for record in everyone:
        for field in record.secret_fields:
            for text in filter(searchable, field.secrets):
                names[text].add(field.name)
    if not names:
        return
    calls = (call for record in records for call in record.model_calls)
    noted: set[str] = set()
    for call, sent, value in sightings(secrets, calls):
        for name in sorted(names[value] - noted):
            noted.add(name)
            advice = _(
                "The secret field {field} reached the model of {agent}, in the {part}. "
                "Use it inside a tool, and keep it out of prompts, results and error text."
            )
            yield note(advice, 14, field=name, agent=call.agent, part=sent.part)


def _unknown_secrets(everyone: list[Invocation], told: frozenset[str]) -> Iterator[str]:
    """Names in `watch(secrets=...)` that match no field. A typo leaves the real field unmasked."""
    for name in sorted(told) if everyone else ():
        fields = (f for record in everyone for f in (*record.fields, *record.secret_fields))
        if not any(name in (f.name, *f.name.split(".")) or name in f.shown for f in fields):
            text = _(
                "watch() was told that {field} is secret, and no context had a field of that name. "
                "Check its spelling."
            )
            yield note(text, 14, field=name)
