"""The records that a run is made of."""

import dis
import json
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime

from modelsaw import conventions
from modelsaw.fields import Field, fields
from modelsaw.values import declared, secret_keys, values_by_name
from modelsaw.walk import kind_of, read


@dataclass(frozen=True)
class ModelCall:
    """One request to a model: all that it was given, and its reply."""

    agent: str  # "main", a subagent, or middleware such as the summariser.
    model: str
    context: Any = field(repr=False)
    messages: list[BaseMessage] = field(repr=False)
    tools: dict[str, dict[str, Any]] = field(repr=False)  # Each schema, by the tool's name.
    reply: AIMessage | None = field(repr=False)
    settings: dict[str, Any] = field(repr=False)  # The rest of the request.


@dataclass(frozen=True)
class ToolCall:
    """One run of a tool."""

    agent: str
    name: str
    context: Any = field(repr=False)
    args: dict[str, Any] = field(repr=False)
    result: Any = field(repr=False)
    error: BaseException | None = field(repr=False)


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


MAIN = "main"


@dataclass(frozen=True, repr=False)
class ModelStep(ModelCall):
    """A `ModelCall`, with extra fields that only the library uses."""

    copy: Any  # The plain values that were in the context at this step.
    error: BaseException | None
    # False for a fake model that does not report its tools. An empty `tools` then proves nothing.
    reports_tools: bool
    # If middleware made the call, as for a summary, the agent that the middleware belongs to.
    middleware_of: str | None
    # The nodes and tool calls that led here. `trace()` uses the path to find the same call in a
    # replay.
    path: tuple[str, ...]
    node: str  # The node of the outermost graph in which the call was made.

    def public(self) -> ModelCall:
        return ModelCall(**{name: getattr(self, name) for name in declared(ModelCall)})


@dataclass(frozen=True, repr=False)
class ToolStep(ToolCall):
    """A `ToolCall`, with extra fields that only the library uses."""

    failure: Failure | None
    paused: bool
    copy: Any  # The plain values that were in the context, before the tool ran and after.
    copy_after: Any
    id: str | None
    steps: "tuple[Step, ...]"  # The calls made inside it, such as a subagent's.
    tool: Any
    node: str

    def public(self) -> ToolCall:
        return ToolCall(**{name: getattr(self, name) for name in declared(ToolCall)})


Step = ModelStep | ToolStep


@dataclass(frozen=True, repr=False)
class CallArguments:
    """A copy of what was passed to a top-level call, before LangGraph converted any of it."""

    graph: Any = None
    context: Any = None
    config: Any = None

    @property
    def configurable(self) -> dict[str, Any]:
        return values_by_name(self.config)

    @property
    def thread(self) -> Any:
        return self.configurable.get("thread_id")

    @property
    def schema(self) -> Any:
        return getattr(self.graph, "context_schema", None)


@dataclass(frozen=True, repr=False)
class Invocation:
    """One top-level call, from its input to how it ended."""

    question: str | None  # None when the call resumed an earlier one, or took no messages.
    resumed: bool
    steps: tuple[Step, ...]
    answer: str | None
    error: BaseException | None
    failure: Failure | None
    interrupted: bool
    is_unfinished: bool  # True for a call that is still running, or a stream that was left.
    interrupts: tuple[Any, ...]  # The value of each interrupt, such as a request for approval.
    arguments: CallArguments = CallArguments()
    # The context as the graph's first node got it, before any model or tool ran.
    first_copy: Any = None
    named_secrets: frozenset[str] = frozenset()
    failed_node: str = ""  # The node of the outermost graph that the error came out of.

    @cached_property
    def calls(self) -> list[Step]:
        """Every step, with those inside a tool straight after it."""
        return list(walk(self.steps))

    @property
    def model_calls(self) -> list[ModelStep]:
        return [call for call in self.calls if isinstance(call, ModelStep)]

    @property
    def tool_calls(self) -> list[ToolStep]:
        return [call for call in self.calls if isinstance(call, ToolStep)]

    @cached_property
    def copies(self) -> list[Any]:
        """The context's plain values at each point where it was seen, in order."""
        seen = [call.copy for call in self.calls]
        seen += [call.copy_after for call in self.tool_calls]
        seen += [self.failure.context] if self.failure else []
        # No step ran, or the schema rejected the context.
        if all(copy is None for copy in seen):
            seen = [self.arguments.context if self.first_copy is None else self.first_copy]
        return [copy for copy in seen if copy is not None]

    @cached_property
    def fields_at(self) -> dict[int, list[Field]]:
        """The fields of each of `copies`, by its `id`."""
        from_a_dict = issubclass(kind_of(self.arguments.context), dict)
        named = self.named_secrets | secret_keys(self.arguments.schema if from_a_dict else None)
        distinct = {id(copy): copy for copy in self.copies}
        return {key: fields(copy, named) for key, copy in distinct.items()}

    @cached_property
    def fields(self) -> list[Field]:
        """The context's fields. One that changed is here once for each value that it had."""
        return list(dict.fromkeys(field for found in self.fields_at.values() for field in found))

    @cached_property
    def secret_fields(self) -> list[Field]:
        """Each field of the context, or entry of `configurable`, that holds a secret."""
        passed = fields(self.arguments.config, self.named_secrets)
        return [field for field in (*self.fields, *passed) if field.secrets]


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, ToolStep):
            yield from walk(step.steps)


def as_text(content: Any) -> str:
    """A message's content, or a tool's result, as one string."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(block, str | dict) for block in content):
        texts = [block if isinstance(block, str) else block.get("text") for block in content]
        pairs = zip(texts, content, strict=True)
        return "\n".join(text if isinstance(text, str) else as_text(block) for text, block in pairs)
    try:
        return json.dumps(content, ensure_ascii=False, default=lambda v: f"<{type(v).__name__}>")
    except (TypeError, ValueError, RecursionError):
        return f"<{type(content).__name__}>"
