"""What the course has to know about the HTTP clients under the providers' models.

No provider promises any of this, so `tests/models/test_clients.py` checks it after an upgrade.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from operator import attrgetter
from threading import RLock
from typing import Any

from helpers.models.proxies import proxy_variables

# Where the models of OpenAI, then Anthropic and Ollama, and then Google keep each thing.
CLIENT = "root_client._client", "_client._client", "client._api_client._httpx_client"
ASYNC_CLIENT = (
    "root_async_client._client",
    "_async_client._client",
    "client._api_client._async_httpx_client",
)
ADDRESS = "root_client.base_url", "_client._client.base_url", "base_url"
# langchain-openai would end an async stream after 120 s of silence, whatever COURSE_TIMEOUT says.
NO_CHUNK_TIMEOUT = {"LANGCHAIN_OPENAI_STREAM_CHUNK_TIMEOUT_S": "0"}

# Hold this while reading os.environ, which `environment` changes while it builds a client.
environment_lock = RLock()


def find(model: object, paths: tuple[str, ...]) -> Any:
    """The attribute at the first of these dotted paths that the model has, or else None."""
    for path in paths:
        with suppress(AttributeError):
            return attrgetter(path)(model)
    return None


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Make these the only environment variables while a client is built, since it reads them."""
    with environment_lock:
        before = dict(os.environ)
        try:
            _set_environment(variables | NO_CHUNK_TIMEOUT)
            os.environ.update(proxy_variables())
            yield
        finally:
            _set_environment(before)


def _set_environment(variables: dict[str, str]) -> None:
    # Only what differs is touched, because other Python threads may be reading the rest.
    for name in os.environ.keys() - variables:
        del os.environ[name]
    os.environ.update(variables.items() - os.environ.items())


class Attempts:
    """What happens over HTTP while a client makes one request, with its retries."""

    def __init__(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.last_response: Any = None  # None while an attempt has had no answer.

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())


current_attempts: ContextVar[Attempts | None] = ContextVar("attempts", default=None)


def _before(request: object) -> None:
    if attempts := current_attempts.get():
        if not attempts.seconds_left:
            # Nobody would read this retry's reply, and it would still cost money.
            raise TimeoutError
        attempts.last_response = None


def _after(response: object) -> None:
    if attempts := current_attempts.get():
        attempts.last_response = response


async def _async_before(request: Any) -> None:
    # A connection belongs to one event loop, and a notebook, a form and a server each have their
    # own. So none is kept for the next request.
    request.headers["Connection"] = "close"
    _before(request)


async def _async_after(response: object) -> None:
    _after(response)


def follow_attempts(model: object) -> None:
    """Add httpx's event hooks to a model's clients. Models may share one, which gets them once.

    A client does not say why it is waiting, or that it was sent a web page. It also goes on
    retrying after the course has stopped waiting. The hooks let the course see and prevent that.

    Call this inside `environment`, because Anthropic's clients are built when first looked at.
    """
    for paths, before, after in (
        (CLIENT, _before, _after),
        (ASYNC_CLIENT, _async_before, _async_after),
    ):
        hooks = getattr(find(model, paths), "event_hooks", None)
        if hooks and before not in hooks["request"]:
            hooks["request"].append(before)
            hooks["response"].append(after)
