"""A loopback server in DeepSeek's wire format. It is no language model: the stand-in answers.

It refuses what DeepSeek's documentation says that DeepSeek refuses.
"""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.messages import convert_to_messages

from helpers import offline_model

KEY = "sk-0123456789abcdef0123456789abcdef"
MODELS = {"deepseek-flash", "deepseek-v4-pro", "deepseek-v4-flash", "local-model"}


def refusal(body):
    if body["model"] not in MODELS:
        return "Model Not Exist"
    if body.get("response_format", {}).get("type") == "json_schema":
        return "This response_format type is unavailable"
    if any(isinstance(message["content"], list) for message in body["messages"]):
        return "content should be a string"
    thinking = body["model"].startswith("deepseek") and body.get("thinking") != {"type": "disabled"}
    if thinking and body.get("tool_choice", "auto") not in ("auto", "none"):
        return "Thinking mode does not support this tool_choice"
    if thinking and any(
        m.get("tool_calls") and "reasoning_content" not in m for m in body["messages"]
    ):
        return "reasoning_content must be passed back"
    return None


def answer(body):
    options = {name: body[name] for name in ("tools", "tool_choice") if name in body}
    messages = convert_to_messages([{**m, "content": m["content"] or ""} for m in body["messages"]])
    # Not `invoke`: a `watch()` in this process would notice a model call that it did not record.
    reply = offline_model()._generate(messages, **options).generations[0].message
    return message(
        reply.text, *[(c["name"], json.dumps(c["args"]), c["id"]) for c in reply.tool_calls]
    )


def again(body):
    """The reply of a model that loops: one more tool call, or a summary if it has no tools."""
    if "tools" not in body:
        return message("The guest asked for the room.")
    return message("", ("get_room", "{}", uuid.uuid4().hex))


def message(text, *calls):
    made = [
        {"index": n, "id": id, "type": "function", "function": {"name": name, "arguments": args}}
        for n, (name, args, id) in enumerate(calls)
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})


def after(closing, seconds, parts):
    closing.wait(seconds)
    yield from parts


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):  # A client that gives up is the point of some tests.
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body, server = json.loads(raw), self.server
        server.requests.append({"body": body, "raw": raw, "headers": dict(self.headers)})
        fault = server.faults.pop(0) if server.faults else server.always
        fault = fault(body) if callable(fault) else fault
        if fault == "web page":  # As a Wi-Fi network sends, whatever was asked for.
            return self.send(200, ["<html>Log in</html>"], "text/html")
        if isinstance(fault, tuple):  # A status and a body, sent as they are.
            status, text = fault
            return self.send(status, [text], "text/html" if text[0] == "<" else "application/json")
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if key != server.key:
            fault = 401
        if isinstance(fault, int) or refusal(body):
            # A careless server quotes the key, so this one does.
            said = refusal(body) or server.quote.format(key, headers=self.headers)
            error = {"message": said, "type": "error", "param": None, "code": "error"}
            return self.send(fault or 400, [json.dumps({"error": error})])
        streaming = body.get("stream")
        kind = "text/event-stream" if streaming else "application/json"
        keep_alive = ": keep-alive\n\n" if streaming else "\n"
        if fault == "silent":
            return server.closing.wait(30)
        if fault == "late":  # The headers at once, then a long silence, and then the answer.
            parts = self.encode(body, answer(body), "stop")
            return self.send(200, after(server.closing, server.silence, parts), kind)
        if fault == "keep-alive":
            beats = (keep_alive for _ in range(600) if not server.closing.wait(0.05))
            return self.send(200, beats, kind)
        if fault in ("blank", "not json"):
            garbage = "data: <html>\n\n" if streaming else "<html>Log in</html>"
            return self.send(200, [keep_alive * 3 if fault == "blank" else garbage], kind)
        reply = fault if isinstance(fault, dict) else answer(body)
        finish = "tool_calls" if "tool_calls" in reply else "stop"
        finish = fault if fault in ("length", "insufficient_system_resource", "aborted") else finish
        parts = self.encode(body, reply, finish)
        if fault == "cut":
            return self.send(200, [parts[0] if streaming else parts[0][:40]], kind, finish=False)
        self.send(200, [keep_alive, *(parts[:1] if fault == "unfinished" else parts)], kind)

    def do_CONNECT(self):
        """Answer as a proxy does when it wants a password."""
        self.send_error(407)

    def encode(self, body, reply, finish):
        head = {"id": "1", "created": 0, "model": body["model"]}
        usage = {"usage": {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}}
        if not body.get("stream"):
            choice = {"index": 0, "message": reply, "finish_reason": finish}
            return [json.dumps(head | usage | {"object": "chat.completion", "choices": [choice]})]
        deltas = [(reply | {"content": reply["content"][:5]}, None)]
        deltas += [({"content": reply["content"][5:]}, None), ({}, finish)]
        chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": f}]} for d, f in deltas]
        chunks += [usage | {"choices": []}] if body.get("stream_options") else []
        return [*(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]

    def send(self, status, parts, kind="application/json", finish=True):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("retry-after-ms", str(self.server.retry_after_ms))
        self.end_headers()
        for part in map(str.encode, parts):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n" if finish else b"")
        self.close_connection = not finish


@contextmanager
def serve():
    """`faults` spoils the next requests in turn, and `always` every one after those."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.always, server.key = [], [], None, KEY
        server.retry_after_ms, server.silence = 1, 0.5
        server.quote = "Failed for Bearer {}"
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.settings = f"DEEPSEEK_API_KEY={KEY}\nDEEPSEEK_API_BASE={server.url}\n"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
