"""Whole handouts as self-contained HTML. Their content all comes from the notebooks."""

from html import escape
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from helpers.commands.handouts.cells import code, lesson_html, markdown, soup
from helpers.language import N_, _
from helpers.places import ASSETS, CommandError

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
    def anchor(self) -> str:
        return f"lesson-{self.path.name[:2]}"


def read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
        nbformat.validate(notebook)
    except Exception as error:  # nbformat raises a different kind for each sort of damage.
        reason = (str(error) or type(error).__name__).splitlines()[0][:120]
        raise CommandError(
            _(
                "{path} cannot be read as a notebook: {reason}\nRestore it with `git restore`, "
                "or install the course again."
            ).format(path=path, reason=reason)
        ) from None
    return notebook


PARTS = {
    1: N_("Part one: the three ways to use context"),
    2: N_("Part two: inside one process"),
    3: N_("Part three: across the network"),
    4: N_("Part four: test your own agent"),
}
COPIES = {"learner": N_("Learner's copy"), "answers": N_("Answer key")}
COURSE = N_("Runtime context in LangChain agents")


def document(title: str, body: str, language: str, kind: str) -> str:
    style = (ASSETS / "handout.css").read_text("utf-8")
    style += HtmlFormatter(style="friendly").get_style_defs(".code pre")
    style += f'@page {{ @bottom-left {{ content: "{title}"; }} }}'
    return (
        f'<!DOCTYPE html>\n<html lang="{"zh-CN" if language == "zh" else language}"><head><meta '
        f'charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{style}</style></head>"
        f'<body class="{kind}">{body}</body></html>\n'
    )


def booklet(
    lessons: list[Lesson], part: int, copy: str, language: str, starts: dict[str, int]
) -> str:
    anchors = {lesson.anchor for lesson in lessons}
    contents, sections = [], []
    for lesson in lessons:
        html = lesson_html(lesson.notebook.cells, lesson.path, copy == "answers", anchors)
        title, *topics = [h.get_text() for h in soup(html).select("h1, h2")] or [lesson.path.stem]
        contents.append(
            f'<li><a href="#{lesson.anchor}"><b>{escape(title)}</b>'
            f'<span class="page">{starts.get(lesson.anchor, "")}</span></a>'
            f"<p>{escape(' · '.join(topics))}</p></li>"
        )
        sections.append(f'<section id="{lesson.anchor}">{html}</section>')
    heading = _("Contents")
    about = _(
        "Each run here is a stored one, on an offline model. The learner's copy leaves out the "
        "result of each prediction: run the cell to see it."
    )
    cover = (
        f"<header><h1>{_(COURSE)}</h1><h2>{_(PARTS[part])}</h2><p "
        f'class="copy">{_(COPIES[copy])}</p>'
        f"<p>{about}</p><h2>{heading}</h2><ol>{''.join(contents)}</ol></header>"
    )
    title = f"{_(PARTS[part])} · {_(COPIES[copy])}"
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
    cells = (cell for each in lessons for cell in each.notebook.cells)
    prose = "\n\n".join(c.source for c in cells if "checklist" in c.metadata.get("tags", []))
    html = soup("".join(map(str, soup(markdown(prose)).select("table"))))
    for link in html.select("a"):
        link.unwrap()
    title = _("Before you ship")
    return document(title, f"<h1>{_(COURSE)} · {title}</h1>{html}", language, "checklist")
