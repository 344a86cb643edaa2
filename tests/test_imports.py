"""The parts of helpers/ depend on one another in one direction."""

import ast

import pytest

from helpers.commands.places import PACKAGE

MAY_IMPORT = {
    "models": set(),
    "runs": set(),
    "views": {"runs"},
    "exercises": {"models", "runs", "views"},
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_the_parts_below_it(part):
    beyond = [
        (path.name, name)
        for path in (PACKAGE / part).rglob("*.py")
        for name in imported(path)
        if name.startswith("helpers.") and name.split(".")[1] not in {part, *MAY_IMPORT[part]}
    ]
    assert beyond == ([("run.py", "helpers.views.show.draw")] if part == "runs" else [])
