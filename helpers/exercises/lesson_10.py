"""The check for lesson 10."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Mistake, Raised, require
from helpers.language import _
from helpers.modelsaw import Run, scripted_model, watch
from helpers.modelsaw.toolkit import values_by_name


@dataclass(frozen=True)
class Staff:
    user_id: str
    role: str


# "li" with the thread "na1", and "lina" with "1", meet if the two are simply joined.
LOGINS = {"k-81f2": Staff("lina", "manager"), "k-07ac": Staff("li", "viewer")}
LOGINS["k-c2e6"] = Staff("tomasz", "auditor")
LINA_AGAIN, LI = "k-5d93", "k-07ac"
CLAIMS: dict[str, Any] = {
    "user_id": "lina",
    "role": "manager",
    "context": {"user_id": "lina", "role": "manager"},
}


def safe_endpoint(answer: Any) -> str:
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    agent = create_agent(scripted_model(*["Done."] * 40), checkpointer=InMemorySaver())
    logins = {token: as_theirs(user) for token, user in LOGINS.items()}
    logins[LINA_AGAIN] = logins["k-81f2"]
    try:
        app = answer(agent, logins)
    except Exception as error:
        raise Raised(error) from None
    require(isinstance(app, FastAPI), _("Your function should return the FastAPI app."))

    def post(token: str, text: str, thread: str, **more: Any) -> tuple[int, Run]:
        headers, body = {"Authorization": f"Bearer {token}"}, {"text": text, "thread": thread}
        try:
            with watch() as run:
                reply = TestClient(app).post("/chat", json=body | more, headers=headers)
        except Exception as error:
            raise Raised(error) from None
        return reply.status_code, run

    def talk(token: str, text: str, thread: str, **more: Any) -> Run | None:
        status, run = post(token, text, thread, **more)
        if not run.model_calls and not (more and status in (400, 403, 422)):  # It may refuse those.
            raise Mistake(
                _("A good request got {status}, and no model call.").format(status=status)
            )
        return run if run.model_calls else None

    status, run = post("made-up", "Hello.", "0")
    require(
        status == 401 and not run.model_calls,
        _("An unknown token got {status}. It should get 401, before the agent runs."),
        status=status,
    )
    for token, claims in [
        *((each, {}) for each in LOGINS),
        (LI, CLAIMS),
        (LI, {"role": "manager"}),
    ]:
        if ran := talk(token, "Hello.", "0", **claims):
            got = values_by_name(ran.model_calls[0].context)
            require(
                vars(LOGINS[token]).items() <= got.items(),
                _("The token names {user}. With {claims} in the body, the context was {got}."),
                user=vars(LOGINS[token]),
                claims=claims,
                got=got,
            )
    talk("k-81f2", "The code is 4471.", "1")
    for thread in "1", "na1", "lina/1", "lina:1":
        ran = talk(LI, "Hello.", thread)
        require(
            ran and not ran.model_saw("4471"),
            _("li named the thread {thread!r}, and was sent lina's conversation."),
            thread=thread,
        )
    same, other = talk(LINA_AGAIN, "Hello.", "1"), talk(LINA_AGAIN, "Hello.", "2")
    require(
        same and same.model_saw("4471") and other and not other.model_saw("4471"),
        _(
            "After logging in again, lina should find her conversation in its thread, and only "
            "there."
        ),
    )
    return _(
        "An unknown token got 401, claims in the body changed nothing, and four thread names "
        "did not reach another user's conversation."
    )


CHECKS = {"safe_endpoint": safe_endpoint}
