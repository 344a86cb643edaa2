"""The one way to look inside a value. It only reads.

It reads a container's items, a `Mapping`'s items, and the attributes that an object really stores.
It never copies, builds or assigns to an application's object, and never runs its properties or
descriptors. A database row has those, and touching one can run a query or change the row.

For the same reason, the library tests `type(value)` and avoids `isinstance`, which asks a lazy
proxy for its `__class__`.
"""

import dataclasses
import datetime
import inspect
import operator
import re
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from itertools import chain, islice, repeat
from pathlib import PurePath
from types import (
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple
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

MAX_VALUES = 200_000  # A walk stops after this many values, the shallowest first.
MAX_OBJECT_DEPTH = 3  # As in context.services.bank.session.token.

URLS = (AnyUrl, PostgresDsn, MongoDsn, NatsDsn)
TIMES = (datetime.date, datetime.time)
PRINTABLE = (int, float, Decimal, UUID, PurePath, IPv4Address, IPv6Address, *URLS, *TIMES)
SIMPLE = (str, bytes, bytearray, type(None), Enum, *PRINTABLE)
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
SEQUENCES = (list, tuple, set, frozenset, deque)
CODE = (type, ModuleType, FunctionType, MethodType)
# The dicts in which Python and Pydantic store an object's attributes.
HOLDERS = ("__dict__", "__pydantic_extra__", "__pydantic_private__")
SECRET_HINT = re.compile(r"\bSecret(Str|Bytes)?\b")


class Shape(Enum):
    SIMPLE = auto()  # Text, a number, a date and the like.
    SECRET = auto()  # A wrapper such as `SecretStr`.
    SEQUENCE = auto()
    MAPPING = auto()
    RECORD = auto()  # A dataclass, a Pydantic model or a named tuple.
    OBJECT = auto()  # Anything else, such as a client or a lock.


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class Contents:
    """What one container or object held when it was read."""

    kind: type
    shape: Shape
    # Each key with its item, or each field with its value. A sequence's keys are None.
    items: list[tuple[Any, Any]]
    attributes: list[tuple[str, Any]]  # Whatever else it stores, such as a private attribute.
    level: int = 0  # How far it is from the start of the walk.
    # These are set only on the value that a walk starts from.
    is_cut_short: bool = False
    sources: Sequence[tuple[Any, Sequence[Any]]] = ()  # Each object that was read, with its parts.


class Layout(NamedTuple):
    """How the objects of one class store their values."""

    shape: Shape
    storage: dict[str, Any]  # Python's own descriptor for each slot, and for `__dict__`.
    defaults: dict[str, Any]  # The fields whose value is kept on the class.
    has_descriptors: bool  # Whether its fields run code when they are read or set.
    sequence: Any  # The built-in sequence that it is a kind of, if any.


def is_pydantic_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


@lru_cache(maxsize=256)
def declared(schema: Any) -> Mapping[str, bool]:
    """The field names of a dataclass or Pydantic class, each with whether it is a secret."""
    if is_pydantic_class(schema):
        return {
            name: _is_declared_secret(field.repr, field.annotation)
            for name, field in schema.model_fields.items()
        }
    if dataclasses.is_dataclass(schema):
        return {f.name: _is_declared_secret(f.repr, f.type) for f in dataclasses.fields(schema)}
    return {}


def _is_declared_secret(in_repr: bool, hint: Any) -> bool:
    return not in_repr or bool(SECRET_HINT.search(str(hint)))


@lru_cache(maxsize=512)
def layout_of(kind: type) -> Layout:
    storage = {}
    for base in [] if issubclass(kind, CODE) else reversed(kind.__mro__):
        for name, descriptor in vars(base).items():
            is_slot = "__slots__" in vars(base) and not name.endswith("__")
            if type(descriptor) in (MemberDescriptorType, GetSetDescriptorType) and (
                is_slot or name in HOLDERS
            ):
                storage[name] = descriptor
    defaults, has_descriptors = {}, False
    for name in declared(kind):
        on_class = inspect.getattr_static(kind, name, dataclasses.MISSING)
        if name in storage or on_class is dataclasses.MISSING:
            continue
        if hasattr(type(on_class), "__set__"):
            has_descriptors = True
        else:
            defaults[name] = on_class
    sequence = next((each for each in SEQUENCES if issubclass(kind, each)), None)
    return Layout(_shape_of(kind), storage, defaults, has_descriptors, sequence)


def _shape_of(kind: type) -> Shape:
    has_fields = declared(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    if issubclass(kind, SIMPLE):
        return Shape.SIMPLE
    if issubclass(kind, SECRET_TYPES):
        return Shape.SECRET
    if issubclass(kind, Mapping):
        return Shape.MAPPING
    if has_fields or issubclass(kind, BaseModel | SimpleNamespace):
        return Shape.RECORD
    return Shape.SEQUENCE if issubclass(kind, (*SEQUENCES, BaseException)) else Shape.OBJECT


def kind_of(value: Any) -> type:
    """The class of a value, or of the value that a `Contents` was read from."""
    return value.kind if type(value) is Contents else type(value)


def is_simple(value: Any) -> bool:
    kind: type = type(value)
    return kind is str or layout_of(kind).shape is Shape.SIMPLE


def look_inside(value: Any, is_context: bool = False) -> Contents:
    """One level of a value. A context of an ordinary class counts as a record."""
    if type(value) is Contents:
        return value
    kind: Any = type(value)
    layout = layout_of(kind)
    shape, items = layout.shape, _items(value, layout)
    stored = {name: part for name, part in _stored(value, layout).items() if type(name) is str}
    if is_context and shape is Shape.OBJECT and layout.storage:
        shape = Shape.RECORD
    if shape is Shape.SECRET:
        items = [(None, stored.pop("_secret_value", None))]
    elif shape is Shape.RECORD and not layout.sequence:
        names = [*declared(kind)] or [name for name in stored if not name.startswith("_")]
        if "__pydantic_extra__" in layout.storage:
            names += _slot(value, layout.storage["__pydantic_extra__"]) or ()
        items = [(name, stored.pop(name)) for name in names if name in stored]
    return Contents(kind, shape, items, list(stored.items()))


def _items(value: Any, layout: Layout) -> list[tuple[Any, Any]]:
    """What a container holds. Any other object has only attributes."""
    kind: Any = type(value)
    if layout.shape is Shape.MAPPING:
        with suppress(Exception):  # Only a `Mapping` that is not a dict runs code of its own here.
            pairs = dict.items(value) if issubclass(kind, dict) else value.items()
            return list(islice(pairs, MAX_VALUES + 1))
    elif layout.sequence:
        keys = getattr(kind, "_fields", repeat(None))
        return list(zip(keys, list(layout.sequence.__iter__(value)), strict=False))
    elif layout.shape is Shape.SEQUENCE:
        return [(None, part) for part in _slot(value, vars(BaseException)["args"])]
    return []


def _slot(value: Any, descriptor: Any) -> Any:
    try:
        return descriptor.__get__(value)
    except Exception:  # The slot was never set.
        return None


def _stored(value: Any, layout: Layout) -> dict[str, Any]:
    stored = dict(layout.defaults)
    for name, descriptor in layout.storage.items():
        held = _slot(value, descriptor)
        if name not in HOLDERS:
            stored[name] = held
        elif type(held) is dict:
            stored |= held
    return stored


def read(value: Any, is_context: bool = False) -> Any:
    """A copy of the plain values inside a value, as they are now.

    A simple value is returned as it is. Anything else becomes a `Contents`, and so does everything
    inside it. Each object is read once, so two references to it share one `Contents`.
    """
    if is_simple(value) or type(value) is Contents:
        return value
    found: dict[int, Contents] = {}
    waiting: deque[tuple[Contents, int]] = deque()
    sources = []

    def copy(part: Any, level: int, depth: int) -> Any:
        if is_simple(part):
            return part
        if id(part) not in found:
            sources.append((part, _parts_of(part)))  # It stays alive, so its id stays its own.
            found[id(part)] = contents = look_inside(part, is_context and part is value)
            contents.level = level
            waiting.append((contents, depth))
        return found[id(part)]

    root, room = copy(value, 0, 0), MAX_VALUES
    while waiting:
        contents, depth = waiting.popleft()
        if depth >= MAX_OBJECT_DEPTH:
            contents.attributes = []
        level = contents.level + 1
        for parts, inner_depth in (contents.items, depth), (contents.attributes, depth + 1):
            del parts[room:]
            room -= len(parts)
            parts[:] = [(copy(k, level, depth), copy(v, level, inner_depth)) for k, v in parts]
    root.sources, root.is_cut_short = sources, room == 0
    return root


def _parts_of(value: Any) -> Sequence[Any]:
    kind: type = type(value)
    layout = layout_of(kind)
    return tuple(chain(*_stored(value, layout).items(), *_items(value, layout)))


def is_up_to_date(copy: Contents) -> bool:
    """Whether a context still holds the very same objects. This never calls their `__eq__`."""
    for source, before in copy.sources:
        now = _parts_of(source)
        if len(now) != len(before) or not all(map(operator.is_, now, before)):
            return False
    return True


def copy_containers(value: Any, copies: dict[int, Any] | None = None, depth: int = 0) -> Any:
    """A value with its plain lists, tuples, sets and dicts copied, and all else left as it is."""
    kind = type(value)
    if kind not in (list, tuple, set, dict) or depth > 20:
        return value
    if not value:
        return kind()
    copies = {} if copies is None else copies
    if id(value) not in copies:
        copies[id(value)] = value  # Until the copy exists, a cycle points back to the original.
        parts = list(value.values() if kind is dict else value)
        parts = [copy_containers(part, copies, depth + 1) for part in parts]
        copies[id(value)] = dict(zip(value, parts, strict=False)) if kind is dict else kind(parts)
    return copies[id(value)]
