"""Copying a value as it is now, so that a later change to the original does not show in it."""

import operator
from collections import Counter, OrderedDict, defaultdict
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from .values import ATOMS, SEQUENCES, declared, members

MAX_DEPTH = 6  # Lists and records that are nested deeper than this are not copied or shown.
DICTS = (defaultdict, OrderedDict, Counter)

Copies = dict[int, Any]  # By the `id` of the original, so that each object is copied once.


def snapshot(value: Any, depth: int = 0, copies: Copies | None = None) -> Any:
    """A copy of the plain data in a value. Other objects, such as a client, are not copied."""
    if type(value) in ATOMS or depth > MAX_DEPTH:
        return value
    copies = {} if copies is None else copies
    if id(value) not in copies:
        copies[id(value)] = value  # Until the copy exists, a cycle points back to the original.
        try:
            copies[id(value)] = _copy(value, depth, copies)
        except Exception:  # A subclass of dict, or a lazy proxy, can raise anything.
            copies[id(value)] = value
    return copies[id(value)]


def _copy(value: Any, depth: int, copies: Copies) -> Any:
    def inner(part: Any) -> Any:
        return snapshot(part, depth + 1, copies)

    kind = type(value)
    copy: Any
    if kind is list:
        copy = copies[id(value)] = []
        copy.extend(map(inner, value))
        return copy
    if kind in SEQUENCES:
        return kind(map(inner, value))
    if isinstance(value, dict):
        items = list(value.items())
        copy = copies[id(value)] = value.copy() if kind in DICTS else {}
        copy.update({key: inner(part) for key, part in items})
        return copy
    fields = members(value, outermost=depth == 0)
    # Do not copy an object that has `__del__`: deleting the copy could close a resource that the
    # original still uses.
    if not fields or hasattr(kind, "__del__"):
        return value
    if isinstance(value, BaseModel):
        copy = copies[id(value)] = value.model_copy()
        for held in vars(copy), copy.model_extra or {}:
            held.update({name: inner(part) for name, part in held.items()})
        return copy
    copy = SimpleNamespace() if kind is SimpleNamespace else object.__new__(kind)
    getattr(copy, "__dict__", {}).update(getattr(value, "__dict__", {}))
    copies[id(value)] = copy
    for field in fields:
        object.__setattr__(copy, field.name, inner(field.value))
    return copy


def is_flat_copy(copy: Any, original: Any) -> bool:
    """Whether `copy` is an up-to-date snapshot of `original`. False if it holds a container."""
    kind: type = type(original)
    if kind in ATOMS or not declared(kind) or not hasattr(copy, "__dict__"):
        return copy is original
    if getattr(copy, "__slots__", None) and getattr(copy, "model_extra", True):
        return False
    ours, theirs = vars(copy).values(), vars(original).values()
    return len(ours) == len(theirs) and all(map(operator.is_, ours, theirs))


def holds_the_same(one: Any, other: Any) -> bool:
    """Whether two snapshots hold identical objects. Unlike `==`, this never calls `__eq__`."""
    ours, theirs = members(one, outermost=True), members(other, outermost=True)
    if not (ours and theirs and len(ours) == len(theirs) and type(one) is type(other)):
        return False
    return all(a.name == b.name and a.value is b.value for a, b in zip(ours, theirs, strict=True))
