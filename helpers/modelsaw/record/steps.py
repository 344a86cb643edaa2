"""The records that a run is made of."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..calls import ModelCall, ToolCall
from .context import Field, fields
from .failure import Failure
from .snapshots import holds_the_same
from .values import declared, secret_keys

MAIN = "main"


@dataclass(frozen=True, repr=False)
class ModelStep(ModelCall):
    """A model call, with what only the library needs to know of it."""

    error: BaseException | None
    reports_tools: bool  # False for a test double that drops its tools, so none proves nothing.
    middleware_of: str | None  # For a call such as a summary's, the agent that it serves.
    path: tuple[str, ...]  # The nodes and tool calls that led here. A replay has the same.
    node: str  # The node of the outermost graph that it is in.

    def public(self) -> ModelCall:
        return ModelCall(**{name: getattr(self, name) for name in declared(ModelCall)})


@dataclass(frozen=True, repr=False)
class ToolStep(ToolCall):
    """A tool call, with what only the library needs to know of it."""

    failure: Failure | None
    paused: bool
    context_after: Any
    id: str | None
    steps: "tuple[Step, ...]"  # The calls made inside it, such as a subagent's.
    tool: Any
    node: str

    def public(self) -> ToolCall:
        return ToolCall(**{name: getattr(self, name) for name in declared(ToolCall)})


Step = ModelStep | ToolStep


@dataclass(frozen=True, repr=False)
class CallArguments:
    """What the caller passed with a top-level call, before LangGraph made anything of it."""

    graph: Any = None
    context: Any = None
    configurable: dict[str, Any] = field(default_factory=dict)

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
    interrupts: tuple[Any, ...]  # What each pause asks of a person.
    arguments: CallArguments = CallArguments()
    first_context: Any = None  # As the graph's first node had it, before any model or tool ran.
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
    def contexts(self) -> list[Any]:
        """The context at each point where it was seen, in order."""
        seen = [call.context for call in self.calls]
        seen += [call.context_after for call in self.tool_calls]
        seen += [self.failure.context] if self.failure else []
        if all(context is None for context in seen):  # No step ran, or the schema refused it.
            seen = [self.arguments.context if self.first_context is None else self.first_context]
        return [context for context in seen if context is not None]

    @cached_property
    def fields_at(self) -> dict[int, list[Field]]:
        """The fields of each of those, by its `id`."""
        found: dict[int, list[Field]] = {}
        earlier = None
        from_a_dict = issubclass(type(self.arguments.context), dict)
        named = self.named_secrets | secret_keys(self.arguments.schema if from_a_dict else None)
        for context in self.contexts:  # Reading fields is slow, and most contexts never change.
            unchanged = context is earlier or holds_the_same(earlier, context)
            found[id(context)] = found[id(earlier)] if unchanged else fields(context, named)
            earlier = context
        return found

    @cached_property
    def fields(self) -> list[Field]:
        """The context's fields. One that changed is here once for each value that it had."""
        return list(dict.fromkeys(field for found in self.fields_at.values() for field in found))

    @cached_property
    def secret_fields(self) -> list[Field]:
        """Each field that holds a secret, of the context and of `configurable`."""
        configurable = dict(self.arguments.configurable)
        configurable.pop("thread_id", None)
        passed = fields(configurable, self.named_secrets) if configurable else []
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
