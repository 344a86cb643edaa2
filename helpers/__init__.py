"""What the lessons import: a model, a record of what it saw, a form and a checker."""

from helpers.exercises.checker import check
from helpers.models.factory import (
    deepseek_model,
    get_model,
    get_real_model,
    offline_model,
    scripted_model,
)
from helpers.runs.recorder import watch
from helpers.runs.run import Run
from helpers.views.show import invoke_and_pretty_print, playground

__all__ = [
    "Run",
    "check",
    "deepseek_model",
    "get_model",
    "get_real_model",
    "invoke_and_pretty_print",
    "offline_model",
    "playground",
    "scripted_model",
    "watch",
]
