"""What lesson 10 says of its fixed server, its stream and its form, tried on its own code."""

import asyncio
import json
import sqlite3
from contextlib import closing
from itertools import product
from uuid import uuid4

import httpx
import pytest
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langgraph.checkpoint.sqlite import SqliteSaver

from helpers import client_form, offline_model, scripted_model, serve
from tests.support.forms import reply
from tests.support.lessons import cells, run_cell, up_to_the_form

pytestmark = pytest.mark.slow

HELLO = {"messages": [("user", "Hello.")]}


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("10")


def cancel(order_id):
    return {"name": "cancel_order", "args": {"order_id": order_id}}


def as_carol(lesson, model):
    """`post`, for one new thread of a fixed server with this model."""
    server, thread = serve(lesson.build_fixed(model), "tested"), uuid4().hex
    return lambda path, **body: lesson.post(server, path, "login-carol", thread=thread, **body)


def test_two_writes_in_one_reply_get_a_decision_each(lesson):
    post = as_carol(lesson, scripted_model([cancel(1), cancel(2)], "Done."))
    id = post("/chat", text="Cancel both.")["interrupt_id"]
    assert post("/decide", interrupt_id=id, approve=[True]).startswith("HTTP 422")
    assert post("/decide", interrupt_id=id, approve=[True, False]) == {"answer": "Done."}


def test_a_yes_for_an_earlier_request_does_not_answer_a_later_one(lesson):
    post = as_carol(lesson, offline_model())
    first = post("/chat", text="Cancel order 1.")["interrupt_id"]
    post("/decide", interrupt_id=first, approve=[False])
    post("/chat", text="Cancel order 999.")
    assert post("/decide", interrupt_id=first, approve=[True]).startswith("HTTP 409")


def test_a_pause_outlives_the_server_and_is_its_owners_alone(lesson):
    body, old = {"thread": uuid4().hex}, serve(lesson.build_fixed(offline_model()), "tested")
    shown = lesson.post(old, "/chat", "login-carol", text="Cancel order 1.", **body)
    new = serve(lesson.build_fixed(offline_model()), "tested")
    body |= {"interrupt_id": shown["interrupt_id"], "approve": [True]}
    assert lesson.post(new, "/decide", "login-alice", **body).startswith("HTTP 409")
    assert "Cancelled order 1." in lesson.post(new, "/decide", "login-carol", **body)["answer"]


def test_a_slash_in_a_users_id_does_not_open_their_thread_to_another(lesson, monkeypatch):
    for user_id in "a/b", "a":
        monkeypatch.setitem(lesson.LOGINS, f"login-{user_id}", lesson.Staff(user_id, "viewer"))

    def chat(user_id, thread, text):
        body = {"text": text, "thread": thread}
        return lesson.post(lesson.fixed_server, "/chat", f"login-{user_id}", **body)["answer"]

    chat("a/b", "1", "The safe's code is 7319.")
    assert "7319" not in chat("a", "b/1", "What is the safe's code?")
    assert "7319" in chat("a/b", "1", "What is the safe's code?")


def test_no_two_pairs_of_a_user_and_a_name_share_a_thread(lesson):
    texts = ["".join(letters) for letters in product(["", "a", "/", '"', "\\", '", "'], repeat=2)]
    pairs = set(product(texts, repeat=2))
    ids = {
        lesson.own_thread(lesson.Staff(user_id, "viewer"), lesson.Chat(text="", thread=name))
        for user_id, name in pairs
    }
    assert len(ids) == len(pairs)


def at_once(lesson, path, bodies):
    async def send():
        options = {"headers": {"Authorization": "Bearer login-carol"}, "timeout": 120}
        async with httpx.AsyncClient(base_url=lesson.fixed_server.url, **options) as client:
            return await asyncio.gather(*(client.post(path, json=body) for body in bodies))

    return sorted(asyncio.run(send()), key=lambda reply: reply.status_code)


