"""A full context window, a long silence and a sign-in page, for both kinds of real model."""

import json

import pytest
from langchain_core import exceptions as typed
from langgraph.checkpoint.memory import InMemorySaver

from helpers import get_model
from tests.models.ways import WAYS, each_provider, each_way, failure
from tests.support.agents import THREAD, Guest, ask, deep_hotel
from tests.support.server import message

pytestmark = [pytest.mark.slow, each_provider]
OVERFLOWS = {
    "llama.cpp": "request (9021 tokens) exceeds the available context size (8192 tokens)",
    "Ollama": "the input length exceeds the context length",
    "DeepSeek": "This model's maximum context length is 8192 tokens.",
    # The course does not know these words. deepagents does, if the error has its status.
    "a gateway": "Context limit exceeded.",
}
CHUNK_TIMEOUT = "LANGCHAIN_OPENAI_STREAM_CHUNK_TIMEOUT_S"


@pytest.fixture(autouse=True)
def configured(env_file, server, settings):
    env_file.write_text(settings.format(url=server.url))


def overflow(words):
    return 400, json.dumps({"error": {"message": words}})


@pytest.mark.parametrize("way", ["invoke", "astream"])
@pytest.mark.parametrize("words", OVERFLOWS.values(), ids=OVERFLOWS)
def test_a_deep_agent_summarises_a_thread_that_no_longer_fits(server, way, words):
    def with_a_small_window(body):
        if "tools" not in body:
            return message("They talked about the rooms.")
        return overflow(words) if len(body["messages"]) > 60 else message("It is Orchid.")

    server.always = with_a_small_window
    model = get_model()
    model.profile = None  # So that the agent cannot foresee the overflow.
    agent = deep_hotel(model, checkpointer=InMemorySaver())
    talk = [("user", "And the next room?"), ("assistant", "It is taken.")] * 40
    for question in {"messages": [*talk, ("user", "Which room?")]}, ask("Are you sure?"):
        WAYS[way](agent, question, THREAD, context=Guest(), stream_mode="messages")
        assert agent.get_state(THREAD).values["messages"][-1].text == "It is Orchid."
    refused, _summary, *answered = (request["body"]["messages"] for request in server.requests)
    assert len(refused) == 82 and len(answered) == 2
    assert all("They talked about the rooms." in str(messages) for messages in answered)


@pytest.mark.parametrize("name", ["llama.cpp", "Ollama", "DeepSeek"])
def test_outside_a_deep_agent_a_full_window_is_named(server, name):
    server.always = overflow(OVERFLOWS[name])
    said = failure(WAYS["invoke"], get_model(), typed.ContextOverflowError)
    assert "more than fits in its context window" in said and OVERFLOWS[name] in said


def test_a_failure_is_not_taken_for_the_one_that_is_being_handled(server):
    server.faults = [overflow(OVERFLOWS["DeepSeek"]), 401]
    with pytest.raises(typed.ModelAuthenticationError):
        try:
            get_model().invoke("Hello")
        except typed.ContextOverflowError:
            get_model().invoke("Hello")


def test_only_the_courses_timeout_ends_a_silent_stream(server, monkeypatch):
    monkeypatch.setenv("COURSE_TIMEOUT", "300")
    model = get_model()
    assert not model.stream_chunk_timeout and model.request_timeout == 300
    monkeypatch.setenv(CHUNK_TIMEOUT, "0.05")  # In place of langchain-openai's 120 s.
    server.always = "late"
    assert "stand-in" in "".join(chunk.text for chunk in WAYS["astream"](get_model(), "Hello"))


@each_way
@pytest.mark.parametrize(
    ("status", "words"), [(407, "your proxy asks you to sign in"), (511, "Wi-Fi login page")]
)
def test_a_sign_in_page_with_its_own_status_is_named(server, way, status, words):
    server.always = status, "<html>Log in</html>"
    said = failure(way, get_model(), typed.ModelPermissionDeniedError)
    assert f"({status})" in said and words in said
