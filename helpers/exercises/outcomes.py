"""How a check can end, and how that outcome is saved in a notebook."""

from enum import StrEnum

# An extra MIME type in a verdict's output, holding {"exercise": its name, "outcome": an Outcome}.
# Jupyter saves it without showing it. It is the same in every language, so `progress` reads it.
VERDICT_TYPE = "application/vnd.context-course.verdict+json"


class Outcome(StrEnum):
    PASSED = "passed"
    NOT_ATTEMPTED = "not attempted"
    WRONG = "wrong"
    RAISED = "raised"
    CHECKER_FAULT = "checker fault"
