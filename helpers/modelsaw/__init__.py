"""See what a LangChain agent's model really saw.

This package imports nothing else of the course, so it also installs alone, as `modelsaw`.
Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .experiments.roads import roads
    from .experiments.scripted import scripted_model
    from .experiments.trace import trace
    from .language import set_language
    from .run import Run, watch
    from .show import invoke_and_pretty_print

__all__ = [
    "Run",
    "invoke_and_pretty_print",
    "roads",
    "scripted_model",
    "set_language",
    "trace",
    "watch",
]
_HOMES = {
    "Run": "run",
    "invoke_and_pretty_print": "show",
    "roads": "experiments.roads",
    "scripted_model": "experiments.scripted",
    "set_language": "language",
    "trace": "experiments.trace",
    "watch": "run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
