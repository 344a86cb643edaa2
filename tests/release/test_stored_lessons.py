"""What a learner stored with a release still opens, and still runs."""

import json
import re

import nbformat
import pytest

from helpers.commands import main
from helpers.places import LESSONS
from tests.support.lessons import fresh_names, run_cell

pytestmark = pytest.mark.slow

EDITED = {"03_tool_read.ipynb", "09_support_desk.ipynb", "zh/06_permissions.ipynb"}
CHECKS = {
    "00": ["email_tool"],
    "01": ["support_context", "strict_context"],
    "02": ["language_prompt", "safe_tone"],
    "03": ["customer_tool", "discount_tool"],
    "04": ["audit_team", "greeting_team"],
    "05": ["wish_list", "from_configurable"],
    "06": ["guarded_tool", "read_only_tools"],
    "07": ["frozen_context", "async_middleware"],
    "08": ["lost_context", "blank_error"],
    "09": ["desk_prompt", "desk_search", "desk_refund", "desk_memory", "support_desk"],
}


def test_lab_keeps_every_edit_and_brings_the_rest_up_to_date(released, monkeypatch):
    opened = []
    monkeypatch.chdir(released)  # `lab` changes these two, and monkeypatch changes them back.
    monkeypatch.setenv("JUPYTER_PATH", "")
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", lambda argv: opened.append(1))
    given = json.loads((released / ".course-files.json").read_bytes())
    mine = {name: (released / name).read_bytes() for name in [*EDITED, "我的笔记.txt"]}
    for _ in range(2):
        assert main(["lab"], released.parent) == 0
        assert {name: (released / name).read_bytes() for name in mine} == mine
        for name in given.keys() - EDITED:
            assert (released / name).read_bytes() == (LESSONS / name).read_bytes()
    for name in EDITED:
        latest = released / name.replace(".ipynb", ".latest.ipynb")
        assert latest.read_bytes() == (LESSONS / name).read_bytes()
    assert len(opened) == 2 and len(given) == 37


@pytest.mark.parametrize("number", CHECKS)
def test_a_released_lesson_runs_and_its_published_solutions_pass(released, number):
    names, verdicts = fresh_names(f"released{number}"), {}
    for cell in nbformat.read(next(released.glob(f"{number}_*.ipynb")), as_version=4).cells:
        if cell.cell_type == "code":
            run_cell(cell.source, names)
        elif "solution" in cell.metadata.get("tags", []):
            code = re.search(r"```python\n(.*?)```", cell.source, re.S)[1]
            verdicts[re.search(r'check\("(\w+)"', code)[1]] = run_cell(code, names)
    assert list(verdicts) == CHECKS[number]
    assert all(verdict.passed and verdict.message for verdict in verdicts.values()), verdicts
