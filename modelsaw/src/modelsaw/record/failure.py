"""Where an exception arose, and what the application's code was reading there."""

import dis
import traceback
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime

from ..upstream import conventions
from .walk import read


@dataclass(frozen=True)
class Failure:
    """Where an exception arose: the application's own function, and a copy of its context."""

    function: str
    context: Any = field(repr=False)
    reads_context: bool
    code: CodeType | None = field(default=None, repr=False)
    # The tools that LangChain was working on when the exception was raised.
    tools: tuple[BaseTool, ...] = field(default=(), repr=False)


def locate(error: BaseException, context: Any = None) -> Failure | None:
    """Search the traceback for the application's function that failed, and for its context.

    A hook such as `wrap_model_call` triggers no callback, so the traceback is the only place to
    find the context that it had.
    """
    function, reads, code, tools = "", False, None, {}
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not conventions.is_library(str(frame.f_globals.get("__name__"))):
            function = frame.f_code.co_qualname.rpartition("<locals>.")[2]
            reads, code = reads or "context" in frame.f_code.co_names, code or frame.f_code
        for value in map(conventions.runtime_of, list(frame.f_locals.values())):
            if issubclass(type(value), BaseTool):
                tools[value.name] = value
            elif issubclass(type(value), Runtime | ToolRuntime):
                copy = read(value.context, is_context=True)
                return Failure(function, copy, reads, code, (*tools.values(),))
    return Failure(function, context, reads, code, (*tools.values(),)) if reads or tools else None


@lru_cache(maxsize=256)
def read_from(code: CodeType | None, holder: str) -> frozenset[str]:
    """The keys that a function reads from `holder`, which is "context" or "configurable".

    The function's bytecode lists names in the order that they are used. For example,
    `runtime.context.get("x")` gives runtime, context, get, x. So the key is the name after
    `holder`, whether it is read with a dot, with brackets or with `get`.
    """
    steps = [i for i in dis.get_instructions(code) if isinstance(i.argval, str)] if code else []
    holders, found, after_holder = {holder}, set(), False
    for step in steps:
        if after_holder and step.opname.startswith("STORE"):  # As in `user = runtime.context`.
            holders.add(step.argval)
        elif after_holder and step.argval == "get":
            continue
        elif after_holder and step.opname in ("LOAD_CONST", "LOAD_ATTR", "LOAD_METHOD"):
            found.add(step.argval)
        after_holder = step.argval in holders and not step.opname.startswith("STORE")
    return frozenset(found)
