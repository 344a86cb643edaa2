"""The records that a run is made of."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from .context import Field, fields, holds_the_same

MAIN = "main"


@dataclass(frozen=True)
class ModelCall:
    """One request to a model: all that it was given, and its reply."""

    agent: str
    model: str
    context: Any = field(repr=False)
    messages: list[BaseMessage] = field(repr=False)
    tools: dict[str, dict[str, Any]] = field(repr=False)  # Each schema, by the tool's name.
    reply: AIMessage | None = field(repr=False)
    error: BaseException | None = field(repr=False)
    # False for a test double that drops its tools, so that an empty `tools` proves nothing.
    reports_tools: bool = field(repr=False)


@dataclass(frozen=True)
class ToolCall:
    """One run of a tool. `steps` holds the calls made inside it, such as a subagent's."""

    agent: str
    name: str
    context: Any = field(repr=False)
    args: dict[str, Any] = field(repr=False)
    result: Any = field(repr=False)
    error: BaseException | None = field(repr=False)
    failure: "Failure | None" = field(repr=False)
    paused: bool = field(repr=False)
    context_after: Any = field(repr=False)
    id: str | None = field(repr=False)
    steps: "tuple[Step, ...]" = field(repr=False)


Step = ModelCall | ToolCall


@dataclass(frozen=True)
class Failure:
    """Where an exception arose: the application's own function, and the context that it had."""

    function: str
    context: Any = field(repr=False)
    reads_context: bool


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

    @cached_property
    def calls(self) -> list[Step]:
        """Every step, with those inside a tool straight after it."""
        return list(walk(self.steps))

    @property
    def model_calls(self) -> list[ModelCall]:
        return [call for call in self.calls if isinstance(call, ModelCall)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for call in self.calls if isinstance(call, ToolCall)]

    @cached_property
    def contexts(self) -> list[Any]:
        """The context at each point where it was seen, in order."""
        seen = [call.context for call in self.calls]
        seen += [call.context_after for call in self.tool_calls]
        seen += [self.failure.context] if self.failure else []
        return [context for context in seen if context is not None]

    @cached_property
    def fields_at(self) -> dict[int, list[Field]]:
        """The fields of each of those, by its `id`."""
        found: dict[int, list[Field]] = {}
        earlier = None
        for context in self.contexts:  # Reading fields is slow, and most contexts never change.
            unchanged = earlier is not None and holds_the_same(earlier, context)
            found[id(context)] = found[id(earlier)] if unchanged else fields(context)
            earlier = context
        return found

    @cached_property
    def fields(self) -> list[Field]:
        """The context's fields. One that changed is here once for each value that it had."""
        return list(dict.fromkeys(field for found in self.fields_at.values() for field in found))


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, ToolCall):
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
