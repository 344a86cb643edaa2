"""See what a LangChain agent's model really saw.

Each name is imported when it is first used, so importing the package itself needs no LangChain.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modelsaw.approvals import Roads, aroads, roads
    from modelsaw.isolating import Isolation, aisolation, isolation
    from modelsaw.language import get_language, set_language
    from modelsaw.models import every_tool_model, scripted_model
    from modelsaw.record import ModelCall, ToolCall
    from modelsaw.run import Run, invoke_and_pretty_print, watch
    from modelsaw.tracing import Trace, atrace, trace

__all__ = [
    "Isolation",
    "ModelCall",
    "Roads",
    "Run",
    "ToolCall",
    "Trace",
    "aisolation",
    "aroads",
    "atrace",
    "every_tool_model",
    "get_language",
    "invoke_and_pretty_print",
    "isolation",
    "roads",
    "scripted_model",
    "set_language",
    "trace",
    "watch",
]
# No module has a function's name, since importing it would put the module in the function's place.
# They are tried in this order, and `language` is first because it needs no LangChain.
_MODULES = ("language", "models", "record", "run", "tracing", "approvals", "isolating")


def __getattr__(name: str) -> Any:
    for home in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"modelsaw.{home}"), name, None):
            return found
    raise AttributeError(f"module 'modelsaw' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
