"""What the library relies on inside LangChain, LangGraph and deepagents.

These details are not part of their public APIs, so each has a test in `test_upstream.py`. After an
upgrade, a failure there names the assumption that no longer holds.
"""

import re
import sys
import threading
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import FrameType, ModuleType
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import tracing_v2_callback_var
from langgraph.pregel.protocol import StreamProtocol
from langgraph.runtime import Runtime

Schema = dict[str, Any]

LIBRARIES = frozenset(
    {"langchain", "langchain_core", "langgraph", "deepagents", "langsmith", "pydantic"}
    | {"concurrent", "asyncio", "contextlib"}
)
# What deepagents gives every agent: a way to delegate, a subagent, and tools for files and a shell.
TASK, GENERAL_PURPOSE = "task", "general-purpose"
OWN_TOOLS = frozenset(
    {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute"}
    | {"write_todos"}
)
# Built-in tools that run a shell command, or that send a request to a remote subagent.
OUTSIDE_TOOLS = frozenset(
    {"execute", "shell", "bash", "start_async_task", "check_async_task", "update_async_task"}
    | {"cancel_async_task", "list_async_tasks"}
)
TODO = "langchain.agents.middleware.todo"


def is_library(module: str) -> bool:
    """Whether a module is part of what runs an agent, and not the application's own code."""
    return module.partition(".")[0] in LIBRARIES


def built_in_names(tools: Collection[str]) -> set[str]:
    """Which of an agent's tool names belong to deepagents' built-in tools."""
    deep = "ls" in tools and "read_file" in tools
    return {name for name in tools if deep and (name in OWN_TOOLS or name == TASK)}


def parameters_of(tool: Schema) -> dict[str, Schema]:
    """The schema of each of a tool's arguments. Providers differ in where they put those."""
    return (tool.get("parameters") or tool.get("input_schema") or {}).get("properties", {})


def subagents(tool: Schema) -> dict[str, str]:
    """The subagents that a tool can delegate to, with their descriptions."""
    if tool["name"] != TASK or "subagent_type" not in parameters_of(tool):
        return {}
    listing = tool.get("description", "").partition("\n\nSpecify subagent_type")[0]
    return dict(re.findall(r"^- ([^:\n]+): (.*)", listing, re.M))


def delegate(subagent: str, description: str = "Do your job.") -> dict[str, Any]:
    """The tool call that hands work to a subagent."""
    return {"name": TASK, "args": {"description": description, "subagent_type": subagent}}


def delegated_to(tool: str, args: Mapping[str, Any]) -> str | None:
    return str(args["subagent_type"]) if tool == TASK and "subagent_type" in args else None


def approvals(asked: Any) -> list[dict[str, Any]]:
    """The tool calls that an interrupt asks to have approved. Empty for other interrupts."""
    match asked:
        case {"type": "tool_approval", "name": _}:  # With interrupt_mode="per_call".
            return [asked]
        case {"action_requests": [{"name": _}, *_] as actions}:
            return list(actions)
    return []


def decision(asked: Any, approve: bool, answers: Any = None) -> Any:
    """The resume value for an interrupt. `answers` is the yes and the no for a custom one."""
    each, actions = {"type": "approve" if approve else "reject"}, approvals(asked)
    if not actions:
        yes, no = answers or (True, False)
        return yes if approve else no
    return each if actions[0] is asked else {"decisions": [each] * len(actions)}


def takes_messages(agent: Any) -> bool:
    return "messages" in getattr(agent, "channels", ())


def position(metadata: Mapping[str, Any]) -> tuple[int, tuple[str, ...]]:
    """A step's position in its graph, which does not depend on how parallel steps are timed."""
    path = tuple(
        str(part).zfill(9) for part in metadata.get("langgraph_path", ())
    )  # So 2 is before 10.
    return metadata.get("langgraph_step", 0), path


def begins_agent(name: str, metadata: Mapping[str, Any]) -> bool:
    """Whether a chain is the start of a named agent inside another agent.

    The chain's own name is compared too, because an unnamed agent inherits `lc_agent_name` from the
    agent around it.
    """
    return name == metadata.get("lc_agent_name") and "langgraph_node" in metadata


def node_run(metadata: Mapping[str, Any]) -> Any:
    """Identifies one run of a node. A node that runs twice gets a different value each time."""
    return metadata.get("langgraph_checkpoint_ns")


def node_name(metadata: Mapping[str, Any]) -> str | None:
    return metadata.get("langgraph_node")


def begins_node(tags: Iterable[str] | None) -> bool:
    """Whether a chain is one run of a graph's node."""
    return any(tag.startswith("graph:step:") for tag in tags or ())


def depth_of_graph() -> int:
    """How many graphs the running node's own graph is inside."""
    config = var_child_runnable_config.get() or {}
    return str(node_run(config.get("metadata", {}))).count("|")


def enclosing_run() -> Any:
    """The id of the node or tool that the running code is in, if any."""
    config = var_child_runnable_config.get() or {}
    return getattr(config.get("callbacks"), "parent_run_id", None)


def listening(graph: Any, on_task: Any, on_custom: Any) -> dict[str, Any]:
    """The `configurable` with which a graph and its subgraphs report tasks and the custom stream.

    This is how a parent graph listens. Asking `stream()` for the same would move each node to a
    worker thread, which `invoke` does not do, and which makes a run a third slower.
    """
    return {
        "__pregel_stream": StreamProtocol(on_task, {"tasks"}),
        "__pregel_runtime": Runtime(store=graph.store, stream_writer=on_custom),
    }


def says_no_such_tool(text: str) -> bool:
    """Whether a tool result is the error for calling a tool or subagent that does not exist."""
    return bool(re.match(r"Error: .* is not a valid tool, try|We cannot invoke subagent ", text))


def calling_middleware(metadata: Mapping[str, Any]) -> str | None:
    """The name of the middleware that made this model call, as for a summary. None if none did."""
    name, _, hook = str(metadata.get("langgraph_node")).rpartition(".")
    if hook in ("before_agent", "before_model", "after_model", "after_agent"):
        return name if name.lower().endswith("middleware") else f"{name} middleware"
    return f"{metadata['lc_source']} middleware" if metadata.get("lc_source") else None


def written_by_middleware(message: BaseMessage) -> bool:
    return "lc_source" in message.additional_kwargs


def built_in_text() -> str:
    """All the text that describes the built-in tools, so that a search can leave it out."""
    names = "deepagents.middleware.filesystem", "deepagents.middleware.subagents", TODO
    return _text_in(*(sys.modules[name] for name in names if name in sys.modules))


@cache
def _text_in(*modules: ModuleType) -> str:
    texts: list[Any] = [*OWN_TOOLS]
    for module in modules:
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == module.__name__:
                texts.append(value.__doc__)
                for name, field in getattr(value, "model_fields", {}).items():
                    texts += [name, field.description, str(field.default), str(field.annotation)]
            texts += value.values() if type(value) is dict else [value]
    return "\n".join(text for text in texts if type(text) is str)


def asks_for_a_form(options: Mapping[str, Any]) -> bool:
    """Whether a model call comes from `with_structured_output`. Its schema is called a "form"."""
    return "ls_structured_output_format" in options


def holds_a_response(update: Mapping[str, Any]) -> bool:
    """Whether a node's result has the answer that `response_format` asks for."""
    return update.get("structured_response") is not None


def model_name(metadata: Mapping[str, Any]) -> str | None:
    return metadata.get("ls_model_name")


def tools_offered(parameters: Mapping[str, Any]) -> list[tuple[str, Schema]]:
    """A request's tool schemas, each with its name. Providers differ in how they wrap one."""
    return [
        (str(schema.get("name") or schema.get("type")), schema)
        for tool in parameters.get("tools") or []
        if isinstance(tool, dict)
        for schema in tool.get("function_declarations") or [tool.get("function", tool)]
    ]


def runtime_of(local: Any) -> Any:
    """The runtime inside a middleware's request. Any other value is returned unchanged."""
    is_request = type(local).__name__ in ("ModelRequest", "ToolCallRequest")
    return getattr(local, "runtime", None) if is_request else local


# A callback is not told who called it, or with what, so the functions below read the call stack.
# Each returns None or False when it finds nothing.

# How many stack frames to search. This leaves room for the wrappers that an instrumentation library
# adds.
NEAREST = 24


def _callers() -> Iterator[FrameType]:
    # The first four are this function, its caller, the callback and what LangChain calls that from.
    frame: FrameType | None = sys._getframe(4)
    for _ in range(NEAREST):
        if frame is None:
            return
        yield frame
        frame = frame.f_back


def starting_tool() -> BaseTool | None:
    """The tool that the running callback is about."""
    for frame in _callers():
        if frame.f_code.co_qualname in ("BaseTool.run", "BaseTool.arun"):
            return frame.f_locals.get("self")
    return None


def starting_graph(frames: Iterable[FrameType] | None = None) -> FrameType | None:
    """The stack frame of the graph that is just starting. None for any other kind of chain."""
    for frame in frames or _callers():
        if frame.f_code.co_qualname in ("Pregel.stream", "Pregel.astream"):
            # LangGraph sets `run_manager` only after the graph's start callback has returned.
            return frame if frame.f_locals.get("run_manager") is None else None
    return None


def graph_call(frame: FrameType) -> tuple[Any, Any, Any]:
    """The graph, the context as the caller passed it, and the caller's `configurable`."""
    names = frame.f_locals
    graph, configurable = names["self"], (names.get("config") or {}).get("configurable", {})
    own = {key: value for key, value in configurable.items() if not str(key).startswith("__")}
    return graph, names.get("context"), own


def context_in(frame: FrameType) -> Any:
    """The context after LangGraph has converted a dict to the `context_schema` class."""
    return getattr(frame.f_locals.get("runtime"), "context", None)


def paused_in(frame: FrameType) -> bool:
    """Whether the graph stopped at a breakpoint such as `interrupt_before`. No callback says so."""
    return str(getattr(frame.f_locals.get("loop"), "status", "")).startswith("interrupt")


def refused_arguments(error: BaseException | None) -> bool:
    """Whether a tool's schema rejected the arguments, so that the tool's function never ran."""
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    return any(frame.f_code.co_name == "_parse_input" for frame, _ in frames)


_lock = threading.Lock()
_untraced: list[Any] = []  # For each open block, the process's setting from before the first.


@contextmanager
def without_langsmith() -> Iterator[None]:
    """Upload nothing from this block, even if an environment variable or outer block says to."""
    # These are slow to load. The public `langsmith.configure()` can set the process's setting, but
    # cannot read it. That setting is needed because a plain Python thread ignores the others.
    from langsmith import tracing_context
    from langsmith._internal import _context

    with _lock:
        _untraced.append(_untraced[0] if _untraced else _context._GLOBAL_TRACING_ENABLED)
        _context._GLOBAL_TRACING_ENABLED = False
    tracer = tracing_v2_callback_var.set(None)
    enclosing_run = var_child_runnable_config.set(None)  # Its callbacks may hold a tracer.
    try:
        with tracing_context(enabled=False, parent=False):
            yield
    finally:
        var_child_runnable_config.reset(enclosing_run)
        tracing_v2_callback_var.reset(tracer)
        with _lock:
            before = _untraced.pop()
            _context._GLOBAL_TRACING_ENABLED = False if _untraced else before
