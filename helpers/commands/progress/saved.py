"""What a learner's notebooks say about each exercise. They are read as JSON, and never run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from helpers.commands.lesson_files import number_of, read
from helpers.exercises.outcomes import VERDICT_TYPE, Outcome, fingerprint
from helpers.language import N_, _
from helpers.places import LANGUAGES, LESSON_NAME, CommandError, lessons

CHECK = re.compile(r"""\bcheck\(\s*["'](\w+)["']""")
LOG_LINE = re.compile(r"(\w+)\t(\w+)\t([\w ]+)")
SAME_NAME = N_(
    "{one} and {other} both have an exercise called {name!r}, so their results cannot be told "
    "apart. Rename one, in its lesson and in its checks."
)
# For each fingerprint of a cell, the exercise and the outcome of each check that the cell made.
Logged = defaultdict[str, list[tuple[str, str]]]


class Status(IntEnum):
    """Where a learner has several copies of an exercise, the highest counts."""

    NOT_ATTEMPTED = 0
    NOT_RUN = 1
    UNKNOWN = 2
    NOT_YET = 3
    PASSED = 4


STATUSES: dict[str, Status] = {
    Outcome.PASSED: Status.PASSED,
    Outcome.WRONG: Status.NOT_YET,
    Outcome.RAISED: Status.NOT_YET,
    Outcome.NOT_ATTEMPTED: Status.NOT_ATTEMPTED,
}


class Exercise(NamedTuple):
    lesson: str
    name: str


@dataclass
class Course:
    exercises: dict[str, Exercise] = field(default_factory=dict)
    starters: set[str] = field(default_factory=set)  # The fingerprint of each unedited exercise.


@dataclass
class Learner:
    name: str
    statuses: dict[Exercise, Status] = field(default_factory=dict)

    def status(self, exercise: Exercise) -> Status:
        return self.statuses.get(exercise, Status.NOT_ATTEMPTED)


def read_course() -> Course:
    course = Course()
    homes: dict[str, str] = {}  # Each exercise's lesson. A translation has the same file name.
    for path in (path for folder in LANGUAGES.values() for path in lessons(folder)):
        for cell in read(path).cells:
            if cell.cell_type == "code" and "exercise" in cell.metadata.get("tags", []):
                course.starters.add(fingerprint(cell.source))
                for name in CHECK.findall(cell.source):
                    if homes.setdefault(name, path.name) != path.name:
                        raise CommandError(
                            _(SAME_NAME).format(one=homes[name], other=path.name, name=name)
                        )
                    course.exercises[name] = Exercise(number_of(path), name)
    return course


def read_learner(
    name: str, files: dict[Path, bytes], course: Course, problems: list[str]
) -> Learner:
    learner = Learner(name)
    logged: Logged = defaultdict(list)
    for path, data in files.items():
        if path.suffix != ".ipynb":
            for cell, exercise, outcome in LOG_LINE.findall(data.decode(errors="replace")):
                logged[cell].append((exercise, outcome))
    for path in (path for path in files if path.suffix == ".ipynb"):
        lesson = number_of(path) if LESSON_NAME.fullmatch(path.name) else "?"
        try:
            cells = [c for c in json.loads(files[path])["cells"] if c["cell_type"] == "code"]
            found = [each for cell in cells for each in cell_statuses(cell, lesson, course, logged)]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text = _("{path} cannot be read as a notebook. Save it again, or hand it in again.")
            problems.append(text.format(path=path))
            found = [(e, Status.UNKNOWN) for e in course.exercises.values() if e.lesson == lesson]
        for exercise, status in found:
            if status > learner.status(exercise):
                learner.statuses[exercise] = status
    return learner


def cell_statuses(
    cell: dict[str, Any], lesson: str, course: Course, logged: Logged
) -> Iterator[tuple[Exercise, Status]]:
    """Every verdict on the code that the cell holds now, from its outputs or from the log."""
    source = "".join(cell["source"])
    code = fingerprint(source)
    verdicts, outputs = [*logged[code]], cell["outputs"]
    for output in cell["outputs"]:
        if verdict := output.get("data", {}).get(VERDICT_TYPE):
            # A verdict that does not say which code it judged is taken at its word.
            if output.get("metadata", {}).get(VERDICT_TYPE, {}).get("cell") in (code, None):
                verdicts.append((verdict["exercise"], verdict["outcome"]))
            else:
                outputs = []  # They are from before an edit.
    for name, outcome in verdicts:
        if not name.isidentifier():
            raise ValueError(name)
        # The learner may have a lesson that this copy of the course lacks.
        exercise = course.exercises.get(name, Exercise(lesson, name))
        yield exercise, STATUSES.get(outcome, Status.UNKNOWN)
    for name in CHECK.findall(source):
        if name in course.exercises and not verdicts and code not in course.starters:
            yield course.exercises[name], without_a_verdict(outputs)


def without_a_verdict(outputs: list[dict[str, Any]]) -> Status:
    """What became of an exercise that was edited."""
    if any(output["output_type"] == "error" for output in outputs):
        return Status.NOT_YET  # The cell failed before it reached the check.
    return Status.UNKNOWN if outputs else Status.NOT_RUN
