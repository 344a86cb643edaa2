"""The `@exercise` decorator, and the list of all the checks."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from helpers import exercises
from helpers.language import _

Check = Callable[[Any], object]


@dataclass(frozen=True)
class Exercise:
    check: Check
    passed: str
    fields: frozenset[str]


_EXERCISES: dict[str, Exercise] = {}


def exercise(passed: str, *, fields: Iterable[str] = ()) -> Callable[[Check], Check]:
    """Make a function the check for the exercise of the same name.

    The function takes the answer, and returns nothing. The message of a failed assert is the hint.
    `passed` is shown after "Passed.", and says what was tried. `fields` are the fields of the
    context that the exercise asks the learner to use: no other may affect what a model is sent.
    """
    if not isinstance(passed, str):
        raise TypeError(_('Say what the check tries, as in @exercise("Two users were tried.").'))

    def register(check: Check) -> Check:
        name = check.__name__
        if not check.__module__.startswith(exercises.__name__):
            # Register the course's checks first, so that a clash of names is reported in the
            # instructor's file.
            all_exercises()
        if name in _EXERCISES:
            message = _("There is already a check called {name!r}, in {module}. Rename this one.")
            raise ValueError(message.format(name=name, module=_EXERCISES[name].check.__module__))
        _EXERCISES[name] = Exercise(check, passed, frozenset(fields))
        return check

    return register


def all_exercises() -> dict[str, Exercise]:
    """The checks in this package's `lesson_NN` modules, and any others that were imported."""
    for module in pkgutil.iter_modules(exercises.__path__):
        if module.name.startswith("lesson_"):
            importlib.import_module(f"{exercises.__name__}.{module.name}")
    return dict(_EXERCISES)
