"""Splits a run's requests into pieces of text, so that two runs can be compared piece by piece.

Each piece has a key that is the same in both runs. Everything in a request is compared, except for
the few items that are listed as left out.
"""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from ..record.steps import ModelStep
from ..record.writing import dump
from .request import RequestPart, in_call, message_text, part_of, part_of_setting, sent_settings

IDS = ("id", "tool_call_id")
NEVER_SENT = ("artifact", "response_metadata", "usage_metadata")


@dataclass(frozen=True)
class Piece:
    """One text of a run: a piece of a request, or of state, the store or the stream."""

    text: str
    agent: str = ""
    part: RequestPart | None = None


Pieces = dict[Hashable, Piece]


def _json(value: Any) -> str:
    def plain(other: Any) -> Any:
        is_schema = isinstance(other, type) and issubclass(other, BaseModel)
        return other.model_json_schema() if is_schema else dump(other)

    return json.dumps(value, ensure_ascii=False, default=plain, skipkeys=True)


def _without(keys: Iterable[str], value: Any) -> Any:
    return {k: v for k, v in value.items() if k not in keys} if isinstance(value, dict) else value


def _form_of(message: BaseMessage) -> str:
    """A message's "form": everything but its text, such as its role and status."""
    form = {}
    for name, value in _without([*IDS, *NEVER_SENT], vars(message)).items():
        if name == "content":
            value = [] if isinstance(value, str) else [_without(["text"], each) for each in value]
        if isinstance(value, list):  # Blocks of content and tool calls have ids of their own.
            value = [_without(IDS, each) for each in value]
        if value:
            form[name] = value
    return _json(form)


def pieces_of(calls: Iterable[ModelStep]) -> Pieces:
    """The pieces of these requests. Each key begins with the request that the piece belongs to."""
    pieces: Pieces = {}
    made: Counter[Any] = Counter()
    # Each message is read once, though every later call sends it again.
    read: dict[int, tuple[str, str]] = {}
    for call in calls:
        made[call.path] += 1
        request = call.path, made[call.path]
        for number, message in enumerate(call.messages):
            if id(message) not in read:
                read[id(message)] = message_text(message).replace("\0", " "), _form_of(message)
            text, form = read[id(message)]
            part = in_call(part_of(message), call)
            pieces[request, "text", number] = Piece(text, call.agent, part)
            pieces[request, "form", number] = Piece(form, call.agent, part)
        for key, text, part in _besides_messages(call):
            pieces[request, *key] = Piece(text, call.agent, part)
    return pieces


def _besides_messages(call: ModelStep) -> Iterator[tuple[tuple[str, ...], str, RequestPart]]:
    yield ("tools",), ", ".join(call.tools), RequestPart.TOOL_SCHEMA
    for name, schema in call.tools.items():
        yield ("tool", name), _json(schema), RequestPart.TOOL_SCHEMA
    yield ("model",), f"model={call.model}", RequestPart.SETTINGS
    for name, value in sent_settings(call).items():
        yield ("setting", name), f"{name}={_json(value)}", part_of_setting(name)


def request_of(key: Any) -> Hashable:
    return key[0]


def is_form(key: Any) -> bool:
    """Whether a piece comes from `_form_of`, and so holds a message's structure, not its text."""
    return key[1] == "form"


def of_both(one: Pieces, other: Pieces) -> tuple[Pieces, Pieces]:
    """Both runs' pieces, limited to the requests that both runs made."""
    common = set(map(request_of, one)) & set(map(request_of, other))
    return (
        {key: piece for key, piece in one.items() if request_of(key) in common},
        {key: piece for key, piece in other.items() if request_of(key) in common},
    )
