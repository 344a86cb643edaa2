"""A context's fields: what to search for, what to show, and what is secret."""

import dataclasses
import re
from collections.abc import Collection, Iterator
from enum import Enum
from typing import Any, NamedTuple

from modelsaw.finder import LONG, searchable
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
SHOWN_PARTS = 40  # A view shows at most this many items of one field's value.
MAX_NAME_PARTS = 3  # A record nested deeper than `user.address.city` is one field.
A_NAME = re.compile(r"[A-Za-z_]{1,15}")


@dataclasses.dataclass(frozen=True, repr=False)
class Field:
    """One field of a context.

    `texts` are the strings to search a request for. `shown` is the value as a view prints it, and
    the view must still mask any secret inside it.
    """

    name: str
    shown: str
    texts: tuple[str, ...]
    secret: bool
    secrets: tuple[str, ...]  # The secret text that it holds.
    # The texts that change only if some code changes them. A client or a database row also
    # changes by itself, as it loads values.
    steady: tuple[str, ...] = dataclasses.field(compare=False)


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
        texts, secrets, steady = [], [], []
        is_named = sounds_secret(name) or name in named
        for simple, where in _simple_values(value, place, is_named, named, objects_read):
            text = text_of(simple)
            if text is None:
                continue
            within = secrets_within(text)
            if 0 < where.secret_from <= len(text) and text not in NO_SECRET:
                within.append(text)
            secrets += within
            texts += [text] if where.is_data else within
            if where.is_data and issubclass(type(simple), Enum) and searchable(simple.name or ""):
                texts.append(simple.name)  # A prompt may hold either its value or its name.
            if where.is_steady:
                steady.append(text)
        if place.is_data or secrets:
            shown = MASK if secret else literal(value, named, SHOWN_PARTS)
            name = name if path else "context"
            found.append(Field(name, shown, tuple(texts), secret, tuple(secrets), tuple(steady)))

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


def _simple_values(
    value: Any,
    place: Place,
    is_named: bool,
    named: Collection[str],
    objects_read: set[tuple[Contents, Place]],
) -> Iterator[tuple[Any, Place]]:
    """Those inside one field. All fields share `objects_read`, so that a client is read once."""
    waiting, data_read = [(value, place, is_named)], set[tuple[Contents, Place]]()
    while waiting:
        value, place, is_named = waiting.pop()
        already = data_read if place.is_data else objects_read
        if type(value) is not Contents:
            yield value, place
        elif (value, place) not in already:
            already.add((value, place))
            if place.secret_from:
                yield from ((key, place) for key in secret_dict_keys(value))
            for part, where in reversed(_parts(value, place, named, is_named)):
                # A reference back is not followed. If 1,000 users each refer to their company,
                # every user would seem to hold the values of all the others.
                if type(part.value) is not Contents or part.value.level > value.level:
                    waiting.append((part.value, where, part.secret and sounds_secret(part.name)))
