"""A key goes only to the address that it was set for, and no error shows it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import deepseek_model, get_model
from helpers.models.errors import SettingsError
from tests.models.ways import WAYS, each_way, failure
from tests.support.server import KEY, serve

pytestmark = pytest.mark.slow
SHELL_KEY = "sk-shell0123456789"
DEEPSEEK = ("deepseek", "DEEPSEEK_API_BASE", "DEEPSEEK_API_KEY")
OPENAI = ("openai:local-model", "OPENAI_BASE_URL", "OPENAI_API_KEY")
ANTHROPIC = ("anthropic:local-model", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
GOOGLE = ("google_genai:local-model", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY")


def providers(*chosen):
    return pytest.mark.parametrize(("model", "address", "key"), chosen)


@pytest.fixture
def write(env_file, monkeypatch):
    """Writes `.env`, with no provider's variables left in the environment."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GOOGLE_", "GEMINI_", "LANGSMITH_GATEWAY")):
            monkeypatch.delenv(name)
    return lambda *lines: env_file.write_text("\n".join(lines))


@each_way
@providers(DEEPSEEK, OPENAI, ANTHROPIC)
def test_an_address_in_the_file_gets_the_files_key_and_nothing_of_the_shells(
    write, server, monkeypatch, way, model, address, key
):
    write(f"COURSE_MODEL={model}", f"{address}={server.url}", f"{key}={KEY}")
    for name in key, "ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID":
        monkeypatch.setenv(name, SHELL_KEY)
    for name in "OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS":
        monkeypatch.setenv(name, f"X-Pass: {SHELL_KEY}")
    before, server.always = dict(os.environ), 401
    assert "environment" not in failure(way, get_model())
    assert KEY in str(server.requests) and SHELL_KEY not in str(server.requests)
    assert dict(os.environ) == before


@providers(DEEPSEEK, OPENAI, ANTHROPIC, GOOGLE)
def test_an_address_in_the_file_needs_a_key_there(write, server, monkeypatch, model, address, key):
    write(f"COURSE_MODEL={model}", f"{address}={server.url}", f"{key}=")
    monkeypatch.setenv(key, SHELL_KEY)
    with pytest.raises(SettingsError, match=f"line 2 sets {address}.* Add {key}=your-key"):
        get_model()


@providers(DEEPSEEK, OPENAI)
def test_the_file_can_ask_for_the_shells_key(write, server, monkeypatch, model, address, key):
    write(f"COURSE_MODEL={model}", f"{address}={server.url}", f"{key}=${{{key}}}")
    monkeypatch.setenv(key, KEY)
    assert get_model().invoke("Hello").text and len(server.requests) == 1


@providers(DEEPSEEK, OPENAI)
def test_an_address_in_the_shell_gets_only_the_shells_key(
    write, server, monkeypatch, model, address, key
):
    write(f"COURSE_MODEL={model}", f"{address}={server.url}", f"{key}={KEY}")
    with serve() as other:
        other.key = SHELL_KEY
        monkeypatch.setenv(address, other.url)
        with pytest.raises(SettingsError, match=f"environment sets {address}.* Unset {address}"):
            get_model()
        monkeypatch.setenv(key, SHELL_KEY)
        get_model().invoke("Hello")
    assert (len(other.requests), server.requests) == (1, [])


