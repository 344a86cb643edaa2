"""course.py, with the installers replaced by recorders. `.ci/run` makes the real install."""

import ast
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from helpers.commands import main
from tests.support.clone import ROOT, copy_course, course_py

pytestmark = pytest.mark.slow


def load(course):
    spec = importlib.util.spec_from_file_location("course", course / "course.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    module = load(copy_course(tmp_path))
    module.steps, module.commands, module.failures = [], [], {}
    module.venv_error = module.pip_config = b""

    def venv(command, **options):
        if "config" in command:
            return subprocess.CompletedProcess(command, 0, module.pip_config)
        module.steps.append("venv")
        module.PYTHON.parent.mkdir(exist_ok=True)
        module.PYTHON.touch()
        (module.VENV / "pyvenv.cfg").write_text(f"executable = {os.path.realpath(command[0])}\n")
        return subprocess.CompletedProcess(command, bool(module.venv_error), module.venv_error)

    def step(title, command, env=None):
        is_uv = command[2] == "uv"
        if command[-1].startswith("uv=="):
            return ""
        module.steps.append(("uv" if is_uv else "pip") + " offline" * ("--no-index" in command))
        module.commands.append(command)
        return module.failures.get("uv" if is_uv else "pip", "")

    monkeypatch.setattr(subprocess, "run", venv)
    (tmp_path / "packages").mkdir()
    module.site_packages = lambda: tmp_path / "packages"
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


@pytest.mark.thorough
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


def test_a_second_start_has_to_wait_for_the_firsts_install(launcher, monkeypatch):
    fcntl = pytest.importorskip("fcntl")

    def start_again(command):
        with open(launcher.__file__) as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        sys.exit("It had to wait.")

    launcher.prepare = start_again
    monkeypatch.setattr(sys, "argv", ["course.py"])
    with pytest.raises(SystemExit, match="It had to wait"):
        launcher.main()


def test_another_python_replaces_the_environment_only_after_a_failed_install(launcher):
    launcher.failures = {"uv": "No.", "pip": "No matching distribution"}
    with pytest.raises(SystemExit):
        launcher.prepare()
    launcher.failures, launcher.THIS_PYTHON = {}, "another"
    launcher.prepare()
    launcher.THIS_PYTHON = "a third"
    launcher.prepare()
    assert launcher.steps == ["venv", "uv", "pip", "venv", "uv"]


def test_an_environment_whose_python_was_upgraded_or_removed_is_not_used(course):
    launcher = load(course)
    assert launcher.is_usable()
    shutil.rmtree(launcher.site_packages())  # A newer Python looks in a folder that is not there.
    assert not launcher.is_usable()
    launcher.PYTHON.unlink()
    assert not launcher.is_usable()


@pytest.mark.thorough
def test_commands_and_kernels_find_helpers_with_no_pth_file_for_it(course):
    launcher = load(course)
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    (launcher.site_packages() / "borrowed.pth").write_text("\n".join(libraries))
    launcher.finish_install()
    (course / "my-lessons").mkdir()  # `doctor` tries the kernel's Python in this folder.
    done = course_py(course, "doctor")
    assert done.returncode == 0 and "can import helpers" in done.stdout, done.stdout + done.stderr
    code = f"import helpers.places as p; assert str(p.CHECKOUT) == {str(course)!a}"
    subprocess.run([launcher.PYTHON, "-I", "-c", code], check=True)


@pytest.mark.parametrize("has_it", [True, False])
def test_an_install_without_the_agent_server_says_so(launcher, capsys, has_it):
    if has_it:
        (launcher.site_packages() / "langgraph_api").mkdir()
    launcher.prepare()
    assert ("lesson 11 can be read but not run" in capsys.readouterr().out) != has_it


@pytest.mark.parametrize(
    ("python", "system", "machine", "has_it"),
    [
        ("3.11", "linux", "x86_64", True),
        ("3.14", "darwin", "arm64", True),
        ("3.14", "win32", "AMD64", True),
        ("3.15", "linux", "x86_64", False),
        ("3.14", "darwin", "x86_64", False),
        ("3.14", "win32", "ARM64", False),
    ],
)
def test_the_agent_server_is_pinned_only_where_it_has_wheels(python, system, machine, has_it):
    where = {
        "python_full_version": f"{python}.0",
        "sys_platform": system,
        "platform_machine": machine,
    }
    for name in "requirements.txt", "requirements-dev.txt":
        pins = re.findall(r"(?m)^(?:grpcio|langgraph-api)==.*", (ROOT / name).read_text())
        assert [Requirement(pin).marker.evaluate(where) for pin in pins] == [has_it, has_it]


def test_the_docs_and_the_weekly_job_make_the_pins_with_one_script():
    for name in "docs/contributing.md", ".github/workflows/test.yml":
        text = (ROOT / name).read_text("utf-8")
        assert "bash .ci/pin --upgrade" in text and "pip compile" not in text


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


def test_labs_help_names_the_port_and_the_browser_even_before_an_install(tmp_path):
    no_packages = [sys.executable, "-S", "course.py", "lab", "--help"]
    said = subprocess.check_output(no_packages, cwd=copy_course(tmp_path), text=True)
    assert "--port=9000" in said and "--no-browser" in said


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("WARNING: Retrying after ProxyError\nNo matching distribution", "Check your network"),
        ("ERROR: No matching distribution found for tiktoken", "no ready-made wheel"),
        ("No space left on device", "Fix the problem that it describes"),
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
    assert [line for line in course + tools if "==" not in line.split(";")[0]] == [
        "-e .",
        "-e ./modelsaw",
    ]
    needed = project["dependencies"] + extras["clone"] + extras["agent-server"]
    for named, lines in (needed, course), (needed + extras["dev"] + extras["site"], tools):
        pinned = {line.split("==")[0] for line in lines}
        assert {re.match(r"[\w-]+", name)[0].lower() for name in named} <= pinned
    assert {line.split(" ")[0] for line in course[2:]} <= {line.split(" ")[0] for line in tools}
    assert all("darwin" in line for line in course if line.startswith("cryptography"))


def test_a_mistyped_command_gets_the_nearest(capsys):
    assert main(["docter"]) == 1
    assert "Did you mean `doctor`?" in capsys.readouterr().err
