"""Another value for one field of a context, and the context that holds it."""

import copy
import dataclasses
import datetime
import re
import string
import types
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from pydantic import AnyUrl, BaseModel, SecretStr
from typing_extensions import NotRequired, ReadOnly, Required  # noqa: UP035

from ..findings.spellings import PLACEHOLDER
from ..record.snapshots import snapshot
from ..record.values import SEQUENCES, members
from ..record.writing import dump

# A tool would really open what it is given, so none of these is ever invented.
PLACE = re.compile(
    r"\S*://|[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|[^\s@]+\.[A-Za-z]\w{1,6}(:\d+)?(/\S*)?$"
)
PLACE_NAME = re.compile(r"(path|dir|directory|folder|file|url|uri|host|endpoint|database|dsn)s?$")
ALPHABETS = string.ascii_lowercase, string.ascii_uppercase, string.digits
ROTATED = str.maketrans("".join(ALPHABETS), "".join(each[3:] + each[:3] for each in ALPHABETS))


def hints(schema: Any) -> dict[str, Any]:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return {name: info.annotation for name, info in schema.model_fields.items()}
    found = {}
    for base in reversed(getattr(schema, "__mro__", ())):
        for name, hint in getattr(base, "__annotations__", {}).items():
            # One at a time, so that a name which cannot be resolved costs one field its type.
            holder = type("Holder", (), {"__annotations__": {name: hint}})
            holder.__module__ = base.__module__
            with suppress(Exception):
                found.update(get_type_hints(holder))
    return found


def unwrap(hint: Any) -> tuple[Any, bool]:
    """The type inside `X | None`, and whether None is allowed."""
    while get_origin(hint) in (Annotated, Required, NotRequired, ReadOnly):
        hint = get_args(hint)[0]
    if get_origin(hint) not in (Union, types.UnionType):
        return hint, False
    others = [kind for kind in get_args(hint) if kind is not type(None)]
    return unwrap(others[0])[0] if len(others) == 1 else Any, len(others) < len(get_args(hint))


def is_record(value: Any) -> bool:
    return isinstance(value, BaseModel | dict) or (
        dataclasses.is_dataclass(value) and not isinstance(value, type)
    )


def _every(hint: Any) -> list[Any] | None:
    """All the values of a type that has only a few."""
    hint = getattr(hint, "__value__", hint)  # What a `type` statement names.
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return list(inner)
    if origin in (Annotated, Required, NotRequired, ReadOnly):
        return _every(inner[0])
    if origin in (Union, types.UnionType):
        parts = [[None] if each is type(None) else _every(each) for each in inner]
        return None if None in parts else [value for part in parts for value in part or ()]
    if hint is bool:
        return [True, False]
    return list(hint) if isinstance(hint, type) and issubclass(hint, Enum) else None


def choices(value: Any, hint: Any) -> list[Any] | None:
    """Every other value of a bool, a `Literal` or an enum. None for any other type.

    For a list of them, it is the list with each one put in or taken out.
    """
    if type(value) in SEQUENCES and (items := _every((*get_args(unwrap(hint)[0]), Any)[0])):
        kind = type(value)
        return [
            kind(v for v in value if v != i) if i in value else kind([*value, i]) for i in items
        ]
    every = _every(hint) or _every(type(value))
    return every and [each for each in every if each != value]


def is_a_place(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return bool(PLACE.match(value) or PLACE_NAME.search(name.lower()))
    if type(value) in SEQUENCES:
        return any(is_a_place(name, item) for item in value)
    if isinstance(value, SecretStr):
        return is_a_place(name, value.get_secret_value())
    return isinstance(value, PurePath | AnyUrl) or (value is None and is_a_place(name, ""))


def invented(value: Any, hint: Any) -> list[Any]:
    """Values to offer in turn, until the context's class accepts one."""
    if value is None:
        return [each for each in ("other", 37, 37.5) if type(each) is unwrap(hint)[0]]
    if isinstance(value, SecretStr):
        return [SecretStr(text) for text in invented(value.get_secret_value(), str)]
    if isinstance(value, UUID):
        return [UUID(int=value.int ^ (2**128 - 2**80 + 2**48 - 1))]
    if isinstance(value, str):
        return _texts(value)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return [value * 2 + 37, value + 1, value - 1, value / 2]
    if isinstance(value, datetime.date):
        return [value + datetime.timedelta(days=400, hours=5)]
    if type(value) in SEQUENCES and value:
        firsts = [(choices(item, Any) or invented(item, Any))[:1] for item in value]
        return [type(value)(first for (first,) in firsts)] if all(firsts) else []
    return []


def _texts(value: str) -> list[str]:
    """Text of the same shape with no word in common. A template keeps its blanks."""
    with suppress(ValueError):
        return [str(invented(UUID(value), UUID)[0])]
    with suppress(ValueError):
        moment = datetime.datetime.fromisoformat(value)
        return [invented(moment, Any)[0].isoformat(value[10:11] or "T")[: len(value)]]
    pieces = re.split(f"({PLACEHOLDER.pattern})", value)
    for n in range(0, len(pieces), 2):
        shifted = (chr(ord(c) + 1) if c > "\x7f" and c.isalpha() else c for c in pieces[n])
        pieces[n] = "".join(shifted).translate(ROTATED)
    other = "".join(pieces)
    return [text for text in (other + ("7" if other.isdigit() else "x"), other) if text != value]


def changed(context: Any, changes: dict[str, Any]) -> Any:
    """A copy with the changes, and with what its class would derive from them.

    Its class is asked twice, with the changes and without. A field that comes out alike is kept
    as it was given, or a `__post_init__` that adds a prefix would add it again.
    """
    if isinstance(context, dict):
        return {**context, **changes}
    derived = {}
    if changes:
        new = {name: value for name, value, _ in members(_remade(context, changes)) or ()}
        try:
            same = {name: value for name, value, _ in members(_remade(context, {})) or ()}
        except (TypeError, ValueError):  # The class refuses the values that it made itself.
            same = {name: value for name, value, _ in members(context) or ()}
        derived = {n: v for n, v in new.items() if n in changes or dump(v) != dump(same.get(n))}
    return replaced(context, derived)


def replaced(context: Any, values: dict[str, Any]) -> Any:
    """A shallow copy with these values, made without running any code of its class."""
    if isinstance(context, dict):
        return {**context, **values}
    if isinstance(context, BaseModel):
        return context.model_copy(update=values)
    made = copy.copy(context)
    for name, value in values.items():
        object.__setattr__(made, name, value)
    return made


def _remade(context: Any, changes: dict[str, Any]) -> Any:
    context = snapshot(context)
    if isinstance(context, BaseModel):
        return type(context).model_validate(dict(context) | changes, by_name=True, by_alias=False)
    settable = {field.name for field in dataclasses.fields(context) if field.init}
    remade = dataclasses.replace(context, **{n: v for n, v in changes.items() if n in settable})
    for name in changes.keys() - settable:
        object.__setattr__(remade, name, changes[name])
    return remade


def with_value(context: Any, path: tuple[str, ...], value: Any) -> Any:
    name, *rest = path
    if rest:
        inner = context[name] if isinstance(context, dict) else getattr(context, name)
        value = with_value(inner, tuple(rest), value)
    return changed(context, {name: value})
