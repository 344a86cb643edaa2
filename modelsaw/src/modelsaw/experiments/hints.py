"""Reading the type hints of a context's class."""

import types
from contextlib import suppress
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import NotRequired, ReadOnly, Required  # noqa: UP035


def hints(schema: Any) -> dict[str, Any]:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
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


def unwrap(hint: Any) -> tuple[Any, bool]:
    """The type inside `X | None`, and whether None is allowed."""
    while get_origin(hint) in (Annotated, Required, NotRequired, ReadOnly):
        hint = get_args(hint)[0]
    if get_origin(hint) not in (Union, types.UnionType):
        return hint, False
    others = [kind for kind in get_args(hint) if kind is not type(None)]
    return unwrap(others[0])[0] if len(others) == 1 else Any, len(others) < len(get_args(hint))


def values_of(hint: Any) -> list[Any] | None:
    """Every value of a bool, a `Literal`, an enum or a union of these. None for any other type."""
    hint = getattr(hint, "__value__", hint)  # Unwrap an alias made by a `type` statement.
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return list(inner)
    if origin in (Annotated, Required, NotRequired, ReadOnly):
        return values_of(inner[0])
    if origin in (Union, types.UnionType):
        parts = [[None] if each is type(None) else values_of(each) for each in inner]
        return None if None in parts else [value for part in parts for value in part or ()]
    if hint is bool:
        return [True, False]
    return list(hint) if isinstance(hint, type) and issubclass(hint, Enum) else None
