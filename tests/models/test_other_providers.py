"""Anthropic, Google and Ollama, against loopback servers in their wire formats."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from typing import Any

import httpx
import pytest
from langchain_core import exceptions as typed
from langchain_core.language_models import FakeListChatModel

from helpers import get_model
from helpers.models import ollama
from tests.models.ways import each_way, failure


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.requests.append((self.path, body))
        status, content_type, text = self.server.reply(self.path, body)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def anthropic_reply(stop_reason, streaming, texts=("Half an",)):
    usage = {"input_tokens": 1, "output_tokens": 1}
    blocks = [{"type": "text", "text": text} for text in texts]
    message = {"id": "1", "type": "message", "role": "assistant", "model": "any", "usage": usage}
    if not streaming:
        whole = message | {"content": blocks, "stop_reason": stop_reason}
        return 200, "application/json", json.dumps(whole)
    events = [("message_start", {"message": message | {"content": []}})]
    for block in blocks:
        events += [
            ("content_block_start", {"index": 0, "content_block": block | {"text": ""}}),
            ("content_block_delta", {"index": 0, "delta": block | {"type": "text_delta"}}),
            ("content_block_stop", {"index": 0}),
        ]
    events += [
        ("message_delta", {"delta": {"stop_reason": stop_reason}, "usage": usage}),
        ("message_stop", {}),
    ]
    lines = [f"event: {n}\ndata: {json.dumps(e | {'type': n})}\n\n" for n, e in events]
    return 200, "text/event-stream", "".join(lines)


@pytest.mark.slow
@each_way
class TestAnthropic:
    @pytest.fixture
    def model(self, server, env_file):
        address = f"ANTHROPIC_BASE_URL={server.url}"
        env_file.write_text(f"COURSE_MODEL=anthropic:any\n{address}\nANTHROPIC_API_KEY=made-up")
        return get_model()

    def test_a_finished_reply_is_returned(self, server, model, way):
        server.reply = lambda path, body: anthropic_reply("end_turn", body.get("stream"))
        assert "Half an" in str(way(model, "Hello"))

    @pytest.mark.parametrize(
        ("stop_reason", "words"),
        [
            ("max_tokens", "cut off at the length limit"),
            ("model_context_window_exceeded", "context window"),
            ("refusal", "refused to answer"),
        ],
    )
    def test_an_unfinished_reply_is_an_error(self, server, model, way, stop_reason, words):
        server.reply = lambda path, body: anthropic_reply(stop_reason, body.get("stream"))
        assert words in failure(way, model)

    @pytest.mark.parametrize("texts", [[], [""], [" \n"]], ids=str)
    def test_empty_content_is_an_error(self, server, model, way, texts):
        server.reply = lambda path, body: anthropic_reply("end_turn", body.get("stream"), texts)
        assert "sent an empty reply" in failure(way, model, typed.ModelAPIError)

    def test_a_sign_in_page_is_explained(self, server, model, way):
        server.reply = lambda path, body: (200, "text/html", "<html>Log in</html>")
        assert "Wi-Fi login page" in failure(way, model)


@pytest.mark.slow
def test_googles_model_serves_one_event_loop_after_another(server, env_file):
    content = {"role": "model", "parts": [{"text": "Hello."}]}
    reply = json.dumps({"candidates": [{"content": content, "finishReason": "STOP"}]})
    server.reply = lambda path, body: (200, "application/json", reply)
    address = f"GOOGLE_GEMINI_BASE_URL={server.url}"
    env_file.write_text(f"COURSE_MODEL=google_genai:any\n{address}\nGOOGLE_API_KEY=made-up")
    model = get_model()
    assert [asyncio.run(model.ainvoke("Hi.")).text for _ in range(2)] == ["Hello."] * 2
    assert len(server.requests) == 2


class OllamaClient:
    """The two methods of `ollama.Client` that the course calls."""

    def __init__(self, url, **options):
        self._client = httpx.Client(base_url=url, **options)

    def ps(self):
        return self._client.get("/api/ps").json(object_hook=lambda each: SimpleNamespace(**each))

    def generate(self, model):
        response = self._client.post("/api/generate", json={"model": model})
        if response.is_error:
            raise RuntimeError(response.json()["error"])


class TestOllama:
    @pytest.fixture(autouse=True)
    def configured(self, server, env_file, monkeypatch):
        """langchain-ollama is not among the pins, so this imitates its model."""

        class Model(FakeListChatModel):
            num_ctx: int | None = None
            _client: Any

        def build(name, model_provider, num_ctx=None, client_kwargs=None):
            model = Model(responses=[], num_ctx=num_ctx)
            model._client = OllamaClient(server.url, **client_kwargs)
            return model

        def reply(path, body):
            if path == "/api/generate" and body["model"] != "qwen3":
                return 404, "application/json", '{"error": "model not found"}'
            if path == "/api/generate":
                server.loaded.append({"name": "qwen3:latest", "context_length": server.own_window})
            return 200, "application/json", json.dumps({"models": server.loaded})

        server.reply, server.loaded = reply, [{"name": "other:latest", "context_length": 99_999}]
        monkeypatch.setattr("helpers.models.providers.init_chat_model", build)
        env_file.write_text("COURSE_MODEL=ollama:qwen3\n")

    @pytest.mark.parametrize(("own", "asked"), [(4096, 16384), (32768, 32768), (262144, 262144)])
    def test_its_window_is_raised_and_never_lowered(self, server, own, asked):
        server.own_window = own
        assert [get_model().num_ctx, get_model().num_ctx] == [asked, asked]
        assert [path for path, body in server.requests].count("/api/generate") == 1

    def test_a_window_in_the_settings_is_used_as_given(self, server, monkeypatch):
        monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "9000")
        assert get_model().num_ctx == 9000 and server.requests == []

    def test_a_model_that_was_not_pulled_is_explained(self, monkeypatch):
        monkeypatch.setenv("COURSE_MODEL", "ollama:missing")
        with pytest.raises(typed.ModelNotFoundError, match="has no such model.*model not found"):
            get_model()

    def test_it_is_told_to_drop_no_message(self, server):
        with httpx.Client(**ollama.options()["client_kwargs"]) as client:
            client.post(f"{server.url}/api/chat", json={"model": "qwen3"})
        assert server.requests[0][1]["truncate"] is False
