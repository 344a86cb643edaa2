"""`check()`: try a learner's answer, and say in words what is right or wrong."""

import difflib
import importlib
import pkgutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from helpers import exercises
from helpers.exercises.probes import Mistake, explain
from helpers.modelsaw.findings.secrets import Secrets
from helpers.modelsaw.views.html import WRAP, card, tag
from helpers.modelsaw.views.steps import BLOCK

# A check raises Mistake with a hint, or returns a sentence saying what it saw work.
Check = Callable[[Any], str]


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It is true if the answer passed."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _word(self) -> str:
        return "Passed." if self.passed else "Not yet."

    def __repr__(self) -> str:
        return f"{self._word} {self.message}"

    def _repr_html_(self) -> str:
        rail = "solid rgba(22,163,110,0.9)" if self.passed else "dotted rgba(230,150,0,0.9)"
        style = f"border-left:4px {rail};padding-left:8px;{WRAP}"
        text = f"<b>{self._word}</b> {escape(self.message, quote=False)}"
        return card(tag("div", style, text), role="course-check")


def all_checks() -> dict[str, Check]:
    """The `CHECKS` of every `lesson_NN` module in this package."""
    found: dict[str, Check] = {}
    for module in pkgutil.iter_modules(exercises.__path__):
        if module.name.startswith("lesson_"):
            found |= importlib.import_module(f"helpers.exercises.{module.name}").CHECKS
    return found


def check(name: str, answer: Any) -> Verdict:
    """Try an answer to an exercise with values that the lesson never shows. It never raises.

    It uses an offline model whatever the settings say, so it costs nothing.
    """
    checks = all_checks()
    if not isinstance(name, str):
        return Verdict(False, 'The name of the exercise comes first: check("name", answer).')
    if name not in checks:
        near = difflib.get_close_matches(name, checks, n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"The names are {', '.join(checks)}."
        return Verdict(False, f"There is no exercise called {name!r}. {advice}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A hint says it better, and without a file path.
            return Verdict(True, checks[name](answer))
    except Mistake as mistake:
        hint = str(mistake)
    except (Exception, SystemExit) as error:
        hint = explain(error)
    return Verdict(False, Secrets().mask(hint, BLOCK))
