"""course.py, with the installers replaced by recorders. `.ci/run` makes the real install."""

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
    module.steps, module.commands, module.failures = [], [], {}
    module.venv_error = module.pip_config = b""

    def venv(command, **options):
        if "config" in command:
            return subprocess.CompletedProcess(command, 0, module.pip_config)
        module.steps.append("venv")
        module.PYTHON.parent.mkdir(exist_ok=True)
        module.PYTHON.touch()
        return subprocess.CompletedProcess(command, bool(module.venv_error), module.venv_error)

    def step(title, command, env=None):
        is_uv = command[2] == "uv"
        if command[-1].startswith("uv=="):
            return ""
        module.steps.append(("uv" if is_uv else "pip") + " offline" * ("--no-index" in command))
        module.commands.append(command)
        return module.failures.get("uv" if is_uv else "pip", "")

    monkeypatch.setattr(subprocess, "run", venv)
    module.real_step, module.wait_for = module.wait_for, step
    return module


def test_it_installs_once_and_again_when_the_pins_change(launcher):
    launcher.prepare()
    launcher.prepare()
    assert launcher.steps == ["venv", "uv"]
    launcher.REQUIREMENTS.write_text("uv==0.1")
    launcher.WHEELHOUSE.mkdir()
    launcher.prepare()
    assert launcher.steps == ["venv", "uv", "uv offline"]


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
    assert launcher.steps == ["venv", "uv"] * 2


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
    assert launcher.steps == ["uv"] and launcher.PYTHON.read_text() == "mine"


@pytest.mark.parametrize("arguments", [["--help"], ["help"], ["handouts", "-h"]])
def test_help_installs_nothing(tmp_path, arguments):
    course = copy_course(tmp_path)
    no_packages = [sys.executable, "-S", "course.py", *arguments]
    assert b"doctor" in subprocess.check_output(no_packages, cwd=course)
    assert not (course / ".venv").exists()


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("WARNING: Retrying after ProxyError\nNo matching distribution", "Check your network"),
        ("ERROR: No matching distribution found for tiktoken", "no ready-made wheel"),
        ("No space left on device", "Fix what it names"),
    ],
)
def test_a_failed_install_gives_its_reason_and_is_tried_again(launcher, said, advice):
    launcher.failures = {"uv": "No.", "pip": said}
    with pytest.raises(SystemExit, match=advice) as stopped:
        launcher.prepare()
    assert said in str(stopped.value) and ("network" in str(stopped.value)) == ("network" in advice)
    launcher.failures = {}
    launcher.prepare()
    assert launcher.steps == ["venv", "uv", "pip", "uv"] and "--reinstall" in launcher.commands[-1]


def test_the_maintainers_tools_come_only_with_test(launcher):
    for name in "lab", "test", "bench", "lab":
        launcher.prepare(name)
    assert ["requirements-dev.txt" in command for command in launcher.commands] == [False, True]
    pins = launcher.REQUIREMENTS.read_text()
    assert not re.search("playwright|mypy|ruff|hypothesis", pins) and "\nnbval==" in pins


def test_the_sites_tools_come_only_with_site(launcher):
    for name in "lab", "doctor", "handouts", "refresh", "test", "site", "site", "lab":
        launcher.prepare(name)
    assert [[part for part in line if part.endswith(".txt")] for line in launcher.commands] == [
        ["requirements.txt"],
        ["requirements.txt", "requirements-dev.txt"],
        ["requirements.txt", "requirements-site.txt"],
    ]
    assert "jupyterlite" not in launcher.REQUIREMENTS.read_text()


def test_pips_settings_are_passed_on(launcher, tmp_path):
    launcher.pip_config = f""":env:.index-url='https://near.invalid/simple'
global.index-url='https://far.invalid/simple'
global.proxy='http://proxy.invalid:3128'
global.cert='my folder/ca.pem'
install.trusted-host='\\na.invalid\\nb.invalid'
global.find-links='{tmp_path.as_uri()} {(tmp_path / "gone").as_uri()}'
""".encode()
    _, env = launcher.as_pip_would()
    assert env["UV_DEFAULT_INDEX"] == "https://near.invalid/simple"
    assert env["https_proxy"] == env["HTTPS_PROXY"] == "http://proxy.invalid:3128"
    assert (env["SSL_CERT_FILE"], env["UV_FIND_LINKS"]) == ("my folder/ca.pem", tmp_path.as_uri())
    assert env["UV_INSECURE_HOST"] == "a.invalid b.invalid"


def test_a_step_prints_one_line_and_keeps_the_rest_for_a_failure(launcher, capsys):
    assert launcher.real_step("Step", [sys.executable, "-c", "print('much')"]) == ""
    assert launcher.real_step("Step", [sys.executable, "-c", "raise SystemExit('why')"]) == "why"
    assert re.fullmatch(r"Step \.* done\nStep \.* failed\n", capsys.readouterr().out)


def test_a_missing_venv_module_is_explained_and_tried_again(launcher):
    launcher.venv_error = b"not created successfully because ensurepip is not available"
    with pytest.raises(SystemExit, match=r"apt install python3\.\d+-venv"):
        launcher.prepare()
    launcher.venv_error = b""
    launcher.prepare()
    assert launcher.steps == ["venv", "venv", "uv"]


def test_an_old_python_can_read_it_and_is_told_to_upgrade(launcher, monkeypatch):
    ast.parse((ROOT / "course.py").read_text(), feature_version=(3, 6))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="this is Python 3.9"):
        patch.setattr(sys, "version_info", (3, 9, 0))
        launcher.main()
    assert launcher.steps == []


def test_requirements_pin_everything_that_the_project_names():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    course, tools = (
        [line for line in (ROOT / name).read_text().splitlines() if line[0] != "#"]
        for name in ("requirements.txt", "requirements-dev.txt")
    )
    assert [line for line in course + tools if "==" not in line.split(";")[0]] == ["-e ."]
    needed = project["dependencies"] + extras["clone"] + extras["agent-server"]
    for named, lines in (needed, course), (needed + extras["dev"] + extras["site"], tools):
        pinned = {line.split("==")[0] for line in lines}
        assert {re.match(r"[\w-]+", name)[0].lower() for name in named} <= pinned
    assert {line.split(" ")[0] for line in course[1:]} <= {line.split(" ")[0] for line in tools}
    assert all("darwin" in line for line in course if line.startswith("cryptography"))


def test_a_mistyped_command_gets_the_nearest(capsys):
    assert main(["docter"]) == 1
    assert "Did you mean `doctor`?" in capsys.readouterr().err
