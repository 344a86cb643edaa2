"""A context's fields: what to search for, what to show, and what is secret."""

import dataclasses
import re
from collections.abc import Collection
from enum import Enum
from typing import Any

from .objects import values_in_object
from .secret_names import secrets_within, sounds_secret
from .values import ATOMS, MASK, SECRET_TYPES, SEQUENCES, Member, members, text_of
from .writing import literal

NO_SECRET = ("", "None", "True", "False")
LONG = 6  # A text of this length is unlikely to turn up by chance.
# A view shows at most this many items of one field's value.
SHOWN_PARTS = 40
MAX_NAME_PARTS = 3  # A record nested deeper than `user.address.city` is one field.
A_NAME = re.compile(r"[A-Za-z_]{1,15}")


@dataclasses.dataclass(frozen=True)
class Field:
    """One field of a context.

    `texts` are the strings to search a request for. `shown` is the value as a view prints it, and
    the view must still mask any secret inside it.
    """

    name: str
    shown: str = dataclasses.field(repr=False)
    texts: tuple[str, ...] = dataclasses.field(repr=False)
    secret: bool
    secrets: tuple[str, ...] = dataclasses.field(repr=False)  # The secret text that it holds.
    # Maps an enum member's value to its name, since a prompt may contain either.
    aliases: dict[str, str] = dataclasses.field(default_factory=dict, repr=False, compare=False)
    top: str = dataclasses.field(default="", repr=False, compare=False)  # The first part of `name`.


def fields(context: Any, named: Collection[str] = ()) -> list[Field]:
    """The fields of a context. A field of a nested record is named `outer.inner`.

    `named` lists more field names to treat as secret, as given to `watch(secrets=...)`.
    """
    if context is None:
        return []
    outermost = members(context, named, outermost=True)
    if outermost is None:
        outermost = [Member("context", context, False)]
    contents = _contents(context, outermost, named)
    opened_records = {id(context)}
    opened_objects: set[tuple[int, bool]] = set()
    found: list[Field] = []

    def add(path: tuple[str, ...], value: Any, secret: bool) -> None:
        name = ".".join(path)
        secret = secret or name in named
        may_open = not secret and len(path) < MAX_NAME_PARTS and id(value) not in opened_records
        if may_open and (inner := members(value, named)):
            opened_records.add(id(value))
            for member in inner:
                add((*path, member.name), member.value, member.secret)
            return
        held = _Texts(contents, named, opened_objects)
        held.gather(value, secret)
        shown = MASK if secret else literal(value, named, SHOWN_PARTS)
        texts, secrets = tuple(held.texts), tuple(held.secrets)
        found.append(Field(name, shown, texts, secret, secrets, held.aliases, path[0]))

    for member in outermost:
        add((member.name,), member.value, member.secret)
    return found


def secret_dict_keys(value: Any) -> list[str]:
    """The keys of a secret dict that look like tokens, and not like names such as `username`."""
    if not issubclass(type(value), dict):
        return []
    names = (member.name for member in members(value) or ())
    return [n for n in names if len(n) >= LONG and not A_NAME.fullmatch(n) and not _is_label(n)]


def _is_label(name: str) -> bool:
    """Whether a key only describes its value, as `x-api-key` does, and so is not secret itself."""
    return not re.search(r"\d", name) and sounds_secret(re.split("[-_]", name)[-1])


# The members of each container, by the container's `id`. None stands for an object that is not
# plain data.
Contents = dict[int, list[Member] | None]


def _contents(context: Any, outermost: list[Member], named: Collection[str]) -> Contents:
    """The members of each container, without references to containers at its own level or above.

    Otherwise, if 1,000 users each refer to their company, every user would seem to hold the values
    of all the others.
    """
    contents: Contents = {}
    level = [member.value for member in outermost]
    above = {id(context)} if members(context, outermost=True) is not None else set()
    while level:
        containers = {id(value): value for value in level if type(value) not in ATOMS}
        held = {key: _held_by(value, named) for key, value in containers.items()}
        above |= {key for key, inside in held.items() if inside}
        level = []
        for key, inside in held.items():
            contents[key] = inside and [each for each in inside if id(each.value) not in above]
            level += [each.value for each in contents[key] or ()]
    return contents


def _held_by(value: Any, named: Collection[str]) -> list[Member] | None:
    if type(value) in SEQUENCES:
        return [Member("", item, False) for item in value]
    return members(value, named)


@dataclasses.dataclass
class _Texts:
    """The text of every simple value inside one field. Each dict is used as an ordered set."""

    contents: Contents
    named: Collection[str]
    opened_objects: set[tuple[int, bool]]
    texts: dict[str, None] = dataclasses.field(default_factory=dict)
    secrets: dict[str, None] = dataclasses.field(default_factory=dict)
    aliases: dict[str, str] = dataclasses.field(default_factory=dict)

    def gather(self, value: Any, secret: bool) -> None:
        waiting, seen = [(Member("", value, secret), secret)], set()
        while waiting:
            member, in_a_secret = waiting.pop()
            value = member.value
            if type(value) in SECRET_TYPES:
                self._add_wrapped_secret(value)
            elif (text := text_of(value)) is not None:
                # A short value inside a secret dict, such as "ann" or 1, is not treated as a
                # secret, because it also appears in ordinary text.
                self._add(text, member.secret or (in_a_secret and len(text) >= LONG))
                if issubclass(type(value), Enum) and value.name:
                    self.aliases[text] = value.name
            elif (id(value), in_a_secret) not in seen:
                seen.add((id(value), in_a_secret))
                inside = self.contents.get(id(value), [])
                if inside is None:
                    self._add_secrets_of_object(value, in_a_secret)
                    continue
                if in_a_secret:
                    self._add_keys(value)
                waiting += [(each, in_a_secret or each.secret) for each in reversed(inside)]

    def _add(self, text: str, secret: bool) -> None:
        self.texts[text] = None
        self.secrets |= dict.fromkeys(secrets_within(text))
        if secret and text not in NO_SECRET:
            self.secrets[text] = None

    def _add_keys(self, value: Any) -> None:
        for key in secret_dict_keys(value):
            self._add(key, secret=True)

    def _add_wrapped_secret(self, value: Any) -> None:
        (inner,) = fields({"value": value.get_secret_value()}, named=["value"])
        self.texts |= dict.fromkeys(inner.texts)
        self.secrets |= dict.fromkeys(inner.secrets)

    def _add_secrets_of_object(self, value: Any, secret: bool) -> None:
        for part, is_secret in values_in_object(value, secret, self.named, self.opened_objects):
            text = text_of(part)
            if type(part) in SECRET_TYPES:
                self._add_wrapped_secret(part)
            elif text is None:
                if is_secret:
                    self._add_keys(part)
            elif is_secret and len(text) >= LONG:
                self._add(text, secret=True)
            else:
                for each in secrets_within(text):
                    self._add(each, secret=True)
