import functools
import os
import re
import sys
import unicodedata

import pytest
from bs4 import BeautifulSoup
from pypdfium2 import PdfDocument

from helpers.commands import main
from helpers.commands.handouts.cells import markdown
from helpers.commands.handouts.pages import part_of
from helpers.commands.handouts.pdf import print_pdf
from tests.support.clone import course_py
from tests.support.lessons import LESSONS, cells, exercises, tagged

pytestmark = pytest.mark.slow


def squeeze(text):
    # A Chinese character can come out of a PDF as the radical that shares its glyph.
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


@functools.cache
def pages(path):
    return [squeeze(page.get_textpage().get_text_range()) for page in PdfDocument(path)]


def copies(handouts, number):
    """The learner's copy and the key that hold a lesson, each as its PDF's and its HTML's text."""
    part = part_of(number)
    for copy in "learner", "answers":
        pdf = handouts / f"part-{part}-{copy}.pdf"
        html = BeautifulSoup(pdf.with_suffix(".html").read_bytes(), "html.parser")
        yield "".join(pages(pdf)), squeeze(html.get_text())


@pytest.mark.parametrize("number", LESSONS)
def test_solutions_hints_and_answers_are_in_the_key_alone(handouts, number):
    hidden = [solution for lesson, _, solution in exercises().values() if lesson == number]
    for cell in tagged(number, "hint") + tagged(number, "questions"):
        folded = BeautifulSoup(markdown(cell.source), "html.parser").select("details p")
        hidden += [paragraph.get_text() for paragraph in folded]
    learner, key = copies(handouts, number)
    assert hidden
    for text in map(squeeze, hidden):
        assert all(text in form for form in key)
        assert not any(text in form for form in learner)
    assert "Notyet." not in learner[0]


@pytest.mark.parametrize("number", LESSONS)
def test_every_line_of_code_is_whole_the_longest_included(handouts, number):
    code = [cell for cell in cells(number) if cell.cell_type == "code"]
    learners = [cell for cell in code if cell not in tagged(number, "answer")]
    for shown, (printed, _) in zip((learners, code), copies(handouts, number), strict=True):
        lines = [line for cell in shown for line in cell.source.splitlines()]
        assert [line for line in lines if line.isascii() and squeeze(line) not in printed] == []


def test_the_learners_clinic_has_each_symptom_and_no_cause(handouts):
    (learner, _), (key, _) = copies(handouts, "08")
    by_id = {cell.id: cell for cell in cells("08")}
    for case in range(1, 6):
        assert squeeze(by_id[f"case-{case}"].outputs[0].text) in learner
        cause = BeautifulSoup(markdown(by_id[f"cause-{case}"].source), "html.parser").p.get_text()
        assert squeeze(cause) in key and squeeze(cause) not in learner
    assert "pass_through_async" not in learner and "ask_with_context" not in learner


def test_a_result_that_is_left_out_says_so_and_no_server_announces_itself(handouts):
    assert squeeze("Run this cell in the notebook") in list(copies(handouts, "09"))[1][0]
    assert all(squeeze("Starting the server") not in pdf for pdf, _ in copies(handouts, "10"))


def test_the_checklist_begins_with_what_parts_one_and_two_teach(handouts):
    rows = BeautifulSoup((handouts / "checklist.html").read_bytes(), "html.parser").select("tr")
    cited = [row.select("td")[-1].text[:2] if row.td else row.text for row in rows[1:]]
    three = cited.index("Part three: across the network")
    assert cited[0] == "Parts one and two" and three > 8 and max(cited[1:three]) == "09"
    assert len(cited) - 3 == tagged("15", "checklist")[0].source.count("\n| ") - 1


def test_a_link_to_the_other_language_is_not_printed(handouts):
    assert "简体中文" not in next(copies(handouts, "00"))[1]


def test_the_timetable_is_one_page(handouts):
    assert [len(pages(path)) for path in handouts.glob("timetable*.pdf")] == [1, 1]


