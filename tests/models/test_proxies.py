"""A model on this machine is reached directly, whatever proxy the shell names."""

import asyncio
import os

import pytest

from helpers import get_model
from tests.support.server import KEY


@pytest.mark.parametrize(("name", "scheme"), [("http_proxy", "http"), ("all_proxy", "socks5")])
@pytest.mark.parametrize("provider", ["deepseek", "openai"])
def test_a_local_server_is_not_asked_through_the_proxy(
    name, scheme, provider, env_file, server, closed_port, monkeypatch
):
    local = f"COURSE_MODEL=openai:local-model\nOPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}"
    env_file.write_text(server.settings if provider == "deepseek" else local)
    for each in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(each)
    monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{closed_port}")

    model = get_model()
    assert model.invoke("Hello.").text and asyncio.run(model.ainvoke("Hello.")).text
    assert len(server.requests) == 2 and "no_proxy" not in os.environ
