"""The tools that LangChain and deepagents supply.

Each is recognised by the module that defines it, because an application's own tool may have the
same name.
"""

import sys
from typing import Any

from .conventions import TODO
from .graphs import SUBAGENTS, captured_by, defined_in, function_of

FILES = "deepagents.middleware.filesystem"
REMOTE_SUBAGENTS = "deepagents.middleware.async_subagents"
SHELL = "langchain.agents.middleware.shell_tool"
EXECUTE = "execute"
# An experiment gives the file tools these arguments, so that they all work on the same file.
FILE_ARGUMENTS = {"file_path": "/test.txt", "path": "/"}


def _backend_of(tool: Any) -> Any:
    return getattr(captured_by(function_of(tool)).get("self"), "backend", None)


def _keeps_files_in_state(backend: Any) -> bool:
    backends = sys.modules["deepagents.backends"]
    if type(backend) is backends.CompositeBackend:
        return all(map(_keeps_files_in_state, [backend.default, *backend.routes.values()]))
    return type(backend) is backends.StateBackend


def is_file_tool(tool: Any) -> bool:
    return tool is not None and defined_in(tool) == FILES


def touches_only_the_run(tool: Any) -> bool:
    """Whether this is `task`, or a built-in tool that changes nothing but the run's own state."""
    if not is_file_tool(tool):
        return tool is not None and defined_in(tool) in (TODO, SUBAGENTS)
    if tool.name == EXECUTE:
        # If the backend has no shell, `execute` only returns an error message, which is harmless.
        return not reaches_outside(tool)
    return _keeps_files_in_state(_backend_of(tool))


def reaches_outside(tool: Any) -> bool:
    """Whether this is a built-in tool that runs a shell command or calls another server."""
    if is_file_tool(tool) and tool.name == EXECUTE:
        backend = _backend_of(tool)
        return backend is None or bool(sys.modules[FILES].supports_execution(backend))
    return tool is not None and defined_in(tool) in (SHELL, REMOTE_SUBAGENTS)


def remote_subagents_of(tool: Any) -> list[str]:
    if tool is None or defined_in(tool) != REMOTE_SUBAGENTS:
        return []
    return list(captured_by(function_of(tool)).get("agent_map", ()))
