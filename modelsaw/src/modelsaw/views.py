"""A run, a difference and an experiment's result: as HTML for a notebook, and as plain text.

An untrusted notebook loses `<style>` and theme variables, so styles are inline, backgrounds are
translucent and text keeps the theme's colour. Colour only repeats what words and borders say.
"""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from modelsaw.changes import Change
from modelsaw.finder import Finder, Span, merged
from modelsaw.language import _
from modelsaw.outline import Line, Outline, Row, models_named
from modelsaw.search import Seen
from modelsaw.secrets import Secrets

GREY = "rgba(128,128,128,0.5)"
SHADE = "background-color:rgba(128,128,128,0.12)"
MARK = "background-color:rgba(255,190,0,0.35);font-weight:bold"
WRAP = "white-space:pre-wrap;word-wrap:break-word;min-width:0"
MONO = "font-family:Menlo,Consolas,monospace"
SMALL = "font-size:12px;opacity:0.8"
CELL = f"text-align:left;padding:2px 8px;border-bottom:1px solid {GREY};{WRAP}"
MAX_MARKS = 20  # In one text.
BAND = f"{SHADE};border-radius:4px;margin:4px 0"
BANDS = {"question": BAND, "answer": BAND, "error": f"{BAND};border:2px solid rgba(220,60,60,0.8)"}
RAILS = {"model": "solid rgba(60,130,246,0.9)", "tool": "dotted rgba(22,163,110,0.9)"}


def tag(name: str, style: str, *inner: str, role: str = "") -> str:
    """An element around HTML that is already safe. `role` names it for handouts and tests."""
    classes = f' class="{role}"' if role else ""
    return f'<{name}{classes} style="{style}">{"".join(inner)}</{name}>'


def card(*inner: str, role: str) -> str:
    style = (
        f"border:1px solid {GREY};border-radius:6px;padding:8px 12px;max-width:860px;"
        "font-size:13px;line-height:1.5;text-align:left;word-wrap:break-word"
    )
    # The two extra classes stop MathJax from reading $...$ in a message as a formula.
    return tag("div", style, *inner, role=f"{role} tex2jax_ignore mathjax_ignore")


def labelled(label: str, inner: str, style: str = "", width: int = 74, role: str = "") -> str:
    # In a narrow window, the text wraps below its label.
    columns = (
        f'<div style="flex:none;width:{width}px;font-weight:bold">{escape(label)}</div>'
        f'<div style="flex:1 1 220px;{WRAP}">{inner}</div>'
    )
    return tag("div", f"display:flex;flex-wrap:wrap;padding:3px 8px;{style}", columns, role=role)


def to_html(outline: Outline) -> str:
    parts = [tag("div", SMALL, escape(outline.header), role="run-header")]
    for number, section in enumerate(outline.sections, 1):
        if len(outline.sections) > 1:
            style = f"margin-top:10px;border-top:1px solid {GREY};font-weight:bold"
            parts.append(tag("div", style, _("Call {number}").format(number=number)))
        parts += [_step(line, section.seen) for line in section.lines]
        if section.rows:
            parts.append(_table(section.rows))
    warning = "border:2px solid rgba(230,130,0,0.9);border-radius:4px;margin-top:4px"
    parts += [labelled(_("Note"), escape(note), warning, role="run-note") for note in outline.notes]
    return card(*parts, role="course-run")


def _marked(text: str, seen: Seen) -> str:
    """The text has been masked, so it holds no control character but the two that are put in."""
    for start, end in reversed(seen.spans_in(text)[:MAX_MARKS]):
        text = f"{text[:start]}\x02{text[start:end]}\x03{text[end:]}"
    html = escape(text, quote=False)
    return html.replace("\x02", f'<span style="{MARK}">').replace("\x03", "</span>")