def test_named_lessons_are_printed_alone_in_order_with_their_timetable(tmp_path):
    assert main(["handouts", "--html-only", "3", "01", "02", "03"], tmp_path) == 0
    made = {
        path.stem.removeprefix("lessons-01-02-03-"): BeautifulSoup(path.read_bytes(), "html.parser")
        for path in (tmp_path / "handouts").iterdir()
    }
    assert set(made) == {"learner", "answers", "timetable"}
    assert [h.text[:2] for h in made["learner"].select("section h1")] == ["01", "02", "03"]
    assert [c.text for c in made["timetable"].select("td:first-child")] == ["0", "13", "30", "45"]


def test_a_lesson_that_is_not_there_is_named(tmp_path, capsys):
    assert main(["handouts", "01", "77"], tmp_path) == 1
    assert "There is no lesson 77. The lessons are 00 01" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_the_pages_are_a4_numbered_and_few_enough(handouts):
    booklet = pages(handouts / "part-1-learner.pdf")
    assert len(booklet) <= 25 and len(pages(handouts / "cheat-sheet.pdf")) == 1
    assert all(f"{n}/{len(booklet)}" in page for n, page in enumerate(booklet, 1))
    width, height = PdfDocument(handouts / "part-1-learner.pdf")[0].get_size()
    assert (round(width), round(height)) == (595, 842)


def test_the_contents_give_the_page_where_each_lesson_begins(handouts):
    for path in handouts.glob("part-*.html"):
        entries = BeautifulSoup(path.read_bytes(), "html.parser").select("header li")
        assert entries
        for entry in entries:
            page = pages(path.with_suffix(".pdf"))[int(entry.select_one(".page").text) - 1]
            assert squeeze(entry.b.text) in page


def test_no_page_break_parts_a_result_from_its_code_or_a_list_from_its_introduction(handouts):
    for path in [*handouts.glob("part-*-learner.html"), *handouts.glob("part-*-answers.html")]:
        html = BeautifulSoup(path.read_bytes(), "html.parser")
        blocks = html.select("section :is(.output, .drawn, .stop, ol)")
        assert blocks
        for block in blocks:
            before = block.find_previous(["pre", "p"])
            end, start = squeeze(before.text)[-30:], squeeze(block.text)[:6]
            printed = pages(path.with_suffix(".pdf"))
            assert any(end in page and start in page.partition(end)[2] for page in printed), end


def test_a_link_to_the_official_docs_is_printed_with_its_address(handouts):
    for printed, _ in copies(handouts, "03"):
        assert "Tools(https://docs.langchain.com/oss/python/langchain/tools)" in printed


