"""What a view of a run says. The text and HTML views only lay this out.

Every string here has been masked and shortened, so neither view can show a secret.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..findings.finder import Finder, searchable
from ..findings.search import Search
from ..findings.secrets import Secrets, describe
from ..language import N_, _, ngettext
from ..record.steps import Invocation, ModelStep
from ..record.writing import literal
from ..upstream import conventions
from .steps import BLOCK, FRAME, LINE, Line, Steps, signature, tokens
from .table import Row, rows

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
