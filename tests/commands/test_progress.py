import csv
import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest
from langchain.tools import ToolRuntime, tool

from helpers import check
from helpers.commands import main
from helpers.exercises.outcomes import LOG, VERDICT_TYPE
from tests.support.clone import ROOT
from tests.support.lessons import LESSONS, exercises

NAME = LESSONS["03"].name
EDIT = "\n# Mine."
ERROR = {"output_type": "error", "ename": "NameError", "evalue": "", "traceback": []}


def verdict(outcome, exercise="customer_tool"):
    data = {VERDICT_TYPE: {"exercise": exercise, "outcome": outcome}}
    return {"output_type": "execute_result", "data": data}


def save(path, *outputs, edit=EDIT, edition=".", encoding="utf-8"):
    """Lesson 03, with these outputs under its first exercise and none under any other cell."""
    notebook = json.loads((LESSONS["03"].parent / edition / NAME).read_bytes())
    for cell in notebook["cells"]:
        cell["outputs"] = []
        if cell["id"] == "exercise-1-code":
            cell.update(outputs=outputs, source="".join(cell["source"]) + edit)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook, ensure_ascii=False), encoding)


def table(home, *folders, status=0):
    file = home / "class.csv"
    assert main(["progress", *(str(home / f) for f in folders), "--csv", str(file)], home) == status
    with file.open(encoding="utf-8-sig", newline="") as rows:
        return {row.pop("learner"): row for row in csv.DictReader(rows)}


@pytest.mark.parametrize(
    ("outputs", "edit", "status"),
    [
        ([verdict("passed")], EDIT, "passed"),
        ([verdict("wrong")], EDIT, "not yet"),
        ([verdict("raised")], EDIT, "not yet"),
        ([verdict("not attempted")], "", "not attempted"),
        ([verdict("checker fault")], EDIT, "unknown"),
        ([verdict("from a later release")], EDIT, "unknown"),
        ([{"output_type": "execute_result", "data": {"text/plain": "Passed."}}], EDIT, "unknown"),
        ([ERROR], EDIT, "not yet"),
        ([ERROR], "", "not attempted"),
        ([], EDIT, "not run"),
        ([], "", "not attempted"),
    ],
)
@pytest.mark.parametrize("edition", [".", "zh"])
def test_what_a_saved_cell_means(tmp_path, outputs, edit, status, edition):
    save(tmp_path / "ana" / NAME, *outputs, edit=edit, edition=edition)
    row = table(tmp_path, "ana")["ana"]
    assert row.pop("03 customer_tool") == status and set(row.values()) == {"not attempted"}


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("03_tool_read (1).ipynb", "passed"),
        ("03_tool_read.latest.ipynb", "passed"),
        ("renamed.ipynb", "passed"),
        (f"zh/{NAME}", "passed"),
        (f"my-lessons 2/{NAME}", "passed"),
        (f"homework/week 1/my-lessons/zh/{NAME}", "passed"),
        (".ipynb_checkpoints/03_tool_read-checkpoint.ipynb", "not yet"),
        (f"._{NAME}", "not yet"),
    ],
)
def test_the_best_copy_counts(tmp_path, name, status):
    save(tmp_path / "ana" / NAME, verdict("wrong"))
    save(tmp_path / "ana" / name, verdict("passed"), encoding="utf-8-sig")
    assert table(tmp_path, "ana")["ana"]["03 customer_tool"] == status


@tool
def get_customer_id(runtime: ToolRuntime) -> str:
    """Get the id of the current customer."""
    return runtime.context.customer_id


@pytest.fixture
def run_check(tmp_path, monkeypatch):
    """Check an answer in `my-lessons`, as if a kernel ran the cell with this edit."""
    (tmp_path / "my-lessons").mkdir()
    monkeypatch.chdir(tmp_path / "my-lessons")

    def run(answer, edit=EDIT):
        request = {"content": {"code": exercises()["customer_tool"][1] + edit}}
        kernel = SimpleNamespace(get_parent=lambda: request)
        monkeypatch.setattr("helpers.exercises.checker.notebook_kernel", lambda: kernel)
        data, metadata = check("customer_tool", answer)._repr_mimebundle_()
        return {"output_type": "execute_result", "data": data, "metadata": metadata}

    return run


