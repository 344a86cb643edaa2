"""Translates the course's messages. The library, `modelsaw`, has a catalogue of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from gettext import NullTranslations, translation
from pathlib import Path

from modelsaw import get_language, set_language

__all__ = ["N_", "_", "get_language", "set_language", "speaking"]


@cache
def _catalogue(code: str) -> NullTranslations:
    return translation("course", Path(__file__).with_name("locale"), [code], fallback=code == "en")


def _(text: str) -> str:
    return _catalogue(get_language()).gettext(text)


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """Use another language for a while."""
    before = get_language()
    set_language(code)
    try:
        yield
    finally:
        set_language(before)


def N_(text: str) -> str:
    """Mark a constant for translation. `_()` translates it later, when it is shown."""
    return text
