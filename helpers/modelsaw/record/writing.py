"""A value as text: `literal` is for a person to read, and `dump` is for comparing."""

from collections import deque
from collections.abc import Collection
from enum import Enum
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage

from .snapshots import MAX_DEPTH
from .values import MASK, SECRET_TYPES, SEQUENCES, members, text_of


def literal(value: Any, named: Collection[str] = (), most: int = 2000) -> str:
    """A value as Python would write it, with no secret or memory address, cut at `most` items."""
    parts_left = most

    def written(value: Any, outer: tuple[int, ...]) -> str:
        nonlocal parts_left
        parts_left -= 1
        if (simple := _simple_literal(value)) is not None:
            return simple
        if id(value) in outer or len(outer) > MAX_DEPTH or parts_left <= 0:
            return "..."
        kind, outer, room = type(value), (*outer, id(value)), parts_left
        if (fields := members(value, named, most=room + 1)) is not None:
            form = "{!r}: {}" if issubclass(kind, dict) else "{}={}"
            items = [
                form.format(field.name, MASK if field.secret else written(field.value, outer))
                for field in fields
            ]
        elif kind in SEQUENCES:
            items = [written(item, outer) for item in islice(value, room + 1)]
        else:
            return f"<{kind.__name__}>"
        if kind in (set, frozenset):
            items.sort()
        if len(items) > room:
            items[room:] = ["..."]
        return _in_brackets(kind, items)

    return written(value, ())


def _simple_literal(value: Any) -> str | None:
    kind = type(value)
    if kind in SECRET_TYPES:
        return MASK
    if issubclass(kind, Enum):
        return f"{kind.__name__}.{value.name}"
    if kind is bytes:
        return repr(value)
    text = text_of(value)
    if text is None or value is None or issubclass(kind, int | float):
        return text
    return repr(text)


def _in_brackets(kind: type, items: list[str]) -> str:
    inside = ", ".join(items)
    if issubclass(kind, dict | set | frozenset):
        return f"{{{inside}}}"
    if kind is list:
        return f"[{inside}]"
    if kind is tuple:
        return f"({inside},)" if len(items) == 1 else f"({inside})"
    return f"{kind.__name__}({inside})"


def dump(value: Any, unread: set[str] | None = None) -> str:
    """A value as text, with its secrets unmasked. Each object in it is written once.

    Only plain data is written in full. The class of any other object is added to `unread`.
    """
    texts = []
    # Keeping each object alive here stops Python from reusing its id for another.
    written: dict[int, Any] = {}
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if type(value) in SECRET_TYPES:
            waiting.append(value.get_secret_value())
        elif (text := text_of(value)) is not None:
            texts.append(text)
        elif id(value) in written:
            texts.append("...")
        else:
            written[id(value)] = value
            waiting += reversed(_contents(value, unread))
            if unread is not None and not _is_plain_data(value):
                unread.add(type(value).__name__)
    return "".join(texts)


def _is_plain_data(value: Any) -> bool:
    """Whether `_contents` gives all that this object holds."""
    if type(value) in (dict, *SEQUENCES) or isinstance(value, BaseMessage):
        return True
    fields = members(value)
    if fields is None and not isinstance(value, list | tuple | deque | BaseException):
        return False
    stored = {*getattr(value, "__dict__", ()), *(getattr(value, "__pydantic_private__", ()) or ())}
    return stored <= {field.name for field in fields or ()}


def _contents(value: Any, unread: set[str] | None) -> list[Any]:
    """The items of a container, with the brackets and commas that go around and between them."""
    kind = type(value)
    if issubclass(kind, BaseMessage):
        held = [value.content, value.name, value.additional_kwargs, value.response_metadata]
        held += [vars(value).get(name) for name in ("tool_calls", "artifact")]
        return _separated([[part] for part in held if not _is_empty(part)], " ")
    if issubclass(kind, BaseException):
        return [value.args]
    if kind in (set, frozenset):
        return [sorted(dump(item, unread) for item in value)]
    if isinstance(value, dict):  # A key may be any object, such as a tuple.
        return ["{", *_separated([[key, ": ", item] for key, item in value.items()], ", "), "}"]
    if (fields := members(value, outermost=True)) is not None:
        return ["{", *_separated([[f"{f.name}: ", f.value] for f in fields], ", "), "}"]
    if issubclass(kind, list | tuple | deque):
        return ["[", *_separated([[item] for item in value], ", "), "]"]
    return [f"<{kind.__name__}>"]


def _is_empty(value: Any) -> bool:
    return value is None or (type(value) in (str, list, dict) and not value)


def _separated(groups: list[list[Any]], separator: str) -> list[Any]:
    return [part for group in groups for part in (separator, *group)][1:]
