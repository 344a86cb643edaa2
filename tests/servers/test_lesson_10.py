"""Lesson 10's servers and its form, tried on its own code."""

import httpx
import pytest
from fastapi import FastAPI

from helpers import client_form, serve
from tests.support.forms import reply
from tests.support.lessons import up_to_the_form

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson():
    return up_to_the_form("10")


def test_a_slash_in_a_users_id_does_not_open_their_thread_to_another(lesson, monkeypatch):
    for user_id in "a/b", "a":
        caller = lesson.Caller(user_id, "employee", "acme")
        monkeypatch.setitem(lesson.LOGINS, f"login-{user_id}", caller)

    def chat(user_id, thread, text):
        return lesson.post(lesson.fixed_server, f"login-{user_id}", text=text, thread=thread)

    chat("a/b", "1", "The safe's code is 7319.")
    assert "7319" not in chat("a", "b/1", "What is the safe's code?")
    assert "7319" in chat("a/b", "1", "What is the safe's code?")


@pytest.mark.parametrize(("server", "words"), [(0, "Refunded"), (1, "Refused")])
def test_the_form_shows_the_forgery_on_the_open_server_only(lesson, server, words):
    assert words in reply(
        lesson.played, "Run", "Refund order 77.", server=server, login="login-alice"
    )


@pytest.mark.parametrize(
    ("login", "words"), [("张三", "only ASCII"), ("login-alice ", "space"), ("made-up", "401")]
)
def test_the_form_explains_a_bad_login(lesson, login, words):
    assert words in reply(lesson.played, "Run", server=1, login=login)


def test_a_form_shows_the_error_behind_a_500():
    app = FastAPI()
    app.get("/")(lambda: {}["no such key"])
    url = serve(app, "tested").url
    form = client_form(lambda request, text: httpx.get(url).text, {}, "Hello.")
    assert form.latest.text == "Reply: Internal Server Error\nIn its log: KeyError: 'no such key'"


def test_a_form_that_is_given_decide_has_approve_and_reject():
    form = client_form(lambda request, text: text, {}, "Hello.", lambda request, yes: yes)
    assert [reply(form, button) for button in ("Approve", "Reject")] == [
        "Reply: True",
        "Reply: False",
    ]
