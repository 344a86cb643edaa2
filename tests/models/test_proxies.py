"""A server on this machine is reached directly, whatever proxy the shell names."""

import asyncio
import os

import httpx
import httpx2
import pytest
from fastapi import FastAPI

from helpers import deepseek_model, get_model, serve
from helpers.models.proxies import proxy_variables
from tests.models.ways import each_provider, each_way, failure
from tests.support.server import KEY

SETTINGS = [
    {"http_proxy": "http://{proxy}"},
    {"all_proxy": "socks5://{proxy}"},
    {"all_proxy": "socks://{proxy}/", "no_proxy": "localhost,127.0.0.0/8,::1"},  # GNOME's.
    {"ALL_PROXY": "socks://{proxy}"},
    {"http_proxy": "http://{proxy}", "NO_PROXY": "127.0.0.1,localhost,[::1]"},
    {"no_proxy": "[::1], [::1]:8080, ::1/128, fe80::/10"},
]
each_setting = pytest.mark.parametrize("variables", SETTINGS, ids=str)


@each_setting
@each_provider
def test_a_local_model_is_not_asked_through_the_proxy(variables, settings, env_file, server, shell):
    env_file.write_text(settings.format(url=server.url))
    shell(variables)
    before = dict(os.environ)
    model = get_model()
    assert model.invoke("Hello.").text and asyncio.run(model.ainvoke("Hello.")).text
    assert len(server.requests) == 2 and dict(os.environ) == before


@each_setting
def test_a_lessons_server_is_reached_by_both_clients(variables, shell):
    shell(variables)
    app = FastAPI()
    app.get("/")(lambda: "direct")
    url = serve(app).url
    assert httpx.get(url).json() == httpx2.get(url).json() == "direct"


def test_another_host_still_goes_through_the_proxy(shell):
    shell({"all_proxy": "socks://proxy.invalid:7890/", "no_proxy": ".corp.invalid:80,[::1]"})
    assert proxy_variables() == {
        "all_proxy": "socks5://proxy.invalid:7890/",
        "no_proxy": ".corp.invalid:80,::1,127.0.0.1,localhost",
    }


@each_way
def test_a_proxy_that_wants_a_password_for_https_is_named(way, server, shell):
    shell({"https_proxy": server.url.removesuffix("/v1")})
    model = deepseek_model(api_key=KEY, base_url="https://model.invalid/v1", max_retries=0)
    assert "your proxy asks you to sign in" in failure(way, model)
