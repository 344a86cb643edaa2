"""Reading a value of any shape: its named parts, a copy of it, and how Python would write it.

Only plain data is copied or shown. Anything else, such as a connection or a lock, is held by
reference and shown by its type, so that its own code never runs here.
"""

import dataclasses
import datetime
import operator
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from itertools import islice
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import Any, get_args
from uuid import UUID

from langchain_core.messages import BaseMessage
from pydantic import AnyUrl, BaseModel, Secret, SecretBytes, SecretStr

MASK = "[secret]"
SECRET_HINT = re.compile(r"\bSecret(Str|Bytes)?\b")
MAX_DEPTH = 6  # Of the nested lists and records that are copied or shown.
SECRET_TYPES = (SecretStr, SecretBytes, Secret)
ATOMS = (str, int, bool, float, type(None))
SEQUENCES = (list, tuple, set, frozenset)
DICTS = (defaultdict, OrderedDict, Counter)
PRINTABLE = (int, float, Decimal, UUID, PurePath, AnyUrl, IPv4Address, IPv6Address)
TIMES = (datetime.date, datetime.time)

Member = tuple[str, Any, bool]  # A name, its value, and whether that is a secret.


@lru_cache(maxsize=32)
def declared(schema: Any) -> Mapping[str, bool]:
    """The field names of a dataclass or Pydantic class, each with whether it is a secret."""
    found: list[tuple[str, bool, Any]]
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        found = [(name, f.repr, f.annotation) for name, f in schema.model_fields.items()]
    elif dataclasses.is_dataclass(schema):
        found = [(f.name, f.repr, f.type) for f in dataclasses.fields(schema)]
    else:
        return {}
    return {name: not shown or bool(SECRET_HINT.search(str(kind))) for name, shown, kind in found}


@lru_cache(maxsize=32)
def secret_names(schema: Any, depth: int = 0) -> frozenset[str]:
    """The keys under which a dict meant for this schema holds a secret, at any depth."""
    if not isinstance(schema, type) or depth > 3:
        return frozenset()
    found = {name for name, hidden in declared(schema).items() if hidden}
    infos = getattr(schema, "model_fields", {})
    found |= {infos[name].alias for name in found if name in infos and infos[name].alias}
    for name, hint in getattr(schema, "__annotations__", {}).items():
        found |= {name} if SECRET_HINT.search(str(hint)) else set()
        for inner in hint, *get_args(hint):
            found |= secret_names(inner, depth + 1) if isinstance(inner, type) else set()
    return frozenset(found)


@lru_cache(maxsize=1024)
def sounds_secret(name: str) -> bool:
    """`api_token` and `clientSecret` do. `max_tokens` and `secretary` do not."""
    words = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return bool(re.search("(^|[^a-z])(token|password|secret|api[_-]?key)$", words))


def members(
    value: Any, named: Collection[str] = (), *, outermost: bool = False, most: int | None = None
) -> list[Member] | None:
    """The named parts of a value, or None if it has none that can be read safely.

    `named` are further names to take for secrets.
    """
    pairs: list[tuple[Any, Any]]
    kind: type = type(value)
    if kind in ATOMS:
        return None
    with suppress(Exception):
        hidden = declared(kind)
        if isinstance(value, (dict, MappingProxyType, Mapping) if outermost else dict):
            pairs = list(islice(value.items(), most))
        elif isinstance(value, BaseModel):
            pairs = [(n, getattr(value, n, None)) for n in [*hidden, *(value.model_extra or ())]]
        elif hidden:
            pairs = [(name, getattr(value, name, None)) for name in hidden]
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            pairs = list(zip(value._fields, value, strict=True))
        elif kind is SimpleNamespace or (outermost and _is_plain_object(value)):
            pairs = [pair for pair in vars(value).items() if not pair[0].startswith("_")]
        else:
            return None
        found = []
        for key, part in pairs:
            name = text_of(key) or "?"
            by_name = name in named or (issubclass(type(part), str | bytes) and sounds_secret(name))
            found.append((name, part, hidden.get(key) or by_name or type(part) in SECRET_TYPES))
        return found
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
    copies[id(value)] = value  # Until the copy exists, a cycle points back to the original.
    with suppress(Exception):
        if kind is list:
            copy: Any = []
            copies[id(value)] = copy
            copy += [snapshot(item, depth + 1, copies) for item in value]
        elif kind in SEQUENCES:
            copies[id(value)] = kind(snapshot(item, depth + 1, copies) for item in value)
        elif isinstance(value, dict):
            items = list(value.items())
            copy = copies[id(value)] = value.copy() if kind in DICTS else {}
            copy.update({key: snapshot(part, depth + 1, copies) for key, part in items})
        # A copy of an object with __del__ would close what the original still uses.
        elif (parts := members(value, outermost=depth == 0)) and not hasattr(kind, "__del__"):
            if isinstance(value, BaseModel):
                copy = copies[id(value)] = value.model_copy()
                for held in vars(copy), copy.model_extra or {}:
                    held.update({n: snapshot(part, depth + 1, copies) for n, part in held.items()})
            else:
                copy = SimpleNamespace() if kind is SimpleNamespace else object.__new__(kind)
                getattr(copy, "__dict__", {}).update(getattr(value, "__dict__", {}))
                copies[id(value)] = copy
                for name, part, _ in parts:
                    object.__setattr__(copy, name, snapshot(part, depth + 1, copies))
        return copies[id(value)]
    copies[id(value)] = value
    return value