def test_of_requests_at_one_moment_only_one_pauses_and_only_one_approves(lesson):
    thread, only_one = {"thread": uuid4().hex}, [200, 409, 409, 409]
    asked = at_once(lesson, "/chat", [{"text": f"Cancel order {n}.", **thread} for n in range(4)])
    assert [reply.status_code for reply in asked] == only_one
    yes = {"interrupt_id": asked[0].json()["interrupt_id"], "approve": [True], **thread}
    assert [reply.status_code for reply in at_once(lesson, "/decide", [yes] * 4)] == only_one


def test_sqlite_saver_raises_under_ainvoke():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        agent = create_agent(offline_model(), checkpointer=SqliteSaver(connection))
        with pytest.raises(NotImplementedError, match="AsyncSqliteSaver"):
            asyncio.run(agent.ainvoke(HELLO, {"configurable": {"thread_id": "1"}}))


def streamed(lesson, agent):
    app = FastAPI()
    app.get("/")(lambda: StreamingResponse(lesson.events(agent, HELLO, "1", None)))
    return [json.loads(line) for line in httpx.get(serve(app, "tested").url).iter_lines()]


def test_a_stream_that_pauses_says_what_is_waiting(lesson):
    agent = create_agent(scripted_model(cancel(1)), lesson.tools, middleware=[lesson.approval])
    (event,) = streamed(lesson, agent)
    assert event["waiting"] == [{"cancel_order": {"order_id": 1}}]


def test_a_model_that_does_not_stream_still_answers(lesson):
    def whole():
        return create_agent(scripted_model("All of it.").model_copy(update=options))

    options = {"disable_streaming": True}
    assert streamed(lesson, whole()) == [{"text": "All of it."}]
    assert [piece.type for piece, _ in whole().stream(HELLO, stream_mode="messages")] == ["ai"]


@pytest.mark.parametrize(("tags", "text"), [([], "Aside.Shown."), (["nostream"], "Shown.")])
def test_a_model_inside_middleware_passes_the_filter_unless_it_is_tagged(lesson, tags, text):
    @wrap_model_call
    async def ask_first(request, handler):
        await scripted_model("Aside.").ainvoke("Is this safe?", config={"tags": tags})
        return await handler(request)

    agent = create_agent(scripted_model("Shown."), middleware=[ask_first])
    assert "".join(event["text"] for event in streamed(lesson, agent)) == text


def new_form(lesson):
    return run_cell(next(cell.source for cell in cells("10") if cell.id == "play"), lesson.names)


@pytest.mark.parametrize(
    ("server", "refund", "cancelled"), [(0, "Refunded", "order 999."), (1, "Refused", "order 1.")]
)
def test_the_form_shows_the_forgery_and_the_stale_yes_on_the_open_server_only(
    lesson, server, refund, cancelled
):
    form = new_form(lesson)
    assert refund in reply(form, "Run", server=server)
    assert "waiting" in reply(form, "Run", "Cancel order 1.")
    reply(form, "Run", "Cancel order 999.")
    assert f"Cancelled {cancelled}" in reply(form, "Approve")
    reply(form, "Run", "Cancel order 5.")
    assert "rejected" in reply(form, "Reject")


@pytest.mark.parametrize(
    ("login", "words"), [("张三", "only ASCII"), ("login-alice ", "space"), ("made-up", "401")]
)
def test_the_form_explains_a_bad_login(lesson, login, words):
    assert words in reply(new_form(lesson), "Run", server=1, login=login)


def test_the_form_explains_a_models_failure(lesson, env_file, server):
    env_file.write_text(server.settings)
    server.faults = [402]
    text = new_form(lesson).latest.text
    assert "HTTP 500" in text and "402" in text and "balance" in text


def test_a_form_shows_the_error_behind_any_other_500():
    app = FastAPI()
    app.get("/")(lambda: {}["no such key"])
    url = serve(app, "tested").url
    form = client_form(lambda request, text: httpx.get(url).text, {}, "Hello.")
    assert form.latest.text == "Reply: Internal Server Error\nIn its log: KeyError: 'no such key'"
