"""A context's fields: what to search for, what to show, and what is secret."""

import dataclasses
from collections.abc import Collection
from enum import Enum
from typing import Any

from .values import ATOMS, MASK, SECRET_TYPES, SEQUENCES, Member, literal, members, text_of

NO_SECRET = ("", "None", "True", "False")
LONG = 6  # A text of this length is unlikely to turn up by chance.
SHOWN_PARTS = 40


@dataclasses.dataclass(frozen=True)
class Field:
    """One value of a context. `texts` is what to search for, and `shown` is safe to display."""

    name: str
    shown: str
    texts: tuple[str, ...] = dataclasses.field(repr=False)
    secret: bool
    secrets: tuple[str, ...] = dataclasses.field(repr=False)  # Those texts that are secret.
    # For each text that is an enum's value, the member's name.
    aliases: dict[str, str] = dataclasses.field(default_factory=dict, repr=False, compare=False)
    top: str = dataclasses.field(default="", repr=False, compare=False)  # The outermost name.


def fields(context: Any, named: Collection[str] = ()) -> list[Field]:
    """The fields of a context. Those of a nested record are named `outer.inner`."""
    if context is None:
        return []
    parts = members(context, named, outermost=True)
    parts = [("context", context, False)] if parts is None else parts
    below, opened = _downwards(context, parts, named), {id(context)}
    found: list[Field] = []

    def add(path: tuple[str, ...], value: Any, secret: bool) -> None:
        name = ".".join(path)
        secret = secret or name in named
        may_open = not secret and len(path) < 3 and id(value) not in opened
        if may_open and (inner := members(value, named)):
            opened.add(id(value))
            for part_name, part, hidden in inner:
                add((*path, part_name), part, hidden)
        else:
            shown = MASK if secret else literal(value, named, SHOWN_PARTS)
            texts, secrets, aliases = _leaves(value, secret, below)
            found.append(Field(name, shown, texts, secret, secrets, aliases, path[0]))

    for name, value, secret in parts:
        add((name,), value, secret)
    return found


Below = dict[int, list[tuple[Any, bool]]]


def _downwards(context: Any, parts: list[Member], named: Collection[str]) -> Below:
    """What each container holds, by its `id`, without any reference back up or across.

    Or else each of 1,000 users who point to their company would hold all the others.
    """
    below: Below = {}
    level = [value for _, value, _ in parts]
    above = {id(context)} if members(context, outermost=True) is not None else set()
    while level := list({id(v): v for v in level if type(v) not in ATOMS}.values()):
        containers = {id(value): _inside(value, named) for value in level}
        above |= {key for key, inside in containers.items() if inside}
        for key, inside in containers.items():
            below[key] = [(part, hidden) for part, hidden in inside if id(part) not in above]
        level = [part for key in containers for part, _ in below[key]]
    return below


def _inside(value: Any, named: Collection[str]) -> list[tuple[Any, bool]]:
    if (parts := members(value, named)) is not None:
        return [(part, hidden) for _, part, hidden in parts]
    return [(item, False) for item in value] if type(value) in SEQUENCES else []


def _leaves(
    value: Any, secret: bool, below: Below
) -> tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]:
    """The text of every simple value inside another, those that are secret, and their aliases."""
    texts: dict[str, None] = {}
    secrets: dict[str, None] = {}
    aliases: dict[str, str] = {}
    # Each is a value, whether it lies within a secret, and whether it is a whole one.
    waiting, seen = [(value, secret, secret)], set()
    while waiting:
        value, within, whole = waiting.pop()
        if type(value) in SECRET_TYPES:
            hidden = fields([value.get_secret_value()])[0].texts
            waiting += [(text, True, len(hidden) == 1) for text in reversed(hidden)]
        elif (text := text_of(value)) is not None:
            texts[text] = None
            if issubclass(type(value), Enum) and value.name:
                aliases[text] = value.name
            # A short part of a secret dict, such as "ann" or 1, is ordinary text elsewhere.
            if within and (whole or len(text) >= LONG) and text not in NO_SECRET:
                secrets[text] = None
        elif (id(value), within) not in seen:
            seen.add((id(value), within))
            inside = reversed(below.get(id(value), []))
            waiting += [(part, within or hidden, hidden) for part, hidden in inside]
    return tuple(texts), tuple(secrets), aliases
