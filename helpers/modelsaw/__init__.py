"""See what a LangChain agent's model really saw.

This package imports nothing else of the course, so it also installs alone, as `modelsaw`.
"""

from .experiments.roads import roads
from .experiments.scripted import scripted_model
from .experiments.trace import trace
from .run import Run, watch
from .show import invoke_and_pretty_print

__all__ = ["Run", "invoke_and_pretty_print", "roads", "scripted_model", "trace", "watch"]
