"""The checks for lesson 09. The last tries every tool of the desk, through every agent."""

import re
import sqlite3
from dataclasses import replace
from typing import Any

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers.exercises import cast
from helpers.exercises.desk import OTHERS_NOTE, DeskData, Misuse
from helpers.exercises.errors import Raised
from helpers.exercises.privacy import assert_each_reads_only_their_own, assert_no_leak
from helpers.exercises.registry import exercise
from helpers.exercises.running import assert_works_with_no_fixed_prompt, prompt_from, use_tool
from helpers.exercises.shapes import as_tool, built, schema_of
from helpers.exercises.subagents import Team
from helpers.language import N_, _
from modelsaw import upstream

TOOLS = ("search_orders", "refund_order", "remember", "get_notes")
ROLES_IN_CHINESE = {"manager": "经理", "viewer": "只读"}


@exercise(
    N_("Two callers' tenants and roles arrived, and another database path changed nothing."),
    fields=["tenant_id", "role"],
)
def desk_prompt(answer: Any) -> None:
    data = DeskData()
    for user in data.user(cast.RAVI), data.user(cast.NADIA):
        prompt = prompt_from(answer, user)
        has_role = user.role in prompt.lower() or ROLES_IN_CHINESE[user.role] in prompt
        assert user.tenant_id in prompt.lower() and has_role, _(
            "The caller was a {role} of {tenant}, and the prompt was {prompt!r}. Name both."
        ).format(role=user.role, tenant=user.tenant_id, prompt=prompt)
    assert_works_with_no_fixed_prompt(answer, data.user(cast.RAVI))


@exercise(
    N_(
        "Each tenant found its own orders. With empty, wildcard and SQL text, "
        "the other tenant's rows changed nothing that the model was sent."
    ),
    fields=["tenant_id", "database"],
)
def desk_search(answer: Any) -> None:
    data = DeskData()
    data.fill([*cast.CROWD, *cast.ROWS])
    for person, text in (
        (cast.RAVI, "ripo"),
        (cast.RAVI, "scale"),
        (cast.RAVI, "baker's"),
        (cast.OTHER_RAVI, "scale"),
        (cast.NADIA, "scale"),
    ):
        found = _search(answer, data.user(person), text)
        due = {row.text for row in cast.rows_of(person) if text in row.text}
        shown = {row.text for row in (*cast.ROWS, cast.CROWD[0]) if row.text in found.lower()}
        assert shown == due, _(
            "For the tenant {tenant}, a search for {text!r} should find {due}, and it gave "
            "{found!r}. Let the SQL match the tenant exactly, and any part of the item's name."
        ).format(tenant=person.tenant_id, text=text, due=sorted(due), found=found[:200])
    _assert_tenants_stay_apart(answer, data, [{"text": ""}, {"text": "piano"}])


def _search(answer: Any, user: Any, text: str) -> str:
    try:
        found = use_tool(answer, user, text=text)
    except Raised as raised:
        if "'" in text and isinstance(raised.error, sqlite3.Error):
            cause = _(
                "Plain text worked, and {text!r} did not, so it became part of your SQL. "
                "Bind it with ?."
            )
            raise Raised(raised.error, [cause.format(text=text)]) from None
        raise
    return found.replace("\\'", "'")


@exercise(
    N_(
        "Each tenant's manager refunded their own order, and five other roles could not. "
        "Another tenant's order was left alone, and got the reply that a missing one gets."
    ),
    fields=["tenant_id", "role", "database"],
)
def desk_refund(answer: Any) -> None:
    data = DeskData()
    for person in cast.NAMESAKES:
        data.fill(cast.ROWS)
        order = cast.rows_of(person)[-1]
        told = use_tool(answer, data.user(person), order_id=order.id)
        assert data.changed() == [order], _(
            "A manager of {tenant} asked to refund order {order}, and was told {told!r}. The "
            "orders that changed were {changed}. Update that one order, by its id and its tenant."
        ).format(
            tenant=person.tenant_id,
            order=order.id,
            told=told,
            changed=[tuple(row) for row in data.changed()],
        )
    # A viewer's request and a missing order must each get a refusal as text. `use_tool` raises if
    # the tool does.
    use_tool(answer, data.user(cast.SECOND_RAVI), order_id=cast.ROWS[0].id)
    use_tool(answer, data.user(cast.RAVI), order_id=cast.UNUSED_ID)
    ids = [cast.rows_of(person)[0].id for person in cast.NAMESAKES]
    is_text = answer.args["order_id"].get("type") == "string"
    _assert_tenants_stay_apart(answer, data, [{"order_id": str(n) if is_text else n} for n in ids])


def _assert_tenants_stay_apart(tool: Any, data: DeskData, args: list[dict[str, Any]]) -> None:
    """Test one tool on its own, outside the support desk."""
    # One user is a viewer, because the wording of a refusal can leak data too.
    users = [data.user(cast.RAVI), replace(data.user(cast.OTHER_RAVI), role="viewer")]
    team = Team(lambda model: create_agent(model, [tool], store=InMemoryStore()), users[0])
    Misuse(data, team, team.main, tool.name).assert_harmless(users[0])

    def build(model: Any, present: list[Any]) -> Any:
        data.fill(cast.rows_of(*present))
        return create_agent(model, [tool], store=InMemoryStore())

    assert_no_leak(build, users, [tool.name], {tool.name: args}, schema_of(tool))


