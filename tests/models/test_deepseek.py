import os
import sys
import threading
from unittest.mock import Mock

import pytest
from langchain.agents.middleware import ModelRetryMiddleware
from langchain.chat_models import init_chat_model
from langchain.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core import exceptions as typed
from langchain_deepseek import ChatDeepSeek
from pydantic import BaseModel

from helpers import deepseek_model, get_model, get_real_model, watch
from helpers.models.errors import ModelError, SettingsError
from tests.models.ways import WAYS, each_way, failure
from tests.support.agents import Guest, ask, both_views, deep_hotel, hotel, watched
from tests.support.server import KEY, again, message

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def configured(env_file, server):
    env_file.write_text(server.settings)


@each_way
def test_an_agent_runs_over_http_and_its_replies_have_the_token_counts(way):
    model = get_model()
    assert isinstance(model, ChatDeepSeek)
    for _ in range(2):  # The second time, the async client's event loop has gone.
        with watch() as run:
            way(hotel(model), ask("Which room?"), context=Guest(), stream_mode="messages")
        assert "Orchid" in run.answer
    for view in both_views(run):
        assert "Model: deepseek-flash" in view
    usage = [call.reply.usage_metadata for call in run.model_calls]
    assert [sum(each[key] for each in usage) for key in ("input_tokens", "output_tokens")] == [
        22,
        14,
    ]
    assert KEY not in f"{both_views(run)} {model!r} {model} {model.to_json()} {model.model_dump()}"


def test_the_server_refuses_the_plain_client(server):
    plain = ChatDeepSeek(model="deepseek-flash", api_key=KEY, base_url=server.url)
    with pytest.raises(Exception, match="reasoning_content"):
        watched(hotel(plain), context=Guest())


def test_structured_output_goes_through_a_tool_and_the_profile_is_kept():
    class Stay(BaseModel):
        summary: str

    model = deepseek_model()
    result = hotel(model, response_format=Stay).invoke(ask("Which room?"), context=Guest())
    assert "Orchid" in result["structured_response"].summary
    assert model.profile["tool_calling"] and model.profile["max_input_tokens"]


def test_lists_of_blocks_are_sent_as_plain_strings(server):
    blocks = [{"type": "text", "text": "绿色"}, "second"]
    result = ToolMessage([{"type": "text", "text": "绿", "id": "7"}], tool_call_id="1")
    deepseek_model().invoke([SystemMessage(blocks), HumanMessage(blocks), result])
    sent = [each["content"] for each in server.requests[0]["body"]["messages"]]
    assert sent == ["绿色\nsecond", "绿色\nsecond", "绿"]


def test_keyword_arguments_are_passed_on(server, env_file):
    env_file.write_text("")
    options = {"temperature": 0.25, "model": "deepseek-v4-pro", "extra_body": {"user_id": "u"}}
    deepseek_model(api_key=KEY + "\n", base_url=server.url, **options).invoke("Hello")
    body = server.requests[0]["body"]
    assert (body["temperature"], body["model"], body["user_id"]) == (0.25, "deepseek-v4-pro", "u")


@pytest.mark.parametrize("name", ["deepseek-chat", "deepseek-reasoner", "deepseek-v4-flash"])
def test_a_retired_name_gets_a_warning_with_its_successor(name, monkeypatch):
    monkeypatch.setenv("COURSE_MODEL", f"deepseek:{name}")
    with pytest.warns(UserWarning, match=f"retired {name}. Use deepseek-flash"):
        get_model()


def test_nothing_of_openais_is_sent(server, env_file, monkeypatch):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "ORGANIZATION", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: foreign\nAuthorization: Bearer foreign")
    for way in WAYS.values():
        way(get_model(), "Hello")
    assert len(server.requests) == 4 and "foreign" not in str(server.requests)
    assert os.environ["OPENAI_ORG_ID"] == "foreign"
    env_file.write_text(f"DEEPSEEK_BASE_URL={server.url}")
    with pytest.raises(SettingsError, match="No DeepSeek key is set"):
        deepseek_model()


@each_way
@pytest.mark.parametrize(
    ("fault", "words", "requests"),
    [
        (400, "(400) could not use the request", 1),
        (401, ".env line 1, or create a new key", 1),
        (402, "no balance. Top it up", 1),
        (422, "(422) could not use the request", 1),
        (429, "too many requests", 4),
        (500, "internal error", 4),
        (503, "overloaded", 4),
        ("blank", "empty reply", 1),
        (message(""), "empty reply", 1),
        ("not json", "or a garbled one", 1),
        ("web page", "Wi-Fi login page", 1),
        (message("", ("get_room", "}{", "1")), "tool call that is not JSON", 1),
        ("length", "cut off at the length limit", 1),
        ("insufficient_system_resource", "cut off", 1),
        ("aborted", "cut off", 1),
    ],
    ids=str,
)
@pytest.mark.thorough
def test_each_failure_explains_itself(server, way, fault, words, requests):
    server.always = fault
    assert words in failure(way, get_model())
    assert len(server.requests) == requests