def _step(line: Line, seen: Seen) -> str:
    text = _marked(line.text, seen)
    if not line.kind:
        return tag("div", f"padding:2px 12px;{WRAP}", f"<i>{escape(line.title)}</i>")
    if line.kind in BANDS:
        role = "" if line.kind == "question" else "run-answer"
        return labelled(line.title, text, BANDS[line.kind], role=role)
    head = tag("b", MONO, escape(line.title))
    if line.saw:
        saw = tag("span", MARK, escape(_("saw {what}").format(what=line.saw)))
        head += _(" {saw}, and").format(saw=saw)
    if line.children:
        inner = [_step(child, seen) for child in line.children]
        box = f"border:1px dashed {GREY};border-radius:4px;padding:2px 6px;margin:3px 0"
        body = head + tag("div", box, *inner) + text
    else:
        body = f"{head} {text}"
    if line.fold:
        body += tag("span", SMALL, escape(f" [{line.by}]"), role="run-by")
        inputs = [*line.inputs, (_("tools"), line.offers)] if line.tools else line.inputs
        rows = [labelled(role, _marked(said, seen), "", 80) for role, said in inputs]
        title = _("Its whole input: {size}").format(size=line.fold)
        summary = tag("summary", f"cursor:pointer;{SMALL}", title)
        shown = tag("div", f"{SHADE};font-size:12px;border-radius:4px", *rows)
        body += tag("details", "", summary, shown, role="run-input")
    rail = f"border-left:4px {RAILS[line.kind]};margin:3px 0;padding:0 4px 0 6px"
    return labelled(f"{line.number} {_(line.kind)}", body, rail, 72)


def _table(rows: list[Row]) -> str:
    question = _("Did a model see it? (by a search for its text)")
    lines = [_table_row("th", _("Context field"), _("Value"), question)]
    for row in rows:
        where = escape(row.where)
        if row.seen:
            where = tag("span", MARK, _("● seen")) + f": {where}"
        elif row.seen is False:
            where = f"○ {where}"
        name, value = tag("span", MONO, escape(row.name)), tag("span", MONO, escape(row.value))
        lines.append(_table_row("td", name, value, where))
    # With a fixed layout, a long value wraps, and cannot push the last column out of view.
    style = "border-collapse:collapse;table-layout:fixed;width:100%;margin:4px 0;font-size:13px"
    return tag("table", style, "<tbody>", *lines, "</tbody>", role="run-fields")


def _table_row(kind: str, *texts: str) -> str:
    cells = [f'<{kind} style="{CELL}">{text}</{kind}>' for text in texts]
    return tag("tr", "background-color:transparent", *cells)


def to_text(outline: Outline) -> str:
    parts = [outline.header]
    for number, section in enumerate(outline.sections, 1):
        title = _("Call {number}").format(number=number)
        parts += ["", f"=== {title} ==="] if len(outline.sections) > 1 else [""]
        parts += _steps_text(section.lines, "")
        if section.rows:
            parts += ["", _("Did a model see the context? (by a search for its text)")]
        for row in section.rows:
            where = _("SEEN: ") + row.where if row.seen else row.where
            parts.append(f"  {row.name} = {row.value}  ->  {where}")
    parts += [_hang(_("NOTE: "), note) for note in outline.notes]
    return "\n".join(parts)


def _hang(lead: str, text: str, margin: str = "") -> str:
    """Text after a lead, with its later lines lined up under the first."""
    return (margin + lead + text.replace("\n", "\n" + margin + " " * len(lead))).rstrip()


def _steps_text(lines: Sequence[Line], margin: str) -> Iterator[str]:
    for line in lines:
        lead = f"{line.number:>2}. {_(line.kind).upper():<5} " if line.number else "  * "
        if line.kind in BANDS:
            yield _hang(f"{line.title}: " if line.text else line.title, line.text)
        elif line.children:
            yield _hang(lead, line.title, margin)
            yield from _steps_text(line.children, margin + "    | ")
            yield _hang("    ", line.text, margin)
        else:
            by = f" [{line.by}]" if line.by else ""
            yield _hang(lead, f"{line.title} {line.text}{by}", margin)
        if line.saw:
            yield _hang(" " * 10 + _("SAW "), line.saw, margin)
        for role, text in line.inputs:
            yield _hang(" " * 10 + f"< {role}: ", text, margin)
        if line.tools:  # A terminal cannot fold text away, so it gets only the names.
            yield _hang(" " * 10 + f"< {_('tools')}: ", line.tools, margin)


# A difference between two runs, as a line before and a line after.

AROUND, MOST = 40, 120  # Characters shown on each side of a difference, and of the difference.
GONE, CAME = "rgba(220,60,60,{})", "rgba(22,163,110,{})"

# The text before a difference, the difference itself, and the text after.
Excerpt = tuple[str, str, str]
Pair = tuple[Excerpt, Excerpt]


def where_it_stands(change: Change) -> str:
    piece = change.before
    if piece.part is None:
        return ""
    return _("In the {part} ({agent})").format(part=str(piece.part), agent=piece.agent)