def test_the_files_other_name_for_the_address_does_not_draw_the_shells_key(
    write, server, monkeypatch, closed_port
):
    write("COURSE_MODEL=openai:local-model", f"OPENAI_API_BASE=http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert get_model().wrapped.root_client.base_url.port == server.server_port


def test_the_shells_key_outranks_the_files_if_no_address_is_set(write, monkeypatch):
    write(f"DEEPSEEK_API_KEY={KEY}")
    monkeypatch.setenv("DEEPSEEK_API_KEY", SHELL_KEY)
    assert get_model().api_key.get_secret_value() == SHELL_KEY


def test_a_langsmith_gateway_is_an_address_too(write, server, monkeypatch):
    lines = f"LANGSMITH_GATEWAY={server.url}", f"OPENAI_API_KEY={KEY}"
    write("COURSE_MODEL=openai:local-model", *lines)
    monkeypatch.setenv("LANGSMITH_API_KEY", SHELL_KEY)
    model = get_model()
    assert model.service.address.startswith(server.url)
    assert model.openai_api_key.get_secret_value() == KEY


def test_an_unlisted_provider_is_shown_no_key_of_the_shells_beside_an_address(write, monkeypatch):
    def init_chat_model(*args, **kwargs):
        raise ValueError(f"address {os.getenv('ODD_URL')}, key {os.getenv('ODD_APP_TOKEN')}")

    monkeypatch.setattr("helpers.models.providers.init_chat_model", init_chat_model)
    monkeypatch.setenv("ODD_APP_TOKEN", "shell")
    write("COURSE_MODEL=unlisted:model")
    with pytest.raises(SettingsError, match="address None, key shell"):
        get_model()
    write("COURSE_MODEL=unlisted:model", "ODD_URL=mine")
    with pytest.raises(SettingsError, match="address mine, key None"):
        get_model()


def test_models_built_at_once_each_get_the_files_key(write, server, monkeypatch):
    write(f"COURSE_MODEL={OPENAI[0]}", f"OPENAI_BASE_URL={server.url}", f"OPENAI_API_KEY={KEY}")
    monkeypatch.setenv("OPENAI_API_KEY", SHELL_KEY)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: get_model(), range(8)))
    assert {model.openai_api_key.get_secret_value() for model in models} == {KEY}
    assert os.environ["OPENAI_API_KEY"] == SHELL_KEY and "OPENAI_BASE_URL" not in os.environ


@providers(DEEPSEEK, OPENAI, ANTHROPIC)
@pytest.mark.parametrize(
    "line",
    [
        "{address}=${{GATEWAY}}",
        "{address}=http://${{GATEWAY}}/v1",
        "{address}=$GATEWAY",
        '{address}="{url}',
        "{address}S={url}",
        "{prefix}_BASEURL={url}",
        "{prefix}_ENDPOINT={url}",
        "{prefix}_BASEURL=${{GATEWAY}}",
        "BASE_URL={url}",
        "base_url: {url}",
        "API_BASE={url}",
        "LLM_BASE_URL={url}",
        "GOOGLE_GEMINI_BASE_URL={url}",
    ],
)
def test_an_address_that_did_not_take_is_an_error_that_names_its_line(
    write, server, line, model, address, key
):
    line = line.format(address=address, prefix=key.partition("_")[0], url=server.url)
    write(f"COURSE_MODEL={model}", f"{key}={KEY}", line)
    with pytest.raises(SettingsError, match=r"\.env line 3"):
        get_model()


def test_a_misnamed_address_in_the_shell_is_an_error(write, server, monkeypatch):
    write("COURSE_MODEL=openai:local-model", f"OPENAI_API_KEY={KEY}")
    monkeypatch.setenv("OPENAI_BASEURL", server.url)
    with pytest.raises(SettingsError, match="OPENAI_BASEURL.* Rename it to OPENAI_BASE_URL"):
        get_model()


def test_another_programs_address_stops_nothing(write, monkeypatch, closed_port):
    others = "DATABASE_URL=${UNSET}", "HOST=0.0.0.0", "OPENAI_BASE_URL=mine", "OPENAI_API_KEY=mine"
    write(f"DEEPSEEK_API_KEY={KEY}", "DEEPSEEK_API_BASE=", *others)
    monkeypatch.setenv("BASE_URL", "mine")
    assert get_model().service.host == f"127.0.0.1:{closed_port}"  # The tests' default address.


@each_way
@pytest.mark.parametrize("quoted", ["{headers[X-Team]}", "{headers[X-Pass]}", "tulip-77"])
def test_a_custom_header_is_masked_as_the_key_is(write, server, way, quoted):
    server.always, server.quote = 403, f"No entry for {quoted}."
    write(
        "COURSE_MODEL=openai:local-model",
        f"OPENAI_BASE_URL={server.url}\nOPENAI_API_KEY={KEY}",
        r'OPENAI_CUSTOM_HEADERS="X-Team: red:7\nX-Pass: Token tulip-77"',
    )
    headers = {"x-team": "red:7", "x-pass": "Token tulip-77"}
    passed = deepseek_model(api_key=KEY, base_url=server.url, default_headers=headers)
    for model in get_model(), passed:
        assert failure(way, model).endswith("No entry for [key].")
        sent = {name.lower(): value for name, value in server.requests[-1]["headers"].items()}
        assert headers.items() <= sent.items()


def test_a_password_in_the_address_is_masked(write, server):
    server.always, server.quote = 403, "No entry for tulip-77."
    model = deepseek_model(api_key=KEY, base_url=server.url.replace("//", "//me:tulip-77@"))
    assert failure(WAYS["invoke"], model).endswith("No entry for [key].")
