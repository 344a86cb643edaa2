"""The words of the course's own parts, in the language that was chosen."""

from pathlib import Path

from helpers.modelsaw.language import N_, Catalogue, current, set_language

__all__ = ["N_", "_", "current", "set_language"]

_ = Catalogue("course", Path(__file__).parent).gettext
