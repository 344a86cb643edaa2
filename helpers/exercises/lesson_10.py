"""The check for lesson 10."""

from typing import Any

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises import logins
from helpers.exercises.attempt import expect
from helpers.exercises.registry import requirement
from helpers.exercises.running import called
from helpers.language import N_, _


class WebClient(logins.Client):
    def __init__(self, answer: Any) -> None:
        from fastapi import FastAPI  # Late, because a browser runs other checks and has no FastAPI.
        from fastapi.testclient import TestClient

        super().__init__()
        app = called(answer, create_agent(self.model, checkpointer=InMemorySaver()), self.logins)
        expect(app, FastAPI, _("a function that returns a FastAPI app"))
        self.http = TestClient(app)

    def send(self, token: str | None, body: dict[str, Any]) -> tuple[int, str]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = self.http.post("/chat", json=body, headers=headers)
        return response.status_code, response.text


@requirement(
    "safe_endpoint", N_("With a known token, `POST /chat` replies with the agent's answer.")
)
def answers(answer: Any) -> None:
    WebClient(answer).assert_answers()


@requirement(
    "safe_endpoint", N_("With an unknown token, or none, it gives 401 and calls no model.")
)
def refuses_a_stranger(answer: Any) -> None:
    WebClient(answer).assert_refuses("made-up", None)


@requirement("safe_endpoint", logins.USES_THE_LOGIN)
def uses_the_login(answer: Any) -> None:
    WebClient(answer).assert_uses_the_login()


@requirement("safe_endpoint", logins.CONTINUES_A_THREAD)
def continues_a_thread(answer: Any) -> None:
    WebClient(answer).assert_continues_a_thread()


@requirement("safe_endpoint", logins.KEEPS_THREADS_APART)
def keeps_threads_apart(answer: Any) -> None:
    WebClient(answer).assert_keeps_threads_apart()
