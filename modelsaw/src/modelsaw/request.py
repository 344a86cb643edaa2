"""Extracts all the text of a model request, with the part of the request that each text is in.

It walks through everything that the call was given. It leaves out only what is never sent, and the
fixed keywords of the request format, such as "type": "object".
"""

import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from modelsaw import upstream
from modelsaw.language import N_, _
from modelsaw.values import dump
from modelsaw.walk import SECRET_TYPES, is_pydantic_class

# Settings that are not in the request's body: client options, headers, and a fake model's list of
# replies.
NOT_IN_THE_BODY = frozenset(
    {"_type", "tools", "responses", "timeout", "request_timeout", "max_retries", "api_key"}
    | {"base_url", "extra_headers", "default_headers", "headers", "extra_query"}
)
# Of a message's `additional_kwargs`, a client sends only these.
SENT_EXTRAS = ("name", "function_call", "tool_calls")
BLOCKS = frozenset(
    {"text", "text-plain", "image", "image_url", "file", "document", "audio", "input_audio"}
    | {"video", "reasoning", "thinking", "tool_call", "tool_use", "tool_result", "non_standard"}
)
KEYWORDS = frozenset(
    {"object", "array", "string", "integer", "number", "boolean", "null", "function"}
    | {"json_schema", "json_object", "ephemeral", "base64", "url", "enabled", "disabled", *BLOCKS}
    | {"auto", "any", "none", "required"}
)
SCAFFOLDING = frozenset({"$ref", "$schema", "required", "format", "mime_type", "media_type"})
# Under these keys of a JSON schema, the application chose the names, so they are searched too.
NAMING = ("properties", "$defs", "definitions")
# Under these keys, everything is the application's own data, so all of it is searched.
HOLDING = ("enum", "const", "default", "examples", "args", "input", "metadata")
A_PLAIN_KEY = re.compile(r"[$a-zA-Z_]+")


class RequestPart(Enum):
    """The parts of a request."""

    SYSTEM_PROMPT = N_("system prompt")
    USER_MESSAGE = N_("user's own message")
    TASK = N_("task it was given")
    FROM_MIDDLEWARE = N_("message that middleware wrote")
    REPLY = N_("model's earlier reply")
    TOOL_RESULT = N_("tool result")
    TOOL_SCHEMA = N_("tool schemas")
    RESPONSE_FORMAT = N_("response format")
    SETTINGS = N_("model's settings")

    def __str__(self) -> str:
        return _(self.value)


class Text(NamedTuple):
    """One message of a request, or one of its other parts."""

    part: RequestPart
    text: str
    tool: str | None = None  # For a tool's result, the tool.


def _filled_in(value: Any, key: Any = None) -> list[str]:
    """The application's own text in a schema, a setting or a content block, without keywords.

    `key` is the key that the value is under, if it is in a dict.
    """
    if key in HOLDING:
        return list(map(dump, value if type(value) is list else [value]))
    if isinstance(value, dict):
        texts = []
        for name, part in value.items():
            if key in NAMING or not A_PLAIN_KEY.fullmatch(str(name)):
                texts.append(str(name))
            texts += _filled_in(part, None if key in NAMING else name)
        return texts
    if key in SCAFFOLDING:
        return []
    if isinstance(value, str):
        return [] if key in ("type", "tool_choice") and value in KEYWORDS else [value]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _filled_in(item, key)]
    if is_pydantic_class(value):
        return _filled_in(value.model_json_schema())
    return [] if value is None or isinstance(value, (bool, *SECRET_TYPES)) else [dump(value)]


def message_text(message: BaseMessage) -> str:
    """The text that is sent for a message. Ids, metadata and a tool's artifact are left out."""
    texts = []
    blocks = [message.content] if isinstance(message.content, str) else message.content
    for block in blocks:
        if isinstance(block, str):
            texts.append(block)
        elif str(block.get("type")) in BLOCKS:
            texts += _filled_in({k: v for k, v in block.items() if k not in ("id", "index")})
        else:
            texts.append(dump(block))
    if message.name and message.type != "tool":
        texts.append(message.name)
    calls = vars(message).get("tool_calls", []) + vars(message).get("invalid_tool_calls", [])
    for call in calls:
        texts += [call["name"] or "", dump(call["args"])]
    if extras := message.additional_kwargs:
        texts += _filled_in([extras.get(name) for name in SENT_EXTRAS])
    return "\0".join(texts)


@lru_cache(maxsize=1024)
def _not_built_in(text: str, built_in_text: str) -> str:
    """The lines of a built-in tool's description that the application wrote, as for a subagent."""
    lines = text.replace(f"- {upstream.GENERAL_PURPOSE}: ", "").splitlines()
    return "\n".join(line for line in lines if line.strip() not in built_in_text)


def _tools_text(settings: dict[str, Any]) -> str:
    texts: list[str] = []
    tools = upstream.tools_offered(settings)  # Two may share a name.
    built_in = upstream.built_in_names(dict(tools))
    built_in_text = upstream.built_in_text() if built_in else ""
    for name, schema in tools:
        # Only deepagents' own wording is removed, because an application's tool may have the same
        # name.
        for text in _filled_in(schema):
            texts.append(_not_built_in(text, built_in_text) if name in built_in else text)
    return "\0".join(filter(None, texts))


def text_in(message: BaseMessage, users_part: RequestPart) -> Text:
    """`users_part` is what a message in the user's role stands for in this request."""
    text = message_text(message)
    if message.type == "system" or vars(message).get("role") in ("system", "developer"):
        return Text(RequestPart.SYSTEM_PROMPT, text)
    if message.type in ("tool", "function"):
        return Text(RequestPart.TOOL_RESULT, text, message.name)
    if message.type not in ("human", "chat"):
        return Text(RequestPart.REPLY, text)
    if upstream.written_by_middleware(message):
        return Text(RequestPart.FROM_MIDDLEWARE, text)
    return Text(users_part, text)


def sent_settings(settings: dict[str, Any]) -> Iterator[tuple[str, Any, RequestPart]]:
    for name, value in settings.items():
        if name not in NOT_IN_THE_BODY and not name.startswith("ls_") and value is not None:
            is_format = name.startswith("response_")
            yield name, value, RequestPart.RESPONSE_FORMAT if is_format else RequestPart.SETTINGS


def other_texts(settings: dict[str, Any]) -> Iterator[Text]:
    """The text of a request besides its messages."""
    yield Text(RequestPart.TOOL_SCHEMA, _tools_text(settings))
    for name, value, part in sent_settings(settings):
        yield Text(part, "\0".join(_filled_in({name: value})))
