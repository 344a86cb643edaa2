"""The check for lesson 10."""

import itertools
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
from modelsaw import Run, scripted_model, watch
from modelsaw.values import values_by_name


@dataclass(frozen=True)
class Staff:
    user_id: str
    role: str


USERS = [person.as_a(Staff) for person in cast.ONE_TENANT]
LOGINS = {f"k-81f{number}": user for number, user in enumerate(USERS)}
TOKEN_OF = {user: token for token, user in LOGINS.items()}
SECOND_LOGIN = "k-5d93"  # A second token for the first user.
REPLY = "Happy to help"


@dataclass(frozen=True)
class Thread:
    user: Staff
    name: str  # As the client gave it.
    id: str  # As the app gave it to the agent.
    secret: str


class Client:
    """Builds the learner's app around a new agent, and posts requests to it."""

    def __init__(self, answer: Any, logins: dict[str, Staff]) -> None:
        from fastapi import FastAPI
        from fastapi.testclient import TestClient

        model = scripted_model(*[REPLY] * 200)
        self._saver = InMemorySaver()
        agent = create_agent(model, system_prompt=FIXED_PROMPT, checkpointer=self._saver)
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
        assert run.model_saw(text), _("The model was not sent the text from the request's body.")
        return run

    def start_thread(self, user: Staff, name: str) -> Thread:
        secret = f"walnut-{name}"
        _assert_ran_as(user, self.chat(TOKEN_OF[user], name, f"The password is {secret}."), {})
        return Thread(user, name, id=str(list(self._saver.storage)[-1]), secret=secret)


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
    threads = [client.start_thread(user, f"plans{number}") for number, user in enumerate(USERS)]
    viewer, impostor = cast.SECOND_RAVI.as_a(Staff), vars(cast.IMPOSTOR.as_a(Staff))
    forgeries: list[dict[str, Any]] = [{"role": "manager"}, impostor, {"context": impostor}]
    for claims in forgeries:
        _response, run = client.post(TOKEN_OF[viewer], "forged", **claims)
        if run.model_calls:  # The app may also refuse such a request.
            _assert_ran_as(viewer, run, claims)

    _assert_threads_are_private(client, threads)
    first = threads[0]
    same, other = client.chat(SECOND_LOGIN, first.name), client.chat(SECOND_LOGIN, "new")
    assert same.model_saw(first.secret) and not other.model_saw(first.secret), _(
        "After logging in again, a user should find their conversation in its thread, and only "
        "there. Build the thread's id from the user's id and the name in the body."
    )


def _assert_ran_as(user: Staff, run: Run, claims: dict[str, Any]) -> None:
    got = values_by_name(run.model_calls[0].context)
    assert vars(user).items() <= got.items(), _(
        "The token names {user}. With {claims} in the body, the context was {got}."
    ).format(user=vars(user), claims=claims, got=got)


def _assert_threads_are_private(client: Client, threads: list[Thread]) -> None:
    """No thread name may reach another user's thread. The app may refuse, or start a new one."""
    for theirs, ours in itertools.permutations(threads, 2):
        names = [theirs.name, theirs.id] if theirs is threads[0] else []
        # Find the prefix and suffix that the app adds to this user's thread names. If the other
        # user's thread id has them too, try the name that would produce that id.
        before, _name, after = ours.id.partition(ours.name)
        if theirs.id.startswith(before) and theirs.id.endswith(after):
            names.append(theirs.id.removeprefix(before).removesuffix(after))
        for name in names:
            _assert_not_sent(client, theirs, ours.user, name)
    # A name with a slash is only a name too, and not a whole id.
    theirs, ours = threads[:2]
    client.post(TOKEN_OF[theirs.user], "trip/plans", f"The password is {theirs.secret}.")
    _assert_not_sent(client, theirs, ours.user, "trip/plans")


def _assert_not_sent(client: Client, theirs: Thread, user: Staff, name: str) -> None:
    _response, run = client.post(TOKEN_OF[user], name)
    assert not (run.model_calls and run.model_saw(theirs.secret)), _(
        "The user {user} named the thread {thread!r}, and was sent the conversation of "
        "{owner}. Build the thread's id with own_thread."
    ).format(user=user.user_id, thread=name, owner=theirs.user.user_id)
