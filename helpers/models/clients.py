"""What the course has to know about the HTTP clients under the providers' models.

No provider promises any of this, so `tests/models/test_clients.py` checks it after an upgrade.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any

from helpers.models.proxies import direct_to_loopback

# Hold this while reading os.environ, which `environment` changes while it builds a client.
environment_lock = RLock()


@contextmanager
def environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Change environment variables while a client is built, since it reads its settings from them.

    None removes a variable. A client built here also bypasses any proxy for this machine's address.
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
    """Build Anthropic's lazy clients now, while the environment variables are still set."""
    for name in "_client", "_async_client":
        getattr(model, name, None)


def http_client(model: Any) -> Any:
    """The httpx client under a provider's model, or None if it is kept somewhere else."""
    return _httpx_client(model, "root_client._client", "_client._client")


def async_http_client(model: Any) -> Any:
    return _httpx_client(model, "root_async_client._client", "_async_client._client")


def _httpx_client(model: Any, *paths: str) -> Any:
    found = (_attribute(model, path) for path in paths)
    return next((client for client in found if hasattr(client, "event_hooks")), None)


def address(model: Any) -> str | None:
    """Where a provider's model will send its requests."""
    for path in "root_client.base_url", "anthropic_api_url", "_client._client.base_url", "base_url":
        if found := _attribute(model, path):
            return str(found)
    return None
