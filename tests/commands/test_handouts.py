"""What the handouts say, read in their HTML. tests/browser/test_printing.py has the PDFs."""

import functools
import os
import re
import sys

import pytest
from bs4 import BeautifulSoup

from helpers.commands import main
from helpers.commands.handouts.cells import code, markdown
from helpers.commands.handouts.pages import part_of
from helpers.commands.handouts.pdf import print_pdf
from tests.support.clone import course_py
from tests.support.handouts import folded, squeeze
from tests.support.lessons import LESSONS, cells, exercises, tagged

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    home = tmp_path_factory.mktemp("my course 课程")
    assert main(["handouts", "--html-only"], home) == 0
    return home / "handouts"


@functools.cache
def text_of(path):
    return squeeze(BeautifulSoup(path.read_bytes(), "html.parser").get_text())


def copies(handouts, number):
    """The text of the learner's copy and of the key that hold a lesson."""
    return [
        text_of(handouts / f"part-{part_of(number)}-{copy}.html") for copy in ("learner", "answers")
    ]


@pytest.mark.parametrize("number", LESSONS)
def test_solutions_hints_and_answers_are_in_the_key_alone(handouts, number):
    learner, key = copies(handouts, number)
    for text in folded(number):
        assert text in key and text not in learner
    assert "Notyet." not in learner


@pytest.mark.parametrize("number", LESSONS)
def test_no_prediction_is_answered_in_the_learners_copy(handouts, number):
    name = f"part-{part_of(number)}-learner.html"
    html = BeautifulSoup((handouts / name).read_bytes(), "html.parser")
    learner = html.find(id=f"lesson-{LESSONS[number].stem}")
    assert not learner.select(".course-form")
    for question in learner.select(".predict"):
        assert "left-out" in question.find_next(class_=["output", "drawn", "left-out"])["class"]
    lesson = cells(number)
    for question, after_the_run in zip(lesson, lesson[2:], strict=False):
        assert "**Predict.**" not in question.source or after_the_run in tagged(number, "answer")
    for cell in tagged(number, "answer"):
        html = markdown(cell.source) if cell.cell_type == "markdown" else code(cell.source)
        text = squeeze(BeautifulSoup(html, "html.parser").get_text())
        assert text[:80] not in squeeze(learner.get_text())


def test_the_learners_clinic_has_each_case_and_no_cause(handouts):
    learner, key = copies(handouts, "08")
    by_id = {cell.id: cell for cell in cells("08")}
    for case in range(1, 5):
        assert squeeze(by_id[f"case-{case}"].source) in learner
        assert squeeze(by_id[f"case-{case}"].outputs[0].text) in key
        cause = BeautifulSoup(markdown(by_id[f"cause-{case}"].source), "html.parser").p.get_text()
        assert squeeze(cause) in key and squeeze(cause) not in learner


def test_a_result_that_is_left_out_says_so_and_no_server_announces_itself(handouts):
    assert squeeze("Run this cell in the notebook") in copies(handouts, "09")[1]
    assert all(squeeze("Starting the server") not in text for text in copies(handouts, "10"))


def test_the_checklist_begins_with_what_parts_one_and_two_teach(handouts):
    rows = BeautifulSoup((handouts / "checklist.html").read_bytes(), "html.parser").select("tr")
    cited = [row.select("td")[-1].text[:2] if row.td else row.text for row in rows[1:]]
    three = cited.index("Part three: across the network")
    assert cited[0] == "Parts one and two" and three > 8 and max(cited[1:three]) == "09"
    assert len(cited) - 3 == tagged("15", "checklist")[0].source.count("\n| ") - 1


def test_a_link_to_the_other_language_is_not_printed(handouts):
    assert "简体中文" not in copies(handouts, "00")[0]


def test_named_lessons_are_printed_alone_in_order_with_their_timetable(tmp_path):
    assert main(["handouts", "--html-only", "3", "01", "02", "03"], tmp_path) == 0
    made = {
        path.stem.removeprefix("lessons-01-02-03-"): BeautifulSoup(path.read_bytes(), "html.parser")
        for path in (tmp_path / "handouts").iterdir()
    }
    assert set(made) == {"learner", "answers", "timetable"}
    assert [h.text[:2] for h in made["learner"].select("section h1")] == ["01", "02", "03"]
    assert [c.text for c in made["timetable"].select("td:first-child")] == ["0", "25", "55", "75"]


def test_a_lesson_that_is_not_there_is_named(tmp_path, capsys):
    assert main(["handouts", "01", "77"], tmp_path) == 1
    assert "There is no lesson 77. The lessons are 00 01" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("damage", ['{"cells": [', "[]", '{"nbformat": 4, "cells": 3}'])
@pytest.mark.thorough
def test_a_damaged_notebook_is_named_and_earlier_handouts_stay(course, damage):
    (course / "handouts").mkdir()
    (course / "handouts" / "part-1-learner.html").write_text("earlier")
    (course / "notebooks" / LESSONS["03"].name).write_text(damage)
    done = course_py(course, "handouts")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "03_tool_read.ipynb cannot be read" in done.stderr
    assert [path.read_text() for path in (course / "handouts").iterdir()] == ["earlier"]


@pytest.mark.thorough
def test_a_later_lesson_joins_by_itself(course):
    lesson = LESSONS["02"].read_text("utf-8").replace("# 02 · Prompt-only", "# 18 · New")
    (course / "notebooks" / "18_new.ipynb").write_text(lesson, "utf-8")
    assert course_py(course, "handouts", "--html-only", "--out", "out").returncode == 0
    assert "18 · New" in (course / "out" / "part-5-learner.html").read_text("utf-8")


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


@pytest.mark.thorough
def test_the_chinese_learners_copy_holds_no_solution(tmp_path):
    assert main(["handouts", "--html-only", "--lang", "zh"], tmp_path) == 0
    handouts = tmp_path / "handouts"
    learner, key = (
        "".join(map(text_of, handouts.glob(f"*-{copy}-zh.html"))) for copy in ("learner", "answers")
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
    learner, key = copies(handouts, "06")
    shown = squeeze("The tool returned: Refunded order 2.")
    assert shown in key and shown not in learner
    stop = squeeze("Write your prediction.")
    assert stop in learner and stop not in key
    assert squeeze("This cell is still as it was given.") not in key


@pytest.mark.skipif(os.name == "nt", reason="It uses a script in place of a browser.")
def test_a_browser_that_dies_is_passed_over_and_one_that_hangs_is_ended(tmp_path):
    hanging, pdf = tmp_path / "browser", tmp_path / "out.pdf"
    hanging.write_text(f"#!/bin/sh\necho %%EOF > '{pdf}'\nexec sleep 600")
    hanging.chmod(0o755)
    print_pdf([sys.executable, str(hanging)], tmp_path / "page.html", pdf)
    assert pdf.read_text().strip() == "%%EOF"
