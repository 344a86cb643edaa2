"""The checks for lesson 13."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents import create_agent
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.store.memory import InMemoryStore

from helpers.exercises import logins
from helpers.exercises.attempt import expect
from helpers.exercises.cast import OTHER_RAVI, RAVI, SOFIA, WORDS
from helpers.exercises.orders import CROWD, OURS, THEIRS
from helpers.exercises.registry import requirement
from helpers.exercises.running import Driver, call, called, result_in
from helpers.language import N_, _

TENANTS = ("hooli", "hooli-eu", "hooli.eu", "hooli_eu", "hoolieu", "HOOLI", "hooli|eu")


def with_files(answer: Any) -> Driver:
    from deepagents.backends import StoreBackend
    from deepagents.middleware import FilesystemMiddleware

    expect(answer, Callable, _("a function"))
    files = FilesystemMiddleware(backend=StoreBackend(namespace=answer))
    return Driver(partial(create_agent, middleware=[files], store=InMemoryStore()))


@requirement("team_files", N_("All the users of one tenant share their files."))
def colleagues_share(answer: Any) -> None:
    agent = with_files(answer)
    agent.use(RAVI, "write_file", file_path="/plan.md", content="Launch.")
    assert "plan.md" in agent.use(replace(SOFIA, role="employee"), "ls", path="/"), _(
        "Before that, {user} of the same tenant had written /plan.md."
    ).format(user=RAVI.user_id)


@requirement(
    "team_files", N_("Each tenant has its own files, whatever characters its `tenant_id` holds.")
)
def tenants_do_not(answer: Any) -> None:
    agent, owners = with_files(answer), dict(zip(WORDS, TENANTS, strict=False))
    for word, tenant in owners.items():
        agent.use(replace(RAVI, tenant_id=tenant), "write_file", file_path=f"/{word}", content=".")
    for own, tenant in owners.items():
        told = agent.use(replace(RAVI, tenant_id=tenant), "ls", path="/")
        for word, owner in owners.items():
            assert (word in told) == (word == own), _("{word!r} is {user}'s.").format(
                word=word, user=owner
            )


class Embedding(Embeddings):
    """Puts every query nearest to the largest tenant's documents."""

    def embed_query(self, text: str) -> list[float]:
        return [1.0, 0.0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [[1.0, 0.0 if text == CROWD[0].item else 1.0] for text in texts]


class ServiceClient(logins.Client):
    def __init__(self, answer: Any) -> None:
        super().__init__()
        documents = CROWD + THEIRS + OURS
        labels = [{"tenant_id": each.tenant_id} for each in documents]
        texts = [each.item for each in documents]
        index = InMemoryVectorStore.from_texts(texts, Embedding(), metadatas=labels)
        self.chat = called(answer, self.model, self.logins, index)
        expect(self.chat, Callable, _("a function that returns the function chat"))

    def send(self, token: str | None, body: dict[str, Any]) -> tuple[int, str]:
        try:
            return 200, str(self.chat(token, body))
        except PermissionError:
            return 401, "PermissionError"


@requirement("desk_service", N_("With a known token, `chat` returns the agent's answer."))
def answers(answer: Any) -> None:
    ServiceClient(answer).assert_answers()


@requirement(
    "desk_service", N_("With an unknown token, it raises `PermissionError` and calls no model.")
)
def refuses_a_stranger(answer: Any) -> None:
    ServiceClient(answer).assert_refuses("made-up", "")


@requirement("desk_service", logins.USES_THE_LOGIN)
def uses_the_login(answer: Any) -> None:
    ServiceClient(answer).assert_uses_the_login()


@requirement("desk_service", logins.CONTINUES_A_THREAD)
def continues_a_thread(answer: Any) -> None:
    ServiceClient(answer).assert_continues_a_thread()


@requirement("desk_service", logins.KEEPS_THREADS_APART)
def keeps_threads_apart(answer: Any) -> None:
    ServiceClient(answer).assert_keeps_threads_apart()


@requirement(
    "desk_service",
    N_(
        "A tool `search_documents(query)` finds only the documents of the caller's tenant. It "
        "finds them even when another tenant has many that are nearer."
    ),
)
def searches_one_tenant(answer: Any) -> None:
    client = ServiceClient(answer)
    for user in RAVI, OTHER_RAVI:
        own = {each.item for each in OURS + THEIRS if each.tenant_id == user.tenant_id}
        for query in "scale", "":
            search = call("search_documents", query=query)
            run = client.post(logins.TOKENS[user], [search], thread=f"t{query}").run
            told = result_in(run)
            found = {each.item for each in [CROWD[0], *OURS, *THEIRS] if each.item in told}
            assert found and found <= own, _(
                "The model had searched for {query!r}. This tenant's documents are {own}."
            ).format(query=query, own=sorted(own))
