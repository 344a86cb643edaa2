"""Facts read from the call stack, because a callback is not told who called it, or with what.

Each function returns None or False when it finds nothing, and never raises.
"""

import sys
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

# How many stack frames to search. This leaves room for the wrappers that an instrumentation library
# adds.
NEAREST = 24


class GraphCall(NamedTuple):
    graph: Pregel
    context: Any  # As the caller passed it, before LangGraph converts a dict.
    configurable: dict[str, Any]
    has_breakpoint: bool


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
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


def in_batch() -> bool:
    return any(frame.f_code.co_qualname.startswith("Runnable.batch") for frame in _callers())


def starting_graph(frames: Iterable[FrameType] | None = None) -> FrameType | None:
    """The stack frame of the graph that is just starting. None for any other kind of chain."""
    for frame in frames or _callers():
        if frame.f_code.co_qualname in ("Pregel.stream", "Pregel.astream"):
            names = frame.f_locals
            # LangGraph sets `run_manager` only after the graph's start callback has returned.
            is_starting = names.get("run_manager") is None
            return frame if is_starting and isinstance(names.get("self"), Pregel) else None
    return None


def graph_call(frame: FrameType) -> GraphCall:
    names = frame.f_locals
    graph, configurable = names["self"], (names.get("config") or {}).get("configurable", {})
    own = {key: value for key, value in configurable.items() if not str(key).startswith("__")}
    breakpoints = [names.get("interrupt_before"), names.get("interrupt_after")]
    breakpoints += [graph.interrupt_before_nodes, graph.interrupt_after_nodes]
    return GraphCall(graph, names.get("context"), own, any(breakpoints))


def context_in(frame: FrameType) -> Any:
    """The context after LangGraph has converted a dict to the `context_schema` class."""
    return getattr(frame.f_locals.get("runtime"), "context", None)


def paused_in(frame: FrameType) -> bool:
    """Whether the graph stopped at a breakpoint such as `interrupt_before`. No callback says so."""
    return str(getattr(frame.f_locals.get("loop"), "status", "")).startswith("interrupt")


def refused_arguments(error: BaseException) -> bool:
    """Whether a tool's schema rejected the arguments, so that the tool's function never ran."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code.co_name == "_parse_input" for frame, _ in frames)
