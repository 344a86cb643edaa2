"""The lessons' cells, run in this process so that a test can look inside."""

import ast
import asyncio
import contextlib
import functools
import importlib.util
import inspect
import io
import linecache
import re
import sys
import types

import nbformat
import pytest

from helpers import watch
from helpers.commands.lesson_files import is_added
from helpers.places import lessons
from helpers.servers.files import keep_file
from helpers.servers.server import stop_all

LESSONS = {path.name[:2]: path for path in lessons() if not is_added(path)}
MAGIC = "%%server_file"


@functools.cache
def cells(number, edition="."):
    path = LESSONS[number]
    return nbformat.read(path.parent / edition / path.name, as_version=4).cells


def tagged(number, tag, edition="."):
    return [cell for cell in cells(number, edition) if tag in cell.metadata.get("tags", [])]


def run_cell(source, names):
    """Run a cell as a kernel would, and return the value of its last line."""
    if "serve_agent(" in source and not importlib.util.find_spec("langgraph_api"):
        pytest.skip("The Agent Server is not installed.")
    if source.startswith(MAGIC):
        return keep_file(*source.removeprefix(MAGIC).split("\n", 1))
    tree = ast.parse(source)
    if isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.copy_location(
            ast.Assign([ast.Name("_", ast.Store())], last.value), last
        )
    file = f"cell-{hash(source)}"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    code = compile(ast.fix_missing_locations(tree), file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with contextlib.redirect_stdout(io.StringIO()):
        if inspect.iscoroutine(pending := eval(code, names)):
            asyncio.run(pending)
    return names.pop("_", None)


def fresh_names(name):
    """The names of a new module, since a dataclass looks its module up."""
    sys.modules[name] = types.ModuleType(name)
    return vars(sys.modules[name])


def up_to_the_form(number):
    """A lesson's names, with its servers newly started and its form as `played`."""
    names = fresh_names(f"served{number}")
    for cell in cells(number):
        if cell.cell_type == "code":
            value = run_cell(cell.source, names)
        if cell.id == "play":
            return types.SimpleNamespace(**names, played=value, names=names)


@functools.cache
def worked_through(number):
    """The one run of a lesson that tests share: its names, its form as `played`, and all it ran.

    Copy the names before you run more code in them.
    """
    names = fresh_names(f"lesson{number}")
    with watch() as run:
        values = {c.id: run_cell(c.source, names) for c in cells(number) if c.cell_type == "code"}
    stop_all()
    return types.SimpleNamespace(names=names, played=values["play"], run=run)


def with_lesson(number):
    """The mark that sends a test to the worker which has that lesson's `worked_through`."""
    return pytest.mark.xdist_group(f"lesson {number}")


@functools.cache
def exercises(edition="."):
    """Each exercise by its name: the lesson, the starter and the folded solution."""
    found = {}
    for number in LESSONS:
        starters, solutions = (tagged(number, tag, edition) for tag in ("exercise", "solution"))
        for starter, folded in zip(starters, solutions, strict=True):
            name = re.search(r'check\("(\w+)"', starter.source)[1]
            solution = re.search(r"```python\n(.*?)```", folded.source, re.S)[1]
            found[name] = number, starter.source, solution
    return found
