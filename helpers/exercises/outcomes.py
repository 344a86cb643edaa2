"""How a check can end, and the form in which a saved notebook keeps that."""

from enum import StrEnum

# A verdict's output has this type too, holding {"exercise": its name, "outcome": an Outcome}.
# Jupyter saves it and does not show it. It is the same in every language, and `progress` reads it.
VERDICT_TYPE = "application/vnd.context-course.verdict+json"


class Outcome(StrEnum):
    PASSED = "passed"
    NOT_ATTEMPTED = "not attempted"
    WRONG = "wrong"
    RAISED = "raised"
    CHECKER_FAULT = "checker fault"
