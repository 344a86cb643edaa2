"""Reading a context of any shape: a copy of it, its fields, and its secrets.

Only plain data is copied or shown. Anything else, such as a connection or a lock, is held by
reference and shown by its type, so that its own code never runs here.
"""

import dataclasses
import datetime
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Secret, SecretBytes, SecretStr

MASK = "[secret]"
NO_SECRET = ("", "None", "True", "False")
MAX_DEPTH, MAX_PARTS = 6, 200  # Bounds on the nested lists and records that are copied or shown.
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
ATOMS = (str, int, bool, float, type(None))
SEQUENCES = (list, tuple, set, frozenset)
PRINTABLE = (int, float, Decimal, UUID, PurePath, datetime.date, datetime.time)

Member = tuple[str, Any, bool]  # A name, its value, and whether that is a secret.


@dataclasses.dataclass(frozen=True)
class Field:
    """One value of a context. `texts` is what to search for, and `shown` is safe to display."""

    name: str
    shown: str
    texts: tuple[str, ...] = dataclasses.field(repr=False)
    secret: bool
    secrets: tuple[str, ...] = dataclasses.field(repr=False)  # Those texts that are secret.


@lru_cache(maxsize=32)
def declared(schema: Any) -> Mapping[str, bool]:
    """The field names of a dataclass or Pydantic class, each with whether it has `repr=False`."""
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return {name: not info.repr for name, info in schema.model_fields.items()}
    if dataclasses.is_dataclass(schema):
        return {field.name: not field.repr for field in dataclasses.fields(schema)}
    return {}


def members(value: Any, *, outermost: bool = False) -> list[Member] | None:
    """The named parts of a value, or None if it has none that can be read safely."""
    pairs: list[tuple[Any, Any]]
    kind: type = type(value)
    with suppress(Exception):
        hidden = declared(kind)
        if isinstance(value, (dict, MappingProxyType, Mapping) if outermost else dict):
            pairs = list(value.items())
        elif isinstance(value, BaseModel):
            pairs = list(value)
        elif hidden:
            pairs = [(name, getattr(value, name, None)) for name in hidden]
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            pairs = list(zip(value._fields, value, strict=True))
        elif kind is SimpleNamespace or (outermost and _is_plain_object(value)):
            pairs = [pair for pair in vars(value).items() if not pair[0].startswith("_")]
        else:
            return None
        return [
            (_text(key) or "?", part, hidden.get(key, False) or type(part) in SECRET_TYPES)
            for key, part in pairs
        ]
    return None


def _is_plain_object(value: Any) -> bool:
    return hasattr(value, "__dict__") and not isinstance(value, (Enum, type, *SECRET_TYPES))


def snapshot(value: Any, depth: int = 0, copies: dict[int, Any] | None = None) -> Any:
    """The value as it is now, safe from later changes to the original."""
    kind = type(value)
    if kind in ATOMS or depth > MAX_DEPTH:
        return value
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    copies[id(value)] = value  # A cycle points back to the original.
    with suppress(Exception):
        if kind in SEQUENCES:
            copies[id(value)] = kind(snapshot(item, depth + 1, copies) for item in value)
        elif isinstance(value, dict):
            copies[id(value)] = {k: snapshot(v, depth + 1, copies) for k, v in value.items()}
        # A copy of an object with __del__ would close what the original still uses.
        elif (parts := members(value, outermost=depth == 0)) and not hasattr(kind, "__del__"):
            if isinstance(value, BaseModel):
                copy: Any = value.model_copy(
                    update={name: snapshot(part, depth + 1, copies) for name, part, _ in parts}
                )
            else:
                copy = SimpleNamespace() if kind is SimpleNamespace else object.__new__(kind)
                getattr(copy, "__dict__", {}).update(getattr(value, "__dict__", {}))
                for name, part, _ in parts:
                    object.__setattr__(copy, name, snapshot(part, depth + 1, copies))
            copies[id(value)] = copy
    return copies[id(value)]


def holds_the_same(one: Any, other: Any) -> bool:
    """Whether two snapshots hold the very same objects. Unlike `==`, it runs no code of theirs."""
    ours, theirs = members(one, outermost=True), members(other, outermost=True)
    if not (ours and theirs and len(ours) == len(theirs) and type(one) is type(other)):
        return False
    return all(a[0] == b[0] and a[1] is b[1] for a, b in zip(ours, theirs, strict=True))


def _text(value: Any) -> str | None:
    """A simple value as it would appear in a message."""
    if type(value) is str:
        return value
    with suppress(Exception):
        if isinstance(value, Enum):
            return _text(value.value)
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="backslashreplace")
        if value is None or isinstance(value, PRINTABLE):
            return str(value)
    return None


def _leaves(value: Any, secret: bool) -> Iterator[tuple[str, bool]]:
    """Every simple value inside another, however deep, with whether it is a secret."""
    waiting, seen = [(value, secret)], {}
    while waiting:
        value, secret = waiting.pop()
        if (text := _text(value)) is not None:
            yield text, secret
        elif (id(value), secret) not in seen:
            seen[id(value), secret] = value
            if type(value) in SECRET_TYPES:
                waiting.append((value.get_secret_value(), True))
            elif (parts := members(value)) is not None:
                waiting += [(part, secret or hidden) for _, part, hidden in reversed(parts)]
            elif type(value) in SEQUENCES:
                waiting += [(item, secret) for item in reversed(list(value))]


def literal(value: Any) -> str:
    """A value as Python would write it, but with no secret and no memory address."""
    return _literal(value, (), [])


def _literal(value: Any, inside: tuple[int, ...], opened: list[int]) -> str:
    """`inside` holds the containers around this value, and `opened` all those shown so far."""
    kind = type(value)
    if kind in SECRET_TYPES:
        return MASK
    if issubclass(kind, Enum):
        return f"{kind.__name__}.{value.name}"
    if (text := _text(value)) is not None:
        if kind is bytes:
            return repr(value)
        return text if value is None or issubclass(kind, int | float) else repr(text)
    if id(value) in inside or len(inside) > MAX_DEPTH or len(opened) >= MAX_PARTS:
        return "..."
    inside = (*inside, id(value))
    opened.append(id(value))
    if (parts := members(value)) is not None:
        shown = [
            (name, MASK if secret else _literal(part, inside, opened))
            for name, part, secret in parts
        ]
        if issubclass(kind, dict):
            return "{" + ", ".join(f"{name!r}: {part}" for name, part in shown) + "}"
        return f"{kind.__name__}({', '.join(f'{name}={part}' for name, part in shown)})"
    if kind in SEQUENCES:
        items = [_literal(item, inside, opened) for item in value]
        if kind is tuple:
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"[{', '.join(items)}]" if kind is list else f"{{{', '.join(sorted(items))}}}"
    return f"<{kind.__name__}>"


def fields(context: Any, prefix: str = "") -> list[Field]:
    """The fields of a context. Those of a nested record are named `outer.inner`."""
    if context is None:
        return []
    parts = members(context, outermost=not prefix)
    found = []
    for name, value, secret in [("context", context, False)] if parts is None else parts:
        if not secret and prefix.count(".") < 2 and members(value):
            found += fields(value, f"{prefix}{name}.")
        else:
            leaves = list(_leaves(value, secret))
            texts = tuple(dict.fromkeys(text for text, _ in leaves))
            hidden = tuple(
                text for text, is_secret in leaves if is_secret and text not in NO_SECRET
            )
            shown = MASK if secret else literal(value)
            found.append(Field(prefix + name, shown, texts, secret, hidden))
    return found
