"""Whole handouts as self-contained HTML. Their content all comes from the notebooks."""

import json
from html import escape
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from helpers.commands.handouts.cells import code, code_cell, markdown, prose_cell, soup
from helpers.places import ASSETS, CommandError

# The cheat sheet gathers the tables and code of the cells that have these tags.
CHEAT_TAGS = ("cheat-lifetimes", "cheat-ways", "cheat-errors")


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
            f"{path} cannot be read as a notebook: {reason}\n"
            "Restore it with `git restore`, or install the course again."
        ) from None
    return notebook


def words(language: str) -> dict[str, str]:
    """The few words that belong to the handouts themselves."""
    return dict(json.loads((ASSETS / "handout-words.json").read_text("utf-8"))[language])


def document(title: str, body: str, language: str, kind: str) -> str:
    style = (ASSETS / "handout.css").read_text("utf-8")
    style += HtmlFormatter(style="friendly").get_style_defs(".code pre")
    style += f'@page {{ @bottom-left {{ content: "{title}"; }} }}'
    return (
        f'<!DOCTYPE html>\n<html lang="{words(language)["lang"]}"><head><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{style}</style></head>"
        f'<body class="{kind}">{body}</body></html>\n'
    )


def booklet(
    lessons: list[Lesson], part: int, copy: str, language: str, starts: dict[str, int]
) -> str:
    say, anchors = words(language), {lesson.anchor for lesson in lessons}
    contents, sections = [], []
    for lesson in lessons:
        html = "".join(
            code_cell(cell, copy == "answers")
            if cell.cell_type == "code"
            else prose_cell(cell, lesson.path, copy == "answers", anchors)
            for cell in lesson.notebook.cells
        )
        title, *topics = [h.get_text() for h in soup(html).select("h1, h2")] or [lesson.path.stem]
        contents.append(
            f'<li><a href="#{lesson.anchor}"><b>{escape(title)}</b>'
            f'<span class="page">{starts.get(lesson.anchor, "")}</span></a>'
            f"<p>{escape(' · '.join(topics))}</p></li>"
        )
        sections.append(f'<section id="{lesson.anchor}">{html}</section>')
    cover = (
        f"<header><h1>{say['course']}</h1><h2>{say[f'part-{part}']}</h2>"
        f'<p class="copy">{say[copy]}</p>'
        f"<p>{say['about']}</p><h2>{say['contents']}</h2><ol>{''.join(contents)}</ol></header>"
    )
    title = f"{say[f'part-{part}']} · {say[copy]}"
    return document(title, cover + "".join(sections), language, "booklet")


def cheat_sheet(lessons: list[Lesson], language: str) -> str:
    say = words(language)
    body = f"<h1>{say['course']} · {say['cheat-sheet']}</h1>"
    for tag in CHEAT_TAGS:
        cells = [
            c for each in lessons for c in each.notebook.cells if tag in c.metadata.get("tags", [])
        ]
        prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        tables = "".join(map(str, soup(markdown(prose)).select("table")))
        examples = "".join(code(cell.source) for cell in cells if cell.cell_type == "code")
        body += f'<h2>{say[tag]}</h2>{tables}<div class="examples">{examples}</div>'
    return document(say["cheat-sheet"], body, language, "cheat-sheet")
