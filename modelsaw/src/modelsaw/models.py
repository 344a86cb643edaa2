"""`scripted_model()`, and the base classes for a chat model that needs no network."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core import exceptions
from langchain_core.caches import BaseCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from modelsaw.conventions import Schema
from modelsaw.language import _

# Text, a tool call as {"name": ..., "args": ...}, a list of such calls, or a whole message.
Reply = str | dict[str, Any] | list[dict[str, Any]] | AIMessage


class ModelError(RuntimeError, exceptions.ModelError):
    """A model gave no usable reply."""

    def _render_traceback_(self) -> list[str]:
        """Make a notebook show only the message. The traceback would not explain the cause."""
        return [f"{type(self).__name__}: {self}"]


class LocalModel(BaseChatModel):
    """A chat model that needs no network, and can be offered tools."""

    model_name: str
    # Never cache. With `set_llm_cache` on, a cache would return another script's reply.
    cache: BaseCache | bool | None = False

    @property
    def _llm_type(self) -> str:
        return self.model_name

    def __repr__(self) -> str:
        return f"<the {self.model_name} model: offline, and not a language model>"

    __str__ = __repr__

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)


class OfflineModel(LocalModel):
    """A base class that adds streaming and tool calls. A subclass only has to define `reply`."""

    @abstractmethod
    def reply(self, messages: list[BaseMessage], tools: list[Schema], forced: bool) -> Reply:
        """The next reply. `forced` says that the caller demands a tool call."""

    def _message(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        tools = [tool["function"] for tool in options.get("tools", []) if "function" in tool]
        choice = options.get("tool_choice") or "auto"
        named = choice.get("function", {}).get("name") if isinstance(choice, dict) else choice
        tools = [] if choice == "none" else [t for t in tools if t["name"] == named] or tools
        reply = self.reply(messages, tools, forced=bool(tools) and choice != "auto")
        if isinstance(reply, AIMessage):
            return reply.model_copy()
        label = {"model_name": self.model_name}
        if isinstance(reply, str):
            return AIMessage(reply, response_metadata=label)
        calls = [
            {"args": {}, "id": f"call_{len(messages)}_{number}", **call}
            for number, call in enumerate([reply] if isinstance(reply, dict) else reply)
        ]
        return AIMessage("", tool_calls=calls, response_metadata=label)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._message(messages, kwargs))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        message = self._message(messages, kwargs)
        for word in re.findall(r"\S+\s*|\s+", message.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        calls = [
            tool_call_chunk(
                name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=n
            )
            for n, call in enumerate(message.tool_calls)
        ]
        last = AIMessageChunk(content="", tool_call_chunks=calls, chunk_position="last")
        last.response_metadata = message.response_metadata
        yield ChatGenerationChunk(message=last)


class Scripted(OfflineModel):
    """Gives its replies in order, whatever it is asked."""

    model_name: str = "scripted"
    replies: list[Any]

    def reply(self, messages: list[BaseMessage], tools: list[Schema], forced: bool) -> Reply:
        try:
            return self.replies.pop(0)
        except IndexError:
            raise ModelError(
                _(
                    "The scripted model has used all its replies. Give scripted_model() one reply "
                    "for each model call, and make a new one for each run."
                )
            ) from None


def scripted_model(*replies: Reply) -> BaseChatModel:
    """A model that gives these replies in order, such as to show what a misbehaving model can do.

    A reply is text, a tool call written `{"name": ..., "args": {...}}`, a list of such calls to
    make at once, or an `AIMessage`.
    """
    for number, reply in enumerate(replies, 1):
        calls = reply if isinstance(reply, list) else [reply]
        if not isinstance(reply, str | AIMessage) and not all(
            isinstance(call, dict)
            and "name" in call
            and set(call) <= {"name", "args", "id", "type"}
            for call in calls
        ):
            raise TypeError(
                _(
                    "Reply {number} of scripted_model() is neither text nor a tool call. "
                    'Write a tool call as {{"name": "my_tool", "args": {{"x": 1}}}}.'
                ).format(number=number)
            )
    return Scripted(replies=list(replies))
