"""`check()`: try a learner's answer against each requirement of its exercise."""

import difflib
import linecache
import sys
import warnings
from pathlib import Path
from typing import Any

from helpers.exercises.attempt import Attempt, Raised, current, explain, learners_line
from helpers.exercises.outcomes import Outcome, fingerprint, log
from helpers.exercises.registry import Requirement, all_exercises
from helpers.exercises.verdict import Finding, Verdict
from helpers.language import _
from modelsaw.run import notebook_kernel
from modelsaw.secrets import Secrets, describe
from modelsaw.upstream import without_langsmith

# This file has a fingerprint of each exercise's unedited cell, so that `check` can tell when the
# learner has not started. `refresh` writes it. Checks that an instructor adds get a file of the
# same name in their own folder.
STARTERS = Path(__file__).with_name("starters.txt")
MAX_DETAIL = 700  # Characters, for each thing that a failure reports.
WORST_FIRST = (Outcome.CHECKER_FAULT, Outcome.RAISED, Outcome.WRONG, Outcome.PASSED)


def check(name: str, answer: Any) -> Verdict:
    """Try an answer to an exercise, with values that the lesson never shows.

    A wrong answer gives a `Verdict`, and raises no error. The check uses a scripted model whatever
    the settings say, so it costs nothing.
    """
    exercises, cell = all_exercises(), sys._getframe(1)
    if not isinstance(name, str):
        text = _('The name of the exercise comes first: check("name", answer).')
        return Verdict(Outcome.WRONG, text)
    if name not in exercises:
        return Verdict(Outcome.WRONG, _unknown(name, list(exercises)))
    findings = [_try(each, answer, Attempt(cell.f_globals)) for each in exercises[name]]
    outcomes = [finding.outcome for finding in findings]
    outcome = min(outcomes, key=WORST_FIRST.index)
    summary = _("Requirements that hold: {count} of {all}.").format(
        count=outcomes.count(Outcome.PASSED), all=len(outcomes)
    )
    source = "".join(linecache.getlines(cell.f_code.co_filename))
    if outcome in (Outcome.WRONG, Outcome.RAISED) and _is_starter(source, exercises[name][0]):
        outcome, summary = (
            Outcome.NOT_ATTEMPTED,
            _("This cell is still as it was given. ") + summary,
        )
    ran = None
    if kernel := notebook_kernel():
        # Unlike `source`, this is the cell as it is saved, before IPython has rewritten any magic.
        ran = fingerprint(kernel.get_parent().get("content", {}).get("code", ""))
        log(ran, name, outcome)
    return Verdict(outcome, summary, _without_repeats(findings), name, ran)


def _try(requirement: Requirement, answer: Any, attempt: Attempt) -> Finding:
    token = current.set(attempt)
    try:
        with warnings.catch_warnings(action="ignore"), without_langsmith():
            returned = requirement.test(answer)
        if returned is not None:
            problem = _(
                "A check must use assert and return nothing, and this one returned {value!r}"
            )
            raise TypeError(problem.format(value=returned))
    except (Exception, SystemExit) as error:
        outcome, said = _judge(error, requirement.file)
        lines = filter(None, [attempt.tried, attempt.happened, said])
        detail = "\n".join(Secrets().mask(line, MAX_DETAIL) for line in lines)
        return Finding(_(requirement.text), outcome, detail)
    finally:
        current.reset(token)
    return Finding(_(requirement.text), Outcome.PASSED)


def _judge(error: BaseException, check_file: str) -> tuple[Outcome, str]:
    if isinstance(error, Raised):
        return Outcome.RAISED, explain(error.__cause__ or error, check_file)
    if learners_line(error, check_file):
        return Outcome.RAISED, explain(error, check_file)
    if isinstance(error, AssertionError):
        return Outcome.WRONG, str(error)
    message = _(
        "The checker itself failed, with {error}. That says nothing about your answer. "
        "Compare it with the solution, and please report this."
    )
    return Outcome.CHECKER_FAULT, message.format(error=describe(error).rstrip("."))


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """An answer that cannot even be built fails every requirement in the same way."""
    kept, last = [], ""
    for finding in findings:
        is_repeat = finding.detail and finding.detail == last
        kept.append(finding._replace(detail=_("As above.")) if is_repeat else finding)
        last = finding.detail
    return kept


def _unknown(name: str, names: list[str]) -> str:
    text = _("There is no exercise called {name!r}. ").format(name=name)
    for near in difflib.get_close_matches(name, names, n=1, cutoff=0.8):
        text += _("Did you mean {names}?").format(names=repr(near))
    newer = _(
        "Your copy of this lesson may be older than the course. If there is a file beside it whose "
        "name ends in .latest.ipynb, open that one: it is the newer lesson."
    )
    return f"{text.rstrip()}\n{newer}"


def _is_starter(source: str, requirement: Requirement) -> bool:
    starters = Path(requirement.file).with_name(STARTERS.name)
    return starters.is_file() and fingerprint(source) in starters.read_text("utf-8").split()
