"""An instructor's own lesson, and `refresh` when something is not ready."""

import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat import v4

from helpers.commands.my_lessons import copy_lessons
from helpers.exercises import registry
from helpers.places import lessons
from tests.support.clone import ROOT, course_py, environment
from tests.support.lessons import LESSONS, fresh_names, run_cell

TEMPLATE = ROOT / "template"


def write(path, *sources):
    nbformat.write(v4.new_notebook(cells=[v4.new_code_cell(each) for each in sources]), path)


def course_files(course):
    folders = (course / name for name in ("helpers", "notebooks", "translations"))
    files = (path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    return {path.relative_to(course).as_posix(): path.read_bytes() for path in files}


def test_a_letter_puts_a_lesson_after_its_number(tmp_path):
    names = ["09_z.ipynb", "09b_a.ipynb", "10_a.ipynb"]
    for name in *names, "Untitled.ipynb":
        (tmp_path / name).touch()
    assert [path.name for path in lessons(tmp_path)] == names


def test_the_templates_starter_is_not_attempted_and_its_solution_passes(monkeypatch):
    monkeypatch.setattr(registry, "_EXERCISES", registry.all_exercises())
    monkeypatch.syspath_prepend(TEMPLATE)
    cells = {cell.id: cell.source for cell in nbformat.read(lessons(TEMPLATE)[0], 4).cells}
    names = fresh_names("template_lesson")
    run_cell(cells["setup"], names)
    solution = re.search(r"```python\n(.*?)```", cells["solution"], re.S)[1]
    assert run_cell(cells["exercise-code"], names).outcome == "not attempted"
    assert run_cell(solution, names).passed
    wrong = run_cell(solution.replace("- spent", "+ spent"), names)
    assert "✗ The tool returns the context's `limit`, less what was spent." in repr(wrong)
    assert "get_money_left(spent=30)" in repr(wrong) and "It was told '160'." in repr(wrong)


def shell(course, line):
    done = subprocess.run(line, shell=True, cwd=course, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def commands_of_step(number):
    section = (ROOT / "docs/instructors.md").read_text("utf-8").partition("## Add a lesson")[2]
    block = re.search(rf"\n{number}\. .*?```sh\n(.*?) *```", section, re.S)[1]
    return [line.strip() for line in block.splitlines()]


@pytest.mark.thorough
def test_an_added_lesson_joins_every_command_and_is_shared_with_nothing_private(course):
    shutil.copytree(TEMPLATE, course / "template", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / ".gitignore", course)
    shell(course, "git init && git add --all")
    tracked, before = shell(course, "git ls-files").splitlines(), course_files(course)
    *copy_the_template, _open_jupyterlab = commands_of_step(1)
    shell(course, " && ".join(copy_the_template))
    lesson = course / "notebooks" / "09b_travel.ipynb"
    notebook = nbformat.reads(lesson.read_text("utf-8").replace("expense_c", "travel_c"), 4)
    notebook.cells.append(v4.new_code_cell('print("Refused")'))
    nbformat.write(notebook, lesson)

    done = course_py(course, "refresh", "09b")
    assert done.returncode == 0 and "Only the English" not in done.stdout, done.stdout + done.stderr
    assert nbformat.read(lesson, 4).cells[-1].outputs[0].text == "Refused\n"
    changed = {name for name, data in course_files(course).items() if before.get(name) != data}
    assert changed == {f"notebooks/{n}" for n in (lesson.name, "travel_checks.py", "starters.txt")}

    assert course_py(course, "handouts", "09b", "09", "--html-only", "--lang", "zh").returncode == 0
    page = (course / "handouts" / "lessons-09-09b-learner-zh.html").read_text("utf-8")
    assert re.findall(r'<section id="(.*?)"', page) == [
        "lesson-09_support_desk",
        "lesson-09b_travel",
    ]

    copy_lessons(course / "notebooks", course / "my-lessons")
    assert (course / "my-lessons" / "travel_checks.py").exists()
    done = course_py(course, "progress", "--csv", "class.csv")
    assert re.search(r"09b money_left +not attempted\n10 ", done.stdout)

    shutil.copytree(course / "my-lessons", course / "handed-in" / "ana")
    assert shell(course, "git check-ignore handed-in class.csv") == "handed-in\nclass.csv\n"
    for private in ".env", "marks.xlsx", "notebooks/exam.ipynb":
        (course / private).touch()
    shell(course, " && ".join(commands_of_step(5)))
    shared = course.parent / "for-learners"
    files = {path.relative_to(shared).as_posix() for path in shared.rglob("*") if path.is_file()}
    assert files == {*tracked, *changed}


@pytest.mark.thorough
def test_a_lesson_16_that_an_instructor_added_earlier_is_printed_beside_ours(course):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# 16 · Mine")])
    nbformat.write(notebook, course / "notebooks" / "16_mine.ipynb")
    done = course_py(course, "handouts", "--html-only", "16")
    assert done.returncode == 0, done.stderr
    (printed,) = (path.read_text("utf-8") for path in course.glob("handouts/*-learner.html"))
    assert 'id="lesson-16_mine"' in printed and 'id="lesson-16_choosing_the_model"' in printed


def test_a_taken_name_is_an_error_where_the_checks_are_imported():
    code = "from helpers import exercise\n@exercise('Tried.')\ndef email_tool(answer): pass"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "already a check called 'email_tool', in helpers.exercises.lesson_00" in done.stderr


@pytest.mark.thorough
def test_refresh_stores_untranslated_english_and_gives_the_line_of_each_failure(course):
    first, second, third = (course / "notebooks" / LESSONS[n].name for n in ("01", "02", "03"))
    write(first, "\nx = 1\nassert x == 2")
    write(second, "def f():\n    return 1 / 0", "x = 1\n\nf()")
    write(third, 'print("Two more words")')
    failing = first.read_bytes()
    done = course_py(course, "refresh", "01", "02", "03")
    assert done.returncode == 1 and first.read_bytes() == failing
    assert f"cell {nbformat.read(first, 4).cells[0].id}: AssertionError" in done.stderr
    assert "line 2: assert x == 2" in done.stderr and "line 3: f()" in done.stderr
    assert json.loads(third.read_bytes())["cells"][0]["outputs"][0]["text"] == ["Two more words\n"]
    assert "'Two more words' has no translation" in done.stdout


@pytest.mark.thorough
def test_nbval_fails_a_lesson_with_no_stored_outputs(course):
    write(course / "notebooks" / "16_new.ipynb", "print(1)", "")
    command = [sys.executable, "-m", "pytest", "--nbval", "notebooks/16_new.ipynb"]
    done = subprocess.run(
        command, cwd=course, env=environment(course), capture_output=True, encoding="utf-8"
    )
    assert "1 failed, 1 passed" in done.stdout and "course.py refresh 16" in done.stdout
