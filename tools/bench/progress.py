"""The benchmark of `progress`: ten times the learners should take about ten times as long."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from helpers.commands import progress
from helpers.places import LESSONS
from tools.bench.timing import Ratio, interleaved, timed


def report(folders: list[str], home: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert progress.run([*folders, "--csv", str(home / "class.csv")], home) == 0


def collecting() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as home:
        folders = [str(shutil.copytree(LESSONS, Path(home, f"learner-{n}"))) for n in range(40)]
        many, few = interleaved(
            7,
            timed(partial(report, folders, Path(home))),
            timed(partial(report, folders[:4], Path(home))),
        )
    yield Ratio("progress, 40 learners' folders against 4", many, few, 12)
