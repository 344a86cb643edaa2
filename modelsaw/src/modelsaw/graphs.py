"""What a compiled graph holds: its nodes, its tools, and the graphs inside them."""

import sys
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import chain
from types import FunctionType, MethodType
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.tools import BaseTool
from langgraph.graph import START
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol

from modelsaw.upstream import TODO, is_library

AGENT_FACTORIES = ("langchain.agents.factory", "langgraph.prebuilt.chat_agent_executor")
SUBAGENTS = "deepagents.middleware.subagents"
SYNC_SAVERS = ("SqliteSaver", "PostgresSaver")
WRAPPING_HOOKS = ("wrap_model_call", "wrap_tool_call")

# The names on the first path found from the outermost graph to this one. Unlike the graph itself,
# this is the same each time that the agent is built.
GraphId = tuple[Hashable, ...]


def function_of(part: Any) -> Any:
    """The function that a tool or a node runs."""
    for name in "func", "afunc", "coroutine":
        if (function := getattr(part, "__dict__", {}).get(name)) is not None:
            return function
    return None


def defined_in(part: Any) -> str:
    """The module that defines a tool's or a node's function.

    It is read from `__globals__`, because `functools.wraps` overwrites `__module__`.
    """
    return str(getattr(function_of(part), "__globals__", {}).get("__name__"))


def captured_by(function: Any) -> dict[str, Any]:
    """The variables in a function's closure, by name."""
    found = {}
    if isinstance(function, FunctionType):
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # A variable that was never set.
                found[name] = cell.cell_contents
    return found


def _variable_of(tool: Any, module: str, name: str) -> Any:
    """A variable in the closure of one of that module's tools. None for any other tool."""
    return captured_by(function_of(tool)).get(name) if defined_in(tool) == module else None


def nodes_of(graph: Any) -> dict[str, Any]:
    nodes = graph.nodes if isinstance(graph, Pregel) else {}
    return {name: node.bound for name, node in nodes.items() if name != START}


def marker_of(graph: Any) -> Any:
    """An object that identifies a graph. Copies, such as `with_config` makes, share it."""
    return next(iter(graph.nodes.values())) if isinstance(graph, Pregel) else id(graph)


def tools_of(graph: Any) -> dict[str, BaseTool]:
    """The tools that a graph itself can run, whether or not its model is offered them."""
    held = (getattr(node, "tools_by_name", {}) for node in nodes_of(graph).values())
    return {name: tool for tools in held for name, tool in tools.items()}


def subagents_of(tool: Any) -> dict[str, Any]:
    """The subagents that a deep agent's `task` tool can call, listed in its description or not."""
    return _variable_of(tool, SUBAGENTS, "subagent_graphs") or {}


def is_remote(part: Any) -> bool:
    return isinstance(part, PregelProtocol) and not isinstance(part, Pregel)


def is_model_node(node: Any) -> bool:
    """Whether this is the node in which an agent from `create_agent` calls its model."""
    return defined_in(node) in AGENT_FACTORIES


def is_own_node(node: Any) -> bool:
    """Whether a node runs the application's code, other than its tools and its middleware."""
    is_hook = isinstance(getattr(function_of(node), "__self__", None), AgentMiddleware)
    return not (
        isinstance(node, Pregel) or type(node) is ToolNode or is_hook or is_model_node(node)
    )


def own_code_in(graph: Any) -> Iterator[str]:
    """The name of each node or subagent that runs the application's own code outside any tool."""
    waiting, seen = [graph], {marker_of(graph)}
    # The list grows during the loop. `seen` is needed because a forked subagent contains itself.
    for each in waiting:
        subagents = (subagents_of(tool).items() for tool in tools_of(each).values())
        for name, part in chain(nodes_of(each).items(), *subagents):
            if is_own_node(part):
                yield name
            elif isinstance(part, Pregel) and marker_of(part) not in seen:
                seen.add(marker_of(part))
                waiting.append(part)


def graphs_inside(graph: Any, read: set[int]) -> Iterator[tuple[str, Any]]:
    """The graphs one level down, each with the name of the node, tool or subagent that holds it.

    Agents often share tools, so `read` collects the ids of those that need no second look.
    """
    for name, part in [*nodes_of(graph).items(), *tools_of(graph).items()]:
        if id(part) not in read:
            read.add(id(part))
            for holder, runnable in (subagents_of(part) or {name: part}).items():
                yield from ((holder, each) for each in _graphs_run_by(runnable))


def _graphs_run_by(part: Any) -> list[Any]:
    """The part itself if it is a graph. Otherwise, the graphs that its function refers to."""
    part = _unwrapped(part)
    if isinstance(part, PregelProtocol):
        return [part]
    function = function_of(part)
    if not isinstance(function, FunctionType) or is_library(defined_in(part)):
        return []
    variables: list[Any] = [function.__globals__.get(name) for name in function.__code__.co_names]
    named: list[Any] = []
    for value in [*variables, *captured_by(function).values()]:
        named += _held_by(value) if type(value) in (dict, list, tuple) else [value]
    return [each for each in map(_unwrapped, named) if issubclass(type(each), PregelProtocol)]


