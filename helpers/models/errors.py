"""The two errors that the models raise. Each message gives the cause and the next step."""


class SettingsError(ValueError):
    """The settings do not describe a model that can be used."""


class ModelError(RuntimeError):
    """A model gave no usable reply."""