def test_the_html_asks_for_nothing_else_and_shows_its_figures(handouts, page):
    asked, files = [], sorted(handouts.glob("*.html"))
    page.on("request", lambda request: asked.append(request.url))
    for path in files:
        page.goto(path.as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert all(widths) and (widths or "part" not in path.name)
    assert len([url for url in asked if not url.startswith("data:")]) == len(files)


@pytest.mark.parametrize("damage", ['{"cells": [', "[]", '{"nbformat": 4, "cells": 3}'])
def test_a_damaged_notebook_is_named_and_earlier_handouts_stay(course, damage):
    (course / "handouts").mkdir()
    (course / "handouts" / "part-1-learner.html").write_text("earlier")
    (course / "notebooks" / LESSONS["03"].name).write_text(damage)
    done = course_py(course, "handouts")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "03_tool_read.ipynb cannot be read" in done.stderr
    assert [path.read_text() for path in (course / "handouts").iterdir()] == ["earlier"]


def test_a_later_lesson_joins_by_itself(course):
    lesson = LESSONS["02"].read_text("utf-8").replace("# 02 · Prompt-only", "# 16 · New")
    (course / "notebooks" / "16_new.ipynb").write_text(lesson, "utf-8")
    assert course_py(course, "handouts", "--html-only", "--out", "out").returncode == 0
    assert "16 · New" in (course / "out" / "part-4-learner.html").read_text("utf-8")


def test_a_folder_that_cannot_be_written_is_named(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["handouts", "--out", str(tmp_path / "file" / "out")]) == 1
    assert f"Could not write the handouts to {tmp_path / 'file' / 'out'}" in capsys.readouterr().err


def test_with_no_browser_it_writes_the_html_and_says_how_to_print(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("helpers.commands.handouts.find_browsers", list)
    assert main(["handouts", "00"], tmp_path) == 0
    assert {path.suffix for path in (tmp_path / "handouts").iterdir()} == {".html"}
    assert "choose Print, then Save as PDF" in capsys.readouterr().out


def test_a_browser_that_fails_spoils_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("helpers.commands.handouts.find_browsers", lambda: [sys.executable])
    (tmp_path / "part-1-learner.html").write_text("earlier")
    assert main(["handouts", "--out", str(tmp_path)]) == 1
    assert "could not print part-1-learner.html" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_cheat_sheet_has_its_three_parts_on_one_page(handouts):
    for name in "cheat-sheet.pdf", "cheat-sheet-zh.pdf":
        (sheet,) = pages(handouts / name)
        assert all(part in sheet for part in ("runtime.store", "@dynamic_prompt", "'NoneType'"))


def test_the_chinese_learners_copy_holds_no_solution(handouts):
    learner, key = (
        "".join(page for path in handouts.glob(f"*-{copy}-zh.pdf") for page in pages(path))
        for copy in ("learner", "answers")
    )
    for _, _, solution in exercises("zh").values():
        assert squeeze(solution) in key and squeeze(solution) not in learner
    assert (
        "**"
        not in BeautifulSoup(
            re.sub(
                "(?s)<pre.*?</pre>", "", (handouts / "part-1-answers-zh.html").read_text("utf-8")
            ),
            "html.parser",
        ).get_text()
    )


@pytest.mark.parametrize("installed", [True, False])
def test_a_missing_chinese_font_gets_a_message(tmp_path, capsys, monkeypatch, installed):
    monkeypatch.setattr("helpers.commands.handouts.has_chinese_font", lambda: installed)
    assert main(["handouts", "00", "--lang", "zh", "--html-only"], tmp_path) == 0
    assert ("没有安装中文字体" in capsys.readouterr().out) is not installed


def test_a_prediction_has_no_result_under_it_and_the_key_no_unsolved_run(handouts):
    (learner, _), (key, _) = copies(handouts, "06")
    shown = squeeze("returned: order 2: a hearing aid")
    assert shown in key and shown not in learner
    stop = squeeze("Write your prediction before you read on.")
    assert "by_argument" + stop in learner and stop not in key
    assert squeeze("(3, 'lava lamp', 0)") not in key
    # Lesson 06's is printed. Lesson 09's was run on the unsolved exercise, and is not.
    assert key.count(squeeze("means that nothing asked for approval")) == 1


def test_the_checklist_is_one_page_and_no_page_is_nearly_empty(handouts):
    assert [len(pages(path)) for path in handouts.glob("checklist*.pdf")] == [1, 1]
    for path in handouts.glob("part-*.pdf"):
        assert min(map(len, pages(path)[1:])) > 150, path.name


@pytest.mark.skipif(os.name == "nt", reason="It uses a script in place of a browser.")
def test_a_browser_that_dies_is_passed_over_and_one_that_hangs_is_ended(tmp_path):
    hanging, pdf = tmp_path / "browser", tmp_path / "out.pdf"
    hanging.write_text(f"#!/bin/sh\necho %%EOF > '{pdf}'\nexec sleep 600")
    hanging.chmod(0o755)
    print_pdf([sys.executable, str(hanging)], tmp_path / "page.html", pdf)
    assert pdf.read_text().strip() == "%%EOF"
