"""One notebook cell as HTML for paper."""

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


def soup(html: object) -> BeautifulSoup:
    return BeautifulSoup(str(html), "html.parser")


def room(lines: int) -> BeautifulSoup:
    return soup(f'<div class="room"><div>{"<hr>" * lines}</div></div>')


def code(source: str) -> str:
    compact = re.sub(r"\n{3,}", "\n\n", source)
    return str(highlight(compact, PythonLexer(), HtmlFormatter(cssclass="code")))


def code_cell(cell: NotebookNode, with_answers: bool, with_output: bool) -> str:
    if "exercise" in cell.metadata.get("tags", []):  # Its output is the check's hint.
        return f'<div class="exercise">{code(cell.source)}{"" if with_answers else room(4)}</div>'
    return code(cell.source) + "".join(map(_output, cell.outputs if with_output else ()))


def left_out(reason: str) -> str:
    return f'<p class="left-out">{reason}</p>'


def is_answer(cell: NotebookNode) -> bool:
    return "answer" in cell.metadata.get("tags", [])


def lesson_html(cells: list[NotebookNode], path: Path, answers: bool, anchors: set[str]) -> Tag:
    html, predicting, unsolved = "", False, False
    for hidden, group in groupby(cells, lambda cell: is_answer(cell) and not answers):
        if hidden:
            html += left_out(_("The answer is in the notebook."))
            predicting = False
            continue
        for cell in group:
            is_exercise = "exercise" in cell.metadata.get("tags", [])
            if cell.cell_type == "markdown":
                html += prose_cell(cell, path, answers, anchors)
                predicting = any(f"**{word}" in cell.source for word in PREDICT)
            elif cell.cell_type == "code" and cell.source.strip():
                # What runs after an exercise was run on its starter, and would mislead on paper.
                with_output = answers if predicting else not unsolved
                html += code_cell(cell, answers, with_output)
                if cell.outputs and not (with_output or is_exercise):
                    html += left_out(_("Run this cell in the notebook to see its result."))
            unsolved |= is_exercise
    return _kept_together(soup(html))


def _kept_together(html: BeautifulSoup) -> BeautifulSoup:
    """A question stays on the page of its code, a table on its heading's, and the recap whole."""
    ends = html.find_all(["div", "table"], recursive=False) + html.find_all(recursive=False)[-1:]
    for last in ends:
        if last.parent is not html or {"room", "drawn"} & set(last.get_attribute_list("class")):
            continue
        group, paragraphs = [last], 0
        most = 3 if "exercise" in last.get_attribute_list("class") else 1
        for before in last.find_previous_siblings():
            # A prediction needs the paragraph that leads to it, so it does not count.
            paragraphs += before.name in ("p", "ul") and not _predicts(before)
            is_room = "room" in before.get_attribute_list("class")
            is_note = "left-out" in before.get_attribute_list("class")  # Of the code above it.
            if is_note or paragraphs > most or not (is_room or before.name in ("p", "ul", "h2")):
                break
            group.insert(0, before)
            if before.name == "h2":
                break
        keeper = group[0].wrap(html.new_tag("div", attrs={"class": "together"}))
        keeper.extend(group[1:])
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
    # Paper cannot unfold, and the lines that every run repeats would cost pages.
    for part in html.select(".run-input, .run-footnote, .form-code, .form-lead, .form-wake"):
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
    for question in filter(_predicts, [] if with_answers else html.select("p")):
        question["class"] = "predict"
        question.insert_after(room(1))
    for image in html.select("img:not([src^=http], [src^=data])"):
        image["src"] = _embedded(lesson, str(image["src"]))
    for link in html.select("a[href]:not([href^=http])"):
        anchor = "lesson-" + str(link["href"]).partition("_")[0]
        if anchor in anchors:
            link["href"] = f"#{anchor}"
        elif link.parent and link.parent.name == "p" and len(link.parent.contents) == 1:
            link.parent.decompose()  # Only a way to click through, such as to another language.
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
