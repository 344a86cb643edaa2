import csv
import json
import zipfile

import pytest

from helpers.commands import main
from helpers.exercises.outcomes import VERDICT_TYPE
from tests.support.clone import ROOT
from tests.support.lessons import LESSONS, exercises

NAME = LESSONS["03"].name
ERROR = {"output_type": "error", "ename": "NameError", "evalue": "", "traceback": []}


def verdict(outcome, exercise="customer_tool"):
    data = {VERDICT_TYPE: {"exercise": exercise, "outcome": outcome}}
    return {"output_type": "execute_result", "data": data}


def save(path, *outputs, edit="\n# Mine.", edition=".", encoding="utf-8"):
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
        ([verdict("passed")], " ", "passed"),
        ([verdict("wrong")], " ", "not yet"),
        ([verdict("raised")], " ", "not yet"),
        ([verdict("not attempted")], "", "not attempted"),
        ([verdict("checker fault")], " ", "unknown"),
        ([verdict("from a later release")], " ", "unknown"),
        ([{"output_type": "execute_result", "data": {"text/plain": "Passed."}}], " ", "unknown"),
        ([ERROR], " ", "not yet"),
        ([ERROR], "", "not attempted"),
        ([], " ", "unknown"),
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
        (f"my-lessons/zh/{NAME}", "passed"),
        (".ipynb_checkpoints/03_tool_read-checkpoint.ipynb", "not yet"),
        (f"._{NAME}", "not yet"),
    ],
)
def test_the_best_copy_counts(tmp_path, name, status):
    save(tmp_path / "ana" / NAME, verdict("wrong"))
    save(tmp_path / "ana" / name, verdict("passed"), encoding="utf-8-sig")
    assert table(tmp_path, "ana")["ana"]["03 customer_tool"] == status


def test_the_lessons_as_they_are_given_are_all_not_attempted(tmp_path):
    (row,) = table(tmp_path, ROOT / "notebooks").values()
    assert set(row.values()) == {"not attempted"}, "Run `python3 course.py refresh`."
    assert {f"{lesson} {name}" for name, (lesson, *_) in exercises().items()} <= set(row)


def test_the_releases_saved_verdicts_are_unknown(tmp_path):
    zipfile.ZipFile(ROOT / "tests/release/my-lessons-e7767a5.zip").extractall(tmp_path / "old")
    row = table(tmp_path, "old")["old"]
    assert row["03 customer_tool"] == "unknown" and "passed" not in row.values()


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


def test_a_folder_of_learners_is_not_taken_for_one_learner(tmp_path, capsys):
    save(tmp_path / "class" / "ana" / NAME, verdict("passed"))
    assert main(["progress", str(tmp_path / "class"), str(tmp_path / "missing")]) == 1
    shown = capsys.readouterr()
    assert shown.out == "" and shown.err.count("name each learner's own folder") == 2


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
