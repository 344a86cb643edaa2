"""A value as text: `literal` is for a person to read, and `dump` is for comparing."""

from collections.abc import Collection
from enum import Enum
from typing import Any

from langchain_core.messages import BaseMessage

from .values import MASK, member, text_of
from .walk import Contents, Shape, read

MAX_DEPTH = 6  # Lists and records that are nested deeper than this are not shown.
OF_A_MESSAGE = {
    "content",
    "name",
    "additional_kwargs",
    "response_metadata",
    "tool_calls",
    "artifact",
}


def literal(value: Any, named: Collection[str] = (), most: int = 2000) -> str:
    """A value as Python would write it, with no secret or memory address, cut at `most` items."""
    parts_left = most

    def written(value: Any, outer: tuple[Contents, ...]) -> str:
        nonlocal parts_left
        parts_left -= 1
        if type(value) is not Contents:
            return _simple_literal(value)
        if value.shape is Shape.SECRET:
            return MASK
        if value in outer or len(outer) > MAX_DEPTH or parts_left <= 0:
            return "..."
        if value.shape is Shape.OBJECT:
            return f"<{value.kind.__name__}>"
        form = {Shape.MAPPING: "{0!r}: {1}", Shape.RECORD: "{0}={1}"}.get(value.shape, "{1}")
        items, room = [], parts_left
        for key, part in value.items[: room + 1]:
            name, part, secret = member(value.kind, key, part, named)
            items.append(form.format(name, MASK if secret else written(part, (*outer, value))))
        if issubclass(value.kind, set | frozenset):
            items.sort()
        if len(items) > room:
            items[room:] = ["..."]
        return _in_brackets(value, items)

    return written(read(value), ())


def _simple_literal(value: Any) -> str:
    kind = type(value)
    if issubclass(kind, Enum):
        return f"{kind.__name__}.{value.name}"
    if kind is bytes:
        return repr(value)
    text = text_of(value)
    if text is None:
        return f"<{kind.__name__}>"
    return text if value is None or issubclass(kind, int | float) else repr(text)


def _in_brackets(value: Contents, items: list[str]) -> str:
    inside = ", ".join(items)
    if value.shape is Shape.MAPPING or issubclass(value.kind, set | frozenset):
        return f"{{{inside}}}"
    if issubclass(value.kind, list):
        return f"[{inside}]"
    if value.kind is tuple:
        return f"({inside},)" if len(items) == 1 else f"({inside})"
    return f"{value.kind.__name__}({inside})"


def dump(value: Any, unread: set[str] | None = None) -> str:
    """A value as text, with its secrets unmasked. Each object in it is written once.

    Only plain data is written in full. The class of any other object is added to `unread`.
    """
    unread = set() if unread is None else unread
    texts, written, waiting = [], set(), [read(value)]
    while waiting:
        value = waiting.pop()
        if type(value) is not Contents:
            texts.append(text_of(value) or "")
        elif value in written:
            texts.append("...")
        else:
            written.add(value)
            waiting += reversed(_pieces(value, unread))
            if value.is_cut_short or value.attributes or value.shape is Shape.OBJECT:
                unread.add(value.kind.__name__)
    return "".join(texts)


def _pieces(value: Contents, unread: set[str]) -> list[Any]:
    """The items of a container, with the brackets and commas that go around and between them."""
    if issubclass(value.kind, BaseMessage):
        held = [part for name, part in value.items if name in OF_A_MESSAGE and not _is_empty(part)]
        return _separated([[part] for part in held], " ")
    if value.shape is Shape.SECRET:
        return [value.items[0][1]]
    if issubclass(value.kind, set | frozenset):
        return ["[", ", ".join(sorted(dump(item, unread) for _key, item in value.items)), "]"]
    if value.shape is Shape.SEQUENCE:
        return ["[", *_separated([[item] for _key, item in value.items], ", "), "]"]
    pairs = value.items + [each for each in value.attributes if not each[0].startswith("_")]
    return ["{", *_separated([[key, ": ", item] for key, item in pairs], ", "), "}"]


def _is_empty(value: Any) -> bool:
    if type(value) is Contents:
        return value.kind in (list, dict) and not value.items
    return value is None or value == ""


def _separated(groups: list[list[Any]], separator: str) -> list[Any]:
    return [part for group in groups for part in (separator, *group)][1:]
