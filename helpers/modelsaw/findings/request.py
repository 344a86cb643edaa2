"""All the text of a model call's request, with where each piece stands.

Nothing here lists the places to look. It walks all that the call was given, and leaves out only
what is never sent, and the request's own scaffolding.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from .. import upstream
from ..record.calls import MAIN, ModelCall
from ..record.values import SEQUENCES, members, text_of

# Settings that stay in the process or travel as headers, and the replies of a test double.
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
TYPE_WORDS = frozenset(
    {"object", "array", "string", "integer", "number", "boolean", "null", "function"}
    | {"json_schema", "json_object", "ephemeral", "base64", "url", "enabled", "disabled", *BLOCKS}
)
SCAFFOLDING = frozenset({"$ref", "$schema", "required", "format", "mime_type", "media_type"})
NAMING = ("properties", "$defs", "definitions")  # The application chose the keys under these,
HOLDING = ("enum", "const", "default", "examples", "args", "input")  # and all that is under these.
A_PLAIN_KEY = re.compile(r"[$a-zA-Z_]+")


class RequestPart(Enum):
    SYSTEM_PROMPT = auto()
    USER_MESSAGE = auto()
    TASK = auto()
    FROM_MIDDLEWARE = auto()
    REPLY = auto()
    TOOL_RESULT = auto()
    TOOL_SCHEMA = auto()
    RESPONSE_FORMAT = auto()
    SETTINGS = auto()


def _data(value: Any, depth: int = 0) -> Iterator[str]:
    """The application's own data, keys and all."""
    if (text := text_of(value)) is not None:
        yield text
    elif depth < 100:
        for name, part, _ in members(value) or ():
            yield from (name, *_data(part, depth + 1))
        for item in value if type(value) in SEQUENCES else ():
            yield from _data(item, depth + 1)


def _filled_in(value: Any) -> Iterator[str]:
    """What the application filled into a schema, a setting or a content block."""
    if isinstance(value, type) and issubclass(value, BaseModel):
        value = value.model_json_schema()
    if isinstance(value, dict):
        for key, part in value.items():
            if key in NAMING and isinstance(part, dict):
                yield from (*map(str, part), *_filled_in(list(part.values())))
            elif key in HOLDING:
                yield from _data(part)
            elif key == "type" and isinstance(part, str | list):
                yield from (word for word in _data(part) if word not in TYPE_WORDS)
            elif key not in SCAFFOLDING or isinstance(part, dict):
                yield from () if A_PLAIN_KEY.fullmatch(str(key)) else [str(key)]
                yield from _data(part) if key == "metadata" else _filled_in(part)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _filled_in(item)
    elif value is not None and not isinstance(value, bool):
        yield from _data(value)


def message_text(message: BaseMessage) -> str:
    """All that is sent of a message. Its ids, its metadata and a tool's artifact are not."""
    texts = []
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            texts.append(block)
        elif str(block.get("type")) in BLOCKS:
            texts += _filled_in({k: v for k, v in block.items() if k not in ("id", "index")})
        else:
            texts += _data(block)
    if message.name and message.type != "tool":
        texts.append(message.name)
    calls = vars(message).get("tool_calls", []) + vars(message).get("invalid_tool_calls", [])
    for call in calls:
        texts += [call["name"] or "", *_data(call["args"])]
    if extras := message.additional_kwargs:
        texts += _filled_in([extras.get(name) for name in SENT_EXTRAS])
    return "\0".join(texts)


@lru_cache(maxsize=256)
def _not_deepagents_own(text: str) -> str:
    """An application can describe its subagents, and reword a built-in tool."""
    lines = text.replace(f"- {upstream.GENERAL_PURPOSE}: ", "").splitlines()
    return "\n".join(line for line in lines if line.strip() not in upstream.own_text())


def _tools_text(call: ModelCall) -> str:
    texts: list[str] = []
    built_in = upstream.built_in(call.tools)
    for name, schema in upstream.tools_offered(call.settings):  # Two may share a name.
        if name not in built_in:
            texts += _filled_in(schema)
            continue
        inputs = schema.get("parameters") or schema.get("input_schema") or {}
        about = [str(each.get("description", "")) for each in inputs.get("properties", {}).values()]
        added = [_not_deepagents_own(text) for text in (schema.get("description") or "", *about)]
        # A tool of the application's that only has a built-in's name counts in full.
        texts += _filled_in(schema) if added[0] and name != upstream.TASK else filter(None, added)
    return "\0".join(texts)


def part_of(message: BaseMessage, call: ModelCall) -> RequestPart:
    if message.type == "system" or getattr(message, "role", None) in ("system", "developer"):
        return RequestPart.SYSTEM_PROMPT
    if message.type in ("tool", "function"):
        return RequestPart.TOOL_RESULT
    if message.type not in ("human", "chat"):
        return RequestPart.REPLY
    if call.middleware_of or upstream.written_by_middleware(message):
        return RequestPart.FROM_MIDDLEWARE
    return RequestPart.USER_MESSAGE if call.agent == MAIN else RequestPart.TASK


def sent_settings(call: ModelCall) -> dict[str, Any]:
    kept = {
        name: value
        for name, value in call.settings.items()
        if name not in NOT_IN_THE_BODY and not name.startswith("ls_") and value is not None
    }
    if kept.get("tool_choice") in ("auto", "any", "none", "required"):
        del kept["tool_choice"]
    return kept


def request_text(call: ModelCall) -> dict[RequestPart, str]:
    texts: dict[RequestPart, list[str]] = {}
    for message in call.messages:
        texts.setdefault(part_of(message, call), []).append(message_text(message))
    if call.tools:
        texts[RequestPart.TOOL_SCHEMA] = [_tools_text(call)]
    for name, value in sent_settings(call).items():
        where = (
            RequestPart.RESPONSE_FORMAT if name.startswith("response_") else RequestPart.SETTINGS
        )
        texts.setdefault(where, []).extend(_filled_in({name: value}))
    return {where: "\0".join(parts) for where, parts in texts.items()}
