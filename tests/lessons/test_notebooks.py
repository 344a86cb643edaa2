import json
import os
import re
import subprocess
import sys
from itertools import pairwise

import nbformat
import pytest

from helpers.commands.handouts.pages import CHEAT_TAGS
from helpers.places import LESSONS as FOLDER
from tests.support.clone import course_py, environment
from tests.support.lessons import (
    LESSONS,
    cells,
    tagged,
)

NOTEBOOKS = sorted(path for path in FOLDER.rglob("*.ipynb") if "checkpoints" not in str(path))
each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda p: f"{p.parent.name}/{p.stem}"
)


@each_notebook
def test_nbval_compares_every_cell(path):
    for cell in nbformat.read(path, as_version=4).cells:
        assert set(cell.metadata.get("tags", [])) <= {
            "exercise",
            "hint",
            "solution",
            "questions",
            "answer",
            "playground",
            "checklist",
            "needs-install",
            *CHEAT_TAGS,
        }
        assert "NBVAL" not in cell.source.upper()
        assert cell.cell_type != "code" or cell.execution_count


@each_notebook
def test_no_stored_output_holds_a_path_a_warning_or_a_widget(path):
    outputs = [
        o for cell in nbformat.read(path, as_version=4).cells for o in cell.get("outputs", [])
    ]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    text = json.dumps(outputs)
    assert not re.search(
        r"/(tmp|home|root|Users|var)/|site-packages|\b[A-Z]:\\\\\w|0x\w{6}|widget-view", text
    )


@each_notebook
def test_links_and_figures_resolve(path):
    prose = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    links = [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]
    assert links and [link for link in links if not (path.parent / link).is_file()] == []


UNSAFE_TO_COPY = {
    "an approval that allows an edit": r"(HumanInTheLoopMiddleware\(|interrupt_on=)\{[^}]*True",
    "ids that are joined with a slash": r'f"\{[\w.]*_id\}/',
    "a client's keys left in configurable": r'\["configurable"\]\.update',
    "SQL that needs SQLite 3.35": "RETURNING",
}


@each_notebook
def test_no_cell_holds_code_that_is_unsafe_to_copy(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    assert [fault for fault, code in UNSAFE_TO_COPY.items() if re.search(code, text)] == []


@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_has_its_claims_a_playground_and_an_exercise(number):
    code = "\n".join(cell.source for cell in cells(number) if cell.cell_type == "code")
    assert (
        "assert " in code
        and re.search(r"(playground|client_form)\(", code)
        and tagged(number, "exercise")
    )


@pytest.mark.parametrize("number", LESSONS)
def test_a_prediction_is_answered_on_the_screen_and_by_no_assert(number):
    for question, answer in pairwise(cells(number)):
        if "**Predict.**" in question.source:
            assert answer.outputs and "assert " not in answer.source, answer.id


def code_lines(number):
    code = "\n".join(cell.source for cell in cells(number) if cell.cell_type == "code")
    return sum(bool(line.strip()) for line in code.splitlines())


def test_the_lessons_stay_short():
    assert [n for n in LESSONS if len(cells(n)) > 35 or code_lines(n) > 130] == []
    assert sum(map(code_lines, LESSONS)) <= 1780


@pytest.mark.parametrize("edition", [".", "zh"])
def test_most_of_part_ones_drawn_answers_are_a_real_models(edition):
    outputs = [
        o for n in list(LESSONS)[:5] for c in cells(n, edition) for o in c.get("outputs", [])
    ]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    last_steps = [re.findall('class="run-by"[^>]*>([^<]*)', page)[-1:] for page in pages]
    answers = [step for steps in last_steps for step in steps]
    assert sum("SmolLM3" in answer for answer in answers) >= 0.7 * len(answers) > 0


def test_nbval_alone_ignores_a_key_and_notices_a_changed_answer(course, closed_port):
    # Were the key used, the lesson would fail to connect.
    (course / ".env").write_text(
        f"DEEPSEEK_API_KEY=sk-0123456789abcdef\nDEEPSEEK_API_BASE=http://127.0.0.1:{closed_port}"
    )
    lesson = course / "notebooks" / LESSONS["03"].name
    lesson.write_text(
        lesson.read_text("utf-8").replace("returned: green", "returned: red", 1), "utf-8"
    )
    env = {name: value for name, value in environment(course).items() if name != "COURSE_MODEL"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", f"notebooks/{lesson.name}"],
        cwd=course,
        env=env,
        capture_output=True,
        encoding="utf-8",
    )
    assert re.search(r"\b1 failed, \d+ passed", done.stdout), done.stdout
    assert "returned: red" in done.stdout


@pytest.mark.thorough
def test_refresh_restores_a_stale_output_and_changes_nothing_else(course):
    lesson = course / "notebooks" / LESSONS["00"].name
    fresh = lesson.read_bytes()
    lesson.write_bytes(fresh.replace(b"returned: Lisbon", b"returned: Porto"))
    assert course_py(course, "refresh", "00").returncode == 0
    assert lesson.read_bytes() == fresh


@pytest.mark.slow
def test_the_script_runs_in_a_terminal_that_has_only_ascii():
    script = FOLDER / "scripts" / "context_propagation.py"
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    lines = subprocess.check_output([sys.executable, script], env=env, text=True).splitlines()
    assert lines[-1] == "subagent context propagation offline ok"
    assert any("user-123@session-abc" in line for line in lines)
