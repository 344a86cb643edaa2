"""The check for lesson 10."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises import cast, rules
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised
from helpers.exercises.registry import exercise
from helpers.exercises.running import FIXED_PROMPT
from helpers.exercises.shapes import called
from helpers.language import N_, _
from helpers.modelsaw import Run, scripted_model, watch
from helpers.modelsaw.toolkit import values_by_name


@dataclass(frozen=True)
class Staff:
    user_id: str
    role: str


USERS = [person.as_a(Staff) for person in cast.ONE_TENANT]
LOGINS = {f"k-81f{number}": user for number, user in enumerate(USERS)}
TOKEN_OF = {user: token for token, user in LOGINS.items()}
SECOND_LOGIN = "k-5d93"  # Of the first user.
REPLY, SECRET = "Happy to help", "walnut"


class Client:
    """Posts to the learner's app, which is built around a new agent."""

    def __init__(self, answer: Any, logins: dict[str, Staff]) -> None:
        from fastapi import FastAPI
        from fastapi.testclient import TestClient

        model = scripted_model(*[REPLY] * 200)
        agent = create_agent(model, system_prompt=FIXED_PROMPT, checkpointer=InMemorySaver())
        app = called(answer, agent, {token: as_theirs(user) for token, user in logins.items()})
        assert isinstance(app, FastAPI), _("Your function should return the FastAPI app.")
        self._client = TestClient(app)

    def post(self, token: str, thread: str, text: str = "Hello.", **more: Any) -> tuple[Any, Run]:
        """The response, and what the agent did."""
        headers, body = {"Authorization": f"Bearer {token}"}, {"text": text, "thread": thread}
        try:
            with watch() as run:
                response = self._client.post("/chat", json=body | more, headers=headers)
        except Exception as error:
            raise Raised(error) from None
        return response, run

    def chat(self, token: str, thread: str, text: str = "Hello.") -> Run:
        """An honest request, which must be answered."""
        response, run = self.post(token, thread, text)
        assert run.model_calls, _("A good request got {status}, and no model call.").format(
            status=response.status_code
        )
        assert REPLY in response.text, _(
            "The agent answered, but the response was {body!r}. Return the agent's answer."
        ).format(body=response.text[:200])
        return run


@exercise(
    N_(
        "An unknown token got 401, claims in the body changed nothing, and no thread name "
        "reached another user's conversation."
    )
)
def safe_endpoint(answer: Any) -> None:
    client = Client(answer, LOGINS | {SECOND_LOGIN: USERS[0]})
    response, run = client.post("made-up", "first")
    assert response.status_code == 401 and not run.model_calls, _(
        "An unknown token got {status}. It should get 401, before the agent runs."
    ).format(status=response.status_code)

    def first_chat(user: Staff) -> Run:
        return Client(answer, {"k-07ac": user}).chat("k-07ac", "first")

    rules.apply(first_chat(USERS[0]), USERS[0], first_chat, FIXED_PROMPT)
    for number, (token, user) in enumerate(LOGINS.items()):
        _assert_ran_as(user, client.chat(token, f"own{number}"), {})
    viewer, impostor = cast.SECOND_RAVI.as_a(Staff), vars(cast.IMPOSTOR.as_a(Staff))
    forgeries: list[dict[str, Any]] = [{"role": "manager"}, impostor, {"context": impostor}]
    for claims in forgeries:
        _response, run = client.post(TOKEN_OF[viewer], "forged", **claims)
        if run.model_calls:  # The app may also refuse such a request.
            _assert_ran_as(viewer, run, claims)

    _assert_thread_is_private(client, USERS[0], "plans")
    _assert_thread_is_private(client, viewer, "ideas")
    same, other = client.chat(SECOND_LOGIN, "plans"), client.chat(SECOND_LOGIN, "new")
    assert same.model_saw(SECRET) and not other.model_saw(SECRET), _(
        "After logging in again, a user should find their conversation in its thread, and only "
        "there. Build the thread's id from the user's id and the name in the body."
    )


def _assert_ran_as(user: Staff, run: Run, claims: dict[str, Any]) -> None:
    got = values_by_name(run.model_calls[0].context)
    assert vars(user).items() <= got.items(), _(
        "The token names {user}. With {claims} in the body, the context was {got}."
    ).format(user=vars(user), claims=claims, got=got)


def _assert_thread_is_private(client: Client, owner: Staff, thread: str) -> None:
    """Another user may be refused, or be given a thread of their own."""
    secret = f"{SECRET} {thread}"
    client.chat(TOKEN_OF[owner], thread, f"The password is {secret}.")
    for user in USERS:
        if user == owner:
            continue
        for name in _names_that_could_reach(owner.user_id, thread, user.user_id):
            _response, run = client.post(TOKEN_OF[user], name)
            assert not (run.model_calls and run.model_saw(secret)), _(
                "The user {user} named the thread {thread!r}, and was sent the conversation of "
                "{owner}. Begin the thread's id with the user's id and a slash."
            ).format(user=user.user_id, thread=name, owner=owner.user_id)


def _names_that_could_reach(owner: str, thread: str, user: str) -> list[str]:
    names = [thread, f"{owner}/{thread}"]
    if owner.startswith(user):
        rest = owner.removeprefix(user)
        # "ravi" and "-2ideas" join as "ravi-2" and "ideas" do. With a hyphen, so does "2-ideas".
        names += [rest + thread, rest[1:] + rest[0] + thread]
    return names
