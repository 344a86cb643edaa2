"""Another context for a run: a fresh one, or one in which a field has another value.

The context's own class builds it. Plain containers are copied, and every other object is passed on
as it is.
"""

import dataclasses
import datetime
import re
from contextlib import suppress
from decimal import Decimal
from enum import EnumType
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from pydantic import BaseModel, SecretBytes, SecretStr
from typing_extensions import ReadOnly

from modelsaw.values import dump, values_by_name
from modelsaw.walk import (
    copy_containers,
    declared,
    is_pydantic_class,
    is_simple,
    layout_of,
    look_inside,
)

__tracebackhide__ = True


def is_record(value: Any) -> bool:
    """Whether `changed` can build another one.

    It must not build an object whose fields are descriptors, such as a database row. That could
    add a row to the database, or move one.
    """
    kind: Any = type(value)
    if issubclass(kind, dict):
        return True
    return bool(declared(kind)) and not layout_of(kind).has_descriptors


def value_at(record: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        record = values_by_name(record).get(name)
    return record


def with_value(context: Any, path: tuple[str, ...], value: Any) -> Any:
    name, rest = path[0], path[1:]
    inner = with_value(value_at(context, (name,)), rest, value) if rest else value
    return changed(context, {name: inner})


def fresh(context: Any) -> Any:
    """Another context like this one, so that a tool's change does not reach the next run."""
    try:
        return changed(context, {}) if is_record(context) else context
    except (TypeError, ValueError, AssertionError):  # The class rejects the values that it made.
        return context


def changed(context: Any, changes: dict[str, Any]) -> Any:
    """A new context with the changes, and with new values for what its class derives from them.

    The class builds the context twice, with the changes and without. An attribute that comes out
    the same both times keeps its original value. Otherwise a `__post_init__` that adds a prefix
    would add it a second time.
    """
    if issubclass(type(context), dict):
        return copy_containers({**context, **changes})
    made, given = _built_by_its_class(context, changes), _stored(context)
    try:
        unchanged = _stored(_built_by_its_class(context, {}))
    except (TypeError, ValueError):
        unchanged = given
    new = _stored(made)
    for name, value in given.items():
        is_derived = isinstance(vars(type(context)).get(name), cached_property)
        if name in changes or is_derived or new.get(name, dataclasses.MISSING) is value:
            continue
        follows_the_changes = name in new and dump(new[name]) != dump(unchanged.get(name))
        # `dump` may show only the type of an object such as a client, so if it shows no
        # difference, the new object is kept.
        differs = name not in new or dump(new[name]) != dump(value)
        if differs and not follows_the_changes:
            _set(made, name, copy_containers(value))
    return made


def _set(made: Any, name: str, value: Any) -> None:
    """Set an attribute of a context that was built here, even if it is frozen."""
    if name in getattr(type(made), "__private_attributes__", ()):
        made.__pydantic_private__[name] = value
    elif isinstance(made, BaseModel) and name in (made.model_extra or ()):
        made.__pydantic_extra__[name] = value  # type: ignore[index]
    else:
        object.__setattr__(made, name, value)


def _stored(context: Any) -> dict[str, Any]:
    contents = look_inside(context)
    return dict([*contents.items, *contents.attributes])


def _built_by_its_class(context: Any, changes: dict[str, Any]) -> Any:
    kind: Any = type(context)
    values = copy_containers(values_by_name(context) | changes)
    if issubclass(kind, BaseModel):
        return kind.model_validate(values, by_name=True, by_alias=False)
    settable = {field.name for field in dataclasses.fields(context) if field.init}
    made = dataclasses.replace(context, **{n: v for n, v in values.items() if n in settable})
    for name in changes.keys() & declared(kind).keys() - settable:
        _set(made, name, changes[name])
    return made


def hints(schema: Any) -> dict[str, Any]:
    if is_pydantic_class(schema):
        return {name: info.annotation for name, info in schema.model_fields.items()}
    found = {}
    for base in reversed(getattr(schema, "__mro__", ())):
        for name, hint in getattr(base, "__annotations__", {}).items():
            # Resolve one hint at a time, so that a hint that fails does not lose the others.
            holder = type("Holder", (), {"__annotations__": {name: hint}})
            holder.__module__ = base.__module__
            with suppress(Exception):
                found.update(get_type_hints(holder))
    return found


def _alternatives(hint: Any) -> list[Any]:
    """The types in a union, or else the one type, without wrappers such as `Annotated`."""
    hint = getattr(hint, "__value__", hint)  # Unwrap an alias made by a `type` statement.
    if get_origin(hint) in (Annotated, ReadOnly):
        return _alternatives(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [kind for each in get_args(hint) for kind in _alternatives(each)]
    return [hint]


def unwrap(hint: Any) -> tuple[Any, bool]:
    """The type inside `X | None`, and whether None is allowed."""
    kinds = _alternatives(hint)
    others = [kind for kind in kinds if kind is not NoneType]
    return others[0] if len(others) == 1 else Any, NoneType in kinds


def values_of(hint: Any) -> list[Any] | None:
    """Every value of a bool, a `Literal`, an enum or a union of these. None for any other type."""
    values: list[Any] = []
    for kind in _alternatives(hint):
        if get_origin(kind) is Literal:
            values += get_args(kind)
        elif kind is bool:
            values += [True, False]
        elif isinstance(kind, EnumType):
            values += kind
        elif kind is NoneType and hint is not NoneType:
            values.append(None)
        else:
            return None
    return values


# Paths and addresses are never made up, because a tool would really open them.
LOCATION = re.compile(
    r"\S*://|[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|[^\s@]+\.[A-Za-z]\w{1,6}(:\d+)?(/\S*)?$"
)
LOCATION_NAME = re.compile(
    r"(path|dir|directory|folder|file|url|uri|host|endpoint|database|dsn)s?$", re.I
)
LETTERS, DIGITS = "qzxjvkw", "7391584"
A_UUID = "7f3a91c5-8e4b-4d26-b7a3-915c84e2d6f0"


def is_a_location(name: str, value: Any) -> bool:
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if type(value) in (list, tuple):
        return any(is_a_location(name, item) for item in value)
    is_text = isinstance(value, str | None)
    return is_text and bool(LOCATION.match(value or "") or LOCATION_NAME.search(name))


def made_up(value: Any) -> list[Any]:
    """Other values, to try in turn until the context's class accepts one.

    An error message may show one, so nothing is taken from the value but its type and its length.
    The first is longer, to detect code that reveals the length of a secret.
    """
    kind = type(value)
    if kind in (SecretStr, SecretBytes):
        return list(map(kind, made_up(value.get_secret_value())))
    if kind is bytes:
        return [text.encode() for text in made_up("x" * len(value))]
    if kind is UUID or (kind is str and re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]+){4}", value)):
        return [kind(A_UUID)]
    if kind in (str, int, float, Decimal):
        length = len(str(value))
        text = (DIGITS if kind is not str or value.isdigit() else LETTERS) * (length + 1)
        return list(map(kind, [text[: length + 1], text[:length], text[2 : length + 2], text[0]]))
    if kind in (datetime.date, datetime.datetime):
        return [
            value.replace(1973, 9, 15)
            if kind is datetime.date
            else kind(1973, 9, 15, tzinfo=value.tzinfo)
        ]
    if kind in (list, tuple, set, frozenset, dict):
        parts = value.values() if kind is dict else value
        items = [each for part in parts if is_simple(part) for each in made_up(part)[:1]]
        if items and len(items) == len(value):  # A dict's keys may be secrets, so they go too.
            return [
                {f"{LETTERS}{n}": item for n, item in enumerate(items)}
                if kind is dict
                else kind(items)
            ]
    return []