def excerpts(change: Change, secrets: Secrets) -> Pair:
    old, new = change.spans or ((0, 0), (0, 0))
    return _excerpt(change.before.text, old, secrets), _excerpt(change.after.text, new, secrets)


def quoted(text: str, value: str, secrets: Secrets) -> str:
    """The first match of a value in a text, with a little of what is around it."""
    span = min(merged(Finder(secrets=[value]).matches(text)), default=(0, 0))
    return "".join(_excerpt(text.replace("\0", " "), span, secrets))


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


def pair_html(pair: Pair) -> str:
    lines = []
    for sign, colour, (lead, middle, rest) in zip("−+", (GONE, CAME), pair, strict=True):
        marked = tag("b", f"background-color:{colour.format(0.35)}", escape(middle))
        text = escape(lead) + marked + escape(rest) if lead + middle + rest else _("(nothing)")
        style = (
            f"{MONO};{WRAP};font-size:12px;padding:1px 6px;background-color:{colour.format(0.1)}"
        )
        lines.append(tag("div", style, f"{sign} {text}"))
    return tag("div", "margin-top:2px", *lines, role="difference")


# The result of an experiment: an entry for each tool or field, and some footnotes.

MAX_LINE = 600
# A verdict begins with one of these signs, and its colour only repeats what the sign says.
STYLES = {
    "●": MARK,
    "◐": "background-color:rgba(150,90,240,0.3);font-weight:bold",
    "‖": "background-color:rgba(22,163,110,0.25);font-weight:bold",
    "?": f"border:1px dashed {GREY};font-weight:bold",
}


class Verdict(NamedTuple):
    word: str  # Such as "● ran".
    said: str = ""
    agent: str = ""


class Entry(NamedTuple):
    title: str
    verdicts: Sequence[Verdict] = ()
    remarks: Sequence[str] = ()
    pair: Pair | None = None  # A difference, already masked.


class Result:
    """A subclass says what there is to show. Everything passes through the mask here."""

    def __init__(self, secrets: Secrets, models: Iterable[str]) -> None:
        self._secrets, self._header = secrets, models_named(models)

    def _entries(self) -> Iterable[Entry]:
        raise NotImplementedError

    def _footnotes(self) -> Iterable[str]:
        raise NotImplementedError

    def _short(self, text: str, most: int = 100) -> str:
        start = self._secrets.part(text, 0, min(len(text), most))
        return start + "…" if len(text) > most else start

    def _text(self, parts: Iterable[Entry | str]) -> str:
        lines = (line for part in parts for line in _lines_of(part))
        return "\n".join(self._secrets.mask(line, MAX_LINE) for line in lines)

    def __repr__(self) -> str:
        return self._text([self._header, "", *self._entries(), "", *self._footnotes()])

    def _repr_html_(self) -> str:
        def shown(name: str, style: str, text: str) -> str:
            return tag(name, style, escape(self._secrets.mask(text, MAX_LINE), quote=False))

        parts, rule = [shown("div", SMALL, self._header)], f"border-top:1px solid {GREY}"
        for entry in self._entries():
            lines = [shown("b", MONO, entry.title)]
            for word, said, agent in entry.verdicts:
                who = shown("span", MONO, f"{agent}: ") if agent else ""
                chip = shown("span", f"{STYLES.get(word[0], '')};padding:1px 5px", word)
                about = shown("span", SMALL, said)
                lines.append(tag("div", "margin:3px 12px", who, chip, " ", about, role="verdict"))
            lines += [shown("div", f"{SMALL};margin:0 12px", text) for text in entry.remarks]
            lines.append(pair_html(entry.pair) if entry.pair else "")
            parts.append(tag("div", f"padding:5px 0;{rule};{WRAP}", *lines, role="result-entry"))
        footnotes = (shown("div", "", text) for text in self._footnotes())
        parts.append(tag("div", f"{SMALL};{rule}", *footnotes))
        return card(*parts, role=f"course-{type(self).__name__.lower()}")


def _lines_of(part: Entry | str) -> Iterator[str]:
    if isinstance(part, str):
        yield part
        return
    yield part.title
    for word, said, agent in part.verdicts:
        yield "  " + ": ".join(filter(None, [agent, word, said]))
    yield from (f"  {text}" for text in part.remarks)
    for sign, excerpt in zip("-+", part.pair or (), strict=False):
        yield f"    {sign} " + ("".join(excerpt) or _("(nothing)"))
