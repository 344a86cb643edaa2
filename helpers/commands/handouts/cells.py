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

from helpers.language import _
from helpers.places import CommandError

PREDICT = ("Predict", "预测")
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


def left_out(reason: str, css_class: str = "") -> str:
    return f'<div class="left-out {css_class}">{reason}</div>'


def is_answer(cell: NotebookNode) -> bool:
    return "answer" in cell.metadata.get("tags", [])


def lesson_html(cells: list[NotebookNode], path: Path, answers: bool, anchors: set[str]) -> Tag:
    """A lesson for the answer key if `answers` is true, or else for the learner's copy."""
    html, after_prediction, after_exercise = "", False, False
    for hidden, group in groupby(cells, lambda cell: is_answer(cell) and not answers):
        if hidden:
            html += left_out(_("The answer is in the notebook."))
            after_prediction = False
            continue
        for cell in group:
            if cell.cell_type == "markdown":
                html += prose_cell(cell, path, answers, anchors)
                after_prediction = any(f"**{word}" in cell.source for word in PREDICT)
            elif "exercise" in cell.metadata.get("tags", []):
                # Its stored output only says that the exercise is not solved yet.
                html += f'<div class="exercise">{code(cell.source)}</div>'
                html += "" if answers else str(room(4))
                after_exercise = True
            elif cell.cell_type == "code" and cell.source.strip():
                html += code(cell.source) + _result(cell, answers, after_prediction, after_exercise)
    return _kept_together(soup(html))


def _result(cell: NotebookNode, answers: bool, after_prediction: bool, after_exercise: bool) -> str:
    """What goes under a cell's code: its stored outputs, or a line that says how to see them."""
    if not cell.outputs:
        return ""
    if after_prediction and not answers:
        stop = _("Write your prediction before you read on. Then run this cell in the notebook.")
        return left_out(stop, "stop")
    if after_exercise and not after_prediction:
        # These outputs were stored with the exercise unsolved, so they would mislead.
        return left_out(_("Run this cell in the notebook to see its result."))
    return "".join(map(_output, cell.outputs))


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


def _output(output: NotebookNode) -> str:
    data = output.get("data", {})
    if "image/png" in data:  # A chart, in a lesson that an instructor added.
        return f'<img src="data:image/png;base64,{escape(data["image/png"])}">'
    if "text/html" not in data:
        text = output.get("text") or data.get("text/plain") or output.get("evalue", "")
        return f'<pre class="output">{escape(text.rstrip())}</pre>'
    html = soup(data["text/html"])
    # Drop the parts that open with a click, and the notes that are the same under every run.
    for part in html.select(".run-input, .form-code, .form-lead, .form-wake"):
        part.decompose()
    return f'<div class="drawn">{html}</div>'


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
