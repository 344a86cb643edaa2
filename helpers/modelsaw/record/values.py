"""Reading a value of any shape: its named members, and its text.

Only plain data is read. Any other object, such as a connection or a lock, is left alone, because
reading it could run its code.
"""

import dataclasses
import datetime
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from itertools import islice
from pathlib import PurePath
from types import MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, get_args
from uuid import UUID

from pydantic import (
    AnyUrl,
    BaseModel,
    MongoDsn,
    NatsDsn,
    PostgresDsn,
    Secret,
    SecretBytes,
    SecretStr,
)

from .secret_names import is_secret_by_name

MASK = "[secret]"
SECRET_HINT = re.compile(r"\bSecret(Str|Bytes)?\b")
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
ATOMS = (str, int, bool, float, type(None))
SEQUENCES = (list, tuple, set, frozenset)
URLS = (AnyUrl, PostgresDsn, MongoDsn, NatsDsn)
PRINTABLE = (int, float, Decimal, UUID, PurePath, IPv4Address, IPv6Address, *URLS)
TIMES = (datetime.date, datetime.time)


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


def members(
    value: Any, named: Collection[str] = (), *, outermost: bool = False, most: int | None = None
) -> list[Member] | None:
    """The named members of a value, or None if it has none that can be read safely.

    `named` lists more names to treat as secret. With `outermost`, which is used for the context
    itself, an object of an ordinary class is read too. `most` limits how many entries of a dict are
    read.
    """
    if type(value) in ATOMS:
        return None
    with suppress(Exception):  # A lazy proxy can raise on any attribute.
        pairs = _pairs(value, outermost, most)
        if pairs is None:
            return None
        is_declared_secret = declared(type(value))  # type: ignore[arg-type]
        found = []
        for key, part in pairs:
            name = text_of(key) or "?"
            secret = (
                is_declared_secret.get(key, False)
                or name in named
                or type(part) in SECRET_TYPES
                or is_secret_by_name(name, part)
            )
            found.append(Member(name, part, secret))
        return found
    return None


def _pairs(value: Any, outermost: bool, most: int | None) -> list[tuple[Any, Any]] | None:
    kind: type = type(value)
    if isinstance(value, (dict, MappingProxyType, Mapping) if outermost else dict):
        return list(islice(value.items(), most))
    if isinstance(value, BaseModel):
        names = [*declared(kind), *(value.model_extra or ())]
        return [(name, getattr(value, name, None)) for name in names]
    if declared(kind):
        return [(name, getattr(value, name, None)) for name in declared(kind)]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(zip(value._fields, value, strict=True))
    if kind is SimpleNamespace or (outermost and _is_plain_object(value)):
        return [(name, part) for name, part in vars(value).items() if not name.startswith("_")]
    return None


def _is_plain_object(value: Any) -> bool:
    not_data = (Enum, type, ModuleType, *SECRET_TYPES)
    return hasattr(value, "__dict__") and not isinstance(value, not_data)


def values_by_name(record: Any) -> dict[str, Any]:
    return {member.name: member.value for member in members(record, outermost=True) or ()}


def text_of(value: Any) -> str | None:
    """A simple value as it would appear in a message."""
    if type(value) is str:
        return value
    with suppress(Exception):
        if isinstance(value, Enum):
            return text_of(value.value) or value.name
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="backslashreplace")
        if value is None or isinstance(value, PRINTABLE + TIMES):
            return str(value)
    return None
