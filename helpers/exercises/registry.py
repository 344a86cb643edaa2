"""The requirements of every exercise, and the decorators that add one."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from helpers import exercises
from helpers.exercises.running import assert_only_these_fields_matter
from helpers.language import _

Test = Callable[[Any], object]


class Requirement(NamedTuple):
    text: str
    test: Test
    file: str  # Where its author wrote it.


_EXERCISES: dict[str, list[Requirement]] = {}


def requirement(name: str, text: str) -> Callable[[Test], Test]:
    """Add a requirement to the exercise `name`. The learner reads `text`.

    The function takes the answer, makes plain asserts, and returns nothing.
    """

    def register(test: Test) -> Test:
        if not test.__module__.startswith(exercises.__name__):
            all_exercises()  # First, so that a clash is reported in the instructor's file.
        listed, file = _EXERCISES.setdefault(name, []), test.__code__.co_filename
        if any(earlier.file != file or earlier.text == text for earlier in listed):
            message = _("There is already a check called {name!r}, in {module}. Rename this one.")
            raise ValueError(message.format(name=name, module=listed[0].test.__module__))
        listed.append(Requirement(text, test, file))
        return test

    return register


def exercise(text: str, *, fields: Iterable[str] | None = None) -> Callable[[Test], Test]:
    """The short form: an exercise that is named after its function, with one requirement.

    `fields` adds a second: that no other field of the context changes what a model is sent.
    """
    if not isinstance(text, str):
        raise TypeError(_('Say what the check tries, as in @exercise("Two users were tried.").'))

    def register(test: Test) -> Test:
        requirement(test.__name__, text)(test)
        if fields is not None:
            _EXERCISES[test.__name__].append(_no_other_field(test, list(fields)))
        return test

    return register


def _no_other_field(test: Test, fields: list[str]) -> Requirement:
    def others_change_nothing(answer: Any) -> None:
        with suppress(AssertionError):  # The first requirement reports that.
            test(answer)
        assert_only_these_fields_matter(fields)

    text = _("No field of the context changes what the model is sent, apart from these: {fields}")
    names = ", ".join(f"`{name}`" for name in fields) or "-"
    return Requirement(text.format(fields=names), others_change_nothing, test.__code__.co_filename)


def all_exercises() -> dict[str, list[Requirement]]:
    """Those in this package's `lesson_NN` modules, and any others that were imported."""
    for module in pkgutil.iter_modules(exercises.__path__):
        if module.name.startswith("lesson_"):
            importlib.import_module(f"{exercises.__name__}.{module.name}")
    return dict(_EXERCISES)
