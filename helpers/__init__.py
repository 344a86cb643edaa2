"""What the lessons import: a model, a record of what it saw, a form and a checker.

Each name is imported when it is first used, so that `doctor` can start on a broken install.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from helpers.exercises.checker import check
    from helpers.exercises.registry import exercise, requirement
    from helpers.forms.client import client_form
    from helpers.forms.form import playground
    from helpers.models.factory import deepseek_model, get_model, get_real_model, offline_model
    from helpers.servers.agent_server import serve_agent
    from helpers.servers.files import server_files
    from helpers.servers.web import serve
    from modelsaw import (
        Isolation,
        ModelCall,
        Roads,
        Run,
        ToolCall,
        Trace,
        aisolation,
        aroads,
        atrace,
        every_tool_model,
        get_language,
        invoke_and_pretty_print,
        isolation,
        roads,
        scripted_model,
        set_language,
        trace,
        watch,
    )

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
    "check",
    "client_form",
    "deepseek_model",
    "every_tool_model",
    "exercise",
    "get_language",
    "get_model",
    "get_real_model",
    "invoke_and_pretty_print",
    "isolation",
    "offline_model",
    "playground",
    "requirement",
    "roads",
    "scripted_model",
    "serve",
    "serve_agent",
    "server_files",
    "set_language",
    "trace",
    "watch",
]
_HOMES = {
    "exercises.checker": ["check"],
    "exercises.registry": ["exercise", "requirement"],
    "servers.agent_server": ["serve_agent"],
    "servers.files": ["server_files"],
    "servers.web": ["serve"],
    "forms.client": ["client_form"],
    "forms.form": ["playground"],
    "models.factory": ["deepseek_model", "get_model", "get_real_model", "offline_model"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"helpers.{home}"), name)
    if name in __all__:
        return getattr(import_module("modelsaw"), name)
    if name == "models":  # So that `helpers.models.errors` needs no import of its own.
        import_module("helpers.models.errors")
        return import_module("helpers.models")
    raise AttributeError(f"module 'helpers' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
