"""With no key: a real model's recorded reply if there is one, and otherwise the stand-in's.

A reply is used only for exactly the request that it was given to. So a recording can never claim
that a model saw something that it did not.
"""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic import BaseModel

from helpers.language import _
from helpers.models.errors import ModelError
from helpers.models.standin.rules import StandIn
from helpers.places import PACKAGE

RECORDINGS = PACKAGE / "recordings"


class Call(BaseModel):
    name: str
    args: dict[str, Any]


class Reply(BaseModel):
    model: str
    request: str  # The fingerprint of the whole request.
    after: str  # The request's last message. It is only for a person who reads the file.
    text: str
    tool_calls: list[Call]


class Recording(BaseModel):
    """One file, which holds the replies that one lesson uses."""

    packages: dict[str, str]  # The versions that it was made with.
    replies: list[Reply]


def read(path: Path) -> Recording:
    try:
        return Recording.model_validate(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        message = _(
            "The recording {path} is damaged. Restore it with `git restore`, or install the course "
            "again. To go on without any recording, set COURSE_MODEL=offline."
        )
        raise ModelError(message.format(path=path)) from None


def recordings() -> list[Recording]:
    return [read(path) for path in sorted(RECORDINGS.glob("[0-9]*.json"))]


@functools.cache
def recorded_replies() -> dict[str, Reply]:
    return {reply.request: reply for each in recordings() for reply in each.replies}


def content_of(message: BaseMessage) -> Any:
    """A block of text, as an MCP tool returns it, has an id that is new in every run."""
    if isinstance(message.content, str):
        return message.content
    return [
        {key: value for key, value in block.items() if key != "id"}
        if isinstance(block, dict) and "text" in block
        else block
        for block in message.content
    ]


def fingerprint(messages: list[BaseMessage], options: dict[str, Any]) -> str | None:
    """A hash of the whole request, ids aside. A request that is not plain data has none."""
    call_ids: list[str | None] = []
    sent = []
    for message in messages:
        role = getattr(message, "role", message.type)
        parts: list[Any] = [role, message.name, content_of(message), message.additional_kwargs]
        if isinstance(message, AIMessage):
            call_ids += [call["id"] for call in message.tool_calls]
            asked = [*message.tool_calls, *message.invalid_tool_calls]
            parts += [[call["name"], call["args"]] for call in asked]
        elif isinstance(message, ToolMessage):
            # The id itself changes from run to run. Which call it answers does not.
            parts += [message.status, [each == message.tool_call_id for each in call_ids]]
        sent.append(parts)
    try:
        return hashlib.sha256(json.dumps([sent, options]).encode()).hexdigest()
    except TypeError:
        return None


class Replay(StandIn):
    """Looks each request up in the recordings, and leaves any other to the stand-in."""

    def __repr__(self) -> str:
        return "<recorded replies, or else the stand-in>"

    __str__ = __repr__

    def find(self, messages: list[BaseMessage], options: dict[str, Any]) -> Reply | None:
        return recorded_replies().get(fingerprint(messages, options) or "")

    def _message(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        reply = self.find(messages, options)
        if reply is None:
            message = super()._message(messages, options)
            message.response_metadata["recorded"] = False
            return message
        calls = [
            {**call.model_dump(), "id": f"call_{len(messages)}_{number}"}
            for number, call in enumerate(reply.tool_calls)
        ]
        label = {"model_name": reply.model, "recorded": True}
        return AIMessage(reply.text, tool_calls=calls, response_metadata=label)
