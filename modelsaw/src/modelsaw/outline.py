"""What a view of a run says. `views` only lays this out, as text or as HTML.

Every string here has been masked and shortened, so neither form can show a secret.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from modelsaw import upstream
from modelsaw.language import N_, _, ngettext
from modelsaw.record import Invocation, ModelStep, Step, ToolStep, as_text
from modelsaw.search import Named, Seen, searched_for
from modelsaw.secrets import Secrets, describe
from modelsaw.values import literal

LINE, BLOCK = 400, 3000  # Characters shown of a text: on a step's line, and in its folded input.
MAX_MESSAGES = 60  # The most messages that are shown for one model call.
FRAME = 100  # Each line counts as this many extra characters, for its markup.
ROLES = {
    "system": N_("system"),
    "human": N_("user"),
    "ai": N_("model"),
    "AIMessageChunk": N_("model"),
    "tool": N_("tool result"),
}


class Line(NamedTuple):
    """One step, or how a call began or ended."""

    kind: str  # "model", "tool", "question", "answer", "error", or "" for a remark.
    title: str
    text: str = ""
    number: int = 0
    saw: str = ""  # The context fields that were found in the request.
    by: str = ""  # The model that answered.
    fold: str = ""  # The size of the input, shown while the input is folded away.
    inputs: Sequence[tuple[str, str]] = ()
    tools: str = ""  # Those offered, by name.
    offers: str = ""  # The same tools, with a line of description for each.
    children: Sequence[Any] = ()  # More lines.


def signature(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={literal(value)}' for key, value in args.items())})"


class Steps:
    """Turns steps into lines, until `room` characters are used. Model inputs may use half."""

    def __init__(self, seen: Seen, secrets: Secrets, room: int) -> None:
        self.seen, self.secrets = seen, secrets
        self.room, self.reserve = room, room // 2
        self.number = 0

    def shown(self, text: str, limit: int = LINE) -> str:
        text = self.secrets.mask(text, limit)
        self.room -= len(text) + FRAME
        return text

    def lines(self, steps: list[Step]) -> list[Line]:
        lines: list[Line] = []
        for step in steps:
            if self.room <= 0:
                text = _(
                    "Some of this is left out, to keep the view short. All of it is kept in the "
                    "Run."
                )
                return [*lines, Line("", text)]
            self.number += 1
            lines.append(self._tool(step) if isinstance(step, ToolStep) else self._model(step))
        return lines

    def _tool(self, call: ToolStep) -> Line:
        title = signature(call.name, call.args)
        if subagent := upstream.delegated_to(call.name, call.args):
            title = _("{tool}, handed to {agent}").format(tool=call.name, agent=subagent)
        if call.paused:
            text = _("paused")
        elif call.error:
            text = _("failed: {error}").format(error=describe(call.error))
        else:
            text = _("returned: {result}").format(result=as_text(call.result))
        return Line(
            N_("tool"),
            self.shown(title),
            self.shown(text),
            self.number,
            children=self.lines(call.steps),
        )

    def _model(self, call: ModelStep) -> Line:
        if call.error or not call.reply:
            text = _("failed") if call.error else _("did not finish")
        elif asked := [each["name"] for each in call.asked]:
            text = _("asked for {tools}").format(tools=", ".join(asked))
        else:
            text = _("answered")
        saw = _listed(self.seen.fields_in[call], _("{names} in the {part}"))
        count, offered = len(call.messages), len(call.tools)
        fold = ngettext("{count:,} message", "{count:,} messages", count).format(count=count)
        fold += ngettext(", {count:,} tool", ", {count:,} tools", offered).format(count=offered)
        inputs = self._inputs(call.messages)
        if call.settings.get("response_format"):
            inputs.append((_("format"), self.shown(as_text(call.settings["response_format"]))))
        return Line(
            N_("model"),
            self.shown(call.agent),
            self.shown(text),
            self.number,
            self.shown(saw),
            by=self.shown(_(call.answered_by)),
            fold=fold,
            inputs=inputs,
            tools=self.shown(", ".join(call.tools), BLOCK),
            offers=self.shown("\n".join(map(_offer, call.tools.items())), BLOCK),
        )

    def _inputs(self, messages: list[BaseMessage]) -> list[tuple[str, str]]:
        """As many of the last as fit, and the first, which is often the system prompt."""
        rest, last = list(messages), list[tuple[str, str]]()
        while rest and len(last) < MAX_MESSAGES and self.room > self.reserve:
            last.append(self._input(rest.pop()))
        first = [self._input(rest.pop(0))] if rest and last else []
        gap = [("...", _("(the rest is kept in the Run)"))] if rest else []
        return first + gap + last[::-1]

    def _input(self, message: BaseMessage) -> tuple[str, str]:
        asked = vars(message).get("tool_calls", [])
        parts = [as_text(message.content), *(signature(c["name"], c["args"]) for c in asked)]
        role = _(ROLES.get(message.type, message.type))
        return role, self.shown("\n".join(filter(None, parts)), BLOCK)


def _listed(found: Iterable[Named], form: str) -> str:
    """Each part with its names, such as "room, wing in the system prompt"."""
    names: dict[str, list[str]] = {}
    for part, name in dict.fromkeys(found):
        names.setdefault(part, []).append(name)
    return "; ".join(form.format(part=part, names=", ".join(names[part])) for part in names)


def _offer(tool: tuple[str, dict[str, Any]]) -> str:
    name, schema = tool
    first, _newline, rest = (schema.get("description") or "").strip().partition("\n")
    description = f"{first} ..." if rest else first
    return f"{name}({', '.join(upstream.parameters_of(schema))}): {description}"


class Row(NamedTuple):
    """One field of the context."""

    name: str
    value: str
    seen: bool | None  # None if a search could not decide.
    where: str


def rows(record: Invocation, seen: Seen, secrets: Secrets, is_whole: bool) -> list[Row]:
    """If the fields do not all fit, those that were seen are kept, and then the outermost."""
    found = seen.agents_of
    ranked = sorted(record.fields, key=lambda each: (each not in found, each.name.count(".")))
    table, mask = [], secrets.mask
    for field in sorted(ranked[:MAX_ROWS], key=record.fields.index):
        is_seen: bool | None = None
        if field in found:
            is_seen, where = True, _listed(found[field], "{part} ({names})")
        elif not field.texts:
            where = _("has no text to search for")
        elif record.model_calls and set(field.texts) - set(searched_for(field)):
            where = _("too short to search for")
        elif not is_whole:
            where = _("not known: the record is incomplete")
        else:
            is_seen, where = False, _("not found")
        table.append(Row(mask(field.name, 100), mask(field.shown, 200), is_seen, mask(where, LINE)))
    if left_out := len(ranked[MAX_ROWS:]):
        table.append(
            Row("...", "", None, _("{count:,} more fields are not shown.").format(count=left_out))
        )
    return table


ROOM = 100_000  # A view shows at most about this many characters of a run's text.
MAX_CALLS = 5  # More top-level calls than this are drawn as a summary.
MAX_ROWS, MAX_NOTES = 100, 20
MODELS = {
    N_("stand-in"): N_("the offline stand-in (word-matching rules, not a language model)"),
    "every-tool": N_("a test model that calls every tool (not a language model)"),
    N_("scripted"): N_("a scripted model (fixed replies, not a language model)"),
}


class Section(NamedTuple):
    """One top-level call."""

    lines: list[Line]
    rows: list[Row]
    seen: Seen  # For the HTML view to mark those values.


class Outline(NamedTuple):
    header: str
    sections: list[Section]
    notes: list[str]


def outline(
    records: list[Invocation], secrets: Secrets, notes: list[str], is_whole: bool
) -> Outline:
    drawn = records[:1] if len(records) > MAX_CALLS else records
    sections = [_section(record, secrets, ROOM // len(drawn), is_whole) for record in drawn]
    if drawn is not records:
        sections[0].lines.insert(0, _summary(records))
    header = models_named(call.answered_by for record in records for call in record.model_calls)
    header = secrets.mask(header or _("No model was called"), LINE)
    return Outline(header, sections, notes[:MAX_NOTES])


def models_named(names: Iterable[str]) -> str:
    """The line that names the models. It says so when one is not a language model."""
    models = dict.fromkeys(_(MODELS.get(name, name)) for name in names)
    return _("Model: {models}").format(models=_(", and ").join(models)) if models else ""


def _summary(records: list[Invocation]) -> Line:
    counted = Counter(_ending(record)[0] for record in records)
    endings = ", ".join(f"{name} {count:,}" for name, count in sorted(counted.items()))
    text = _(
        "{count:,} calls. They ended with: {endings}\n"
        "The first call is below. For another, look at run.invocations[n]."
    )
    return Line("", text.format(count=len(records), endings=endings))


def _section(record: Invocation, secrets: Secrets, room: int, is_whole: bool) -> Section:
    seen = Seen(record, secrets)
    lines = Steps(seen, secrets, room).lines(record.steps)
    if record.resumed:
        lines.insert(0, Line("question", _("Resumed")))
    elif record.question:
        lines.insert(0, Line("question", _("User"), secrets.mask(record.question, LINE)))
    label, text = _ending(record)
    lines.append(Line("error" if record.error else "answer", label, secrets.mask(text, BLOCK)))
    if not record.fields:
        empty, none = _("The context has no fields."), _("No context: runtime.context was None.")
        lines.append(Line("", none if record.context is None else empty))
    return Section(lines, rows(record, seen, secrets, is_whole), seen)


def _ending(record: Invocation) -> tuple[str, str]:
    if record.error:
        return _("Error"), describe(record.error)
    if record.is_unfinished:
        return _("Answer"), _("(none: the call did not finish)")
    if not record.interrupted:
        return _("Answer"), record.answer or _("(none)")
    asks = []
    for value in record.interrupts:
        if actions := upstream.approvals(value):
            calls = (signature(action["name"], action.get("args", {})) for action in actions)
            asks += [_("approval of {call}").format(call=call) for call in calls]
        else:
            asks.append(_("a reply to {question}").format(question=literal(value)))
    return _("Paused"), _("waiting for {what}").format(
        what=_(", and ").join(asks) or _("a call that resumes it")
    )
