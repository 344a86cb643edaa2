"""The errors that the models raise. Each message gives the cause and the next step.

A failed request is a `ModelError`, and also LangChain's error of that kind, so that
`ModelRetryMiddleware` knows whether another try can help.
"""

from langchain_core import exceptions as typed

from modelsaw.models import ModelError

__all__ = ["ModelError", "SettingsError"]


class SettingsError(ValueError):
    """The settings do not describe a model that can be used."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The cause is in the settings, and not in any line of code."""
        return [f"{type(self).__name__}: {self}"]


class RetiredModel(UserWarning):
    """The settings name a model that has a successor."""


class KeyRefused(ModelError, typed.ModelAuthenticationError):
    pass


class NotAllowed(ModelError, typed.ModelPermissionDeniedError):
    pass


class BadRequest(ModelError, typed.ModelInvalidRequestError):
    pass


class NotFound(ModelError, typed.ModelNotFoundError):
    pass


class TooManyRequests(ModelError, typed.ModelRateLimitError):
    pass


class ServerFault(ModelError, typed.ModelAPIError):
    pass


class Unreachable(ModelError, typed.ModelConnectionError):
    pass


class CutOff(ModelError, typed.IncompleteStreamError):
    pass


class Withheld(ModelError, typed.ModelRefusalError):
    pass


class TooLong(ModelError, typed.ContextOverflowError):
    """A deep agent catches this error, and summarises the conversation."""


class TooSlow(ModelError, typed.ModelTimeoutError):
    is_retryable = False  # The request may still be running, and a retry would be billed too.
