"""Keeping secrets, and control characters, out of anything that is shown."""

import re
from collections.abc import Iterable
from functools import cached_property

from pydantic import ValidationError

from modelsaw.finder import Finder, merged
from modelsaw.language import _
from modelsaw.values import MASK, Field

# One line each: control characters, which a terminal obeys; characters that reorder or hide text;
# and surrogates, which UTF-8 cannot encode.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f"
    "\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f"
    "\ud800-\udfff]"
)


class Secrets:
    """The texts that must not be shown. Every view passes what it shows through `mask`."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = frozenset(texts)

    @cached_property
    def finder(self) -> Finder:
        return Finder(secrets=self.texts)

    @classmethod
    def of(cls, fields: Iterable[Field]) -> "Secrets":
        return cls(text for field in fields for text in field.secrets)

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.texts | other.texts)

    def mask(self, text: str, limit: int | None = None) -> str:
        if not limit or len(text) <= limit:
            if text.isprintable() and not (self.texts and self.finder.matches(text)):
                return text
            return self.part(text, 0, len(text))
        more = _(" ... (shortened: {size:,} characters, all kept in the Run)")
        return self.part(text, 0, limit) + more.format(size=len(text))

    def part(self, text: str, start: int, end: int) -> str:
        """Mask `text[start:end]`. It searches the whole text, in case a cut splits a secret."""
        shown, at = "", start
        for first, last in merged(self.finder.matches(text)):
            if max(first, start) < min(last, end):
                shown, at = shown + text[at:first] + MASK, last
        shown = (shown + text[at:end]).replace("\r\n", "\n")
        return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], shown)


def describe(error: BaseException) -> str:
    """An exception in one line or a few, with no traceback."""
    try:
        if isinstance(error, ValidationError):
            # Pydantic's own message quotes the input, which may hold secrets, so build one without
            # it.
            problems = [(".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()]
            text = "; ".join(f"{name}: {why}" if name else why for name, why in problems)
        else:
            text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