def test_a_pass_stands_while_the_answer_is_unchanged(tmp_path, run_check):
    def status(*outputs, edit=EDIT):
        save(tmp_path / "my-lessons" / NAME, *outputs, edit=edit)
        return table(tmp_path, "my-lessons")["my-lessons"]["03 customer_tool"]

    run_check(None)
    assert status() == "not yet"
    passed = run_check(get_customer_id)
    printed = {"output_type": "stream", "name": "stdout", "text": "Passed."}
    assert [status(ERROR), status(), status(printed), status(run_check(None))] == ["passed"] * 4
    assert status(passed, edit="\n# Changed again.") == "not run"


def test_a_loose_notebook_that_was_edited_after_its_check_is_not_run(tmp_path, run_check):
    save(tmp_path / "ana.ipynb", run_check(None, edit=""))
    save(tmp_path / "bo.ipynb", run_check(get_customer_id))
    rows = table(tmp_path, "ana.ipynb", "bo.ipynb").values()
    assert [row["03 customer_tool"] for row in rows] == ["not run", "passed"]


def test_a_check_writes_only_in_my_lessons_and_a_damaged_log_is_read(
    tmp_path, run_check, monkeypatch
):
    (tmp_path / "my-lessons" / LOG).write_bytes(b"\xff\x00 half a line\r\n")
    run_check(get_customer_id)
    save(tmp_path / "my-lessons" / NAME)
    assert table(tmp_path, "my-lessons")["my-lessons"]["03 customer_tool"] == "passed"
    monkeypatch.chdir(tmp_path)
    run_check(get_customer_id)
    assert not (tmp_path / LOG).exists()


def test_the_lessons_as_they_are_given_are_all_not_attempted(tmp_path):
    (row,) = table(tmp_path, ROOT / "notebooks").values()
    assert set(row.values()) == {"not attempted"}, "Run `python3 course.py refresh`."
    assert {f"{lesson} {name}" for name, (lesson, *_) in exercises().items()} <= set(row)


def test_a_verdict_that_was_saved_only_as_text_is_unknown(tmp_path):
    zipfile.ZipFile(ROOT / "tests/release/my-lessons-e7767a5.zip").extractall(tmp_path / "old")
    row = table(tmp_path, "old")["old"]
    assert row["10 safe_endpoint"] == "unknown" and "passed" not in row.values()
    assert row["03 customer_tool"] == "not attempted"  # Its code is still today's starter.


@pytest.mark.parametrize(
    "damage",
    [b"", b'{"cells": [', b"[]", b'{"cells": [3]}', b"\xff\xfe\x00", b"[" * 100_000],
    ids=len,
)
def test_a_damaged_notebook_is_named_and_the_rest_are_read(tmp_path, capsys, damage):
    save(tmp_path / "ana" / NAME, verdict("passed"))
    (tmp_path / "ana" / LESSONS["02"].name).write_bytes(damage)
    row = table(tmp_path, "ana", status=1)["ana"]
    assert (row["02 safe_tone"], row["03 customer_tool"]) == ("unknown", "passed")
    assert "02_prompt_only.ipynb cannot be read" in capsys.readouterr().err


def test_no_code_is_run(tmp_path):
    save(tmp_path / "ana" / NAME, edit=f"\nopen({str(tmp_path / 'ran')!r}, 'w')")
    assert table(tmp_path, "ana") and not (tmp_path / "ran").exists()


def test_a_folders_name_stays_text(tmp_path):
    names = ["=1+1", "@x", "-2", "007", "张三", "Lee, Ana"]
    for name in names:
        save(tmp_path / name / NAME)
    assert list(table(tmp_path, *names)) == ["'=1+1", "'@x", "'-2", "'007", "张三", "Lee, Ana"]


def test_two_folders_of_one_name_stay_two_learners(tmp_path):
    save(tmp_path / "ana/my-lessons" / NAME, verdict("passed"))
    save(tmp_path / "bo/my-lessons" / NAME, verdict("wrong"))
    rows = table(tmp_path, "ana/my-lessons", "bo/my-lessons").values()
    assert [row["03 customer_tool"] for row in rows] == ["passed", "not yet"]


def test_a_folder_that_may_hold_a_class_is_said_to_be_read_as_one_learner(tmp_path, capsys):
    save(tmp_path / "class" / "ana" / NAME, verdict("passed"))
    assert list(table(tmp_path, "class")) == ["class"]
    assert "All of class was read as one learner's work" in capsys.readouterr().out


