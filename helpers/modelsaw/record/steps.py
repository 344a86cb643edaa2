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
    """A `ModelCall`, with extra fields that only the library uses."""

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
    """What the caller passed to a top-level call, before LangGraph converted any of it."""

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
    interrupts: tuple[Any, ...]  # The value of each interrupt, such as a request for approval.
    arguments: CallArguments = CallArguments()
    # The context as the graph's first node got it, before any model or tool ran.
    first_context: Any = None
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
        # No step ran, or the schema rejected the context.
        if all(context is None for context in seen):
            seen = [self.arguments.context if self.first_context is None else self.first_context]
        return [context for context in seen if context is not None]

    @cached_property
    def fields_at(self) -> dict[int, list[Field]]:
        """The fields of each context in `contexts`, by the `id` of that context."""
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
        """Each field of the context, or entry of `configurable`, that holds a secret."""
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
