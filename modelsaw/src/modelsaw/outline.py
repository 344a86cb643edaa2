"""What a view of a run says. `views` only lays this out, as text or as HTML.

Every string here has been masked and shortened, so neither form can show a secret.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from modelsaw import conventions
from modelsaw.fields import Field
from modelsaw.finder import Finder, searchable
from modelsaw.language import N_, _, ngettext
from modelsaw.notes import PART_NAMES
from modelsaw.record import Invocation, ModelStep, Step, ToolStep, as_text, walk
from modelsaw.request import RequestPart
from modelsaw.search import Match, Search
from modelsaw.secrets import Secrets, describe
from modelsaw.values import literal

LINE, BLOCK = 400, 3000  # Characters shown of a text: on a step's line, and in its folded input.
MAX_MESSAGES = 60  # The most messages that are shown for one model call.
FRAME = 100  # Each line counts as this many extra characters, for its markup.
KINDS = {"model": N_("model"), "tool": N_("tool")}
ROLES = {
    "system": N_("system"),
    "human": N_("user"),
    "ai": N_("model"),
    "AIMessageChunk": N_("model"),
    "tool": N_("tool result"),
}


@dataclass(frozen=True)
class Line:
    """One step."""

    kind: str  # "model", "tool", or "" for a remark.
    title: str
    text: str = ""
    number: int = 0
    saw: str = ""  # The context fields that were found in the request.
    fold: str = ""  # The size of the input, shown while the input is folded away.
    inputs: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    tools: list[str] = dataclasses.field(default_factory=list)  # The names of the tools that were offered.
    offers: str = ""  # The same tools, with a line of description for each.
    children: "list[Line]" = dataclasses.field(default_factory=list)


def signature(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={literal(value)}' for key, value in args.items())})"


def tokens(calls: list[ModelStep]) -> str:
    """The counts that the provider reported, if it did. Nothing is estimated."""
    usage = [c.reply.usage_metadata for c in calls if c.reply and c.reply.usage_metadata]
    if not usage:
        return ""
    sent, made = sum(u["input_tokens"] for u in usage), sum(u["output_tokens"] for u in usage)
    return _(". Reported tokens: {sent:,} in, {made:,} out").format(sent=sent, made=made)


class Steps:
    """Turns steps into lines, until `room` characters are used. Model inputs may use half."""

    def __init__(self, search: Search, secrets: Secrets, room: int) -> None:
        self.search, self.secrets = search, secrets
        self.room, self.reserve = room, room // 2
        self.number = self.steps_left_out = self.inputs_left_out = 0

    def shown(self, text: str, limit: int = LINE) -> str:
        text = self.secrets.mask(text, limit)
        self.room -= len(text) + FRAME
        return text

    def lines(self, steps: tuple[Step, ...]) -> list[Line]:
        lines = []
        ran = {step.id for step in steps if isinstance(step, ToolStep)}
        for position, step in enumerate(steps):
            if self.room <= 0:
                self.steps_left_out += sum(1 for _step in walk(steps[position:]))
                break
            self.number += 1
            if isinstance(step, ToolStep):
                lines.append(self._tool(step, self.number))
                continue
            if position and not step.middleware_of:
                lines += self._not_recorded(step.messages, ran)
            lines.append(self._model(step))
        return lines

    def _not_recorded(self, messages: list[BaseMessage], ran: set[str | None]) -> list[Line]:
        """A line for each tool result that came from middleware, a person or a node, not a tool."""
        lines: list[Line] = []
        for message in reversed(messages):
            if not isinstance(message, ToolMessage) or self.room <= 0:
                break
            if message.tool_call_id not in ran:
                title = _("No tool call was recorded for {tool}.")
                title = title.format(tool=message.name) if message.name else ""
                told = _("The model was told: {text}").format(text=as_text(message.content))
                title = self.shown(title or _("No tool call was recorded."))
                lines.insert(0, Line("", title, self.shown(told)))
        return lines

    def _tool(self, call: ToolStep, number: int) -> Line:
        title = signature(call.name, call.args)
        if subagent := conventions.delegated_to(call.name, call.args):
            title = _("{tool}, handed to {agent}").format(tool=call.name, agent=subagent)
        if call.paused:
            text = _("paused")
        elif call.error:
            text = _("failed: {error}").format(error=describe(call.error))
        else:
            text = _("returned: {result}").format(result=as_text(call.result))
        return Line(
            "tool", self.shown(title), self.shown(text), number, children=self.lines(call.steps)
        )

    def _model(self, call: ModelStep) -> Line:
        if call.error or not call.reply:
            text = _("failed") if call.error else _("did not finish")
        elif asked := [each["name"] for each in call.reply.tool_calls]:
            text = _("asked for {tools}").format(tools=", ".join(asked))
        else:
            text = _("answered")
        names: dict[RequestPart, dict[str, None]] = {}
        for found in self.search.matches[id(call)]:
            if not found.inside:
                names.setdefault(found.part, {})[found.field.name] = None
        saw = "; ".join(
            _("{fields} in the {part}").format(fields=", ".join(here), part=_(PART_NAMES[part]))
            for part, here in names.items()
        )
        head = "model", self.shown(call.agent), self.shown(text), self.number, self.shown(saw)
        if self.room <= self.reserve:
            self.inputs_left_out += 1
            return Line(*head)
        count, offered = len(call.messages), len(call.tools)
        fold = ngettext("{count:,} message", "{count:,} messages", count).format(count=count)
        fold += ngettext(", {count:,} tool", ", {count:,} tools", offered).format(count=offered)
        inputs = self._inputs(call.messages)
        if call.settings.get("response_format"):
            inputs.append((_("format"), self.shown(as_text(call.settings["response_format"]))))
        offers = self.shown("\n".join(map(_offer, call.tools.items())), BLOCK)
        tools = self.secrets.mask("\n".join(call.tools), BLOCK).splitlines()
        return Line(*head, fold + tokens([call]), inputs, tools, offers)

    def _inputs(self, messages: list[BaseMessage]) -> list[tuple[str, str]]:
        """The first few, and as many of the last as fit."""
        first, rest = messages[:5], messages[5:]
        inputs = [self._input(message) for message in first]
        last: list[tuple[str, str]] = []
        while rest and len(last) < MAX_MESSAGES - 5 and (not last or self.room > self.reserve):
            last.append(self._input(rest.pop()))
        if count := len(rest):
            more = ngettext("{count:,} more message", "{count:,} more messages", count)
            inputs.append(("...", more.format(count=count) + _(", kept in the Run")))
        return inputs + last[::-1]

    def _input(self, message: BaseMessage) -> tuple[str, str]:
        asked = message.tool_calls if isinstance(message, AIMessage) else []
        parts = [as_text(message.content), *(signature(c["name"], c["args"]) for c in asked)]
        role = _(ROLES[message.type]) if message.type in ROLES else message.type
        return role, self.shown("\n".join(filter(None, parts)), BLOCK)


def _offer(tool: tuple[str, dict[str, Any]]) -> str:
    name, schema = tool
    arguments = (schema.get("parameters") or schema.get("input_schema") or {}).get("properties", {})
    first, _newline, rest = (schema.get("description") or "").strip().partition("\n")
    description = f"{first} ..." if rest else first
    return f"{name}({', '.join(arguments)}): {description}"


INNER_ROWS = 12  # For the fields inside one nested record.


class Seen(Enum):
    """The answer in a field's row. The last three mean that a search could not decide."""

    YES = auto()
    NO = auto()
    TOO_SHORT = auto()
    NO_TEXT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Row:
    """One field of the context."""

    name: str
    value: str
    seen: Seen | None
    where: str


