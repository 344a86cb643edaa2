"""`check()`: try a learner's answer, and say in words what is right or wrong."""

import difflib
import hashlib
import linecache
import sys
import warnings
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from helpers.exercises import rules
from helpers.exercises.contexts import learners_names
from helpers.exercises.errors import Raised, explain, is_hint, learners_line
from helpers.exercises.outcomes import VERDICT_TYPE, Outcome
from helpers.exercises.registry import Exercise, all_exercises
from helpers.language import N_, _
from modelsaw.outline import BLOCK
from modelsaw.secrets import Secrets, describe
from modelsaw.upstream import without_langsmith
from modelsaw.views import WRAP, card, tag

# This file has a fingerprint of each exercise's unedited cell, so that `check` can tell when the
# learner has not started. `refresh` writes it. Checks that an instructor adds get a file of the
# same name in their own folder.
STARTERS = Path(__file__).with_name("starters.txt")
NEWER_LESSON = N_(
    "Your copy of this lesson may be older than the course. If there is a file beside it whose "
    "name ends in .latest.ipynb, open that one: it is the newer lesson."
)


WORDS = {Outcome.PASSED: N_("Passed."), Outcome.CHECKER_FAULT: N_("No verdict.")}


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It is true if the answer passed."""

    outcome: Outcome
    message: str
    exercise: str | None = None  # None if no exercise has the name that was given.

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _word(self) -> str:
        return _(WORDS[self.outcome]) if self.outcome in WORDS else _("Not yet.")

    def __repr__(self) -> str:
        return f"{self._word}{' ' * self._word.isascii()}{self.message}"

    def _repr_html_(self) -> str:
        rail = "solid rgba(22,163,110,0.9)" if self.passed else "dotted rgba(230,150,0,0.9)"
        style = f"border-left:4px {rail};padding-left:8px;{WRAP}"
        text = f"<b>{self._word}</b> {escape(self.message, quote=False)}"
        return card(tag("div", style, text), role="course-check")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        # Save the outcome in the notebook too, for the `progress` command to read.
        saved = {"exercise": self.exercise, "outcome": self.outcome.value}
        return {VERDICT_TYPE: saved} if self.exercise else {}


def check(name: str, answer: Any) -> Verdict:
    """Try an answer to an exercise, with values that the lesson never shows.

    A wrong answer gives a `Verdict` with a hint, and raises no error. The check uses an offline
    model whatever the settings say, so it costs nothing.
    """
    checks, cell = all_exercises(), sys._getframe(1)
    if not isinstance(name, str):
        return Verdict(
            Outcome.WRONG, _('The name of the exercise comes first: check("name", answer).')
        )
    if name not in checks:
        return Verdict(Outcome.WRONG, _unknown(name, list(checks)))
    token = learners_names.set(cell.f_globals)
    try:
        outcome, message = _try(checks[name], answer)
    finally:
        learners_names.reset(token)
    source = "".join(linecache.getlines(cell.f_code.co_filename))
    if outcome in (Outcome.WRONG, Outcome.RAISED) and _is_starter(source, checks[name]):
        outcome, message = (
            Outcome.NOT_ATTEMPTED,
            _("This cell is still as it was given. ") + message,
        )
    return Verdict(outcome, Secrets().mask(message, BLOCK), name)


def _is_starter(source: str, exercise: Exercise) -> bool:
    starters = Path(exercise.check.__code__.co_filename).with_name(STARTERS.name)
    return starters.is_file() and fingerprint(source) in starters.read_text("utf-8").split()


def _unknown(name: str, names: list[str]) -> str:
    near = difflib.get_close_matches(name, names, n=1)
    advice = _("Did you mean {names}?") if near else _("The names are {names}.")
    text = _("There is no exercise called {name!r}. ").format(name=name)
    text += advice.format(names=", ".join(map(repr, near or names)))
    return f"{text}\n{_(NEWER_LESSON)}"


def _try(exercise: Exercise, answer: Any) -> tuple[Outcome, str]:
    try:
        with warnings.catch_warnings(), without_langsmith(), rules.in_force(exercise.fields):
            # The check's hint explains the problem better than a warning would.
            warnings.simplefilter("ignore")
            returned = exercise.check(answer)
    except (Exception, SystemExit) as error:
        return _judge(error, exercise.check.__code__.co_filename)
    if returned is not None:
        problem = _("A check must use assert and return nothing, and this one returned {value!r}")
        return _no_verdict(TypeError(problem.format(value=returned)))
    return Outcome.PASSED, _(exercise.passed)


def _judge(caught: BaseException, check_file: str) -> tuple[Outcome, str]:
    error, causes = (caught.error, caught.causes) if isinstance(caught, Raised) else (caught, [])
    if is_hint(error, check_file):
        return Outcome.WRONG, str(error) or _("The check gave no hint. Compare with the solution.")
    if isinstance(caught, Raised) or learners_line(error, check_file):
        return Outcome.RAISED, explain(error, causes, check_file)
    return _no_verdict(error)


def _no_verdict(error: BaseException) -> tuple[Outcome, str]:
    message = _(
        "The checker itself failed, with {error}. That says nothing about your answer. "
        "Compare it with the solution, and please report this."
    )
    return Outcome.CHECKER_FAULT, message.format(error=describe(error).rstrip("."))


def fingerprint(source: str) -> str:
    """A short hash of a cell's code, ignoring whitespace."""
    return hashlib.sha256("".join(source.split()).encode()).hexdigest()[:12]
