"""A value's fields, which of them are secret, and a simple value's text."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from .secret_names import is_secret_by_name
from .walk import SECRET_TYPES, Shape, is_simple, kind_of, look_inside

MASK = "[secret]"
SECRET_HINT = re.compile(r"\bSecret(Str|Bytes)?\b")


class Member(NamedTuple):
    """One field of a record, or one entry of a dict."""

    name: str
    value: Any
    secret: bool


@lru_cache(maxsize=32)
def declared(schema: Any) -> Mapping[str, bool]:
    """The field names of a dataclass or Pydantic class, each with whether it is a secret."""
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return {
            name: _is_declared_secret(field.repr, field.annotation)
            for name, field in schema.model_fields.items()
        }
    if dataclasses.is_dataclass(schema):
        return {f.name: _is_declared_secret(f.repr, f.type) for f in dataclasses.fields(schema)}
    return {}


def _is_declared_secret(in_repr: bool, hint: Any) -> bool:
    return not in_repr or bool(SECRET_HINT.search(str(hint)))


@lru_cache(maxsize=32)
def secret_keys(schema: Any, depth: int = 0) -> frozenset[str]:
    """The keys that hold secrets when the context for this schema is passed as a dict."""
    if not isinstance(schema, type) or depth > 3:
        return frozenset()
    keys = {name for name, secret in declared(schema).items() if secret}
    for name, field in getattr(schema, "model_fields", {}).items():
        if name in keys and field.alias:
            keys.add(field.alias)
    for name, hint in getattr(schema, "__annotations__", {}).items():
        if SECRET_HINT.search(str(hint)):
            keys.add(name)
        for inner in hint, *get_args(hint):
            if isinstance(inner, type):
                keys |= secret_keys(inner, depth + 1)
    return frozenset(keys)


def member(kind: type, key: Any, value: Any, named: Collection[str] = ()) -> Member:
    """An item or attribute of an object of this class. `named` lists more names of secrets."""
    name = "" if key is None else text_of(key) or "?"
    secret = (
        declared(kind).get(name, False)
        or name in named
        or issubclass(kind_of(value), SECRET_TYPES)
        or is_secret_by_name(name, value)
    )
    return Member(name, value, secret)


def members(
    value: Any, named: Collection[str] = (), *, is_context: bool = False
) -> list[Member] | None:
    """The fields of a record, or the entries of a mapping. None for any other value."""
    if is_simple(value):
        return None
    contents = look_inside(value, is_context)
    if contents.shape not in (Shape.RECORD, Shape.MAPPING):
        return None
    return [member(contents.kind, key, part, named) for key, part in contents.items]


def values_by_name(record: Any) -> dict[str, Any]:
    return {each.name: each.value for each in members(record, is_context=True) or ()}


def text_of(value: Any) -> str | None:
    """A simple value as it would appear in a message."""
    kind = type(value)
    if issubclass(kind, Enum):
        return text_of(value.value) or value.name
    if issubclass(kind, str):
        return str.__str__(value)
    if issubclass(kind, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    with suppress(ValueError):  # Python refuses to write a number of thousands of digits.
        return str(value) if is_simple(value) else None
    return None