def is_flat_copy(copy: Any, original: Any) -> bool:
    """Whether a snapshot of an object that holds no container is still up to date."""
    kind: type = type(original)
    if kind in ATOMS or not declared(kind) or not hasattr(copy, "__dict__"):
        return copy is original
    if getattr(copy, "__slots__", None) and getattr(copy, "model_extra", True):
        return False
    ours, theirs = vars(copy).values(), vars(original).values()
    return len(ours) == len(theirs) and all(map(operator.is_, ours, theirs))


def holds_the_same(one: Any, other: Any) -> bool:
    """Whether two snapshots hold the very same objects. Unlike `==`, it runs no code of theirs."""
    ours, theirs = members(one, outermost=True), members(other, outermost=True)
    if not (ours and theirs and len(ours) == len(theirs) and type(one) is type(other)):
        return False
    return all(a[0] == b[0] and a[1] is b[1] for a, b in zip(ours, theirs, strict=True))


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


def literal(value: Any, named: Collection[str] = (), most: int = 2000) -> str:
    """A value as Python would write it, up to `most` parts, with no secret or memory address."""
    left = most

    def written(value: Any, inside: tuple[int, ...]) -> str:
        nonlocal left
        kind, left = type(value), left - 1
        if kind in SECRET_TYPES:
            return MASK
        if issubclass(kind, Enum):
            return f"{kind.__name__}.{value.name}"
        if (text := text_of(value)) is not None:
            if kind is bytes:
                return repr(value)
            return text if value is None or issubclass(kind, int | float) else repr(text)
        if id(value) in inside or len(inside) > MAX_DEPTH or left <= 0:
            return "..."
        inside, room = (*inside, id(value)), left
        if (parts := members(value, named, most=room + 1)) is not None:
            form = "{!r}: {}" if issubclass(kind, dict) else "{}={}"
            items = [form.format(n, MASK if hide else written(p, inside)) for n, p, hide in parts]
            brackets = "{{{}}}" if issubclass(kind, dict) else kind.__name__ + "({})"
        elif kind in SEQUENCES:
            items = [written(item, inside) for item in islice(value, room + 1)]
            if kind in (set, frozenset):
                items, brackets = sorted(items), "{{{}}}"
            else:
                brackets = "[{}]" if kind is list else "({},)" if len(items) == 1 else "({})"
        else:
            return f"<{kind.__name__}>"
        return brackets.format(", ".join(items[:room] + ["..."] * (len(items) > room)))

    return written(value, ())


def dump(value: Any, inside: tuple[int, ...] = ()) -> str:
    """A value as text, whole and with its secrets, to be compared. A view masks it first."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if (text := text_of(value)) is not None:
        return text
    if id(value) in inside or len(inside) > 50:
        return "..."
    inside = (*inside, id(value))
    if isinstance(value, BaseMessage):
        held = [value.content, value.name, value.additional_kwargs]
        held += [vars(value).get(name) for name in ("tool_calls", "artifact")]
        held += [value.response_metadata] if value.type == "tool" else []
        return " ".join(dump(part, inside) for part in held if part)
    if isinstance(value, BaseException):
        return dump(value.args, inside)
    if type(value) in (*SEQUENCES, deque):
        items = [dump(item, inside) for item in value]
        return f"[{', '.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    if (parts := members(value, outermost=True)) is not None:
        return "{" + ", ".join(f"{name}: {dump(part, inside)}" for name, part, _ in parts) + "}"
    return f"<{type(value).__name__}>"
