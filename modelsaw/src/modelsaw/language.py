"""The language of the library's messages and views. This module needs only the standard library."""

import os
from functools import cache
from gettext import NullTranslations, translation
from pathlib import Path

LANGUAGES = ("en", "zh")
_code = "zh" if os.environ.get("COURSE_LANG", "").strip().lower().startswith("zh") else "en"


def set_language(code: str) -> None:
    """Choose "en" or "zh" for this process. This overrides the environment variable COURSE_LANG."""
    global _code
    if code not in LANGUAGES:
        raise ValueError(_('The language must be "en" or "zh", not {code!r}.').format(code=code))
    _code = code


def get_language() -> str:
    """The language in use: "en" or "zh"."""
    return _code


@cache
def _catalogue(code: str) -> NullTranslations:
    return translation(
        "modelsaw", Path(__file__).with_name("locale"), [code], fallback=code == "en"
    )


def _(text: str) -> str:
    return text if _code == "en" else _catalogue(_code).gettext(text)


def ngettext(one: str, many: str, count: int) -> str:
    return _catalogue(_code).ngettext(one, many, count)


def N_(text: str) -> str:
    """Mark a constant for translation. `_()` translates it later, when it is shown."""
    return text
