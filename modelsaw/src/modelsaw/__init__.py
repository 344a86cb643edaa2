"""See what a LangChain agent's model really saw.

This package imports nothing else of the course, so it also installs alone, as `modelsaw`.
Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modelsaw.experiments.isolation import Isolation, isolation
    from modelsaw.experiments.roads import Roads, roads
    from modelsaw.experiments.trace import Trace, trace
    from modelsaw.language import get_language, set_language
    from modelsaw.models import scripted_model
    from modelsaw.record import ModelCall, ToolCall
    from modelsaw.run import Run, invoke_and_pretty_print, watch

__all__ = [
    "Isolation",
    "ModelCall",
    "Roads",
    "Run",
    "ToolCall",
    "Trace",
    "get_language",
    "invoke_and_pretty_print",
    "isolation",
    "roads",
    "scripted_model",
    "set_language",
    "trace",
    "watch",
]
_HOMES = {
    "record": ["ModelCall", "ToolCall"],
    "experiments.isolation": ["Isolation", "isolation"],
    "experiments.roads": ["Roads", "roads"],
    "models": ["scripted_model"],
    "experiments.trace": ["Trace", "trace"],
    "language": ["get_language", "set_language"],
    "run": ["Run", "invoke_and_pretty_print", "watch"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
