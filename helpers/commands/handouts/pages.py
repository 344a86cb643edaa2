"""Whole handouts as self-contained HTML. Their content all comes from the notebooks."""

from html import escape
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from helpers.commands.handouts.cells import code, lesson_html, markdown, soup
from helpers.commands.lesson_files import number_of
from helpers.language import N_, _
from helpers.places import ASSETS

# The cheat sheet gathers the tables and code of the cells that have these tags.
CHEAT_TAGS = {
    "cheat-lifetimes": N_("Context, state and store"),
    "cheat-ways": N_("The three ways"),
    "cheat-errors": N_("From error to fix"),
}


class Lesson(NamedTuple):
    path: Path
    notebook: NotebookNode

    @property
    def number(self) -> str:
        return number_of(self.path)

    @property
    def anchor(self) -> str:
        return f"lesson-{self.path.stem}"

    @property
    def title(self) -> str:
        prose = "\n\n".join(c.source for c in self.notebook.cells if c.cell_type == "markdown")
        heading = soup(markdown(prose)).h1
        return heading.get_text() if heading else self.path.stem


PARTS = {
    1: N_("Part one: the three ways to use context"),
    2: N_("Part two: inside one process"),
    3: N_("Part three: across the network"),
    4: N_("Part four: test your own agent"),
    5: N_("Part five: more ways to use context"),
}
FIRST_LESSONS = ("00", "05", "10", "14", "16")  # The lesson that begins each part.
CHECKLIST_GROUPS = {2: N_("Parts one and two"), 3: PARTS[3], 4: PARTS[4]}
COPIES = {"learner": N_("Learner's copy"), "answers": N_("Answer key")}
COURSE = N_("Runtime context in LangChain agents")


def part_of(number: str) -> int:
    return sum(number >= first for first in FIRST_LESSONS)


def document(title: str, body: str, language: str, kind: str) -> str:
    style = (ASSETS / "handout.css").read_text("utf-8")
    style += HtmlFormatter().get_style_defs(".code pre")
    style += f'@page {{ @bottom-left {{ content: "{title}"; }} }}'
    return (
        f'<!DOCTYPE html>\n<html lang="{"zh-CN" if language == "zh" else language}"><head><meta '
        f'charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{style}</style></head>"
        f'<body class="{kind}">{body}</body></html>\n'
    )


def booklet(
    lessons: list[Lesson], name: str, copy: str, language: str, starts: dict[str, int]
) -> str:
    anchors = {lesson.anchor for lesson in lessons}
    contents, sections = [], []
    for lesson in lessons:
        html = lesson_html(lesson.notebook.cells, lesson.path, copy == "answers", anchors)
        topics = [heading.get_text() for heading in html.find_all("h2")]
        contents.append(
            f'<li><a href="#{lesson.anchor}"><b>{escape(lesson.title)}</b>'
            f'<span class="page">{starts.get(lesson.anchor, "")}</span></a>'
            f"<p>{escape(' · '.join(topics))}</p></li>"
        )
        sections.append(f'<section id="{lesson.anchor}">{html}</section>')
    heading = _("Contents")
    about = _(
        "These are the course's notebooks on paper. Where a lesson says to click or to run "
        "something, do it in the notebook. Each drawn run names who answered: a recording of a "
        "real model, or an offline one that is not a language model. The learner's copy "
        "leaves out the answer to each prediction."
    )
    cover = (
        f"<header><h1>{_(COURSE)}</h1><h2>{name}</h2><p "
        f'class="copy">{_(COPIES[copy])}</p>'
        f"<p>{about}</p><h2>{heading}</h2><ol>{''.join(contents)}</ol></header>"
    )
    title = f"{name} · {_(COPIES[copy])}"
    return document(title, cover + "".join(sections), language, "booklet")


def cheat_sheet(lessons: list[Lesson], language: str) -> str:
    body = f"<h1>{_(COURSE)} · {_('Cheat sheet')}</h1>"
    for tag in CHEAT_TAGS:
        cells = [
            c for each in lessons for c in each.notebook.cells if tag in c.metadata.get("tags", [])
        ]
        prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        tables = "".join(map(str, soup(markdown(prose)).select("table")))
        examples = "".join(code(cell.source) for cell in cells if cell.cell_type == "code")
        body += f'<h2>{_(CHEAT_TAGS[tag])}</h2>{tables}<div class="examples">{examples}</div>'
    return document(_("Cheat sheet"), body, language, "cheat-sheet")


def checklist(lessons: list[Lesson], language: str) -> str:
    """The rows of the checklist, grouped by part, so that a class can use the parts it has done.

    A row goes under the part of the first lesson that it cites.
    """
    cells = (cell for each in lessons for cell in each.notebook.cells)
    prose = "\n\n".join(c.source for c in cells if "checklist" in c.metadata.get("tags", []))
    html = soup(markdown(prose))
    rows = dict.fromkeys(CHECKLIST_GROUPS, "")
    for row in html.select("tbody tr"):
        part = part_of(row.select("td")[-1].get_text())
        for link in row.select("a"):
            link.unwrap()
        rows[max(part, 2)] += str(row)
    table = str(html.thead)
    for part, name in CHECKLIST_GROUPS.items():
        table += f'<tr><th colspan="2">{_(name)}</th></tr>{rows[part]}'
    title = _("Before you ship")
    body = f"<h1>{_(COURSE)} · {title}</h1><table>{table}</table>"
    return document(title, body, language, "checklist")
