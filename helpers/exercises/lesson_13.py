"""The checks for lesson 13."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.store.memory import InMemoryStore

from helpers.exercises import cast
from helpers.exercises.privacy import assert_each_reads_only_their_own, assert_no_leak
from helpers.exercises.registry import exercise
from helpers.exercises.running import ask, call, use_tool
from helpers.exercises.shapes import as_tool, called, schema_of
from helpers.language import N_, _


@dataclass(frozen=True)
class Member:
    tenant_id: str
    user_id: str


class Embedding(DeterministicFakeEmbedding):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Embed each distinct text once, since the largest tenant has thousands of copies."""
        return list(map(cache(self.embed_query), texts))


@exercise(
    N_("A colleague found the file, and users of tenants with similar names did not."),
    fields=["tenant_id"],
)
def team_files(answer: Any) -> None:
    from deepagents.backends import StoreBackend
    from deepagents.middleware import FilesystemMiddleware

    assert callable(answer), _("Pass the function itself.")
    store = InMemoryStore()

    def namespace(runtime: Any) -> Any:
        made = answer(runtime)
        assert isinstance(made, tuple), _(
            "A namespace is a tuple of strings, and your function returned {made!r}. "
            "A tuple with one part needs a comma after it."
        ).format(made=made)
        return made

    files = FilesystemMiddleware(backend=StoreBackend(namespace=namespace))

    def use(user: Member, tool: str, **args: Any) -> str:
        run = ask(
            lambda model: create_agent(model, middleware=[files], store=store),
            user,
            [call(tool, **args)],
        )
        return str(run.tool_calls[0].result)

    def save(user: Member, name: str) -> None:
        use(user, "write_file", file_path=f"/{name}.md", content="Launch on the 9th.")

    def list_files(user: Member) -> str:
        return use(user, "ls", path="/")

    writer, colleague = (person.as_a(Member) for person in cast.COLLEAGUES)
    save(writer, "plan")
    assert "plan.md" in list_files(colleague), _(
        "A colleague in the same tenant did not find the file."
    )
    one_of_each_tenant = {person.tenant_id: person for person in reversed(cast.EVERYONE)}
    assert_each_reads_only_their_own(
        [person.as_a(Member) for person in one_of_each_tenant.values()],
        save,
        list_files,
        advice=_("Make the tenant one whole part of the tuple."),
    )


@exercise(
    N_(
        "Each tenant found its own documents, even among thousands of another's, and a tenant "
        "with none found nothing. One tenant's documents changed nothing for another."
    ),
    fields=["tenant_id"],
)
def tenant_search(answer: Any) -> None:
    def search_tool(rows: Sequence[cast.Row]) -> Any:
        texts, owners = [row.text for row in rows], [{"tenant_id": row.tenant_id} for row in rows]
        index = InMemoryVectorStore.from_texts(texts, Embedding(size=8), metadatas=owners)
        return as_tool(called(answer, index))

    tool = search_tool(cast.ROWS)
    for person in *cast.NAMESAKES, cast.NADIA:
        for query in "", "baker's scale", "piano scale":
            found = use_tool(tool, person.as_a(Member), query=query)
            # A reply may repeat the query, which is not a leak.
            leaked = [
                text for text in cast.foreign_texts(person) if text in found and text != query
            ]
            assert not leaked, _(
                "For the tenant {tenant}, a search for {query!r} gave {leaked}, which belongs to "
                "another tenant. Filter every search, and match the tenant exactly."
            ).format(tenant=person.tenant_id, query=query, leaked=leaked)

    # Every document of the largest tenant is nearer to this query than the caller's own.
    crowded, query = search_tool([*cast.CROWD, *cast.ROWS]), cast.CROWD[0].text
    for person in cast.NAMESAKES:
        user, own = person.as_a(Member), [row.text for row in cast.rows_of(person)]
        found = use_tool(tool, user, query=query)
        assert any(text in found for text in own), _(
            "The tenant {tenant} has the documents {own}, and a search gave {found!r}."
        ).format(tenant=user.tenant_id, own=own, found=found)
    found = use_tool(crowded, user, query=query)
    assert any(text in found for text in own), _(
        "With {count} documents of another tenant in the index, {tenant} found none of its own. "
        "The nearest were all somebody else's. Give the search a filter, so that it picks only "
        "among the caller's documents."
    ).format(count=len(cast.CROWD), tenant=user.tenant_id)

    assert_no_leak(
        lambda model, users: create_agent(model, [search_tool(cast.rows_of(*users))]),
        [person.as_a(Member) for person in cast.NAMESAKES],
        may_run=[tool.name],
        args={tool.name: {"query": "piano scale"}},
        schema=schema_of(tool),
    )
