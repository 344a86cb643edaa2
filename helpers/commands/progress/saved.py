"""What a folder's saved notebooks say about each exercise. They are read as JSON, and never run."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from helpers.commands.lesson_files import number_of, read
from helpers.exercises.outcomes import VERDICT_TYPE, Outcome
from helpers.language import _
from helpers.places import LANGUAGES, LESSON_NAME, lessons

CHECK = re.compile(r"""\bcheck\(\s*["'](\w+)["']""")
# Search no deeper than these. Otherwise a folder with several learners' work would be read as one
# learner's.
SUBFOLDERS = (".", "zh", "my-lessons", "my-lessons/zh")


class Status(IntEnum):
    """Where a learner has several copies of an exercise, the highest counts."""

    NOT_ATTEMPTED = 0
    UNKNOWN = 1
    NOT_YET = 2
    PASSED = 3


STATUSES = {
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
    starters: set[str] = field(default_factory=set)  # The unedited source of each exercise's cell.


@dataclass
class Learner:
    name: str
    statuses: dict[Exercise, Status] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def status(self, exercise: Exercise) -> Status:
        return self.statuses.get(exercise, Status.NOT_ATTEMPTED)


def read_course() -> Course:
    course = Course()
    for path in (path for folder in LANGUAGES.values() for path in lessons(folder)):
        for cell in read(path).cells:
            if cell.cell_type == "code" and "exercise" in cell.metadata.get("tags", []):
                course.starters.add(cell.source)
                for name in CHECK.findall(cell.source):
                    course.exercises[name] = Exercise(number_of(path), name)
    return course


def notebooks_in(folder: Path) -> list[Path]:
    found = (path for name in SUBFOLDERS for path in (folder / name).glob("*.ipynb"))
    return sorted(path for path in found if not path.name.startswith("."))


def read_learner(name: str, notebooks: list[Path], course: Course) -> Learner:
    learner = Learner(name)
    for path in notebooks:
        lesson = number_of(path) if LESSON_NAME.fullmatch(path.name) else "?"
        try:
            cells = json.loads(path.read_bytes())["cells"]
            found = [each for cell in cells for each in cell_statuses(cell, lesson, course)]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            text = _("{path} cannot be read as a notebook. Save it again, or hand it in again.")
            learner.problems.append(text.format(path=path))
            found = [(e, Status.UNKNOWN) for e in course.exercises.values() if e.lesson == lesson]
        for exercise, status in found:
            learner.statuses[exercise] = max(status, learner.status(exercise))
    return learner


def cell_statuses(
    cell: dict[str, Any], lesson: str, course: Course
) -> Iterator[tuple[Exercise, Status]]:
    if cell["cell_type"] != "code":
        return
    saved = [output.get("data", {}) for output in cell["outputs"]]
    verdicts = [data[VERDICT_TYPE] for data in saved if VERDICT_TYPE in data]
    for verdict in verdicts:
        name = verdict["exercise"]
        if not name.isidentifier():
            raise ValueError(name)
        # The learner may have a lesson that this copy of the course lacks.
        exercise = course.exercises.get(name, Exercise(lesson, name))
        yield exercise, STATUSES.get(verdict["outcome"], Status.UNKNOWN)
    source = "".join(cell["source"])
    for name in CHECK.findall(source):
        if name in course.exercises and not verdicts:
            is_edited = source not in course.starters
            yield course.exercises[name], without_a_verdict(cell["outputs"], is_edited)


def without_a_verdict(outputs: list[dict[str, Any]], is_edited: bool) -> Status:
    if any(output["output_type"] == "error" for output in outputs):
        # The cell failed before it reached the check.
        return Status.NOT_YET if is_edited else Status.NOT_ATTEMPTED
    # The outputs were cleared, or the notebook is from a release that did not save outcomes.
    return Status.UNKNOWN if outputs or is_edited else Status.NOT_ATTEMPTED
