"""What a view of a run says. The text and HTML views only lay this out.

Every string here has been masked and shortened, so neither view can let a secret slip.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from .. import upstream
from ..findings.notes import notes
from ..findings.search import Finder, Sighting, finders_for, sightings, traceable
from ..findings.secrets import Secrets, describe
from ..record.calls import Invocation, ModelCall, Step, ToolCall, as_text
from ..record.context import Field, literal
from .words import PLACES, sentence

LINE, BLOCK = 400, 3000  # Characters shown of a text: on a step's line, and in its folded input.
MAX_ITEMS = 60  # Steps, messages or fields in one list.
MAX_CALLS = 5  # More top-level calls than this are drawn as a summary.
FOOTNOTE = "Found by searching the messages for the value's text. A reworded value is missed."
BY_CHANCE = " A very short one would match by chance, so read the model's input yourself."
MODELS = {
    "stand-in": "the offline stand-in (word-matching rules, not a language model)",
    "scripted": "a scripted model (fixed replies, not a language model)",
}
ROLES = {"human": "user", "ai": "model", "AIMessageChunk": "model", "tool": "tool result"}

Mask = Callable[..., str]  # `Secrets.mask`.


class Seen(Enum):
    """The answer in a field's row. The last two are where a search would prove nothing."""

    YES = auto()
    NO = auto()
    TOO_SHORT = auto()
    NO_TEXT = auto()


ANSWERS = {
    Seen.NO: "never",
    Seen.TOO_SHORT: "too short to trace",
    Seen.NO_TEXT: "has no text to trace",
}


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
    tools: list[str] = field(default_factory=list)  # Their names, and `offers` a line for each.
    offers: str = ""
    children: "list[Line]" = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    """One field of the context."""

    name: str
    value: str
    seen: Seen | None
    where: str


@dataclass(frozen=True)
class Section:
    """One top-level call."""

    opening: tuple[str, str] | None
    lines: list[Line]
    ending: tuple[str, str]
    failed: bool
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
        found = {row.seen for section in self.sections for row in section.rows}
        return FOOTNOTE + BY_CHANCE * (Seen.TOO_SHORT in found) if found else ""


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def worded_notes(records: list[Invocation], secrets: Secrets) -> list[str]:
    found = dict.fromkeys(sentence(note) for record in records for note in notes(record))
    return [secrets.mask(note, BLOCK) for note in found]


def outline(records: list[Invocation], secrets: Secrets) -> Outline:
    mask, many = secrets.mask, len(records) > MAX_CALLS
    return Outline(
        _header(records, mask),
        _summary(records, mask) if many else [],
        [_section(record, mask) for record in records[: 1 if many else None]],
        worded_notes(records, secrets)[:MAX_ITEMS],
    )


def _header(records: list[Invocation], mask: Mask) -> str:
    if not records:
        return "Nothing was recorded. Call an agent or a model inside the `with watch()` block."
    calls = [call for record in records for call in record.model_calls]
    models = dict.fromkeys(MODELS.get(call.model, call.model) for call in calls)
    if not models:
        return "No model was called"
    return mask(f"Model: {', and '.join(models)}{_tokens(calls, '. Reported tokens: ')}")


def _tokens(calls: list[ModelCall], lead: str) -> str:
    """The counts that the provider reported, if it did. Nothing is estimated."""
    usage = [
        call.reply.usage_metadata for call in calls if call.reply and call.reply.usage_metadata
    ]
    if not usage:
        return ""
    sent, made = sum(u["input_tokens"] for u in usage), sum(u["output_tokens"] for u in usage)
    return f"{lead}{sent:,} in, {made:,} out"


def _summary(records: list[Invocation], mask: Mask) -> list[str]:
    endings = Counter(
        "failed" if record.error else "paused" if record.interrupted else "answered"
        for record in records
    )
    errors = Counter(describe(record.error) for record in records if record.error)
    seen: dict[str, int] = {}
    for record in records:
        finders = finders_for(record.fields)
        names = {s.field.name for call in record.model_calls for s in sightings(call, finders)}
        for name in dict.fromkeys(each.name for each, finder in finders.items() if finder.needles):
            seen[name] = seen.get(name, 0) + (name in names)
    models = sum(len(record.model_calls) for record in records)
    tools = sum(len(record.tool_calls) for record in records)
    lines = [
        f"{len(records):,} calls: " + ", ".join(f"{n:,} {how}" for how, n in endings.items()),
        f"{plural(models, 'model call')}, {plural(tools, 'tool call')}",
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
    asked = ("User", mask(record.question, LINE)) if record.question else None
    return Section(
        opening=("Resumed", "") if record.resumed else asked,
        lines=_lines(record.steps, seen, mask, count(1)),
        ending=(label, mask(text, BLOCK)),
        failed=record.error is not None,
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
        if actions := upstream.approvals(value):
            asks += [f"approval of {signature(a['name'], a.get('args', {}))}" for a in actions]
        else:
            asks.append(f"a reply to {literal(value)}")
    return "Paused", f"waiting for {', and '.join(asks) or 'a resume'}"


def _row(each: Field, finder: Finder, everywhere: list[Sighting] | None, mask: Mask) -> Row:
    agents: dict[str, dict[str, None]] = {}
    for found in everywhere or ():
        if found.field == each:
            agents.setdefault(PLACES[found.place], {})[found.agent] = None
    if agents:
        seen = Seen.YES
    elif everywhere is None or (finder.needles and all(map(traceable, each.texts))):
        seen = Seen.NO
    else:
        seen = Seen.TOO_SHORT if each.texts else Seen.NO_TEXT
    where = "; ".join(f"{place} ({', '.join(names)})" for place, names in agents.items())
    return Row(
        mask(each.name, LINE), mask(each.shown, LINE // 2), seen, mask(where) or ANSWERS[seen]
    )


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
    if subagent := upstream.delegated_to(call.name, call.args):
        title = f"{call.name}, handed to {subagent}"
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
        names.setdefault(PLACES[found.place], {})[found.field.name] = None
    saw = "; ".join(f"{', '.join(here)} in the {place}" for place, here in names.items())
    messages, extra = call.messages, len(call.messages) - MAX_ITEMS
    inputs = [
        _input(m, mask) for m in (messages[:5] + messages[extra + 5 :] if extra > 0 else messages)
    ]
    if extra > 0:
        inputs.insert(5, ("...", f"{plural(extra, 'more message')}, kept in the Run"))
    fold = f"{plural(len(messages), 'message')}, {plural(len(call.tools), 'tool')}"
    fold += _tokens([call], ". Tokens: ")
    shown = mask(call.agent), mask(text, LINE), number, mask(saw, LINE), fold, inputs
    offers = mask("\n".join(map(_offer, call.tools.items())), BLOCK)
    return Line("model", *shown, [mask(name, LINE) for name in call.tools], offers)


def _input(message: BaseMessage, mask: Mask) -> tuple[str, str]:
    asked = message.tool_calls if isinstance(message, AIMessage) else []
    parts = [as_text(message.content), *(signature(c["name"], c["args"]) for c in asked)]
    return ROLES.get(message.type, message.type), mask("\n".join(filter(None, parts)), BLOCK)


def _offer(tool: tuple[str, dict[str, Any]]) -> str:
    name, schema = tool
    arguments = (schema.get("parameters") or schema.get("input_schema") or {}).get("properties", {})
    first, _, rest = (schema.get("description") or "").strip().partition("\n")
    return f"{name}({', '.join(arguments)}): {first}{' ...' * bool(rest)}"
