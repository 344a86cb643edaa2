"""The plain records in `Run.model_calls` and `Run.tool_calls`."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage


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
