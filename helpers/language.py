"""The words of the course's own parts, in the language that was chosen."""

import gettext

_catalogue = gettext.NullTranslations()
_, ngettext = _catalogue.gettext, _catalogue.ngettext


def N_(text: str) -> str:
    """Marks a text in a table, which is translated later, when it is shown."""
    return text
