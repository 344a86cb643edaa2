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

    If the object is a secret, so is all the plain data that it holds. In any other object, a
    secret is known by its name or its type. `opened` keeps an object from being read twice.
    """
    waiting = [(value, secret, 0)]
    for value, secret, depth in waiting:  # Nearest first, so that the depth is the least.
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
    """What an object has stored. No property or other code of its class is run."""
    if issubclass(type(value), CODE):
        return []
    stored: dict[str, Any] = {}
    with suppress(Exception):  # It may have only slots.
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
