"""What happens over HTTP while a provider's client makes one request, with its retries.

A client does not say why it is waiting, or that it was sent a web page. It also goes on retrying
after the course has stopped waiting. httpx's event hooks let the course see and prevent that.
"""

import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from helpers.models.clients import async_http_client, http_client


@dataclass
class Attempts:
    deadline: float  # By `time.monotonic()`.
    last_response: Any = None  # None while an attempt has had no answer.

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())


current: ContextVar[Attempts | None] = ContextVar("attempts", default=None)


def _before(request: object) -> None:
    if attempts := current.get():
        if not attempts.seconds_left:
            # The deadline has passed, so nobody would read this retry's reply, and it would still
            # cost money.
            raise TimeoutError
        attempts.last_response = None


def _after(response: object) -> None:
    if attempts := current.get():
        attempts.last_response = response


async def _async_before(request: Any) -> None:
    # A connection belongs to one event loop, and a notebook, a form and a server each have their
    # own. So none is kept for the next request.
    request.headers["Connection"] = "close"
    _before(request)


async def _async_after(response: object) -> None:
    _after(response)


def follow_attempts(model: Any) -> None:
    """Add the hooks to a model's clients. Models may share a client, which gets them once."""
    for client, before, after in (
        (http_client(model), _before, _after),
        (async_http_client(model), _async_before, _async_after),
    ):
        if client and before not in client.event_hooks["request"]:
            client.event_hooks["request"].append(before)
            client.event_hooks["response"].append(after)
