"""The two errors that the models raise. Each message gives the cause and the next step."""

from helpers.modelsaw.experiments.scripted import ModelError

__all__ = ["ModelError", "SettingsError"]


class SettingsError(ValueError):
    """The settings do not describe a model that can be used."""
