"""Makes up other values for a field of a context, for `trace()` to try."""

import datetime
import re
import string
from contextlib import suppress
from decimal import Decimal
from enum import Flag
from pathlib import PurePath
from typing import Any, get_args
from uuid import UUID

from pydantic import AnyUrl, SecretBytes, SecretStr

from modelsaw.contexts import unwrap, values_of
from modelsaw.finder import PLACEHOLDER

SEQUENCES = (list, tuple, set, frozenset)
# Paths and addresses are never made up, because a tool would really open them.
LOCATION = re.compile(
    r"\S*://|[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|[^\s@]+\.[A-Za-z]\w{1,6}(:\d+)?(/\S*)?$"
)
LOCATION_NAME = re.compile(
    r"(path|dir|directory|folder|file|url|uri|host|endpoint|database|dsn)s?$"
)
ALPHABETS = string.ascii_lowercase, string.ascii_uppercase, string.digits
ROTATED = str.maketrans("".join(ALPHABETS), "".join(each[3:] + each[:3] for each in ALPHABETS))
SECRET_LETTERS, SECRET_DIGITS = "qzxjvkw", "7391584"
SECRET_UUID = UUID("7f3a91c5-8e4b-4d26-b7a3-915c84e2d6f0")


def choices(value: Any, hint: Any) -> list[Any] | None:
    """Every other value of a bool, a `Literal` or an enum. None for any other type.

    For a list of such values, each choice is the list with one value added or removed.
    """
    if type(value) in SEQUENCES:
        item_hint = (*get_args(unwrap(hint)[0]), Any)[0]
        items = values_of(item_hint)
        return [_toggled(value, item) for item in items] if items else None
    every = values_of(hint) or values_of(type(value))
    return [each for each in every if each != value] if every else None


def _toggled(values: Any, item: Any) -> Any:
    toggled = [each for each in values if each != item] if item in values else [*values, item]
    return type(values)(toggled)


def are_all_values(value: Any, hint: Any) -> bool:
    """Whether `choices` leaves out no value that the field's type allows."""
    # `choices` does not try every combination of these.
    if type(value) in SEQUENCES or isinstance(value, Flag):
        return False
    return hint is Any or values_of(hint) is not None


def is_a_location(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return bool(LOCATION.match(value) or LOCATION_NAME.search(name.lower()))
    if type(value) in SEQUENCES:
        return any(is_a_location(name, item) for item in value)
    if isinstance(value, SecretStr):
        return is_a_location(name, value.get_secret_value())
    return isinstance(value, PurePath | AnyUrl) or (value is None and is_a_location(name, ""))


def invented(value: Any, hint: Any) -> list[Any]:
    """Made-up values of the same type, to try in turn until the context's class accepts one."""
    if value is None:
        return [each for each in ("other", 37, 37.5) if type(each) is unwrap(hint)[0]]
    if isinstance(value, UUID):
        return [UUID(int=value.int ^ (2**128 - 2**80 + 2**48 - 1))]
    if isinstance(value, str):
        return _texts(value)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return [value * 2 + 37, value + 1, value - 1, value / 2]
    if isinstance(value, datetime.date):
        return [value + datetime.timedelta(days=400, hours=5)]
    if type(value) in SEQUENCES and value:
        firsts = [(choices(item, Any) or invented(item, Any))[:1] for item in value]
        return [type(value)(first for (first,) in firsts)] if all(firsts) else []
    return []


def _texts(value: str) -> list[str]:
    """Text of the same shape with no word in common. A template keeps its placeholders."""
    with suppress(ValueError):
        return [str(invented(UUID(value), UUID)[0])]
    with suppress(ValueError):
        moment = datetime.datetime.fromisoformat(value)
        return [invented(moment, Any)[0].isoformat(value[10:11] or "T")[: len(value)]]
    pieces = re.split(f"({PLACEHOLDER.pattern})", value)
    for n in range(0, len(pieces), 2):
        shifted = (chr(ord(c) + 1) if c > "\x7f" and c.isalpha() else c for c in pieces[n])
        pieces[n] = "".join(shifted).translate(ROTATED)
    other = "".join(pieces)
    return [text for text in (other + ("7" if other.isdigit() else "x"), other) if text != value]


def invented_secret(value: Any, hint: Any) -> list[Any]:
    """Like `invented`, but for a secret.

    An error message may show a made-up value, so nothing is taken from the real secret except its
    type and its length.
    """
    if isinstance(value, SecretStr | SecretBytes):
        return [type(value)(each) for each in invented_secret(value.get_secret_value(), Any)]
    if isinstance(value, bytes):
        return [text.encode() for text in _secret_texts(SECRET_LETTERS, len(value))]
    if isinstance(value, str):
        with suppress(ValueError):
            UUID(value)
            return [str(SECRET_UUID)]
        return _secret_texts(SECRET_DIGITS if value.isdigit() else SECRET_LETTERS, len(value))
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return [type(value)(text) for text in _secret_texts(SECRET_DIGITS, len(f"{value:.0f}"))]
    if isinstance(value, UUID):
        return [SECRET_UUID]
    if isinstance(value, datetime.date):
        return [type(value)(1973, 9, 15)]
    if type(value) is dict or type(value) in SEQUENCES:
        return _secret_collections(value)
    return invented(None, hint) if value is None else []


def _secret_texts(alphabet: str, length: int) -> list[str]:
    """Made-up secrets. The first is longer, to detect code that reveals a secret's length."""
    text = alphabet * (length // len(alphabet) + 1)
    return [text[: length + 1], text[:length], text[::-1][:length]]


def _secret_collections(value: Any) -> list[Any]:
    items = value.values() if type(value) is dict else value
    others = [
        [] if type(item) in (dict, *SEQUENCES) else invented_secret(item, Any) for item in items
    ]
    if not others or not all(others):
        return []
    if type(value) is dict:  # The keys may be secrets too, so replace them.
        return [{f"{SECRET_LETTERS}{number}": each[0] for number, each in enumerate(others)}]
    return [type(value)(each[0] for each in others)]
