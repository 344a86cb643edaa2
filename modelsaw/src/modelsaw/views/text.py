"""A run as plain text, for a terminal."""

from collections.abc import Iterator

from ..language import _
from .outline import Outline, Section
from .steps import KINDS, Line
from .table import Seen


def to_text(outline: Outline) -> str:
    parts = [outline.header, *outline.summary]
    for number, section in enumerate(outline.sections, 1):
        title = _("Call {number}").format(number=number)
        parts += ["", f"=== {title} ==="] if len(outline.sections) > 1 else [""]
        parts += _section(section)
    if outline.footnote:
        parts.append(outline.footnote)
    parts += [_hang(_("NOTE: "), note) for note in outline.notes]
    return "\n".join(parts)


def _hang(lead: str, text: str, margin: str = "") -> str:
    """Text after a lead, with its later lines lined up under the first."""
    return (margin + lead + text.replace("\n", "\n" + margin + " " * len(lead))).rstrip()


def _section(section: Section) -> Iterator[str]:
    if section.opening:
        label, question = section.opening
        yield _hang(f"{label}: " if question else label, question)
    yield from _steps(section.lines, "")
    yield _hang(f"{section.ending[0]}: ", section.ending[1])
    yield ""
    if not section.rows:
        yield section.no_rows
        return
    yield _("Did a model see the context?")
    for row in section.rows:
        where = _("SEEN: ") + row.where if row.seen is Seen.YES else row.where
        yield f"  {row.name} = {row.value}  ->  {where}"


def _steps(lines: list[Line], margin: str) -> Iterator[str]:
    for line in lines:
        lead = f"{line.number:>2}. {_(KINDS[line.kind]).upper():<5} " if line.kind else "    "
        if line.children:
            yield _hang(lead, line.title, margin)
            yield from _steps(line.children, margin + "    | ")
            yield _hang("    ", line.text, margin)
        else:
            yield _hang(lead, f"{line.title} {line.text}", margin)
        if line.saw:
            yield _hang(" " * 10 + _("SAW "), line.saw, margin)
        for role, text in line.inputs:
            yield _hang(" " * 10 + f"< {role}: ", text, margin)
        if line.tools:  # A terminal cannot fold text away, so it gets only the names.
            yield _hang(" " * 10 + f"< {_('tools')}: ", ", ".join(line.tools), margin)
