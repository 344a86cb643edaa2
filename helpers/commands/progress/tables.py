"""Progress as text for a terminal, and as CSV."""

import csv
import io
from itertools import groupby

from helpers.commands.progress.saved import Exercise, Learner, Status
from helpers.language import N_, _

WORDS = {
    Status.PASSED: N_("passed"),
    Status.NOT_YET: N_("not yet"),
    Status.NOT_RUN: N_("not run"),
    Status.NOT_ATTEMPTED: N_("not attempted"),
    Status.UNKNOWN: N_("unknown"),
}
MARKS = {
    Status.PASSED: "+",
    Status.NOT_YET: "x",
    Status.NOT_RUN: "-",
    Status.NOT_ATTEMPTED: ".",
    Status.UNKNOWN: "?",
}


def own_report(learner: Learner, exercises: list[Exercise]) -> list[str]:
    width = max(len(each.name) for each in exercises)
    lines = [f"{e.lesson:<4}{e.name:<{width}}  {_(WORDS[learner.status(e)])}" for e in exercises]
    total = _("You have passed {passed} of {all} exercises.")
    lines += ["", total.format(passed=count_passed(learner), all=len(exercises))]
    if lesson := next_lesson(learner, exercises):
        lines.append(_("Next: lesson {number}.").format(number=lesson))
    return lines


def count_passed(learner: Learner) -> int:
    return list(learner.statuses.values()).count(Status.PASSED)


def next_lesson(learner: Learner, exercises: list[Exercise]) -> str | None:
    """The first unfinished lesson from the furthest one tried. Skipped lessons come last."""
    tried = [e.lesson for e in exercises if learner.status(e) in (Status.PASSED, Status.NOT_YET)]
    unfinished = [e.lesson for e in exercises if learner.status(e) is not Status.PASSED]
    ahead = [lesson for lesson in unfinished if lesson >= max(tried, default="")]
    return min(ahead or unfinished, default=None)


def class_report(learners: list[Learner], exercises: list[Exercise]) -> list[str]:
    """A row for each learner, a column for each lesson, and a mark for each exercise."""
    lessons = {number: list(group) for number, group in groupby(exercises, lambda e: e.lesson)}
    widths = [max(len(number), len(group)) for number, group in lessons.items()]

    def row(columns: list[str], passed: str, name: str) -> str:
        return f"{' '.join(map(str.ljust, columns, widths))} {passed:>3}  {name}".rstrip()

    lines = [row(list(lessons), MARKS[Status.PASSED], "")]
    for learner in learners:
        marks = ["".join(MARKS[learner.status(e)] for e in group) for group in lessons.values()]
        lines.append(row(marks, str(count_passed(learner)), printable(learner.name)))
    lines += ["", _("Each column is a lesson, and each mark is one of its exercises.")]
    lines.append("   ".join(f"{mark} {_(WORDS[status])}" for status, mark in MARKS.items()))
    stuck = []
    for exercise in exercises:
        names = [printable(n.name) for n in learners if n.status(exercise) is Status.NOT_YET]
        if names:
            stuck.append(f"  {exercise.lesson} {exercise.name}: {', '.join(names)}")
    if stuck:
        lines += ["", _("Tried, and not yet passed:"), *stuck]
    return lines


def printable(text: str) -> str:
    """Escape control characters, so that a file's name cannot garble the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_csv(learners: list[Learner], exercises: list[Exercise]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow([_("learner"), *(f"{each.lesson} {each.name}" for each in exercises)])
    for learner in learners:
        writer.writerow([as_text(learner.name), *(_(WORDS[learner.status(e)]) for e in exercises)])
    # Excel reads a file as UTF-8 only if it begins with a byte order mark.
    return table.getvalue().encode("utf-8-sig", errors="backslashreplace")


def as_text(name: str) -> str:
    """Make a spreadsheet treat a name as text. Otherwise it runs =1+1, and turns 007 into 7."""
    return name if name[:1].isalpha() else f"'{name}"