def rows(search: Search, secrets: Secrets, most: int, is_whole: bool) -> list[Row]:
    found: dict[Field, list[Match]] = {field: [] for field in search.finders}
    for matches in search.matches.values():
        for each in matches:
            found[each.field].append(each)
    alike: dict[tuple[str, ...], list[str]] = {}
    for field in found:
        alike.setdefault(field.texts, []).append(field.name)

    def first(fields: list[Field], most: int) -> list[Field]:
        """As many as fit, in their order. Seen fields and secrets are the last to be left out."""
        if len(fields) <= most:
            return fields
        kept = set(sorted(fields, key=lambda f: (not found[f], not f.secrets))[:most])
        return [field for field in fields if field in kept]

    def row(field: Field) -> Row:
        twins = [name for name in alike[field.texts][:4] if name != field.name]
        seen, where = _answer(field, found[field], twins, search)
        if seen is Seen.NO and not is_whole:
            seen, where = Seen.UNKNOWN, _("not known: the record is incomplete")
        mask = secrets.mask
        return Row(mask(field.name, 100), mask(field.shown, 200), seen, mask(where, 400))

    groups = [list(group) for _top, group in groupby(found, lambda field: field.top)]
    share = max(1, min(INNER_ROWS, most // len(groups))) if groups else 0
    shown = first([field for group in groups for field in first(group, share)], most)
    table = [row(field) for field in shown]
    if left_out := found.keys() - set(shown):
        seen = len({field for field in left_out for each in found[field] if not each.inside})
        text = _("{fields:,} more fields are not shown. Of those, seen: {seen:,}")
        table.append(Row("...", "", None, text.format(fields=len(left_out), seen=seen)))
    return table


def _answer(field: Field, found: list[Match], twins: list[str], search: Search) -> tuple[Seen, str]:
    agents: dict[str, dict[str, None]] = {}
    for each in found:
        if not each.inside:
            agents.setdefault(_(PART_NAMES[each.part]), {})[each.agent] = None
    if agents:
        where = "; ".join(f"{part} ({', '.join(names)})" for part, names in agents.items())
        if twins:
            where += _("; not told apart from {fields}").format(fields=", ".join(twins))
        return Seen.YES, where
    if found and found[0].inside:
        return Seen.NO, _("not found, except inside {field}").format(field=found[0].inside.name)
    searched = field.secrets if field.secret else field.texts
    whole = len(searched) == len(field.texts) and all(map(searchable, searched))
    if not search.record.model_calls or (search.finders[field].needles and whole):
        return Seen.NO, _("not found")
    if field.texts:
        return Seen.TOO_SHORT, _("too short to search for")
    return Seen.NO_TEXT, _("has no text to search for")


ROOM = 100_000  # A view shows at most about this many characters of a run's text.
MAX_CALLS = 5  # More top-level calls than this are drawn as a summary.
MAX_ROWS, MAX_NOTES = 100, 20
FOOTNOTE = N_(
    "Found by searching each request for the value's text. A search misses a value that was "
    "changed on the way, or that only affected what your code did."
)
MODELS = {
    "stand-in": N_("the offline stand-in (word-matching rules, not a language model)"),
    "scripted": N_("a scripted model (fixed replies, not a language model)"),
}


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
        return _(FOOTNOTE) if any(section.rows for section in self.sections) else ""


def outline(searches: list[Search], secrets: Secrets, notes: list[str], is_whole: bool) -> Outline:
    many = len(searches) > MAX_CALLS
    drawn = searches[:1] if many else searches
    if len(notes) > MAX_NOTES:
        more = _("{count:,} more notes are in run.notes.").format(count=len(notes) - MAX_NOTES)
        notes = [*notes[:MAX_NOTES], more]
    return Outline(
        secrets.mask(_header([search.record for search in searches]), LINE),
        [secrets.mask(line, LINE) for line in _summary(searches)] if many else [],
        [_section(search, secrets, ROOM // len(drawn), is_whole) for search in drawn],
        notes,
    )


def models_named(names: Iterable[str]) -> str:
    """The line that names the models. It says so when one is not a language model."""
    models = dict.fromkeys(_(MODELS[name]) if name in MODELS else name for name in names)
    return _("Model: {models}").format(models=_(", and ").join(models)) if models else ""


def _header(records: list[Invocation]) -> str:
    calls = [call for record in records for call in record.model_calls]
    return models_named(call.model for call in calls) + tokens(calls) or _("No model was called")


def _summary(searches: list[Search]) -> list[str]:
    records = [search.record for search in searches]
    endings = Counter(map(_how_it_ended, records))
    errors = Counter(describe(record.error) for record in records if record.error)
    lines = [
        _("{count:,} calls: ").format(count=len(records))
        + ", ".join(_("{count:,} {ended}").format(count=n, ended=e) for e, n in endings.items()),
        _("Model calls: {models:,}. Tool calls: {tools:,}").format(
            models=sum(len(record.model_calls) for record in records),
            tools=sum(len(record.tool_calls) for record in records),
        ),
    ]
    for error, n in errors.most_common(3):
        text = ngettext("{count:,} call raised {error}", "{count:,} calls raised {error}", n)
        lines.append(text.format(count=n, error=error))
    seen_first = sorted(_calls_that_saw(searches).items(), key=lambda pair: pair[1] == 0)
    for name, n in seen_first[:20]:
        text = ngettext(
            "{field} was seen in {count:,} call", "{field} was seen in {count:,} calls", n
        )
        lines.append(text.format(count=n, field=name))
    return [*lines, _("The first call is below. For another, look at run.invocations[n].")]


def _how_it_ended(record: Invocation) -> str:
    if record.error:
        return _("failed")
    if record.is_unfinished:
        return _("did not finish")
    return _("paused") if record.interrupted else _("answered")


def _calls_that_saw(searches: list[Search]) -> dict[str, int]:
    """For each field that could be searched for, in how many top-level calls it was found."""
    counts: dict[str, int] = {}
    for search in searches:
        searched = [field.name for field, finder in search.finders.items() if finder.needles]
        seen = {s.field.name for found in search.matches.values() for s in found if not s.inside}
        for name in dict.fromkeys(searched):
            counts.setdefault(name, 0)
            if name in seen:
                counts[name] += 1
    return counts


def _section(search: Search, secrets: Secrets, room: int, is_whole: bool) -> Section:
    record, table = search.record, rows(search, secrets, MAX_ROWS, is_whole)
    used = sum(len(row.name + row.value + row.where) + FRAME for row in table)
    steps = Steps(search, secrets, max(room - used, room // 2))
    lines = steps.lines(record.steps)
    if steps.steps_left_out or steps.inputs_left_out:
        text = _(
            "Left out, to keep this view near {room:,} characters: {steps:,} steps, and the "
            "input of {inputs:,} model calls. All of it is kept in the Run."
        )
        counts = {"steps": steps.steps_left_out, "inputs": steps.inputs_left_out}
        lines.append(Line("", text.format(room=ROOM, **counts)))
    label, text = _ending(record)
    asked = (_("User"), secrets.mask(record.question, LINE)) if record.question else None
    seen = {s.field for found in search.matches.values() for s in found if not s.field.secret}
    return Section(
        opening=(_("Resumed"), "") if record.resumed else asked,
        lines=lines,
        ending=(label, secrets.mask(text, BLOCK)),
        failed=record.error is not None,
        rows=table,
        no_rows=_why_no_rows(record),
        values=Finder(text for field in seen for text in field.texts if searchable(text)),
    )


def _why_no_rows(record: Invocation) -> str:
    if record.copies:
        return _("The context has no fields.")
    if record.calls or record.arguments.graph or (record.failure and record.failure.reads_context):
        return _("No context: runtime.context was None.")
    return _("No model or tool ran, so the context was not recorded.")


def _ending(record: Invocation) -> tuple[str, str]:
    if record.error:
        return _("Error"), describe(record.error)
    if record.is_unfinished:
        return _("Answer"), _("(none: the call did not finish)")
    first = next(iter(record.calls), None)
    if isinstance(first, ModelStep) and all(m.type == "system" for m in first.messages):
        hint = _("The model was sent no question. The input is {shape}.")
        return _("Answer"), f"{record.answer or ''}\n" + hint.format(shape='{"messages": [...]}')
    if not record.interrupted:
        return _("Answer"), record.answer or _("(none)")
    asks = []
    for value in record.interrupts:
        if actions := conventions.approvals(value):
            calls = (signature(action["name"], action.get("args", {})) for action in actions)
            asks += [_("approval of {call}").format(call=call) for call in calls]
        else:
            asks.append(_("a reply to {question}").format(question=literal(value)))
    return _("Paused"), _("waiting for {what}").format(
        what=_(", and ").join(asks) or _("a call that resumes it")
    )
