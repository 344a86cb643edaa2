"""The errors that the models raise. Each message gives the cause and the next step."""

from modelsaw.models import ModelError

__all__ = ["ModelError", "SettingsError"]


class SettingsError(ValueError):
    """The settings do not describe a model that can be used."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The cause is in the settings, and not in any line of code."""
        return [f"{type(self).__name__}: {self}"]


class RetiredModel(UserWarning):
    """The settings name a model that has a successor."""
