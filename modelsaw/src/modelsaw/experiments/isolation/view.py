"""The result of `isolation()`, drawn: the first leak as a difference, then a row for each tool."""

from collections.abc import Collection, Iterator
from html import escape

from modelsaw.difference import pair_html, pair_text
from modelsaw.experiments.isolation.result import Leak, Result
from modelsaw.language import N_, _
from modelsaw.outline import models_named
from modelsaw.views import GREY, MONO, SMALL, WRAP, card, tag

LEAK, ISOLATED, UNPROVEN = N_("● leak"), N_("○ isolated"), N_("? unproven")
CHIPS = {
    LEAK: "background-color:rgba(220,60,60,0.3);font-weight:bold",
    ISOLATED: "background-color:rgba(22,163,110,0.25)",
    UNPROVEN: f"border:1px dashed {GREY};font-weight:bold",
}
MAX_LEAKS = 4  # How many leaks an assertion's message shows in full.

Row = tuple[str, str, str]  # A name, a verdict and an explanation.


def _direction(leak: Leak) -> str:
    text = f"users[{1 - leak.user}] → users[{leak.user}] ({leak.agent})"
    return text + _(", after {tool}").format(tool=leak.caused_by) if leak.caused_by else text


def _rows(result: Result) -> Iterator[Row]:
    by_name: dict[str, list[Leak]] = {tool: [] for tool in result.tools}
    for leak in result.leaks:
        by_name.setdefault(leak.tool or leak.part, []).append(leak)
    for name, leaks in by_name.items():
        caused = [leak.tool or leak.part for leak in result.leaks if leak.caused_by == name]
        if leaks:
            yield name, LEAK, "; ".join(dict.fromkeys(map(_direction, leaks)))
        elif caused:
            said = _("It changed what the other user gets from {tool}.")
            yield name, LEAK, said.format(tool=caused[0])
        elif name in result.unproven:
            yield name, UNPROVEN, result.unproven[name]
        else:
            said = _("Its reply depends on the caller's own data, and not the other's.")
            yield name, ISOLATED, said


def _not_tried(result: Result, excused: Collection[str] = ()) -> list[str]:
    text = _("? Not tried inside {name}: {reason}")
    closed = [(name, why) for name, why in result.not_entered.items() if name not in excused]
    return [*(text.format(name=name, reason=why) for name, why in closed), *result.undecided]


def _footnotes(result: Result) -> list[str]:
    lines = _not_tried(result)
    if not result.leaks:
        lines.append(_("No trial changed what either user's model was sent."))
    return [
        *lines,
        _("These results hold only for these two users and the arguments that were tried."),
    ]


def _leak_lines(leak: Leak) -> list[str]:
    return [leak.sentence, *pair_text(leak.excerpts, "    ")]


def failure(result: Result, allow_unproven: Collection[str], allow_shared: Collection[str]) -> str:
    """The failure message of `assert_isolated`. It is empty if the assertion passes."""
    leaks = [leak for leak in result.leaks if leak.tool not in allow_shared]
    if leaks:
        # Show one leak for each tool or part, since the same leak appears in both directions and in
        # each agent.
        by_part: dict[str, Leak] = {}
        for leak in leaks:
            by_part.setdefault(leak.tool or leak.part, leak)
        shown = list(by_part.values())[:MAX_LEAKS]
        lines = [_("The two users are not isolated.")]
        lines += [line for leak in shown for line in _leak_lines(leak)]
        if more := list(by_part)[MAX_LEAKS:]:
            lines.append(_("There are also leaks in {names}.").format(names=", ".join(more)))
        return "\n".join([*lines, *dict.fromkeys(leak.advice for leak in shown)])
    excused = {*allow_unproven, *allow_shared}
    lines = [f"{tool}: {why}" for tool, why in result.unproven.items() if tool not in excused]
    if lines:
        lines.append(
            _(
                "Give each user test data in build, and ids that exist in args. If a tool holds no "
                "user's data, name it in allow_unproven. That tool is then trusted without a "
                "test, so check that it uses no cache at module level, which gives the same result."
            )
        )
    lines += _not_tried(result, excused)
    if not lines:
        return ""
    return "\n".join([_("No leak was found, but isolation is not proved."), *lines])


def text(result: Result) -> str:
    lines = [models_named(["scripted"]), ""]
    if result.leaks:
        lines += [*_leak_lines(result.leaks[0]), result.leaks[0].advice, ""]
    lines += [f"{name}  {_(verdict)}: {said}" for name, verdict, said in _rows(result)]
    return "\n".join([*lines, "", *_footnotes(result)])


def html(result: Result) -> str:
    parts = [tag("div", SMALL, models_named(["scripted"]))]
    if result.leaks:
        leak = result.leaks[0]
        sentence = tag("div", f"font-weight:bold;{WRAP}", escape(leak.sentence))
        advice = tag("div", f"{SMALL};margin-top:2px", escape(leak.advice))
        inner = sentence, pair_html(leak.excerpts), advice
        parts.append(tag("div", "margin:4px 0 8px", *inner, role="isolation-leak"))
    for name, verdict, said in _rows(result):
        chip = tag("span", f"{CHIPS[verdict]};padding:1px 5px", _(verdict))
        about = tag("b", MONO, escape(name)), tag("div", SMALL, escape(said))
        cells = (
            tag("div", "flex:none;width:104px", chip),
            tag("div", f"flex:1 1 220px;{WRAP}", *about),
        )
        style = f"display:flex;flex-wrap:wrap;padding:5px 0;border-top:1px solid {GREY}"
        parts.append(tag("div", style, *cells, role="isolation-row"))
    notes = (tag("div", "", escape(line, quote=False)) for line in _footnotes(result))
    parts.append(tag("div", f"{SMALL};border-top:1px solid {GREY}", *notes))
    return card(*parts, role="course-isolation")
