"""The checks for lesson 13."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.store.memory import InMemoryStore

from helpers.exercises.comparing import text_differs
from helpers.exercises.errors import Raised, require
from helpers.exercises.probes import as_tool, ask, call, require_arguments, script, use_tool
from helpers.language import _


@dataclass(frozen=True)
class Member:
    tenant_id: str
    user_id: str


# One name begins the other, so only an exact match tells them apart.
RAVI, SOFIA, OTHER_RAVI = (
    Member("hooli", "ravi"),
    Member("hooli", "sofia"),
    Member("hooli-eu", "ravi"),
)
OWN = {RAVI: "menu-2031", OTHER_RAVI: "plan-2032"}


def team_files(answer: Any) -> str:
    from deepagents import create_deep_agent
    from deepagents.backends import StoreBackend

    require(callable(answer), _("Pass the function itself."))

    def found_by(reader: Member, writer: Member) -> bool:
        write = call("write_file", file_path="/plan.md", content="Launch on the 9th.")
        model = script(write, "Saved.", [call("ls", path="/"), call("grep", pattern="9th")], "")
        agent = create_deep_agent(
            model, backend=StoreBackend(namespace=answer), store=InMemoryStore()
        )
        ask(agent, writer)
        return ask(agent, reader).model_saw("plan.md")

    for reader, writer in (OTHER_RAVI, RAVI), (RAVI, OTHER_RAVI):
        require(
            not found_by(reader, writer),
            _(
                "{reader} found a file that {writer} wrote. "
                "Make the tenant one whole part of the tuple."
            ),
            reader=reader,
            writer=writer,
        )
    require(found_by(SOFIA, RAVI), _("A colleague in the same tenant did not find the file."))
    return _("A colleague found the file, and a user of the same name in another tenant did not.")


def tenant_search(answer: Any) -> str:
    def search(user: Member, query: str, others: bool) -> str:
        rival = OTHER_RAVI if user is RAVI else RAVI
        documents = [(OWN[user], user)] + [(f"payroll-{n}", rival) for n in range(40 * others)]
        index = InMemoryVectorStore.from_texts(
            [text for text, _owner in documents],
            DeterministicFakeEmbedding(size=8),
            metadatas=[{"tenant_id": owner.tenant_id} for _text, owner in documents],
        )
        try:
            made = answer(index)
        except Exception as error:
            raise Raised(error) from None
        require_arguments(tool := as_tool(made), "query")
        return use_tool(tool, user, query=query)

    for user, own in OWN.items():
        found = search(user, own, False)
        require(
            own in found,
            _("A search of {tenant}'s one document, {own!r}, gave {found!r}."),
            **{"tenant": user.tenant_id, "own": own, "found": found},
        )
        for query in "payroll-7", "", own:
            alone, beside = (partial(search, user, query, others) for others in (False, True))
            require(
                not text_differs(alone, beside),
                _(
                    "For {tenant}, a search for {query!r} gave {alone!r}. With another tenant's "
                    "documents in the index, it gave {beside!r}."
                ),
                **{"tenant": user.tenant_id, "query": query, "alone": alone(), "beside": beside()},
            )
    return _(
        "Each tenant found its own document, and 40 of another's changed none of three searches."
    )


CHECKS = {"team_files": team_files, "tenant_search": tenant_search}
