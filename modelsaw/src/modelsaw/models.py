"""Models for tests, and the arguments and inputs that they make up from a schema."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core import exceptions
from langchain_core.caches import BaseCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.json_schema import dereference_refs

from modelsaw import upstream
from modelsaw.language import _
from modelsaw.permission import MayRun, Permission
from modelsaw.upstream import Schema, parameters_of

Call = dict[str, Any]  # A tool's name and its arguments.

TEXT, QUESTION = "test", "Go on."
FORMATS = {
    "date": "2030-01-02",
    "date-time": "2030-01-02T03:04:05Z",
    "time": "03:04:05",
    "email": "test@example.invalid",
    "uri": "https://example.invalid",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example(schema: Schema, text: str = TEXT) -> Any:
    """A value that fits a JSON schema. An object gets only its required properties."""
    for key in "const", "default":
        if schema.get(key) not in (None, ""):
            return schema[key]
    if listed := schema.get("enum") or schema.get("examples"):
        return listed[0]
    if either := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(either[0], text)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        parts = schema.get("properties", {})
        return {name: example(parts.get(name, {}), text) for name in schema.get("required", ())}
    if kind == "array":
        return [example(schema.get("items", {}), text)] * max(1, schema.get("minItems", 1))
    if kind in ("integer", "number"):
        least = max(1, schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1))
        return min(least, schema.get("maximum", least))
    if kind == "string":
        text = FORMATS.get(schema.get("format", ""), text)
        return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
    return True if kind == "boolean" else None


def few_values(schema: Schema) -> list[Any]:
    """Every value of a bool or an enum, optional or not. Any other type gives none."""
    if "anyOf" in schema:
        return [value for each in schema["anyOf"] for value in few_values(each)]
    if schema.get("type") == "boolean":
        return [True, False]
    return list(schema.get("enum", ()))


def example_arguments(tool: Schema, text: str = TEXT) -> dict[str, Any]:
    return dict(example({**tool.get("parameters", {}), "type": "object"}, text))


def example_input(agent: Any) -> Any:
    """A question, in the form that the graph takes."""
    if upstream.takes_messages(agent):
        return {"messages": [{"role": "user", "content": QUESTION}]}
    return example(dereference_refs(agent.get_input_jsonschema()), QUESTION)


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
    def reply(self, messages: list[BaseMessage], tools: list[Schema], choice: Any) -> Reply:
        """The next reply. `choice` is the request's `tool_choice`."""

    def _message(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        tools = [tool["function"] for tool in options.get("tools", []) if "function" in tool]
        reply = self.reply(messages, tools, options.get("tool_choice"))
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
        message = self._message(messages, {**kwargs, "stop": stop})
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        message = self._message(messages, {**kwargs, "stop": stop})
        for word in re.findall(r"\S+\s*|\s+", message.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        last = AIMessageChunk(content="", tool_calls=message.tool_calls, chunk_position="last")
        last.response_metadata = message.response_metadata
        yield ChatGenerationChunk(message=last)


class Scripted(OfflineModel):
    """Gives its replies in order, whatever it is asked. `replies` holds those still to give."""

    model_name: str = "scripted"
    replies: list[Any]

    def reply(self, messages: list[BaseMessage], tools: list[Schema], choice: Any) -> Reply:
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


MAX_DEPTH = 3  # `every_tool_model` calls no tool in an agent that is nested deeper than this.


class EveryTool(OfflineModel):
    """Works out its next call from the request alone, so any number of calls can share it."""

    model_name: str = "every-tool"
    permission: Permission

    def reply(self, messages: list[BaseMessage], tools: list[Schema], choice: Any) -> Reply:
        question, made = _this_turn(messages)
        calls = dict(self._calls(tools, question))
        names = list(calls)
        # Go on from the last call, because middleware may have trimmed the earlier ones away.
        if made and made[-1] in names:
            names = names[names.index(made[-1]) :]
        for name in names:
            if name not in made and upstream.depth_of_graph() <= MAX_DEPTH:
                return calls[name] | {"id": f"{name}-{len(messages)}"}
        return "Done."

    def _calls(self, tools: list[Schema], question: str) -> Iterator[tuple[str, Call]]:
        """Each call to make, with a name that is the same in every request."""
        built_in = upstream.built_in_names([tool["name"] for tool in tools]) | {"write_todos"}
        for tool in tools:
            name = tool["name"]
            self.permission.require_known_arguments(tool)
            if subagents := upstream.subagents(tool):
                sets = [upstream.delegate(each, question)["args"] for each in subagents]
            elif not (self.permission.everything or name in self.permission.names):
                sets = []
            elif name in self.permission.args:
                sets = self.permission.args[name]
            elif name in upstream.OUTSIDE_TOOLS or "command" in parameters_of(tool):
                sets = []
            else:
                sets = [] if name in built_in and name not in self.permission.names else [{}]
            for number, given in enumerate(sets):
                args = example_arguments(tool, question) | dict(given)
                yield f"{name}-{number}", {"name": name, "args": args}


def _this_turn(messages: list[BaseMessage]) -> tuple[str, list[str]]:
    """The user's question, and the names of the calls that have been made for it."""
    question, made = TEXT, list[str]()
    for message in messages:
        if isinstance(message, AIMessage):
            ids = [str(call["id"]).rpartition("-")[0] for call in message.tool_calls]
            made = [*made, *ids] if ids else []
        elif message.type == "human" and not made:
            question = message.text
    return question, made


def every_tool_model(may_run: MayRun, args: Mapping[str, Any] | None = None) -> BaseChatModel:
    """A model that calls each tool once for each question, asks each subagent, and says "Done."

    - `may_run=["get_orders"]` names the tools that it may call. `True` allows all of yours.
    - `args={"get_order": {"id": 2}}` gives a tool's arguments, or a list of them to try each.
      Any other text argument gets the user's own message, and the rest are made up.
    """
    return EveryTool(permission=Permission(may_run, args))
