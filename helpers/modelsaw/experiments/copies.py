"""A copy of a context with some fields changed, built by the context's own class."""

import copy
import dataclasses
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from ..record.snapshots import snapshot
from ..record.values import declared
from ..record.writing import dump

__tracebackhide__ = True


def is_record(value: Any) -> bool:
    return isinstance(value, BaseModel | dict) or (
        dataclasses.is_dataclass(value) and not isinstance(value, type)
    )


def value_at(record: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else getattr(record, name, None)
    return record


def with_value(context: Any, path: tuple[str, ...], value: Any) -> Any:
    name, rest = path[0], path[1:]
    inner = with_value(value_at(context, (name,)), rest, value) if rest else value
    return changed(context, {name: inner})


def rebuilt(context: Any) -> Any:
    """A copy made by the context's class, so that generated values, such as an id, are new."""
    try:
        return changed(context, {})
    except (TypeError, ValueError):  # The class rejects the values that it made itself.
        return context


def changed(context: Any, changes: dict[str, Any]) -> Any:
    """A copy with the changes, in which the values that the class derives from them are updated.

    The class builds the context twice, with the changes and without. An attribute that comes out
    the same both times keeps its original value. Otherwise a `__post_init__` that adds a prefix
    would add it a second time.
    """
    if isinstance(context, dict):
        return {**context, **changes}
    made, given = _built_by_its_class(context, changes), _attributes(context)
    try:
        unchanged = _attributes(_built_by_its_class(context, {}))
    except (TypeError, ValueError):
        unchanged = given
    new = _attributes(made)

    def is_as_given(name: str) -> bool:
        if name in changes or isinstance(getattr(type(context), name, None), cached_property):
            return False
        # `dump` may show only the type of an object such as a client, and so miss a change in it.
        # The last comparison keeps the new object in that case.
        return name not in new or dump(new[name]) == dump(unchanged.get(name)) != dump(given[name])

    return replaced(made, {name: value for name, value in given.items() if is_as_given(name)})


def replaced(context: Any, values: dict[str, Any]) -> Any:
    """A shallow copy with these values, made without running any code of its class."""
    if isinstance(context, dict):
        return {**context, **values}
    made = copy.copy(context)
    private = getattr(made, "__pydantic_private__", None) or {}
    for name, value in values.items():
        if name in getattr(type(made), "__private_attributes__", ()):
            private[name] = value
        elif name in (getattr(made, "model_extra", None) or ()):
            made.model_extra[name] = value
        else:
            object.__setattr__(made, name, value)
    return made


def _attributes(context: Any) -> dict[str, Any]:
    """The context's fields, and any other attributes that it has stored."""
    kind: type = type(context)
    found = {name: getattr(context, name, None) for name in declared(kind)}
    for holder in "__dict__", "__pydantic_extra__", "__pydantic_private__":
        found |= getattr(context, holder, None) or {}
    return found


def _built_by_its_class(context: Any, changes: dict[str, Any]) -> Any:
    context = snapshot(context)
    if isinstance(context, BaseModel):
        names = [*type(context).model_fields, *(context.model_extra or ())]
        values = {name: getattr(context, name) for name in names} | changes
        return type(context).model_validate(values, by_name=True, by_alias=False)
    settable = {field.name for field in dataclasses.fields(context) if field.init}
    made = dataclasses.replace(context, **{n: v for n, v in changes.items() if n in settable})
    for name in changes.keys() - settable:
        object.__setattr__(made, name, changes[name])
    return made
