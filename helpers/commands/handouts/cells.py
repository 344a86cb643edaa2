"""Turns a lesson's cells into HTML for printing."""

import base64
import mimetypes
import re
from html import escape
from itertools import groupby
from pathlib import Path

import mistune
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from helpers.commands.answers import PREDICT, Part, has_tag, parts
from helpers.language import N_, _
from helpers.places import CommandError

RUN_IT = N_("Run this cell in the notebook to see its result.")
markdown = mistune.create_markdown(escape=False, plugins=["table"])

# CSS selectors for the blocks that must be on the same page as the block before them.
STAYS_WITH_PREVIOUS = (
    ":is(h1, h2) + *, :is(h1, h2) + p + p",  # What follows a heading, up to two paragraphs.
    ":is(p, ul, ol) + :is(.code, .exercise, .answer, table, ul, ol)",  # What some text introduces.
    "p + p:has(img)",  # A figure.
    ".output, .drawn, .left-out, .room",  # A cell's result, or room to write an answer.
    ":is(p, .output) + .predict, .predict + .room + *",  # A prediction, and what it asks about.
    "p + p:has(+ .exercise)",  # The last paragraph of an exercise's task.
    "h2:last-of-type ~ p",  # A lesson's closing lines.
)


def soup(html: object) -> BeautifulSoup:
    return BeautifulSoup(str(html), "html.parser")


def room(lines: int) -> BeautifulSoup:
    """Ruled lines for a learner to write on."""
    return soup(f'<div class="room">{"<hr>" * lines}</div>')


def code(source: str) -> str:
    compact = re.sub(r"\n{3,}", "\n\n", source)
    return str(highlight(compact, PythonLexer(), HtmlFormatter(cssclass="code")))


def left_out(reason: str) -> str:
    return f'<div class="left-out">{reason}</div>'


def lesson_html(cells: list[NotebookNode], path: Path, answers: bool, anchors: set[str]) -> Tag:
    """A lesson for the answer key if `answers` is true, or else for the learner's copy."""
    html = ""
    for is_hidden, group in groupby(parts(cells), lambda part: part.is_answer and not answers):
        if is_hidden:
            html += _in_place_of_answer(next(group))
        else:
            html += "".join(_printed(part, path, answers, anchors) for part in group)
    return _kept_together(soup(html))


def _in_place_of_answer(first: Part) -> str:
    if first.kind != "outputs":
        return left_out(_("The answer is in the notebook."))
    if has_tag(first.cell, "playground"):
        return left_out(_(RUN_IT))
    return left_out(_("Write your prediction. Then run this cell in the notebook."))


def _printed(part: Part, path: Path, answers: bool, anchors: set[str]) -> str:
    match part.kind:
        case "prose":
            return prose_cell(part.cell, path, answers, anchors)
        case "code":
            return code(part.cell.source)
        case "exercise":
            lines = "" if answers else room(4)
            return f'<div class="exercise">{code(part.cell.source)}</div>{lines}'
        case "unsolved":
            return left_out(_(RUN_IT))
        case "outputs":
            # The parts that open with a click, and the notes that are the same under every run.
            return outputs_html(part.cell, without=".run-input, .form-code, .form-lead, .form-wake")


def _kept_together(html: BeautifulSoup) -> BeautifulSoup:
    """Wrap the blocks that belong on one page in a <div>, which a page break does not split.

    CSS's `break-before: avoid` cannot do this, because Chromium often ignores it.
    """
    for block in html.css.filter(", ".join(STAYS_WITH_PREVIOUS)):
        if previous := block.find_previous_sibling():
            if "together" not in previous.get_attribute_list("class"):
                previous = previous.wrap(html.new_tag("div", attrs={"class": "together"}))
            previous.append(block)
    return html


def _predicts(paragraph: Tag) -> bool:
    return bool(paragraph.strong and paragraph.get_text().startswith(PREDICT))


def outputs_html(cell: NotebookNode, without: str) -> str:
    """A cell's stored outputs, less the elements that the CSS selector `without` matches."""
    html = soup("".join(map(_output, cell.outputs)))
    for element in html.select(without):
        element.decompose()
    return str(html)


def _output(output: NotebookNode) -> str:
    data = output.get("data", {})
    if "image/png" in data:  # A chart, in a lesson that an instructor added.
        return f'<img src="data:image/png;base64,{escape(data["image/png"])}">'
    if "text/html" in data:
        return f'<div class="drawn">{data["text/html"]}</div>'
    text = output.get("text") or data.get("text/plain") or output.get("evalue", "")
    return f'<pre class="output">{escape(text.rstrip())}</pre>'


def prose_cell(cell: NotebookNode, lesson: Path, with_answers: bool, anchors: set[str]) -> str:
    html = soup(markdown(cell.source))
    tags = cell.metadata.get("tags", [])
    for folded in html.select("details"):
        if with_answers:
            _unfold(folded)
        else:
            folded.replace_with("" if {"hint", "solution"} & set(tags) else room(2))
    for block in html.select("pre"):
        block.replace_with(soup(code(block.get_text())))
    for question in filter(_predicts, html.select("p")):
        question["class"] = "predict"
        if not with_answers:
            question.insert_after(room(1))
    for image in html.select("img:not([src^=http], [src^=data])"):
        image["src"] = _embedded(lesson, str(image["src"]))
    for link in html.select("a[href]:not([href^=http])"):
        anchor = "lesson-" + str(link["href"]).removesuffix(".ipynb")
        if anchor in anchors:
            link["href"] = f"#{anchor}"
        elif link.parent and link.parent.name == "p" and len(link.parent.contents) == 1:
            link.parent.decompose()  # A paragraph that is only a link is of no use on paper.
        else:
            link.unwrap()
    return str(html)


def _unfold(folded: Tag) -> None:
    folded.name, folded["class"] = "div", "answer"
    if summary := folded.summary:
        summary.name, summary["class"] = "div", "answer-title"


def _embedded(lesson: Path, link: str) -> str:
    try:
        data = base64.b64encode((lesson.parent / link).read_bytes()).decode()
    except OSError:
        raise CommandError(
            _("{lesson} shows {link}, which is not there. Restore that file.").format(
                lesson=lesson, link=link
            )
        ) from None
    return f"data:{mimetypes.guess_type(link)[0]};base64,{data}"
