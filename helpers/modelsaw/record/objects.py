"""The secrets inside an object that is not plain data, such as a client with an `api_key`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .secret_names import is_secret_by_name
from .values import SECRET_TYPES, SEQUENCES, Member, members, text_of

MAX_OBJECT_DEPTH = 3  # As in context.services.bank.session.token.
CODE = (type, ModuleType, FunctionType, MethodType)


def values_in_object(
    value: Any, secret: bool, named: Collection[str], opened: set[tuple[int, bool]]
) -> Iterator[tuple[Any, bool]]:
    """Each simple value or dict in an object, with whether it is a secret.

    If the object itself is a secret, so is all the plain data that it holds. In any other object, a
    secret is recognised by its name or its type. `opened` lists the objects that have been read, so
    that none is read twice.
    """
    waiting = [(value, secret, 0)]
    # The list grows during the loop, so shallow values are read before deeper ones.
    for value, secret, depth in waiting:
        if type(value) in SECRET_TYPES or text_of(value) is not None:
            yield value, secret
            continue
        if (id(value), secret) in opened:
            continue
        opened.add((id(value), secret))
        if type(value) in SEQUENCES:
            waiting += [(item, secret, depth) for item in value]
        elif (fields := members(value, named)) is not None:
            yield value, secret
            waiting += [(field.value, secret or field.secret, depth) for field in fields]
        elif depth < MAX_OBJECT_DEPTH:
            whole = secret and depth == 0
            waiting += [(a.value, whole or a.secret, depth + 1) for a in _attributes(value, named)]


def _attributes(value: Any, named: Collection[str]) -> list[Member]:
    """The attributes that an object has stored, read without running any property or method."""
    if issubclass(type(value), CODE):
        return []
    stored: dict[str, Any] = {}
    with suppress(Exception):  # An object with `__slots__` may have no `__dict__`.
        stored |= object.__getattribute__(value, "__dict__")
    for kind in type(value).__mro__:
        if "__slots__" not in vars(kind):
            continue
        for name, slot in vars(kind).items():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):  # A slot that was never set.
                    stored[name] = slot.__get__(value)
    return [
        Member(name, part, name in named or is_secret_by_name(name, part))
        for name, part in stored.items()
        if type(name) is str
    ]
