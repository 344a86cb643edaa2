"""Copies of the messages that a model was sent. A message that is sent again is stored once."""

from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from .walk import copy_containers


def copy_message(message: BaseMessage) -> BaseMessage:
    """A copy that does not change when middleware edits the message or its tool calls in place."""
    copy = message.model_copy()
    if isinstance(copy.content, list):
        copy.content = copy_containers(copy.content)
    if copy.additional_kwargs:
        copy.additional_kwargs = dict(copy.additional_kwargs)
    if isinstance(copy, AIMessage) and copy.tool_calls:
        copy.tool_calls = [{**call, "args": dict(call["args"])} for call in copy.tool_calls]
    return copy


class MessageCopies:
    """Each request repeats the conversation so far, so equal messages share one copy."""

    def __init__(self) -> None:
        self.copies: dict[Any, BaseMessage] = {}

    def of(self, message: BaseMessage) -> BaseMessage:
        key = type(message), message.id or (message.content if type(message.content) is str else "")
        if earlier := self.copies.get(key):
            with suppress(Exception):  # An artifact, such as an array, may refuse to be compared.
                if vars(earlier) == vars(message):
                    return earlier
        copy = self.copies[key] = copy_message(message)
        return copy
