"""The language of all that a person reads. It needs only the standard library."""

import os
from gettext import NullTranslations, translation
from pathlib import Path

LANGUAGES = ("en", "zh")
_code = "zh" if os.environ.get("COURSE_LANG", "").strip().lower().startswith("zh") else "en"


def set_language(code: str) -> None:
    """Choose "en" or "zh" for this process. It outranks the variable COURSE_LANG."""
    global _code
    if code not in LANGUAGES:
        raise ValueError(_('The language must be "en" or "zh", not {code!r}.').format(code=code))
    _code = code


def current() -> str:
    return _code


class Catalogue(dict[str, NullTranslations]):
    """The translations in a package's `locale` folder, each read when it is first needed."""

    def __init__(self, domain: str, package: Path) -> None:
        self.domain, self.folder = domain, package / "locale"

    def __missing__(self, code: str) -> NullTranslations:
        self[code] = translation(self.domain, self.folder, [code], fallback=code == "en")
        return self[code]

    def gettext(self, text: str) -> str:
        return text if _code == "en" else self[_code].gettext(text)

    def ngettext(self, one: str, many: str, count: int) -> str:
        return self[_code].ngettext(one, many, count)


def N_(text: str) -> str:
    """Marks a text in a table, which is translated later, when it is shown."""
    return text


_catalogue = Catalogue("modelsaw", Path(__file__).parent)
_, ngettext = _catalogue.gettext, _catalogue.ngettext
