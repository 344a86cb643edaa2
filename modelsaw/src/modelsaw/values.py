"""A value's fields, which of them are secret, and the value as text."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, get_args
from urllib.parse import unquote

from langchain_core.messages import BaseMessage

from modelsaw.finder import LONG, searchable
from modelsaw.walk import (
    SECRET_HINT,
    SECRET_TYPES,
    Contents,
    Shape,
    declared,
    is_simple,
    kind_of,
    layout_of,
    look_inside,
    read,
)

# These words mean a secret wherever they appear in a name, as in `password_hash`.
ANYWHERE = re.compile(
    r"_(passwords?|passwd|pwd|passphrase|passcode|secrets?|credentials?|authorization|cookies?"
    r"|token|jwt|bearer|[cx]srf|sessionid|(api|private|access)_?key|[a-z]+(token|password|secret))_"
)
# These mean a secret only at the end of a name, so `auth_provider` and `key_account` are not
# secrets.
AT_THE_END = re.compile(r"_(keys?|auth|pass|creds|signature|tokens)_$")
NOT_A_CREDENTIAL = re.compile(r"_(public|sort|cache|primary|foreign|partition)_keys?_$")
PASSWORD_IN_URL = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
SETTING_IN_TEXT = re.compile(r"(?:^|[?&; ])([A-Za-z_-]{3,40})=([^\s&;]+)")


def _words(name: str) -> str:
    """Split a name into lower-case words: `clientSecret2` becomes `_client_secret_`."""
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub("[^a-z]+", "_", f"_{spaced.lower()}_")


@lru_cache(maxsize=1024)
def sounds_secret(name: str) -> bool:
    """Whether a name suggests a secret. `api_token` does, and `author` and `secretary` do not."""
    words = _words(name)
    if NOT_A_CREDENTIAL.search(words):
        return False
    return bool(ANYWHERE.search(words) or AT_THE_END.search(words))


def is_clearly_secret(name: str) -> bool:
    """Whether a name can hardly mean anything else. `api_key` is such a name, and `key` is not."""
    return bool(ANYWHERE.search(_words(name)))


def is_secret_by_name(name: str, value: Any) -> bool:
    if value is None or type(value) is bool or not sounds_secret(name):
        return False
    if type(value) in (int, float):  # `max_tokens` and `token_limit` are counts.
        last_word = _words(name).split("_")[-2]
        return sounds_secret(last_word) and last_word not in ("tokens", "keys")
    return True


def secrets_within(text: str) -> list[str]:
    """Secrets inside a URL or a connection string: its password, and settings like `token=...`."""
    found = PASSWORD_IN_URL.findall(text) if "://" in text else []
    if "=" in text:
        for name, value in SETTING_IN_TEXT.findall(text):
            if sounds_secret(name) and "{" not in value:  # "{token}" is only a placeholder.
                found.append(value)
    return [*found, *map(unquote, found)]


MASK = "[secret]"


class Member(NamedTuple):
    """One field of a record, or one entry of a dict."""

    name: str
    value: Any
    secret: bool


def secret_keys(schema: Any, depth: int = 0) -> frozenset[str]:
    """The keys that hold secrets when the context for this schema is passed as a dict."""
    if not isinstance(schema, type) or depth > 3:
        return frozenset()
    keys = {name for name, secret in declared(schema).items() if secret}
    for name, field in getattr(schema, "model_fields", {}).items():
        if name in keys and field.alias:
            keys.add(field.alias)
    for name, hint in getattr(schema, "__annotations__", {}).items():
        if SECRET_HINT.search(str(hint)):
            keys.add(name)
        for inner in hint, *get_args(hint):
            if isinstance(inner, type):
                keys |= secret_keys(inner, depth + 1)
    return frozenset(keys)


def member(kind: type, key: Any, value: Any, named: Collection[str] = ()) -> Member:
    """An item or attribute of an object of this class. `named` lists more names of secrets."""
    name = "" if key is None else text_of(key) or "?"
    secret = (
        declared(kind).get(name, False)
        or name in named
        or issubclass(kind_of(value), SECRET_TYPES)
        or is_secret_by_name(name, value)
    )
    return Member(name, value, secret)


def members(value: Any, named: Collection[str] = ()) -> list[Member]:
    """The fields of a record, or the entries of a mapping. Any other value has none."""
    return [member(kind_of(value), *each, named) for each in _named_items(value)]


def values_by_name(context: Any) -> dict[str, Any]:
    return {text_of(key) or "?": part for key, part in _named_items(context, is_context=True)}


def _named_items(value: Any, is_context: bool = False) -> list[tuple[Any, Any]]:
    contents = look_inside(value, is_context)
    return contents.items if contents.shape in (Shape.RECORD, Shape.MAPPING) else []


def text_of(value: Any) -> str | None:
    """A simple value as it would appear in a message."""
    kind = type(value)
    if issubclass(kind, Enum):
        return text_of(value.value) or value.name
    if issubclass(kind, str):
        return str.__str__(value)
    if issubclass(kind, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    with suppress(ValueError):  # Python refuses to write a number of thousands of digits.
        return str(value) if is_simple(value) else None
    return None


MAX_DEPTH = 6  # Lists and records that are nested deeper than this are not shown.
MAX_DUMPED_DEPTH = 100  # Anything deeper counts as unread.
OF_A_MESSAGE = {
    "content",
    "name",
    "additional_kwargs",
    "response_metadata",
    "tool_calls",
    "artifact",
}


def literal(value: Any, named: Collection[str] = (), most: int = 2000) -> str:
    """A value as Python would write it, with no secret or memory address, cut at `most` items."""
    if is_simple(value):
        return _simple_literal(value)
    parts_left = most

    def written(value: Any, outer: tuple[Contents, ...]) -> str:
        nonlocal parts_left
        parts_left -= 1
        if type(value) is not Contents:
            return _simple_literal(value)
        if value.shape is Shape.SECRET:
            return MASK
        if value in outer or len(outer) > MAX_DEPTH or parts_left <= 0:
            return "..."
        if value.shape is Shape.OBJECT:
            return f"<{value.kind.__name__}>"
        form = {Shape.MAPPING: "{0!r}: {1}", Shape.RECORD: "{0}={1}"}.get(value.shape, "{1}")
        items, room = [], parts_left
        for key, part in value.items[: room + 1]:
            name, part, secret = member(value.kind, key, part, named)
            items.append(form.format(name, MASK if secret else written(part, (*outer, value))))
        if issubclass(value.kind, set | frozenset):
            items.sort()
        if len(items) > room:
            items[room:] = ["..."]
        return _in_brackets(value, items)

    return written(read(value), ())


def _simple_literal(value: Any) -> str:
    kind = type(value)
    if issubclass(kind, Enum):
        return f"{kind.__name__}.{value.name}"
    if kind is bytes:
        return repr(value)
    text = text_of(value)
    if text is None:
        return f"<{kind.__name__}>"
    return text if value is None or issubclass(kind, int | float) else repr(text)


def _in_brackets(value: Contents, items: list[str]) -> str:
    inside = ", ".join(items)
    if value.shape is Shape.MAPPING or issubclass(value.kind, set | frozenset):
        return f"{{{inside}}}"
    if issubclass(value.kind, list):
        return f"[{inside}]"
    if value.kind is tuple:
        return f"({inside},)" if len(items) == 1 else f"({inside})"
    return f"{value.kind.__name__}({inside})"


def dump(value: Any, unread: set[str] | None = None) -> str:
    """A value as text, with its secrets unmasked. Each object in it is written once.

    Only plain data is written in full. The class of any other object is added to `unread`.
    """
    classes, done = set() if unread is None else unread, set()

    def written(value: Any, depth: int) -> str:
        if type(value) is not Contents:
            return text_of(value) or ""
        is_too_deep = depth > MAX_DUMPED_DEPTH
        if is_too_deep or value.is_cut_short or value.attributes or value.shape is Shape.OBJECT:
            classes.add(value.kind.__name__)
        if is_too_deep or value in done:
            return "..."
        done.add(value)
        if issubclass(value.kind, BaseMessage):
            parts = (written(part, depth + 1) for name, part in value.items if name in OF_A_MESSAGE)
            return " ".join(text for text in parts if text not in ("", "None", "[]", "{}"))
        if value.shape in (Shape.SEQUENCE, Shape.SECRET):
            items = [written(item, depth + 1) for _key, item in value.items]
            if issubclass(value.kind, set | frozenset):
                items.sort()
            return items[0] if value.shape is Shape.SECRET else f"[{', '.join(items)}]"
        pairs = value.items + [each for each in value.attributes if not each[0].startswith("_")]
        items = [written(key, depth + 1) + ": " + written(item, depth + 1) for key, item in pairs]
        return "{" + ", ".join(items) + "}"

    return written(read(value), 0)


NO_SECRET = ("", "None", "True", "False")
SHORT = 3  # A shorter text, such as 1, turns up everywhere.
SHOWN_PARTS = 40  # A view shows at most this many items of one field's value.
MAX_NAME_PARTS = 3  # A record nested deeper than `user.address.city` is one field.
A_NAME = re.compile(r"[A-Za-z_]{1,15}")


class Field(NamedTuple):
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
    steady: tuple[str, ...]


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
        if is_record and not secret and value in opened and value.level < len(path):
            return  # A reference back, as from a user to their company. It is listed already.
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

    parts = []
    if contents.shape is Shape.SECRET:
        return [(Member("", contents.items[0][1], True), place._replace(secret_from=1))]
    among_items = place._replace(
        secret_from=place.secret_from and max(place.secret_from, SHORT),
        is_steady=place.is_steady and not layout_of(contents.kind).has_descriptors,
    )
    for key, value in contents.items:
        parts.append(judged(member(contents.kind, key, value, named), among_items))
    for name, value in contents.attributes:
        # The attributes of a secret object are secret too, but not those of the objects in it.
        # `repr=False` often only keeps a client from being printed, so its short texts are left.
        is_secret = place.secret_from and (place.is_data or is_named)
        secret_from = (SHORT if is_named else LONG) if is_secret else 0
        is_private = place.is_private or name.startswith("_")
        part = member(contents.kind, name, value, named)
        parts.append(judged(part, Place(secret_from, False, False, is_private)))
    return parts


def secret_dict_keys(value: Any) -> list[str]:
    """The keys of a secret dict that look like tokens, and not like names such as `username`."""
    names = values_by_name(value) if issubclass(kind_of(value), Mapping) else ()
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
    waiting = [(value, place, is_named)]
    data_read: set[tuple[Contents, Place]] = set()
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
