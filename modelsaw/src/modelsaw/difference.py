"""One difference between two runs, as a line before and a line after."""

from dataclasses import replace
from html import escape

from modelsaw.changes import Change, Spans
from modelsaw.finder import Span
from modelsaw.language import _
from modelsaw.notes import PART_NAMES
from modelsaw.secrets import Secrets
from modelsaw.views import MONO, WRAP, tag

AROUND, MOST = 40, 120  # Characters shown on each side of a difference, and of the difference.
GONE, CAME = "rgba(220,60,60,{})", "rgba(22,163,110,{})"

# The text before a difference, the difference itself, and the text after.
Excerpt = tuple[str, str, str]


def where_it_stands(change: Change) -> str:
    piece = change.before
    if piece.part is None:
        return ""
    return _("In the {part} ({agent})").format(part=_(PART_NAMES[piece.part]), agent=piece.agent)


def split(change: Change) -> list[Change]:
    """The differences in one text, in groups that each fit in one pair of excerpts."""
    groups: list[Spans] = []
    for old, new in change.spans:
        if groups and _can_join(groups[-1], old, new, change.before.text):
            groups[-1].append((old, new))
        else:
            groups.append([(old, new)])
    return [replace(change, spans=group) for group in groups]


def _can_join(group: Spans, old: Span, new: Span, old_text: str) -> bool:
    """Whether a difference is close after a group, on its line, and would not make it too long."""
    (first_old, first_new), (last_old, _last_new) = group[0], group[-1]
    between = old_text[last_old[1] : old[0]]
    length = max(old[1] - first_old[0], new[1] - first_new[0])
    return len(between) <= AROUND and "\n" not in between and length <= MOST


def characters_left_out(group: Change) -> int:
    """For a difference too long to show whole, how many characters its shorter side has left."""
    shorter = min(end - start for start, end in group.spans[0])
    return max(0, shorter - MOST)


def excerpts(change: Change, secrets: Secrets) -> tuple[Excerpt, Excerpt]:
    """The first difference, with any that follow closely."""
    close = [pair for pair in change.spans if pair[0][0] - change.spans[0][0][0] < MOST]
    (old_start, _end), (new_start, _end) = close[0]
    return (
        _excerpt(change.before.text, (old_start, close[-1][0][1]), secrets),
        _excerpt(change.after.text, (new_start, close[-1][1][1]), secrets),
    )


def _excerpt(text: str, span: Span, secrets: Secrets) -> Excerpt:
    start, end = span[0], min(span[1], span[0] + MOST)
    is_cut_short = end < span[1]
    first = max(0, start - AROUND)
    last = end if is_cut_short else min(len(text), end + AROUND)
    stretches = (first, start), (start, end), (end, last)
    lead, middle, rest = (secrets.part(text, *each).replace("\n", "↵") for each in stretches)
    if first > 0:
        lead = "…" + lead
    if last < len(text):
        rest += "…"
    return lead, middle, rest


def pair_text(pair: tuple[Excerpt, Excerpt], margin: str) -> list[str]:
    lines = ("".join(excerpt) or _("(nothing)") for excerpt in pair)
    return [f"{margin}{sign} {line}" for sign, line in zip("-+", lines, strict=True)]


def pair_html(pair: tuple[Excerpt, Excerpt]) -> str:
    lines = []
    for sign, colour, (lead, middle, rest) in zip("−+", (GONE, CAME), pair, strict=True):
        marked = tag("b", f"background-color:{colour.format(0.35)}", escape(middle))
        text = escape(lead) + marked + escape(rest) if lead + middle + rest else _("(nothing)")
        style = (
            f"{MONO};{WRAP};font-size:12px;padding:1px 6px;background-color:{colour.format(0.1)}"
        )
        lines.append(tag("div", style, f"{sign} {text}"))
    return tag("div", "margin-top:2px", *lines, role="difference")