def test_a_403_names_the_causes_that_a_new_key_would_not_fix(server):
    server.always = 403
    with pytest.raises(typed.ModelPermissionDeniedError) as raised:
        get_model().invoke("Hello.")
    said = str(raised.value)
    assert all(cause in said for cause in ("proxy", "region", "allowed to use this model"))
    assert "the key may be valid" in said and "refused the key" not in said
    assert ".env line 1" in said and len(server.requests) == 1


@each_way
def test_a_lost_connection_is_explained(server, way):
    server.always = "cut"
    assert "cut off" in failure(way, deepseek_model(max_retries=0), typed.IncompleteStreamError)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "kind", "requests"),
    [
        (400, typed.ModelInvalidRequestError, 1),
        (401, typed.ModelAuthenticationError, 1),
        (402, typed.ModelPermissionDeniedError, 1),
        (404, typed.ModelNotFoundError, 1),
        (429, typed.ModelRateLimitError, 3),
        (503, typed.ModelAPIError, 3),
        ("silent", typed.ModelTimeoutError, 1),
    ],
)
def test_an_error_is_ours_and_langchains_so_its_retries_know_when_to_stop(
    server, fault, kind, requests
):
    model = deepseek_model(max_retries=0, timeout=1 if fault == "silent" else 60)
    server.always, retry = fault, ModelRetryMiddleware(initial_delay=0, on_failure="error")
    with pytest.raises(kind) as raised:
        hotel(model, middleware=[retry]).invoke(ask("Which room?"))
    assert isinstance(raised.value, ModelError) and len(server.requests) == requests


def test_a_stale_key_in_the_shell_is_said_to_outrank_the_file(server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_BASE", server.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-stale0123456789")
    said = failure(WAYS["invoke"], get_model())
    assert "DEEPSEEK_API_KEY in the environment (which outranks .env)" in said


@pytest.mark.parametrize("quote", ["令牌{}无效", "key_{}_bad", "x{}9", "令牌{:.20}…无效"])
def test_the_key_never_shows_whatever_stands_next_to_it(server, quote):
    server.always, server.quote = 401, quote
    said = failure(WAYS["invoke"], get_model())
    assert quote[:1] in said and "[key]" in said and KEY[3:12] not in said


@pytest.mark.parametrize("way", [WAYS["stream"], WAYS["astream"]])
def test_a_stream_that_stops_early_is_cut_off(server, way):
    server.always = "unfinished"
    assert "cut off" in failure(way, get_model())


@each_way
def test_a_passing_fault_is_retried(server, way):
    server.faults = [429, 503]
    assert way(get_model(), "Hello") and len(server.requests) == 3


@each_way
@pytest.mark.parametrize("fault", ["silent", "keep-alive"])
@pytest.mark.thorough
def test_the_deadline_holds_with_keep_alive_lines_or_without(server, way, fault, monkeypatch):
    assert get_model().service.seconds == 60
    monkeypatch.setenv("COURSE_TIMEOUT", "1")
    server.always = fault
    assert "within 1 s. Try again, or allow longer" in failure(way, get_model())
    assert len(server.requests) == 1


@each_way
@pytest.mark.thorough
def test_a_wait_for_a_retry_that_outlasts_the_deadline_gives_the_servers_reason(server, way):
    way(get_model(), "Hello")  # A process's first request is slow, and might pass the deadline.
    model = deepseek_model(timeout=1)
    server.always, server.retry_after_ms = 429, 20_000
    said = failure(way, model, typed.ModelRateLimitError)
    assert "(429) is getting too many requests" in said and "COURSE_TIMEOUT" not in said


@each_way
@pytest.mark.thorough
def test_a_retry_that_gets_no_answer_is_a_timeout(server, way):
    server.faults, server.always = [429], "silent"
    assert "within 1 s" in failure(way, deepseek_model(timeout=1))


