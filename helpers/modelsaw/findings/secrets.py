"""Keeping secrets, and control characters, out of anything that is shown."""

import re
from collections.abc import Iterable

from pydantic import ValidationError

from ..record.context import MASK, Field
from .search import LONG, Finder

# A terminal would obey the first kind, and the second cannot be written as UTF-8.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Secrets:
    """All that must not be shown. Every view takes one, and passes each text through `mask`."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = secrets = frozenset(texts)
        # A short secret is masked only as a whole word, or "a" would blank half of the text.
        long = Finder((secret for secret in secrets if len(secret) >= LONG), whole_words=False)
        short = Finder(secret for secret in secrets if len(secret) < LONG)
        self.finders = [finder for finder in (long, short) if finder.needles]

    @classmethod
    def of(cls, fields: Iterable[Field]) -> "Secrets":
        return cls(text for field in fields for text in field.secrets)

    def __or__(self, other: "Secrets") -> "Secrets":
        return self if other.texts <= self.texts else Secrets(self.texts | other.texts)

    def mask(self, text: str, limit: int | None = None) -> str:
        size = len(text)
        for finder in self.finders:  # Before the cut, which could leave half of a secret.
            text = MASK.join(finder.split(text)[::2])
        if limit and len(text) > limit:
            text = f"{text[:limit]} ... (shortened: {size:,} characters, all kept in the Run)"
        return UNPRINTABLE.sub(lambda m: ascii(m[0])[1:-1], text.replace("\r\n", "\n"))


def describe(error: BaseException) -> str:
    """An exception in one line or a few, with no traceback."""
    try:
        if isinstance(error, ValidationError):  # Its own text quotes the input, secrets and all.
            problems = [(".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()]
            text = "; ".join(f"{name}: {why}" if name else why for name, why in problems)
        else:
            text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
