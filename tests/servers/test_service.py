"""The take-away service under uvicorn: a crowd, a restart, bad input and a failing model."""

import ast
import asyncio
import json
import re
import runpy
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest

from helpers import get_model, offline_model, scripted_model, serve
from helpers.models.standin.rules import StandIn
from helpers.places import LESSONS
from tests.support.server import KEY

pytestmark = pytest.mark.slow

SCRIPT = LESSONS / "scripts" / "service.py"


@pytest.fixture(scope="module")
def service():
    return runpy.run_path(str(SCRIPT))


def login(name):
    return {"Authorization": f"Bearer login-{name}"}


def post(url, name, path, **body):
    return httpx.post(url + path, json=body, headers=login(name), timeout=120)


def waiting(url, name):
    return httpx.get(f"{url}/approvals", headers=login(name)).json()


def events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.iter_lines()]


def answer(response):
    return "".join(event.get("text", "") for event in events(response))


def test_it_takes_only_the_model_from_the_course():
    imports = [n for n in ast.walk(ast.parse(SCRIPT.read_bytes())) if isinstance(n, ast.ImportFrom)]
    ours = [name.name for n in imports if n.module.startswith("helpers") for name in n.names]
    assert ours == ["get_model"]


def test_fifty_users_at_once_each_get_their_own_notes(service, tmp_path):
    # Five tenants have the same ten ids.
    logins = {
        f"login-{n}": service["Caller"](f"tenant-{n % 5}", f"{n // 5}@x.example", "employee", "key")
        for n in range(50)
    }
    url = serve(service["create_app"](offline_model(), tmp_path, logins)).url

    async def visit(client, n):
        for thread, text in ("a", f"Remember that I like code-{n}."), ("b", "Get my saved notes."):
            body = {"text": text, "thread": thread}
            response = await client.post("/chat", json=body, headers=login(n))
        return re.findall(r"code-\d+", answer(response))

    async def crowd():
        async with httpx.AsyncClient(base_url=url, timeout=600) as client:
            return await asyncio.gather(*(visit(client, n) for n in range(50)))

    assert asyncio.run(crowd()) == [[f"code-{n}"] for n in range(50)]


@contextmanager
def started(folder):
    """By its one command. It is killed, so it has no chance to save anything as it ends."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, SCRIPT], cwd=folder, **pipes) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.kill()


def test_a_pause_and_the_notes_outlive_the_process(tmp_path):
    with started(tmp_path) as url:
        assert "Saved." in answer(post(url, "alice", "/chat", text="Remember that I like tea."))
        asked, _done = events(post(url, "alice", "/chat", text="Refund order 1."))
        assert asked["actions"] == [{"name": "refund", "args": {"order_id": 1}}]
    with started(tmp_path) as url:
        assert "tea" in answer(post(url, "alice", "/chat", text="Get my notes.", thread="2"))
        assert post(url, "alice", "/chat", text="Hello.").status_code == 409
        assert [each["id"] for each in waiting(url, "carol")] == [asked["id"]]
        assert waiting(url, "bob") == []
        approved = post(url, "carol", f"/approvals/{asked['id']}", approve=[True])
        assert "Refunded order 1." in answer(approved)


def test_two_subagents_that_pause_at_once_are_decided_one_by_one(service, tmp_path):
    class Delegates(StandIn):
        def reply(self, messages, tools, forced):
            if messages[-1].text != "Both.":
                return super().reply(messages, tools, forced)
            jobs = [{"description": f"Refund order {n}."} for n in (1, 2)]
            return [{"name": "task", "args": {"subagent_type": "order-clerk"} | j} for j in jobs]

    url = serve(service["create_app"](Delegates(), tmp_path)).url
    post(url, "alice", "/chat", text="Both.")
    ids = {each["actions"][0]["args"]["order_id"]: each["id"] for each in waiting(url, "alice")}
    post(url, "carol", f"/approvals/{ids[2]}", approve=[True])
    assert [each["id"] for each in waiting(url, "carol")] == [ids[1]]
    text = answer(post(url, "carol", f"/approvals/{ids[1]}", approve=[False]))
    assert "Refunded order 2." in text and "Refunded order 1." not in text
    assert waiting(url, "carol") == []


def test_a_thread_that_is_answering_refuses_a_second_message(service, tmp_path):
    entered, release = threading.Event(), threading.Event()

    class Slow(StandIn):
        def reply(self, messages, tools, forced):
            entered.set()
            release.wait(120)
            return "At last."

    url = serve(service["create_app"](Slow(), tmp_path)).url
    first = threading.Thread(target=post, args=(url, "alice", "/chat"), kwargs={"text": "One."})
    first.start()
    assert entered.wait(120)
    second = post(url, "alice", "/chat", text="Two.")
    release.set()
    first.join()
    assert second.status_code == 409 and "still answering" in second.text
    assert answer(post(url, "alice", "/chat", text="Two.")) == "At last."


def test_bad_input_gets_a_4xx_that_says_why(service, tmp_path):
    url = serve(service["create_app"](scripted_model(), tmp_path)).url
    headers = login("alice") | {"Content-Type": "application/json"}
    for path, body, why in [
        ("/chat", "{", "JSON"),
        ("/chat", "{}", "required"),
        ("/chat", '{"text": ""}', "at least 1"),
        ("/chat", '{"text": NaN}', "valid string"),
        ("/chat", r'{"text": "\ud800"}', "unicode"),
        ("/chat", json.dumps({"text": "x" * 4001}), "at most 4000"),
        ("/chat", '{"text": "Hi", "user_id": "bob"}', "user_id"),
        ("/approvals/1", '{"approve": ["no"]}', "boolean"),
        ("/approvals/1", '{"approve": [true]}', "Nothing with this id"),
    ]:
        response = httpx.post(url + path, content=body, headers=headers)
        assert response.is_client_error and why in response.text, body
    assert httpx.post(f"{url}/chat", json={"text": "Hi"}).status_code == 401


def test_a_provider_that_quotes_the_key_gives_a_502_without_it(service, tmp_path, env_file, server):
    env_file.write_text(server.settings)
    url = serve(service["create_app"](get_model(), tmp_path)).url
    server.faults = [402]
    failed = post(url, "alice", "/chat", text="Hello.")
    assert failed.status_code == 502 and KEY not in failed.text
    assert "desk lamp" in answer(post(url, "alice", "/chat", text='Search orders for "lamp".'))