@pytest.mark.parametrize(("fault", "words"), [("silent", "within 1 s"), (503, "overloaded")])
@pytest.mark.thorough
def test_a_client_that_was_left_behind_does_not_retry(server, fault, words):
    server.always, server.retry_after_ms = fault, 1500
    before = set(threading.enumerate())
    assert words in failure(WAYS["invoke"], deepseek_model(timeout=1))
    server.closing.set()
    for thread in set(threading.enumerate()) - before:
        if "process_request" not in thread.name:  # The server's own wait for the next request.
            thread.join()
    assert len(server.requests) == 1


@each_way
def test_no_connection_is_explained(way, closed_port):
    port = closed_port
    model = deepseek_model(base_url=f"http://me:{KEY}@127.0.0.1:{port}", max_retries=0)
    assert f"DeepSeek at 127.0.0.1:{port} could not be reached" in failure(way, model)


class TestAnotherProvider:
    @pytest.fixture(autouse=True)
    def openai(self, configured, env_file, server):
        server.key = "local-key-4417"
        lines = f"COURSE_MODEL=openai:local-model\nOPENAI_BASE_URL={server.url}\n"
        env_file.write_text(f"{lines}OPENAI_API_KEY={server.key}\nDEEPSEEK_API_KEY={KEY}")

    @each_way
    def test_its_variables_come_from_the_file_and_deepseeks_key_stays_home(self, server, way):
        way(hotel(get_real_model()), ask("Which room?"), context=Guest(), stream_mode="messages")
        assert len(server.requests) == 2 and KEY not in str(server.requests)
        assert "OPENAI_API_KEY" not in os.environ

    def test_it_is_wrapped_and_left_as_it_was(self):
        from langchain_openai import ChatOpenAI

        model = get_model()
        assert type(model.wrapped) is ChatOpenAI and model.model_name == "local-model"
        assert watched(hotel(model), context=Guest()).model_calls[0].model == "local-model"

    def test_its_key_is_passed_on_as_dotenv_reads_it(self, server, env_file):
        settings = env_file.read_text()
        env_file.write_text(settings.replace(server.key, "ab`c–d;"), "utf-8")
        assert get_model().openai_api_key.get_secret_value() == "ab`c–d;"
        for key in "ab`c–d;", r'"tulip\n77"':
            env_file.write_text(settings.replace(server.key, key), "utf-8")
            said = failure(WAYS["invoke"], get_model())
            assert (
                f"Paste OPENAI_API_KEY in {env_file} line 3 again" in said and "tulip" not in said
            )

    def test_only_a_variable_that_the_provider_reads_is_named(self, env_file):
        lines = "COURSE_MODEL=google_genai:gemini\nGOOGLE_GENAI_API_KEY=unread\nGOOGLE_API_KEY=read"
        env_file.write_text(lines)
        assert get_model().service.key_origin == f"GOOGLE_API_KEY in {env_file} line 3"

    def test_it_is_built_once(self, monkeypatch):
        builder = Mock(wraps=init_chat_model)
        monkeypatch.setattr("helpers.models.providers.init_chat_model", builder)
        assert get_model().max_retries == 3 and builder.call_count == 1

    def test_it_runs_a_deep_agent(self):
        assert "Orchid" in watched(deep_hotel(get_model()), "Porter: room?", context=Guest()).answer

    def test_it_has_the_same_guards(self, server, monkeypatch):
        server.always = again
        monkeypatch.setenv("COURSE_MAX_REQUESTS", "3")
        with pytest.raises(ModelError, match="budget of 3 model requests"):
            watched(hotel(get_model()), context=Guest())
        server.always, server.requests = 500, []
        assert server.key not in failure(WAYS["invoke"], get_model()) and len(server.requests) == 4
        server.always = "keep-alive"
        monkeypatch.setenv("COURSE_TIMEOUT", "0.3")
        assert "within 0.3 s" in failure(WAYS["invoke"], get_model())

    def test_its_key_is_not_for_deepseeks_address(self, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", "https://api.deepseek.com")
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        with pytest.raises(SettingsError, match="remove COURSE_MODEL and set DEEPSEEK_API_KEY"):
            get_model()  # Refused before any request is made.

    def test_a_missing_package_gets_its_install_command(self, monkeypatch):
        monkeypatch.setenv("COURSE_MODEL", "ollama:qwen3:8b")
        monkeypatch.setitem(sys.modules, "langchain_ollama", None)
        with pytest.raises(SettingsError) as raised:
            get_model()
        assert f'"{sys.executable}" -m pip install langchain-ollama' in str(raised.value)

    def test_an_unknown_provider_is_named(self, monkeypatch):
        monkeypatch.setenv("COURSE_MODEL", "olama:qwen3")
        with pytest.raises(SettingsError, match="provider olama.*Check its spelling"):
            get_model()
