"""The docs, read against the product."""

import re
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from urllib.parse import urlsplit

import nbformat
import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool

from helpers import get_model, offline_model, watch
from helpers.commands import COMMANDS, MAINTAINERS
from helpers.commands.handouts.timetable import SLOTS
from helpers.models.envfile import NAMES
from helpers.models.replay import Replay
from helpers.models.settings import choose
from tests.support.clone import ROOT
from tests.support.lessons import LESSONS, cells

PAGES = sorted([*ROOT.glob("README*.md"), ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(name):
    return (ROOT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.S)


@each_page
def test_every_local_link_resolves(page):
    for link in map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", text(page))):
        target = page.parent / (link.path or page.name)
        assert link.scheme or target.is_file(), link.path
        if link.fragment and not link.scheme:
            headings = re.findall(r"^#+ (.*)", text(target), re.M)
            assert link.fragment in [heading.lower().replace(" ", "-") for heading in headings]


@each_page
def test_every_command_exists_and_so_does_each_path_given_to_it(page):
    for line in re.findall(r"python3 course\.py ([a-z][^`#\n]*)", text(page)):
        command, *arguments = shlex.split(line)
        assert command in COMMANDS | MAINTAINERS
        paths = [argument for argument in arguments if "/" in argument and "*" not in argument]
        assert all((ROOT / path).exists() for path in paths)


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_a_readme_links_to_every_lesson_and_page_and_repeats_the_cost(readme):
    others = [path.name for path in [*PAGES, *LESSONS.values()] if path.name != readme]
    assert [name for name in others if f"{name})" not in text(readme)] == []
    assert re.search(r"kB \| \$([\d.]+) \|", text("docs/models.md"))[1] in text(readme)


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_a_readmes_first_example_does_what_it_says(readme):
    imports = {"dataclass": dataclass, "tool": tool, "ToolRuntime": ToolRuntime}
    with watch() as run:
        exec(
            blocks(readme, "python")[0],
            imports | {"create_agent": create_agent, "model": offline_model()},
        )
    run.assert_seen("Lisbon")
    run.assert_not_seen("mei@example.com")


@pytest.mark.parametrize(("page", "count"), [("docs/watch.md", 4), ("docs/experiments.md", 6)])
def test_the_examples_for_your_own_agent_run_with_the_library_alone(page, count, monkeypatch):
    monkeypatch.setitem(sys.modules, "helpers", None)
    names = {}
    for block in blocks("modelsaw/README.md", "python") + blocks(page, "python"):
        exec(block, names)
    assert len([test() for name, test in names.items() if name.startswith("test_")]) == count
    shown = repr(names["record"](names["ALICE"]))
    assert "platinum" in shown and "tok-7c41e9" not in shown


def test_the_settings_to_copy_choose_their_models(env_file):
    chosen = []
    for block in blocks("docs/models.md", "ini"):
        env_file.write_text(block.replace("paste-your-key-here", "sk-0123456789abcdef"))
        chosen.append(choose().model)
    assert chosen == ["deepseek", "ollama:qwen3", "openai:the-models-name"]
    assert all(f"`{name}`" in text("docs/models.md") for name in NAMES)


@pytest.mark.parametrize("page", ["docs/models.md", "README.zh-CN.md"])
def test_a_placeholder_copied_as_it_stands_is_named(page, env_file, capsys):
    env_file.write_text(blocks(page, "ini")[0], "utf-8")
    assert isinstance(get_model(), Replay)
    assert "holds a placeholder" in capsys.readouterr().err


def test_the_maps_minutes_are_the_timetables():
    (course_map,) = [cell.source for cell in cells("00") if cell.id == "map"]
    minutes = dict(re.findall(r"(?m)^\| \[?(\d\d) [A-Z].*\| (\d+) \|$", course_map))
    assert minutes == {number: str(slot.minutes) for number, slot in SLOTS.items()}


@pytest.mark.parametrize("number", [n for n, slot in SLOTS.items() if '"' in slot.if_short])
def test_nothing_later_needs_a_name_from_a_section_that_the_timetable_skips(number):
    heading = "## " + re.search('"(.*)"', SLOTS[number].if_short)[1]
    kept, headings = [], [""]
    for cell in cells(number):
        if cell.cell_type == "markdown":
            headings += re.findall("^## .*", cell.source, re.M)
        elif headings[-1] != heading:
            kept.append(cell)
    assert heading in headings
    command = [sys.executable, "-m", "ruff", "check", "--select=F821", "--stdin-filename=x.ipynb"]
    notebook = nbformat.writes(nbformat.v4.new_notebook(cells=kept))
    done = subprocess.run(command, input=notebook, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout


def test_the_instructors_example_of_a_check_is_the_templates():
    (example,) = blocks("docs/instructors.md", "python")
    assert textwrap.dedent(example) in text("template/expense_checks.py")
