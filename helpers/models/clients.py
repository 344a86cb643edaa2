"""What the course has to know about the HTTP clients under the providers' models.

No provider promises any of this, so `tests/models/test_clients.py` checks it after an upgrade.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any

from helpers.models.proxies import direct_to_loopback

# Hold this to read the variables, or you may see those of a client that is being built.
environment_lock = RLock()


@contextmanager
def environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Change the variables while a client is built, since clients read them for themselves.

    None removes a variable. Such a client never asks a proxy for a server on this machine.
    """
    with environment_lock, _changed(changes), _changed(direct_to_loopback()):
        yield


@contextmanager
def _changed(changes: Mapping[str, str | None]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in changes}
    try:
        _set_variables(changes)
        yield
    finally:
        _set_variables(before)


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _attribute(model: Any, path: str) -> Any:
    """The attribute at a dotted path, or None if there is none."""
    found = model
    for name in path.split("."):
        found = getattr(found, name, None)
    return found


def build_clients(model: Any) -> None:
    """Anthropic's model would build each client at its first use, from the variables then set."""
    for name in "_client", "_async_client":
        getattr(model, name, None)


def http_client(model: Any) -> Any:
    """The httpx client under a provider's model, or None if it is kept somewhere else."""
    for path in "root_client._client", "_client._client":
        client = _attribute(model, path)
        if hasattr(client, "event_hooks"):
            return client
    return None


def address(model: Any) -> str | None:
    """Where a provider's model will send its requests."""
    for path in "root_client.base_url", "anthropic_api_url", "_client._client.base_url", "base_url":
        if found := _attribute(model, path):
            return str(found)
    return None
