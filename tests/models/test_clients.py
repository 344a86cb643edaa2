"""What `helpers.models.clients` assumes of each provider. No test here makes a request."""

import os

import pytest
from langchain.chat_models import init_chat_model

from helpers.models import clients


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "deepseek", "anthropic", "google_genai"])
@pytest.mark.thorough
def test_a_models_address_and_http_client_are_found(provider, closed_port):
    url = f"http://127.0.0.1:{closed_port}"
    model = init_chat_model("any", model_provider=provider, api_key="none", base_url=url)
    assert clients.address(model).startswith(url)
    if provider != "google_genai":
        assert "request" in clients.http_client(model).event_hooks
        assert hasattr(clients.async_http_client(model), "aclose")


def test_an_unknown_kind_of_model_has_neither():
    assert clients.address(object()) is None and clients.http_client(object()) is None


def test_the_environment_is_put_back_after_a_failure(monkeypatch):
    monkeypatch.setenv("WAS_EMPTY", "")
    monkeypatch.setenv("WAS_SET", "old")
    before = dict(os.environ)
    changes = {"WAS_EMPTY": "new", "WAS_SET": None, "WAS_UNSET": "new"}
    with pytest.raises(KeyError), clients.environment(changes):
        assert {name: os.getenv(name) for name in changes} == changes
        raise KeyError
    assert dict(os.environ) == before
