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
    assert str(clients.find(model, clients.ADDRESS)).startswith(url)
    assert "request" in clients.find(model, clients.CLIENT).event_hooks
    assert hasattr(clients.find(model, clients.ASYNC_CLIENT), "aclose")


def test_an_unknown_kind_of_model_has_neither():
    assert clients.find(object(), clients.ADDRESS + clients.CLIENT) is None


def test_the_environment_is_put_back_after_a_failure(monkeypatch):
    monkeypatch.setenv("WAS_EMPTY", "")
    monkeypatch.setenv("WAS_SET", "old")
    before = dict(os.environ)
    variables = before | {"WAS_EMPTY": "new", "WAS_UNSET": "new"}
    del variables["WAS_SET"]
    with pytest.raises(KeyError), clients.environment(variables):
        assert list(map(os.getenv, ["WAS_EMPTY", "WAS_SET", "WAS_UNSET"])) == ["new", None, "new"]
        raise KeyError
    assert dict(os.environ) == before