def test_a_pattern_finds_folders_zip_files_and_loose_notebooks(tmp_path):
    handed_in = tmp_path / "handed-in"
    save(handed_in / "ana [2]" / "my-lessons" / NAME, verdict("passed"))
    save(handed_in / "bo.ipynb", verdict("wrong"))
    for name in "cy", "di/work":
        shutil.make_archive(handed_in / name, "zip", handed_in / "ana [2]")
    with zipfile.ZipFile(handed_in / "cy.zip", "a") as archive:
        archive.writestr(f"__MACOSX/._{NAME}", "Not a notebook.")
    found = {name: row["03 customer_tool"] for name, row in table(tmp_path, "handed-in/*").items()}
    assert found == {"ana [2]": "passed", "bo": "not yet", "cy": "passed", "di": "passed"}
    assert list(table(tmp_path, "handed-in/ana [2]")) == ["ana [2]"]


def test_a_damaged_or_huge_zip_file_is_named_and_the_rest_are_read(tmp_path, capsys):
    save(tmp_path / "ana" / NAME, verdict("passed"))
    (tmp_path / "bo.zip").write_bytes(b"PK")
    with zipfile.ZipFile(tmp_path / "cy.zip", "w") as archive:
        archive.writestr(NAME, "{}")
        archive.getinfo(NAME).file_size = 50_000_001
    assert list(table(tmp_path, "ana", "bo.zip", "cy.zip", status=1)) == ["ana"]
    shown = capsys.readouterr().err
    assert "bo.zip is left out, since it cannot be read" in shown and "over 50 MB" in shown


@pytest.mark.parametrize("name", ["~$notes.docx", "~nobody-at-all/work", "missing/*"])
def test_what_holds_no_notebook_gets_a_plain_message(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~$notes.docx").touch()
    assert main(["progress", name]) == 1
    assert "is left out, since no notebook was found there" in capsys.readouterr().err


def test_two_lessons_cannot_share_an_exercises_name(tmp_path, monkeypatch, capsys):
    for name in "09b_expenses.ipynb", "18_travel.ipynb":
        shutil.copy(ROOT / "template" / "09b_expenses.ipynb", tmp_path / name)
    monkeypatch.setattr("helpers.commands.progress.saved.LANGUAGES", {"en": tmp_path})
    assert main(["progress", str(tmp_path)]) == 1
    clash = "09b_expenses.ipynb and 18_travel.ipynb both have an exercise called 'money_left'"
    assert clash in capsys.readouterr().err


def test_the_table_names_who_is_stuck_and_has_a_lesson_that_the_course_lacks(tmp_path, capsys):
    save(tmp_path / "ana" / NAME, verdict("passed"))
    save(tmp_path / "bo" / "03b_travel.ipynb", verdict("wrong", "fare"))
    rows = table(tmp_path, "ana", "bo")
    assert [row["03b fare"] for row in rows.values()] == ["not attempted", "not yet"]
    shown = capsys.readouterr().out
    heading, ana, bo = shown.splitlines()[:3]
    assert (ana[heading.index("03")], bo[heading.index("03b")]) == ("+", "x")
    assert "03b fare: bo\n" in shown and "no exam" in shown


@pytest.mark.parametrize(
    ("passed", "following"),
    [([], "00"), (["customer_tool"], "03"), (["customer_tool", "discount_tool"], "04")],
)
def test_a_learner_is_told_where_to_go_on(tmp_path, capsys, passed, following):
    save(tmp_path / "my-lessons" / NAME, *(verdict("passed", name) for name in passed), edit="")
    assert main(["progress"], tmp_path) == 0
    shown = capsys.readouterr().out
    assert f"passed {len(passed)} of" in shown and f"Next: lesson {following}." in shown


def test_before_the_first_start_there_is_a_message(tmp_path, capsys):
    assert main(["progress"], tmp_path) == 1
    assert "There are no lessons in" in capsys.readouterr().err


def test_the_csv_never_replaces_a_notebook(tmp_path, capsys):
    save(mine := tmp_path / "my-lessons" / NAME)
    before = mine.read_bytes()
    assert main(["progress", "--csv", str(mine)], tmp_path) == 1
    assert mine.read_bytes() == before and "ends in .csv" in capsys.readouterr().err
