"""A context's fields: what to search for, what to show, and what is secret."""

import dataclasses
import re
from collections.abc import Collection
from enum import Enum
from typing import Any, NamedTuple

from modelsaw.values import (
    MASK,
    Member,
    is_clearly_secret,
    literal,
    member,
    members,
    secrets_within,
    sounds_secret,
    text_of,
)
from modelsaw.walk import Contents, Shape, layout_of, read

NO_SECRET = ("", "None", "True", "False")
SHORT = 3  # A shorter text, such as 1, turns up everywhere.
LONG = 6  # A text of this length is unlikely to turn up by chance.
SHOWN_PARTS = 40  # A view shows at most this many items of one field's value.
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
    # The texts that change only if some code changes them. A client or a database row also
    # changes by itself, as it loads values.
    steady: tuple[str, ...] = dataclasses.field(default=(), repr=False, compare=False)


class Place(NamedTuple):
    """Where a value stands in a context, which decides what it counts as."""

    # Inside a secret, the length from which a text counts as a secret too. Elsewhere, 0.
    secret_from: int = 0
    is_data: bool = True  # False inside an object such as a client, where only secrets count.
    is_steady: bool = True
    is_private: bool = False  # Whether a private attribute leads here.


def fields(context: Any, named: Collection[str] = ()) -> list[Field]:
    """The fields of a context. A field of a nested record is named `outer.inner`.

    `named` lists more field names to treat as secret, as given to `watch(secrets=...)`.
    """
    if context is None:
        return []
    context = read(context, is_context=True)
    opened: set[Contents] = set()
    objects_read: set[tuple[Contents, Place]] = set()
    found: list[Field] = []

    def add(path: tuple[str, ...], value: Any, secret: bool, place: Place) -> None:
        name = ".".join(path)
        if name in named:
            secret, place = True, place._replace(secret_from=1)
        is_record = type(value) is Contents and value.shape in (Shape.RECORD, Shape.MAPPING)
        may_open = place.is_data and not secret and len(path) < MAX_NAME_PARTS
        if is_record and may_open and value not in opened and (value.items or not path):
            opened.add(value)
            for inner, inner_place in _parts(value, place, named):
                add((*path, inner.name), inner.value, inner.secret, inner_place)
            return
        held = _Texts(named, objects_read)
        held.gather(value, place, is_named=sounds_secret(name) or name in named)
        if place.is_data or held.secrets:
            shown = MASK if secret else literal(value, named, SHOWN_PARTS)
            texts, secrets, path = tuple(held.texts), tuple(held.secrets), path or ("context",)
            facts = shown, texts, secret, secrets, held.aliases, tuple(held.steady)
            found.append(Field(".".join(path), *facts))

    add((), context, False, Place())
    return found


def _parts(
    contents: Contents, place: Place, named: Collection[str], is_named: bool = False
) -> list[tuple[Member, Place]]:
    """What a container or an object holds, each part with its place."""
    parts = []
    if contents.shape is Shape.SECRET:
        return [(Member("", contents.items[0][1], True), place._replace(secret_from=1))]
    among_items = place._replace(
        secret_from=place.secret_from and max(place.secret_from, SHORT),
        is_steady=place.is_steady and not layout_of(contents.kind).has_descriptors,
    )
    for key, value in contents.items:
        parts.append((member(contents.kind, key, value, named), among_items))
    for name, value in contents.attributes:
        # The attributes of a secret object are secret too, but not those of the objects in it.
        # `repr=False` often only keeps a client from being printed, so its short texts are left.
        is_secret = place.secret_from and (place.is_data or is_named)
        secret_from = (SHORT if is_named else LONG) if is_secret else 0
        is_private = place.is_private or name.startswith("_")
        part = member(contents.kind, name, value, named)
        parts.append((part, Place(secret_from, False, False, is_private)))

    def judged(part: Member, where: Place) -> tuple[Member, Place]:
        if not part.secret:
            return part, where
        is_vague = sounds_secret(part.name) and not is_clearly_secret(part.name)
        if where.is_data or not is_vague or part.name in named:
            return part, where._replace(secret_from=1)
        # A library's objects are full of names such as `hash_key`, which hold no secret.
        if place.is_private:
            return part._replace(secret=False), where
        return part, where._replace(secret_from=LONG)

    return [judged(*each) for each in parts]


def secret_dict_keys(value: Any) -> list[str]:
    """The keys of a secret dict that look like tokens, and not like names such as `username`."""
    contents = read(value)
    if type(contents) is not Contents or contents.shape is not Shape.MAPPING:
        return []
    names = (each.name for each in members(contents) or ())
    return [n for n in names if len(n) >= LONG and not A_NAME.fullmatch(n) and not _is_label(n)]


def _is_label(name: str) -> bool:
    """Whether a key only describes its value, as `x-api-key` does, and so is not secret itself."""
    return not re.search(r"\d", name) and sounds_secret(re.split("[-_]", name)[-1])


@dataclasses.dataclass
class _Texts:
    """The text of every simple value inside one field. Each dict is used as an ordered set."""

    named: Collection[str]
    objects_read: set[tuple[Contents, Place]]  # Shared by all fields, so a client is read once.
    texts: dict[str, None] = dataclasses.field(default_factory=dict)
    secrets: dict[str, None] = dataclasses.field(default_factory=dict)
    aliases: dict[str, str] = dataclasses.field(default_factory=dict)
    steady: list[str] = dataclasses.field(default_factory=list)

    def gather(self, value: Any, place: Place, is_named: bool) -> None:
        waiting, data_read = [(value, place, is_named)], set[tuple[Contents, Place]]()
        while waiting:
            value, place, is_named = waiting.pop()
            if type(value) is not Contents:
                self._add(value, place)
                continue
            already = data_read if place.is_data else self.objects_read
            if (value, place) in already:
                continue
            already.add((value, place))
            if place.secret_from:
                for key in secret_dict_keys(value):
                    self._add(key, place)
            for part, where in reversed(_parts(value, place, self.named, is_named)):
                # A reference back is not followed. If 1,000 users each refer to their company,
                # every user would seem to hold the values of all the others.
                if type(part.value) is not Contents or part.value.level > value.level:
                    waiting.append((part.value, where, part.secret and sounds_secret(part.name)))

    def _add(self, value: Any, place: Place) -> None:
        text = text_of(value)
        if text is None:
            return
        secrets = secrets_within(text)
        if 0 < place.secret_from <= len(text) and text not in NO_SECRET:
            secrets.append(text)
        self.secrets |= dict.fromkeys(secrets)
        self.texts |= dict.fromkeys([text] if place.is_data else secrets)
        if place.is_steady:
            self.steady.append(text)
        if place.is_data and issubclass(type(value), Enum) and value.name:
            self.aliases[text] = value.name