def _unwrapped(value: Any) -> Any:
    while issubclass(type(value), RunnableBinding):
        value = value.bound
    return value


def all_graphs(agent: Any) -> dict[GraphId, Any]:
    """An agent and every graph that can be found in it, each once, the nearest first."""
    found: list[tuple[GraphId, Any]] = [((), agent)]
    seen, read = {marker_of(agent)}, set[int]()
    for path, graph in found:  # The list grows during the loop, as more graphs are found.
        for number, (holder, inner) in enumerate(graphs_inside(graph, read)):
            if marker_of(inner) not in seen:
                seen.add(marker_of(inner))
                found.append(((*path, holder, number), inner))
    return dict(found)


def all_tools(agent: Any) -> list[BaseTool]:
    return [tool for graph in all_graphs(agent).values() for tool in tools_of(graph).values()]


def parts(agent: Any) -> list[Any]:
    """An agent's graphs, nodes, middleware and tools, with those of the agents in it."""
    found: dict[int, Any] = {}
    waiting = [agent]
    while waiting:
        part = waiting.pop()
        if id(part) not in found:
            found[id(part)] = part
            waiting += _held_by(part)
    return [part for part in found.values() if issubclass(type(part), Runnable | AgentMiddleware)]


def _held_by(part: Any) -> list[Any]:
    kind = type(part)
    if issubclass(kind, Pregel):
        return list(nodes_of(part).values())
    if issubclass(kind, Runnable):
        names = "bound", "func", "afunc", "_wrap_tool_call", "_awrap_tool_call", "_tools_by_name"
        return [vars(part).get(name) for name in names]
    if kind is MethodType:
        return [part.__self__]
    if kind is FunctionType and is_library(str(part.__globals__.get("__name__"))):
        return [getattr(part, "__wrapped__", None), *captured_by(part).values()]
    if kind is dict:
        return list(part.values())
    return list(part) if kind in (list, tuple) else []


def needs_async(agent: Any) -> bool:
    """Whether the agent must be run with `ainvoke`, because some part has only an async version."""
    has_async_storage = any(type(each).__name__.startswith("Async") for each in storage_of(agent))
    return has_async_storage or any(map(_is_only_async, parts(agent)))


def needs_sync(agent: Any) -> bool:
    """Whether the agent must be run with `invoke`, because some part has no async version."""
    has_sync_storage = any(type(each).__name__ in SYNC_SAVERS for each in storage_of(agent))
    return has_sync_storage or any(_has_only(part, "", "a") for part in parts(agent))


def storage_of(agent: Any) -> list[Any]:
    """The stores and checkpointers of an agent, and of the graphs in it."""
    names = "store", "checkpointer"
    found = (getattr(graph, name, None) for graph in all_graphs(agent).values() for name in names)
    return [each for each in found if each is not None and not isinstance(each, bool)]


def _is_only_async(part: Any) -> bool:
    if isinstance(part, AgentMiddleware):
        return _has_only(part, "a", "")
    if isinstance(part, BaseTool) and not hasattr(part, "func"):
        return type(part)._arun is not BaseTool._arun
    return vars(part).get("func") is None and function_of(part) is not None


def _has_only(part: Any, has: str, lacks: str) -> bool:
    """Whether middleware has a hook in one form and not the other. An async one starts with "a"."""

    def defines(hook: str) -> bool:
        inherited = getattr(AgentMiddleware, hook)
        return getattr(type(part), hook, inherited) is not inherited

    return any(defines(has + hook) and not defines(lacks + hook) for hook in WRAPPING_HOOKS)


FILES = "deepagents.middleware.filesystem"
REMOTE_SUBAGENTS = "deepagents.middleware.async_subagents"
SHELL = "langchain.agents.middleware.shell_tool"
EXECUTE = "execute"
# An experiment gives the file tools these arguments, so that they all work on the same file.
FILE_ARGUMENTS = {"file_path": "/test.txt", "path": "/"}


def _backend_of(tool: Any) -> Any:
    return getattr(_variable_of(tool, FILES, "self"), "backend", None)


def is_file_tool(tool: Any) -> bool:
    return defined_in(tool) == FILES


def touches_only_the_run(tool: Any) -> bool:
    """Whether this is `task`, or a built-in tool that changes nothing but the run's own state."""
    if not is_file_tool(tool):
        return defined_in(tool) in (TODO, SUBAGENTS)
    if tool.name == EXECUTE:
        # If the backend has no shell, `execute` only returns an error message, which is harmless.
        return not reaches_outside(tool)
    return type(_backend_of(tool)) is sys.modules["deepagents.backends"].StateBackend


def reaches_outside(tool: Any) -> bool:
    """Whether this is a built-in tool that runs a shell command or calls another server."""
    if is_file_tool(tool) and tool.name == EXECUTE:
        backend = _backend_of(tool)
        return backend is None or bool(sys.modules[FILES].supports_execution(backend))
    return defined_in(tool) in (SHELL, REMOTE_SUBAGENTS)


def remote_subagents_of(tool: Any) -> list[str]:
    return list(_variable_of(tool, REMOTE_SUBAGENTS, "agent_map") or ())
