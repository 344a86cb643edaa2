"""Decides whether the learner's code or the check raised an exception, and explains it.

A cause is given only if it is confirmed.
"""

import dataclasses
import os
import traceback

from langchain.agents.middleware import ModelRequest
from langchain.tools import ToolRuntime
from langgraph.errors import GraphRecursionError
from langgraph.runtime import Runtime
from pydantic import ValidationError

import modelsaw
from helpers.exercises.contexts import learners_names
from helpers.language import _
from helpers.places import PACKAGE
from modelsaw.secrets import describe
from modelsaw.walk import declared

STANDARD_LIBRARY = os.path.dirname(traceback.__file__)
OURS = (str(PACKAGE), os.path.dirname(modelsaw.__file__))
NOT_THEIRS = (*OURS, "<frozen", "<string>", STANDARD_LIBRARY)


class Raised(Exception):
    """Wraps an exception from the learner's answer, with any causes that the record confirms."""

    def __init__(self, error: BaseException, causes: list[str] | None = None) -> None:
        self.error, self.causes = error, causes or []


def learners_line(error: BaseException, check_file: str = "") -> traceback.FrameSummary | None:
    """The last line of the learner's own code that the exception passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        is_installed = frame.filename.startswith(NOT_THEIRS) or "-packages" in frame.filename
        if not is_installed and frame.filename != check_file:
            return frame
    return None


def is_hint(error: BaseException, check_file: str) -> bool:
    """Whether an assert in a check failed, as opposed to one in the learner's code or LangChain."""
    if not isinstance(error, AssertionError) or learners_line(error, check_file):
        return False
    file = traceback.extract_tb(error.__traceback__)[-1].filename
    return file == check_file or file.startswith(OURS)


def explain(error: BaseException, causes: list[str], check_file: str) -> str:
    if isinstance(error, GraphRecursionError):
        return _("Your agent did not stop: it was still running after many steps.")
    said, line = describe(error).rstrip("."), learners_line(error, check_file)
    if line:
        text = _("Your code raised {error}, in {function}, line {number}")
        text = text.format(error=said, function=line.name, number=line.lineno)
        text += f":\n    {line.line}\n" if line.line else ".\n"
    else:
        text = _("Running your answer raised {error}.").format(error=said) + "\n"
    return (text + (_confirmed(error) or " ".join(causes))).strip()


def _confirmed(error: BaseException) -> str:
    """The fix for a common mistake, if the exception itself proves that mistake. Otherwise ""."""
    if isinstance(error, dataclasses.FrozenInstanceError):
        return _("The context is read-only. Keep what changes in state or in the store.")
    if isinstance(error, ValidationError) and error.title == "SystemMessage":
        kind = type(error.errors()[0]["input"]).__name__
        return _("A prompt must be text, and this was {kind}.").format(
            kind=kind.removesuffix("Type")
        )
    if not isinstance(error, AttributeError) or error.name is None:
        return ""
    holder, name = error.obj, error.name
    if isinstance(holder, ModelRequest) and name == "context":
        return _("In middleware the context is request.runtime.context.")
    if isinstance(holder, Runtime | ToolRuntime) and hasattr(holder.context, name):
        return _("The fields are on runtime.context, not on runtime.")
    if isinstance(holder, type) and name in declared(holder):
        return _("That is the class. Read the field from the runtime's context.")
    if holder is not None and holder is learners_names.get().get("context"):
        return _("That is the notebook's `context` variable. Use the runtime's.")
    return ""
