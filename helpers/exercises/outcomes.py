"""How a check can end, and how that outcome is saved for `progress`."""

import hashlib
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

# An extra MIME type in a verdict's output, holding {"exercise": its name, "outcome": an Outcome}.
# Jupyter saves it without showing it. It is the same in every language, so `progress` reads it.
# The output's metadata has {"cell": the fingerprint of the cell that was run} under the same key.
VERDICT_TYPE = "application/vnd.context-course.verdict+json"
# A file beside the learner's notebooks, since an output is lost when it is cleared or replaced.
# Each check adds a line: the cell's fingerprint, the exercise's name and the outcome, between tabs.
LOG = ".course-checks.tsv"


class Outcome(StrEnum):
    PASSED = "passed"
    NOT_ATTEMPTED = "not attempted"
    WRONG = "wrong"
    RAISED = "raised"
    CHECKER_FAULT = "checker fault"


def fingerprint(source: str) -> str:
    """A short hash of a cell's code, ignoring whitespace."""
    return hashlib.sha256("".join(source.split()).encode()).hexdigest()[:12]


def log(cell: str, exercise: str, outcome: Outcome) -> None:
    """Write only in the learner's own folder. If that fails, the output still has the verdict."""
    with suppress(OSError):
        if "my-lessons" in Path.cwd().parts:
            with open(LOG, "a", encoding="utf-8") as file:
                print(cell, exercise, outcome, sep="\t", file=file)
