"""A trace, drawn: a row for each field, with its first difference before and after."""

from dataclasses import dataclass
from html import escape

from ..findings.changes import Change
from ..findings.secrets import Secrets
from ..language import N_, _
from ..record.steps import Invocation
from ..record.values import MASK
from ..record.writing import literal
from ..views.difference import Excerpt, excerpts, pair_html, pair_text, where_it_stands
from ..views.html import GREY, MARK, MONO, SMALL, WRAP, card, tag
from ..views.outline import models_named
from .effects import Effect, Verdict, Why

VERDICTS = {
    Verdict.SHOWN: ("●", N_("shown"), N_("its text is in a request")),
    Verdict.SHAPED: ("◐", N_("shaped"), N_("it changed a request, without its text")),
    Verdict.NO_EFFECT: ("○", N_("no effect"), N_("no request changed")),
    Verdict.UNDECIDED: ("?", N_("undecided"), ""),
}
CHIPS = {
    Verdict.SHOWN: MARK,
    Verdict.SHAPED: "background-color:rgba(150,90,240,0.3);font-weight:bold",
    Verdict.NO_EFFECT: "",
    Verdict.UNDECIDED: f"border:1px dashed {GREY};font-weight:bold",
}
REASONS = {
    Why.A_PLACE: N_("A path or an address is never invented. Give another with vary=."),
    Why.NO_OTHER_VALUE: N_("No other value could be made. Give one with vary=."),
    Why.RUN_FAILED: N_(
        "The run with the other value failed: {detail}. Give one that works with vary=."
    ),
    Why.NOISE: N_(
        "Two runs with the same context differ too, which hides the answer. "
        "Let build make fresh test data, and fix what is random with a seed."
    ),
    Why.ANOTHER_MODEL: N_(
        "The agent calls a model that build was not given: {detail}. Only that one can be "
        "replayed, so use it for every call."
    ),
    Why.CARRIED_OVER: N_(
        "History carried over from one run to the next. "
        "Make the checkpointer and the store inside build."
    ),
    Why.REPLAY_FAILED: N_(
        "A second run with the same context failed: {detail}. Let build make fresh test data."
    ),
    Why.NO_MODEL_CALL: N_("No model was called, so there is no request to compare."),
}
REACHED = {"model": N_("model"), "state": N_("state"), "store": N_("store"), "stream": N_("stream")}
ELSEWHERE = {"state": N_("In state"), "store": N_("In the store"), "stream": N_("In the stream")}
LIMITS = N_(
    "This speaks of one input and the values shown. An invented text passes no test such as "
    'role == "manager", so give one that does with vary=. The tools really ran each time.'
)
PAUSED = N_(" The run paused, and nothing after the pause was tried.")


def reason(effect: Effect) -> str:
    return (
        _(REASONS[effect.why]).format(detail=effect.detail[:300].rstrip(".")) if effect.why else ""
    )


@dataclass(frozen=True)
class Row:
    name: str
    values: str
    verdict: Verdict
    meaning: str
    reached: str
    where: str
    pair: tuple[Excerpt, Excerpt] | None


class Drawing:
    def __init__(self, effects: list[Effect], first: Invocation | None, secrets: Secrets) -> None:
        self.effects, self.first, self.secrets = effects, first, secrets

    def _frame(self) -> tuple[str, str]:
        models = models_named(call.model for call in self.first.model_calls) if self.first else ""
        header = _("{models}. Called once, then replayed with one field changed at a time.")
        paused = _(PAUSED) if self.first and self.first.interrupted else ""
        return self.secrets.mask(header.format(models=models)) if models else "", _(LIMITS) + paused

    def _row(self, effect: Effect) -> Row:
        def shown(value: object) -> str:
            text = MASK if effect.secret else literal(value, most=12)
            return self.secrets.part(text, 0, min(len(text), 40)) + "…" * (len(text) > 40)

        values = shown(effect.value)
        if effect.tried:
            values += f" → {', '.join(map(shown, effect.tried[:8]))}"
        meaning = _(VERDICTS[effect.verdict][2]) if VERDICTS[effect.verdict][2] else ""
        meaning = ". ".join(filter(None, [meaning, self.secrets.mask(reason(effect))]))
        places = [_(name) for where, name in REACHED.items() if where in effect.changes]
        places += [_("perhaps {place}").format(place=_(REACHED[w])) for w in sorted(effect.unsure)]
        reached = _("Reached: {places}").format(places=", ".join(places)) if places else ""
        where, pair = "", None
        for place, found in list(effect.changes.items())[:1]:
            where = self.secrets.mask(where_it_stands(found[0]) or _(ELSEWHERE[place]))
            pair = excerpts(found[0], self.secrets)
            if effect.secret or self._near_a_secret(place, found[0]):
                where, pair = where + _(": masked, since a secret changes it"), None
        name = self.secrets.mask(effect.name, 100)
        return Row(name, values, effect.verdict, meaning, reached, where, pair)

    def _near_a_secret(self, place: str, change: Change) -> bool:
        """An encoding of a secret is as good as the secret, and no search would mask it."""
        hidden = (e for e in self.effects if e.secret or self._holds_a_secret(e))
        return any(c.key == change.key for e in hidden for c in e.changes.get(place, ()))

    def _holds_a_secret(self, effect: Effect) -> bool:
        return MASK in literal(effect.value)

    def text(self) -> str:
        header, limits = self._frame()
        lines = [header, ""] if header else []
        for row in map(self._row, self.effects):
            word = _(VERDICTS[row.verdict][1]).upper()
            lines += [f"{row.name} = {row.values}", f"  {word}: {row.meaning}"]
            lines += [f"  {text}" for text in (row.reached, row.where) if text]
            lines += pair_text(row.pair, "    ") if row.pair else []
        return "\n".join([*lines, "", limits])

    def html(self) -> str:
        header, limits = self._frame()
        rows = []
        for row in map(self._row, self.effects):
            sign, word, _meaning = VERDICTS[row.verdict]
            chip = tag("span", f"{CHIPS[row.verdict]};padding:1px 5px", f"{sign} {_(word)}")
            field = tag("b", MONO, escape(row.name)) + " " + tag("span", MONO, escape(row.values))
            about = ". ".join(filter(None, [row.meaning, row.reached]))
            body = [tag("div", "", field), tag("div", SMALL, escape(about))]
            body += [tag("div", SMALL, escape(row.where))] if row.where else []
            body += [pair_html(row.pair)] if row.pair else []
            left = tag("div", "flex:none;width:104px", chip)
            right = tag("div", f"flex:1 1 220px;{WRAP}", *body)
            style = f"display:flex;flex-wrap:wrap;padding:5px 0;border-top:1px solid {GREY}"
            rows.append(tag("div", style, left, right, role="trace-row"))
        footnote = tag("div", f"{SMALL};border-top:1px solid {GREY}", escape(limits, quote=False))
        return card(tag("div", SMALL, escape(header)), *rows, footnote, role="course-trace")
