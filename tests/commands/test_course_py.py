"""course.py, with pip and venv replaced by recorders. `.ci/run` makes the real install."""

import ast
import importlib.util
import re
import subprocess
import sys
import tomllib

import pytest

from helpers.commands import main
from tests.support.clone import ROOT, copy_course

pytestmark = pytest.mark.slow


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("course", copy_course(tmp_path) / "course.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.steps, module.pip_exit, module.venv_error = [], 0, b""

    def venv(command, **options):
        module.steps.append("venv")
        module.PYTHON.parent.mkdir(exist_ok=True)
        module.PYTHON.touch()
        return subprocess.CompletedProcess(command, bool(module.venv_error), module.venv_error)

    def pip(command, **options):
        module.steps.append("pip offline" if "--no-index" in command else "pip")
        return module.pip_exit

    monkeypatch.setattr(subprocess, "run", venv)
    monkeypatch.setattr(subprocess, "call", pip)
    return module


def test_it_installs_once_and_again_when_the_pins_change(launcher):
    launcher.prepare()
    launcher.prepare()
    assert launcher.steps == ["venv", "pip"]
    launcher.REQUIREMENTS.write_text("six==1.17.0")
    launcher.WHEELHOUSE.mkdir()
    launcher.prepare()
    assert launcher.steps == ["venv", "pip", "pip offline"]


def test_the_instructors_command_fills_a_wheelhouse_with_wheels(tmp_path):
    page = (ROOT / "docs" / "instructors.md").read_text("utf-8")
    arguments = re.search(r"^python3 (-m pip .*wheelhouse)$", page, re.MULTILINE)[1].split()
    course = copy_course(tmp_path)
    (course / "requirements.txt").write_text("-e .")  # The one line that needs no network.
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, *arguments, *offline], cwd=course, check=True, timeout=120)
    assert [path.suffix for path in (course / "wheelhouse").iterdir()] == [".whl"]


def test_a_moved_course_gets_a_new_environment(launcher):
    launcher.prepare()
    launcher.CREATED.write_text("/somewhere/else")
    launcher.prepare()
    assert launcher.steps == ["venv", "pip"] * 2


@pytest.fixture
def own_venv(launcher):
    launcher.PYTHON.parent.mkdir(parents=True)
    launcher.PYTHON.write_text("mine")


def test_a_venv_of_the_learners_own_is_left_as_it_is(launcher, own_venv):
    before = sorted(launcher.VENV.rglob("*"))
    with pytest.raises(SystemExit, match="was not made by course.py"):
        launcher.prepare()
    assert launcher.steps == [] and sorted(launcher.VENV.rglob("*")) == before


def test_running_from_that_venv_installs_into_it_and_never_claims_it(
    launcher, own_venv, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "prefix", str(launcher.VENV))
        launcher.prepare()
    launcher.prepare()
    launcher.REQUIREMENTS.write_text("six==1.17.0")
    with pytest.raises(SystemExit, match="was not made by course.py"):
        launcher.prepare()
    assert launcher.steps == ["pip"] and launcher.PYTHON.read_text() == "mine"


@pytest.mark.parametrize("arguments", [["--help"], ["help"], ["handouts", "-h"]])
def test_help_installs_nothing(tmp_path, arguments):
    course = copy_course(tmp_path)
    no_packages = [sys.executable, "-S", "course.py", *arguments]
    assert b"doctor" in subprocess.check_output(no_packages, cwd=course)
    assert not (course / ".venv").exists()


def test_a_failed_install_is_explained_and_tried_again(launcher):
    launcher.pip_exit = 1
    with pytest.raises(SystemExit, match="Check your network"):
        launcher.prepare()
    launcher.pip_exit = 0
    launcher.prepare()
    assert launcher.steps == ["venv", "pip", "pip"]


def test_a_missing_venv_module_is_explained_and_tried_again(launcher):
    launcher.venv_error = b"not created successfully because ensurepip is not available"
    with pytest.raises(SystemExit, match=r"apt install python3\.\d+-venv"):
        launcher.prepare()
    launcher.venv_error = b""
    launcher.prepare()
    assert launcher.steps == ["venv", "venv", "pip"]


def test_an_old_python_can_read_it_and_is_told_to_upgrade(launcher, monkeypatch):
    ast.parse((ROOT / "course.py").read_text(), feature_version=(3, 6))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="this is Python 3.9"):
        patch.setattr(sys, "version_info", (3, 9, 0))
        launcher.main()
    assert launcher.steps == []


def test_requirements_pin_everything_that_the_project_names():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    named = project["dependencies"] + project["optional-dependencies"]["dev"]
    lines = [x for x in (ROOT / "requirements.txt").read_text().splitlines() if x[0] != "#"]
    assert [line for line in lines if "==" not in line.split(";")[0]] == ["-e ."]
    assert {re.split("[><=]", name)[0] for name in named} <= {x.split("==")[0] for x in lines}


def test_a_mistyped_command_gets_the_nearest(capsys):
    assert main(["docter"]) == 1
    assert "Did you mean `doctor`?" in capsys.readouterr().err
