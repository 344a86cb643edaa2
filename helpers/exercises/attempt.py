"""What a requirement last tried, and what happened. A failure shows both, and guesses no cause."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import modelsaw
from helpers.language import _
from helpers.places import PACKAGE
from modelsaw.secrets import describe

LIBRARY, STANDARD_LIBRARY = os.path.dirname(modelsaw.__file__), os.path.dirname(os.__file__)
NOT_THEIRS = (str(PACKAGE), LIBRARY, STANDARD_LIBRARY, "<frozen", "<string>")


@dataclass
class Attempt:
    """One requirement, while it is being tried."""

    names: dict[str, Any]  # The global variables of the learner's notebook.
    tried: str = ""
    happened: str = ""
    # The arguments of each `ask`, so that `fields=` can repeat it with other values.
    asked: list[tuple[Any, Any, Any]] = field(default_factory=list)


current: ContextVar[Attempt] = ContextVar("attempt")


class Raised(Exception):
    """The learner's answer raised an exception, which is this one's `__cause__`."""


@contextmanager
def trying(what: str = "") -> Iterator[None]:
    """Run the learner's code in this block. `what` is shown if the requirement then fails."""
    attempt = current.get()
    attempt.tried, attempt.happened = what, ""
    try:
        yield
    except Raised:
        raise
    except Exception as error:
        raise Raised from error


def happened(what: str) -> None:
    current.get().happened = what


def expect(value: Any, kind: Any, name: str) -> None:
    """Nothing can be tried on an answer of the wrong kind."""
    given = _("a class") if isinstance(value, type) else type(value).__name__
    assert isinstance(value, kind), _("The check needs {name}, and got {given}.").format(
        name=name, given="None" if value is None else given
    )


def learners_line(error: BaseException, check_file: str) -> traceback.FrameSummary | None:
    """The last line of the learner's own code that the exception passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        is_installed = frame.filename.startswith(NOT_THEIRS) or "-packages" in frame.filename
        if not is_installed and frame.filename != check_file:
            return frame
    return None


def explain(error: BaseException, check_file: str) -> str:
    said, line = describe(error).rstrip("."), learners_line(error, check_file)
    if line is None:
        return _("That raised {error}.").format(error=said)
    text = _("Your code raised {error}, in {function}, line {number}:")
    return text.format(error=said, function=line.name, number=line.lineno) + f"\n    {line.line}"
