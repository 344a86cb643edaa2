"""What a view of a run says. The text and HTML views only lay this out.

Every string here has been masked and shortened, so neither view can let a secret slip.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from helpers.runs.calls import Invocation, ModelCall, Step, ToolCall, as_text
from helpers.runs.context import Field, literal
from helpers.runs.masking import Mask, describe
from helpers.runs.run import Run
from helpers.runs.search import Finder, Sighting, finders_for, sightings, traceable

LINE, BLOCK = 400, 3000  # Characters shown of a text: on a step's line, and in its folded input.
MAX_ITEMS = 60  # Steps, messages or fields in one list.
MAX_CALLS = 5  # More top-level calls than this are drawn as a summary.
FOOTNOTE = "Found by searching the messages for the value's text. A reworded value is missed."
TOO_SHORT = "too short to trace"
MODELS = {
    "stand-in": "the offline stand-in (word-matching rules, not a language model)",
    "scripted": "a scripted model (fixed replies, not a language model)",
}
ROLES = {"human": "user", "ai": "model", "AIMessageChunk": "model", "tool": "tool result"}


@dataclass(frozen=True)
class Line:
    """One step."""

    kind: str  # "model", "tool", or "" for a remark.
    title: str
    text: str = ""
    number: int = 0
    saw: str = ""
    fold: str = ""
    inputs: list[tuple[str, str]] = field(default_factory=list)
    children: "list[Line]" = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    """One field of the context. `seen` is None where a search would prove nothing."""

    name: str
    value: str
    seen: bool | None
    where: str


@dataclass(frozen=True)
class Section:
    """One top-level call."""

    opening: tuple[str, str]
    lines: list[Line]
    ending: tuple[str, str]
    rows: list[Row]
    no_rows: str  # What to say in place of an empty table.
    values: Finder  # The context's values, for the HTML view to mark.


@dataclass(frozen=True)
class Outline:
    header: str
    summary: list[str]
    sections: list[Section]
    notes: list[str]

    @property
    def footnote(self) -> str:
        found = {row.where for section in self.sections for row in section.rows}
        chance = " A very short one would match by chance, so read the model's input yourself."
        return FOOTNOTE + chance * (TOO_SHORT in found) if found else ""


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def outline(run: Run, more_secrets: Iterable[str] = ()) -> Outline:
    mask = Mask({*run._secrets(), *more_secrets})
    many = len(run.records) > MAX_CALLS
    sections = [_section(record, mask) for record in run.records[: 1 if many else None]]
    notes = [mask(note, BLOCK) for note in run.notes[:MAX_ITEMS]]
    return Outline(_header(run, mask), _summary(run, mask) if many else [], sections, notes)


def _header(run: Run, mask: Mask) -> str:
    if not run.records:
        return "Nothing was recorded. Call an agent or a model inside the `with watch()` block."
    models = dict.fromkeys(MODELS.get(call.model, call.model) for call in run.model_calls)
    if not models:
        return "No model was called"
    return mask(f"Model: {', and '.join(models)}{_tokens(run.model_calls, '. Reported tokens: ')}")


def _tokens(calls: list[ModelCall], lead: str) -> str:
    """The counts that the provider reported, if it did. Nothing is estimated."""
    usage = [
        call.reply.usage_metadata for call in calls if call.reply and call.reply.usage_metadata
    ]
    if not usage:
        return ""
    sent, made = sum(u["input_tokens"] for u in usage), sum(u["output_tokens"] for u in usage)
    return f"{lead}{sent:,} in, {made:,} out"


def _summary(run: Run, mask: Mask) -> list[str]:
    endings = Counter(
        "failed" if record.error else "paused" if record.interrupted else "answered"
        for record in run.records
    )
    errors = Counter(describe(record.error) for record in run.records if record.error)
    seen: dict[str, int] = {}
    for record in run.records:
        finders = finders_for(record.fields)
        names = {s.field.name for call in record.model_calls for s in sightings(call, finders)}
        for name in dict.fromkeys(each.name for each, finder in finders.items() if finder.needles):
            seen[name] = seen.get(name, 0) + (name in names)
    lines = [
        f"{len(run.records):,} calls: " + ", ".join(f"{n:,} {how}" for how, n in endings.items()),
        f"{plural(len(run.model_calls), 'model call')}, {plural(len(run.tool_calls), 'tool call')}",
        *(f"{plural(n, 'call')} raised {error}" for error, n in errors.most_common(3)),
        *(f"{name} reached a model in {plural(n, 'call')}" for name, n in seen.items()),
    ]
    last = "The first call is below. For another, look at run.invocations[n]."
    return [*(mask(line, LINE) for line in lines[:MAX_ITEMS]), last]


def _section(record: Invocation, mask: Mask) -> Section:
    finders = finders_for(record.fields)
    calls = record.model_calls
    seen = {id(call): sightings(call, finders) for call in calls}
    everywhere = [found for call in calls for found in seen[id(call)]]
    rows = [
        _row(each, finders[each], everywhere if calls else None, mask)
        for each in list(finders)[:MAX_ITEMS]
    ]
    if len(finders) > MAX_ITEMS:
        rows.append(Row("...", "", None, f"{len(finders) - MAX_ITEMS:,} more fields not shown"))
    if record.contexts:
        no_rows = "The context has no fields."
    elif record.calls or (record.failure and record.failure.reads_context):
        no_rows = "No context: runtime.context was None."
    else:
        no_rows = "No model or tool ran, so the context was not recorded."
    label, text = _ending(record)
    return Section(
        opening=("Resumed", "") if record.resumed else ("User", mask(record.question or "", LINE)),
        lines=_lines(record.steps, seen, mask, count(1)),
        ending=(label, mask(text, BLOCK)),
        rows=rows,
        no_rows=no_rows,
        values=Finder(t for f in finders if not f.secret for t in f.texts if traceable(t)),
    )


def _ending(record: Invocation) -> tuple[str, str]:
    if record.error:
        return "Error", describe(record.error)
    first = next(iter(record.calls), None)
    if isinstance(first, ModelCall) and all(m.type == "system" for m in first.messages):
        hint = 'The model was sent no question. The input is {"messages": [...]}.'
        return "Answer", f"{record.answer or ''}\n{hint}"
    if not record.interrupted:
        return "Answer", record.answer or "(none)"
    asks = []
    for value in record.interrupts:
        actions = value.get("action_requests") if isinstance(value, dict) else None
        if isinstance(actions, list) and all(isinstance(a, dict) and "name" in a for a in actions):
            asks += [f"approval of {signature(a['name'], a.get('args', {}))}" for a in actions]
        else:
            asks.append(f"a reply to {literal(value)}")
    return "Paused", f"waiting for {', and '.join(asks) or 'a resume'}"


def _row(each: Field, finder: Finder, everywhere: list[Sighting] | None, mask: Mask) -> Row:
    agents: dict[str, dict[str, None]] = {}
    for found in everywhere or ():
        if found.field == each:
            agents.setdefault(found.place, {})[found.agent] = None
    seen: bool | None = bool(agents)
    where = "; ".join(f"{place} ({', '.join(names)})" for place, names in agents.items())
    if everywhere is None or (not agents and finder.needles and all(map(traceable, each.texts))):
        where = "never"
    elif not agents:
        seen, where = None, TOO_SHORT if each.texts else "has no text to trace"
    return Row(mask(each.name, LINE), mask(each.shown, LINE // 2), seen, mask(where))


def signature(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={literal(value)}' for key, value in args.items())})"


def _lines(
    steps: tuple[Step, ...], seen: dict[int, list[Sighting]], mask: Mask, numbers: Iterator[int]
) -> list[Line]:
    lines = []
    ran = {step.id for step in steps if isinstance(step, ToolCall)}
    for position, step in enumerate(steps[:MAX_ITEMS]):
        if isinstance(step, ToolCall):
            number = next(numbers)
            lines.append(_tool_line(step, number, _lines(step.steps, seen, mask, numbers), mask))
            continue
        if position:
            lines += _never_ran(step.messages, ran, mask)
        lines.append(_model_line(step, next(numbers), seen[id(step)], mask))
    if len(steps) > MAX_ITEMS:
        lines.append(Line("", f"... and {len(steps) - MAX_ITEMS:,} more steps, kept in the Run"))
    return lines


def _never_ran(messages: list[BaseMessage], ran: set[str | None], mask: Mask) -> list[Line]:
    """Results that came from no tool: middleware, or a person, answered in its place."""
    lines: list[Line] = []
    for message in reversed(messages):
        if not isinstance(message, ToolMessage):
            break
        if message.tool_call_id not in ran:
            told = mask(f"The model was told: {as_text(message.content)}", LINE)
            lines.insert(0, Line("", mask(f"{message.name or 'The tool'} did not run."), told))
    return lines


def _tool_line(call: ToolCall, number: int, children: list[Line], mask: Mask) -> Line:
    title = signature(call.name, call.args)
    if call.name == "task" and "subagent_type" in call.args:
        title = f"task, handed to {call.args['subagent_type']}"
    if call.paused:
        text = "paused"
    elif call.error:
        text = f"failed: {describe(call.error)}"
    else:
        text = f"returned: {as_text(call.result)}"
    return Line("tool", mask(title, LINE), mask(text, LINE), number, children=children)


def _model_line(call: ModelCall, number: int, seen: list[Sighting], mask: Mask) -> Line:
    if call.error or not call.reply:
        text = "failed" if call.error else "did not finish"
    elif call.reply.tool_calls:
        text = "asked for " + ", ".join(asked["name"] for asked in call.reply.tool_calls)
    else:
        text = "answered"
    names: dict[str, dict[str, None]] = {}
    for found in seen:
        names.setdefault(found.place, {})[found.field.name] = None
    saw = "; ".join(f"{', '.join(here)} in the {place}" for place, here in names.items())
    messages, extra = call.messages, len(call.messages) - MAX_ITEMS
    inputs = [
        _input(m, mask) for m in (messages[:5] + messages[extra + 5 :] if extra > 0 else messages)
    ]
    if extra > 0:
        inputs.insert(5, ("...", f"{plural(extra, 'more message')}, kept in the Run"))
    if call.tools:
        inputs.append(("tools", mask("\n".join(map(_offer, call.tools.items())), BLOCK)))
    fold = f"{plural(len(messages), 'message')}, {plural(len(call.tools), 'tool')}"
    fold += _tokens([call], ". Tokens: ")
    return Line("model", mask(call.agent), mask(text, LINE), number, mask(saw, LINE), fold, inputs)


def _input(message: BaseMessage, mask: Mask) -> tuple[str, str]:
    role = ROLES.get(message.type, message.type)
    asked = message.tool_calls if role == "model" else []  # type: ignore[attr-defined]
    parts = [as_text(message.content), *(signature(c["name"], c["args"]) for c in asked)]
    return role, mask("\n".join(filter(None, parts)), BLOCK)


def _offer(tool: tuple[str, dict[str, Any]]) -> str:
    name, schema = tool
    arguments = (schema.get("parameters") or schema.get("input_schema") or {}).get("properties", {})
    first, _, rest = (schema.get("description") or "").strip().partition("\n")
    return f"{name}({', '.join(arguments)}): {first}{' ...' * bool(rest)}"