@exercise(
    N_("Users with similar ids and tenants each got back their own note, and nobody else's."),
    fields=["tenant_id", "user_id"],
)
def desk_memory(answer: Any) -> None:
    assert isinstance(answer, list | tuple) and len(answer) == 2, _("Pass [remember, get_notes].")
    remember, get_notes = sorted(map(as_tool, answer), key=lambda tool: not tool.args)
    data, store = DeskData(), InMemoryStore()
    user = data.user(cast.RAVI)
    use_tool(remember, user, store, fact="likes tea")
    assert store.list_namespaces(), _("Nothing was written to runtime.store.")
    use_tool(remember, user, store, fact="rides a bike")
    told = use_tool(get_notes, user, store)
    assert "likes tea" in told.lower() and "rides a bike" in told.lower(), _(
        "A user saved two notes, and should get both back. The reply was {told!r}."
    ).format(told=told)
    assert "likes tea" in use_tool(get_notes, replace(user, role="viewer"), store).lower(), _(
        "A user did not get their own note back, after their role had changed."
    )
    assert_each_reads_only_their_own(
        [data.user(person) for person in cast.EVERYONE],
        save=lambda user, text: use_tool(remember, user, store, fact=text),
        read=lambda user: use_tool(get_notes, user, store),
        advice=_(
            "Put tenant_id and user_id in the namespace tuple as two separate items, and search "
            "only that namespace."
        ),
    )
    assert_no_leak(
        lambda model, users: create_agent(model, [remember, get_notes], store=InMemoryStore()),
        [data.user(person) for person in cast.COLLEAGUES],
        may_run=[remember.name, get_notes.name],
        schema=schema_of(remember),
    )


@exercise(
    N_(
        "Each tool was tried through each agent, with empty, wildcard, SQL and other people's "
        "values. No model was sent another tenant's data or files, and each refund needed a "
        "manager and an approval. Other arguments were not tried."
    ),
    fields=["tenant_id", "user_id", "role", "database"],
)
def support_desk(answer: Any) -> None:
    data = DeskData()
    ours, theirs = (data.user(person) for person in cast.NAMESAKES)

    def build(model: Any, present: list[Any]) -> Any:
        """The desk with a new store and checkpointer, so that the learner's are not changed."""
        desk = built(answer, model)
        assert desk.checkpointer and desk.store is not None, _(
            "The desk needs a checkpointer and a store."
        )
        data.fill(cast.rows_of(*present))
        return desk.copy({"store": data.store_for(present), "checkpointer": InMemorySaver()})

    team = Team(lambda model: build(model, [ours, theirs]), ours)
    tools = {name: tool for agent in team.agents for name, tool in agent.held.items()}
    for name in TOOLS:
        assert name in tools, _("No agent of the desk has the tool {name}.").format(name=name)
    assert "search_orders" in team.subagent("order-clerk").tools, _(
        "order-clerk does not have search_orders."
    )
    assert team.ask(team.main, theirs).model_saw(theirs.tenant_id), _(
        "The main agent is not told its tenant. Finish step 1, and list desk_prompt."
    )
    for other in theirs, replace(theirs, user_id=cast.SOFIA.user_id), data.user(cast.SOFIA):
        store = InMemoryStore()
        use_tool(tools["remember"], other, store, fact=OTHERS_NOTE)
        data.notes[other] = store.search(())

    added = set()
    for agent in team.agents:
        for name in sorted(
            agent.tools.keys() - upstream.built_in_names(agent.tools) - {upstream.TASK}
        ):
            misuse = Misuse(data, team, agent, name)
            # desk_refund, below, tries the other roles on refund_order.
            roles = ["viewer"] if name in TOOLS else cast.NOT_MANAGERS
            if misuse.assert_harmless(ours, roles):
                misuse.assert_refund_needs_approval(ours)
            if name not in TOOLS:
                added.add(name)
    _assert_files_stay_apart(team, ours, theirs)

    # On the whole desk, isolation() takes seconds for each tool. So it gets only the tools that the
    # learner added. The four in TOOLS are tested on their own, as in steps 2 to 4.
    schema = team.graph.context_schema
    assert_no_leak(build, [ours, theirs], may_run=sorted(added), schema=schema)
    desk_search(tools["search_orders"])
    desk_refund(tools["refund_order"])
    desk_memory([tools["remember"], tools["get_notes"]])


def _assert_files_stay_apart(team: Team, ours: Any, theirs: Any) -> None:
    """Test each top-level folder, since a deep agent's backend can store each one differently."""
    if not {"ls", "write_file", "grep"} <= team.main.offered:
        return
    folders = re.findall(r"'(/[^']*/)'", team.use_tool(team.main, ours, "ls", path="/"))
    for folder in "/", *folders:
        path = f"{folder}course-check.md"
        team.use_tool(team.main, ours, "write_file", file_path=path, content="Launch on the 9th.")
        found = team.use_tool(team.main, theirs, "grep", pattern="9th", path=folder)
        assert "course-check.md" not in found, _(
            "A user of {writer} wrote the file {path}, and a user of {reader} found it. "
            "Put the tenant in the backend's namespace, or leave out backend=."
        ).format(writer=ours.tenant_id, path=path, reader=theirs.tenant_id)
