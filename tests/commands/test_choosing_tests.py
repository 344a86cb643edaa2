"""Which tests a command line runs."""

import shutil
import subprocess
import sys

import pytest

from tests.support.clone import ROOT

pytestmark = pytest.mark.thorough
TESTS = """
import pytest

def test_quick(): pass

@pytest.mark.thorough
def test_long(): pass

def test_in_chromium(browser_path): pass
"""


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        ([], "quick"),
        (["--all"], "quick long in_chromium"),
        (["tests"], "quick long in_chromium"),
        (["tests/test_it.py::test_long"], "long"),
        (["-k", "long"], "long"),
        (["-m", "browser"], "in_chromium"),
        (["tests", "-m", "not thorough"], "quick"),
    ],
)
def test_the_thorough_tests_are_left_out_only_when_nothing_is_chosen(tmp_path, arguments, chosen):
    for name in "conftest.py", "pyproject.toml":
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_it.py").write_text(TESTS)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--disable-plugin-autoload",
        "--collect-only",
        "-q",
        *arguments,
    ]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert [line.partition("::test_")[2] for line in lines if "::" in line] == chosen.split()
