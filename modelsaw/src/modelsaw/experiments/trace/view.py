"""A trace, drawn: a row for each field, with its first difference before and after."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from modelsaw import conventions
from modelsaw.changes import Change
from modelsaw.difference import Excerpt, excerpts, pair_html, pair_text, where_it_stands
from modelsaw.experiments.recorder import ExperimentRecorder
from modelsaw.experiments.trace.effects import MODEL, STATE, STORE, STREAM, Effect, Verdict
from modelsaw.fields import fields
from modelsaw.language import N_, _
from modelsaw.outline import models_named
from modelsaw.secrets import Secrets
from modelsaw.values import MASK, literal
from modelsaw.views import GREY, MARK, MONO, SMALL, WRAP, card, tag

VERDICTS = {
    Verdict.SHOWN: ("●", N_("shown"), N_("its text is in a request")),
    Verdict.SHAPED: ("◐", N_("shaped"), N_("it changed a request, but its text is not in it")),
    Verdict.NO_EFFECT: ("○", N_("no effect"), N_("no request changed")),
    Verdict.UNDECIDED: ("?", N_("undecided"), N_("no request changed with a made-up value")),
}
CHIPS = {
    Verdict.SHOWN: MARK,
    Verdict.SHAPED: "background-color:rgba(150,90,240,0.3);font-weight:bold",
    Verdict.NO_EFFECT: "",
    Verdict.UNDECIDED: f"border:1px dashed {GREY};font-weight:bold",
}
NAMES = {MODEL: N_("model"), STATE: N_("state"), STORE: N_("store"), STREAM: N_("stream")}
ELSEWHERE = {STATE: N_("In state"), STORE: N_("In the store"), STREAM: N_("In the stream")}
MAX_REASON, MAX_VALUE, MAX_VALUES = 600, 40, 8


def _made_up(names: list[str]) -> str:
    return _(
        "A made-up value can show an effect, but cannot rule one out. To decide {fields}, give "
        'real values in vary, as in vary={{"{first}": ...}}.'
    ).format(fields=", ".join(names), first=names[0])


def why_undecided(effect: Effect, secrets: Secrets) -> str:
    why = next(iter(effect.doubts.values()), _made_up([effect.name]) if effect.is_made_up else "")
    return secrets.mask(why, MAX_REASON)


@dataclass(frozen=True)
class Row:
    name: str
    values: str
    verdict: Verdict
    word: str
    meaning: str
    reached: str
    where: str
    pair: tuple[Excerpt, Excerpt] | None


class Drawing:
    def __init__(self, effects: list[Effect], first: ExperimentRecorder, secrets: Secrets) -> None:
        self.effects, self.secrets = effects, secrets
        self.models = [call.model for call in first.model_calls]
        offered = {name: None for call in first.model_calls for name in call.tools}
        replies = [call.reply for call in first.model_calls if call.reply]
        called = {each["name"] for reply in replies for each in reply.tool_calls}
        left_out = called | conventions.built_in_names(offered)
        self.uncalled = [name for name in offered if name not in left_out]

    def _header(self) -> str:
        header = _("{models}. Called once, then replayed with one field changed at a time.")
        return (
            self.secrets.mask(header.format(models=models_named(self.models)))
            if self.models
            else ""
        )

    def _footnotes(self) -> Iterator[str]:
        undecided = [each for each in self.effects if each.verdict is Verdict.UNDECIDED]
        if names := [each.name for each in undecided if MODEL not in each.doubts]:
            yield self.secrets.mask(_made_up(names), MAX_REASON)
        yield _("These verdicts hold only for this one input and the values shown.")
        if self.uncalled:
            text = _("They say nothing about the tools that were not called: {tools}.")
            yield self.secrets.mask(text.format(tools=", ".join(self.uncalled)), MAX_REASON)

    def _values(self, effect: Effect) -> str:
        def shown(value: object) -> str:
            text = MASK if effect.secret else literal(value, most=12)
            start = self.secrets.part(text, 0, min(len(text), MAX_VALUE))
            return start + "…" if len(text) > MAX_VALUE else start

        others = ", ".join(map(shown, effect.tried[:MAX_VALUES]))
        return f"{shown(effect.value)} → {others}" if others else shown(effect.value)

    def _row(self, effect: Effect) -> Row:
        _sign, word, meaning = VERDICTS[effect.verdict]
        word, meaning = _(word), _(meaning)
        if effect.verdict is Verdict.NO_EFFECT and (effect.changes or effect.doubts):
            word = _("no effect on the model")
        if MODEL in effect.doubts:
            meaning = why_undecided(effect, self.secrets)
        where, pair = self._first_difference(effect)
        name, values = self.secrets.mask(effect.name, 100), self._values(effect)
        return Row(name, values, effect.verdict, word, meaning, _reached(effect), where, pair)

    def _first_difference(self, effect: Effect) -> tuple[str, tuple[Excerpt, Excerpt] | None]:
        if not effect.changes:
            return "", None
        destination, (change, *_others) = next(iter(effect.changes.items()))
        where = self.secrets.mask(where_it_stands(change) or _(ELSEWHERE[destination]))
        if self._a_secret_changes(destination, change):
            return where + _(": masked, since a secret changes it"), None
        return where, excerpts(change, self.secrets)

    def _a_secret_changes(self, destination: str, change: Change) -> bool:
        """Whether a secret changes this text. It may then hold a hash that `mask` misses."""
        secret = [e for e in self.effects if e.secret or fields({"value": [e.value]})[0].secrets]
        changed = (each for effect in secret for each in effect.changes.get(destination, ()))
        return any(each.key == change.key for each in changed)

    def _lines(self, effect: Effect) -> list[str]:
        row = self._row(effect)
        lines = [f"{row.name} = {row.values}", f"  {row.word.upper()}: {row.meaning}"]
        lines += [f"  {text}" for text in (row.reached, row.where) if text]
        return lines + (pair_text(row.pair, "    ") if row.pair else [])

    def failure(self, effects: list[Effect]) -> str:
        """The message of `assert_no_effect`."""
        lines = [_("Not every field is proved to have no effect.")]
        for effect in effects:
            lines += self._lines(effect)
            if effect.changes:
                lines.append(
                    "  " + _("Use it inside a tool, and keep it out of prompts, results and state.")
                )
            elif MODEL not in effect.doubts:
                lines.append("  " + why_undecided(effect, self.secrets))
        return "\n".join(lines)

    def text(self) -> str:
        lines = [self._header(), ""] if self.models else []
        lines += [line for effect in self.effects for line in self._lines(effect)]
        return "\n".join([*lines, "", *self._footnotes()])

    def html(self) -> str:
        rows = [_row_html(self._row(effect)) for effect in self.effects]
        notes = (tag("div", "", escape(text, quote=False)) for text in self._footnotes())
        below = tag("div", f"{SMALL};border-top:1px solid {GREY}", *notes)
        return card(tag("div", SMALL, escape(self._header())), *rows, below, role="course-trace")


def _reached(effect: Effect) -> str:
    sentences = []
    if effect.changes:
        names = ", ".join(_(NAMES[each]) for each in effect.changes)
        sentences.append(_("Reached: {names}").format(names=names))
    if effect.doubts and MODEL not in effect.doubts:
        names = ", ".join(_(NAMES[each]) for each in effect.doubts)
        sentences.append(_("Not known: {names}").format(names=names))
    return ". ".join(sentences)


def _row_html(row: Row) -> str:
    sign = VERDICTS[row.verdict][0]
    chip = tag("span", f"{CHIPS[row.verdict]};padding:1px 5px", f"{sign} {row.word}")
    field = tag("b", MONO, escape(row.name)) + " " + tag("span", MONO, escape(row.values))
    lines = (tag("div", SMALL, escape(t)) for t in (row.meaning, row.reached, row.where) if t)
    pair = pair_html(row.pair) if row.pair else ""
    left = tag("div", "flex:none;width:104px", chip)
    right = tag("div", f"flex:1 1 220px;{WRAP}", tag("div", "", field), *lines, pair)
    style = f"display:flex;flex-wrap:wrap;padding:5px 0;border-top:1px solid {GREY}"
    return tag("div", style, left, right, role="trace-row")
