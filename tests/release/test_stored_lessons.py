"""What a learner stored with a release still opens whole."""

import json
import re

import nbformat
import pytest

from helpers.commands import main
from helpers.commands.my_lessons import digest, fresh_copy
from helpers.commands.stored_forms import without_live_forms
from helpers.places import LESSONS
from tests.support.lessons import exercises

pytestmark = pytest.mark.slow

EDITED = {
    "5b7f826": {"03_tool_read.ipynb", "09_support_desk.ipynb", "zh/06_permissions.ipynb"},
    "e7767a5": {"03_tool_read.ipynb"},
    "6b1af01": {"03_tool_read.ipynb"},
}


@pytest.fixture
def start_lab(monkeypatch):
    def start(folder):
        opened = []
        monkeypatch.chdir(folder)  # `lab` changes these two, and monkeypatch changes them back.
        monkeypatch.setenv("JUPYTER_PATH", "")
        launch = "jupyterlab.labapp.LabApp.launch_instance"
        monkeypatch.setattr(launch, lambda argv: opened.append(argv))
        assert main(["lab"], folder.parent) == 0 and opened

    return start


@pytest.mark.parametrize("release", EDITED)
def test_lab_keeps_every_edit_and_brings_the_rest_up_to_date(stored_by, release, start_lab):
    folder, edited = stored_by(release), EDITED[release]
    given = json.loads((folder / ".course-files.json").read_bytes())
    before = {name: (folder / name).read_bytes() for name in [*given, "我的笔记.txt"]}
    for _ in range(2):
        start_lab(folder)
        for name, data in before.items():
            is_ours = name in given and name not in edited and (LESSONS / name).exists()
            assert (folder / name).read_bytes() == (
                fresh_copy(name, LESSONS / name) if is_ours else data
            )
    for name in edited:
        latest = folder / name.replace(".ipynb", ".latest.ipynb")
        newest = fresh_copy(name, LESSONS / name)
        assert digest(newest) == given[name] or latest.read_bytes() == newest


def test_a_saved_verdict_is_still_read_before_the_update_and_after_it(stored_by, start_lab, capsys):
    folder = stored_by("6b1af01")
    for _ in range(2):
        assert main(["progress"], folder.parent) == 0
        rows = re.findall(r"^\d\d +(\w+) +(.+)$", capsys.readouterr().out, re.M)
        assert dict(rows) == dict.fromkeys(exercises(), "not attempted") | {
            "customer_tool": "passed"
        }
        start_lab(folder)


@pytest.mark.parametrize("release", ["e7767a5", "6b1af01"])
def test_a_saved_form_opens_as_it_was_saved(stored_by, release, start_lab):
    start_lab(folder := stored_by(release))
    notebook = nbformat.read(folder / "03_tool_read.ipynb", as_version=4)
    saved = json.dumps(notebook)
    without_live_forms({"type": "notebook", "content": notebook})
    nbformat.validate(notebook)
    (form,) = next(cell for cell in notebook.cells if cell.id == "play").outputs
    assert "course-form" in form.data["text/html"] and "# my own note" in saved
    assert json.dumps(notebook) == saved
