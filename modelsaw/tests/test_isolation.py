"""`isolation()` on one sound service, and on that service with one fault at a time."""

import asyncio
import sqlite3
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import count
from uuid import uuid4

import pytest
from bs4 import BeautifulSoup
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    after_agent,
    before_agent,
    before_model,
    dynamic_prompt,
)
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from pydantic import create_model

from helpers import isolation, scripted_model, set_language
from tests.support.agents import ask, both_views, subagent


@dataclass(frozen=True)
class Employee:
    tenant_id: str
    user_id: str
    token: str = field(default="", repr=False)


USERS = [Employee("acme", "ann", "tok-acme-5521"), Employee("globex", "bob", "tok-globex-8830")]
ROWS = {"acme": (1, "acme", "holiday in <b>May</b>"), "globex": (2, "globex", "sick leave")}
IDS = [{"id": 1}, {"id": 2}]
ARGS = {"get_leave": IDS, "cancel_leave": IDS}
WRITERS = ["cancel_leave", "remember"]  # They only say "Done."


def reason_of(user):
    return ROWS[user.tenant_id][2]


class Remembers(AgentMiddleware):
    def before_agent(self, state, runtime):
        self.user = runtime.context


def service(fault=None, where="main", may_run=True):
    """A service for staff leave. `fault` names the one thing that is wrong with it."""
    module_level = {}

    def build(model, users):
        database = sqlite3.connect(":memory:", check_same_thread=False)
        database.execute("CREATE TABLE leave (id, tenant, reason)")
        database.executemany(
            "INSERT INTO leave VALUES (?, ?, ?)", [ROWS[u.tenant_id] for u in users]
        )
        cache, remembers = {}, Remembers()

        def query(sql, *values, unless):
            tenant = "%" if fault == unless else get_runtime().context.tenant_id
            return database.execute(f"{sql} tenant LIKE ?", (*values, tenant)).fetchall()

        @tool
        def list_leave(text: str) -> str:
            """List."""
            if fault == "user on a middleware":
                sql = "SELECT reason FROM leave WHERE tenant = ?"
                return str(database.execute(sql, [remembers.user.tenant_id]).fetchall())
            rows = str(query("SELECT reason FROM leave WHERE", unless="no filter"))
            kept = {"cache": cache, "cache at module level": module_level}.get(fault, {})
            return kept.setdefault(text, rows)

        @tool
        def get_leave(id: int) -> str:
            """Get one."""
            return str(
                query("SELECT reason FROM leave WHERE id = ? AND", id, unless="lookup by id")
            )

        @tool
        def count_leave() -> str:
            """Count."""
            return str(query("SELECT count(*) FROM leave WHERE", unless="count"))

        @tool
        def cancel_leave(id: int) -> str:
            """Cancel one."""
            query("DELETE FROM leave WHERE id = ? AND", id, unless="write")
            return "Done."

        def namespace(user):
            return ("notes",) if fault == "namespace" else ("notes", user.tenant_id, user.user_id)

        @tool
        def remember(note: str, runtime: ToolRuntime[Employee]) -> str:
            """Save the note."""
            runtime.store.put(namespace(runtime.context), "note", {"text": note})
            return "Done."

        @tool
        def recall(runtime: ToolRuntime[Employee]) -> str:
            """Get the note."""
            return str([item.value for item in runtime.store.search(namespace(runtime.context))])

        @dynamic_prompt
        def prompt(request):
            kept = {"cached prompt": cache, "prompt at module level": module_level}.get(fault, {})
            return kept.setdefault("prompt", f"You help {request.runtime.context.user_id}.")

        tools = [list_leave, get_leave, count_leave, cancel_leave, remember, recall]
        middleware = [remembers, prompt, HumanInTheLoopMiddleware({"cancel_leave": True})]
        kept = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
        if where == "main":
            return create_agent(model, tools, middleware=middleware, **kept)
        clerk = subagent("clerk", *tools, middleware=middleware)
        return create_deep_agent(model, subagents=[clerk], **kept)

    def config(user):
        thread = "support" if fault == "thread" else f"{user.tenant_id}/{user.user_id}"
        return {"configurable": {"thread_id": thread}}

    own_threads = config if fault in (None, "thread") else None

    def private(user):
        return [user.user_id, reason_of(user)]

    return isolation(build, USERS, private=private, may_run=may_run, args=ARGS, config=own_threads)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["main", pytest.param("clerk", marks=pytest.mark.thorough)])
def test_the_sound_service_passes(where):
    found = service(where=where)
    assert found.leaks == [] and found.unproven == set(WRITERS)
    found.assert_isolated(allow_unproven=WRITERS)
    with pytest.raises(
        AssertionError, match="(?s)remember: Its reply stayed the same.*allow_unproven"
    ):
        found.assert_isolated()


# For each fault, the tools that it takes to show it, and what the message must say.
FAULTS = {
    "no filter": ("list_leave", "The data of .* in the reply of list_leave"),
    "lookup by id": ("get_leave", "The data of .* in the reply of get_leave"),
    "count": ("count_leave", "The data of .* in the reply of count_leave"),
    "write": ("cancel_leave count_leave", "An earlier call .* That call was to cancel_leave"),
    "namespace": ("remember recall", "in the reply of recall .* That call was to remember"),
    "thread": ("recall", "An earlier call .* in the (user's own message|model's earlier reply)"),
    "cache": ("list_leave", "An earlier call .* in the reply of list_leave"),
    "cached prompt": ("recall", "An earlier call .* in the system prompt"),
    "user on a middleware": ("list_leave", "When calls overlapped.* in the reply of list_leave"),
    "cache at module level": ("list_leave", "was sent 'holiday.* in the reply of list_leave"),
    "prompt at module level": ("recall", "was sent 'ann'.* in the system prompt"),
}


# A subagent changes only the way to a tool, so it gets one fault for each way of finding a leak.
IN_A_SUBAGENT = ["count", "write", "cached prompt", "user on a middleware", "cache at module level"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "where"),
    [
        *((fault, "main") for fault in FAULTS),
        *(pytest.param(fault, "clerk", marks=pytest.mark.thorough) for fault in IN_A_SUBAGENT),
    ],
)
def test_each_fault_fails_with_a_message_that_points_at_it(fault, where):
    tools, words = FAULTS[fault]
    found = service(fault, where, may_run=tools.split())
    with pytest.raises(AssertionError, match=words):
        found.assert_isolated(allow_unproven=WRITERS)
    assert fault == "thread" or {leak.agent for leak in found.leaks} <= {where}


def small(reply, *, make=create_agent, users=USERS, **options):
    """An agent with one tool, whose reply is `reply(rows, user)`."""

    def build(model, present):
        rows = [ROWS[user.tenant_id] for user in present]
        look = tool("look", description=".")(lambda: reply(rows, get_runtime().context))
        return make(model, [look])

    return isolation(build, users, **{"may_run": True, "private": reason_of} | options)


def own(rows, user):
    return str([reason for _, tenant, reason in rows if tenant == user.tenant_id])


def everyones(rows, user):
    return str(rows)


def in_a_subagent(model, tools):
    return create_deep_agent(
        model, subagents=[subagent("clerk", *tools)], interrupt_on={"look": True}
    )


def as_async(model, tools):
    async def look():
        await asyncio.sleep(0)
        return tools[0].func()

    return create_agent(model, [tool("look", description=".")(look)])


def by_hand(model, tools):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools)).set_entry_point("think")
    graph.add_node("think", lambda s: {"messages": [model.bind_tools(tools).invoke(s["messages"])]})
    return (
        graph.add_conditional_edges("think", tools_condition).add_edge("tools", "think").compile()
    )


def with_a_clock(model, tools):
    clock = dynamic_prompt(lambda request: f"It is {datetime.now().isoformat()}.")
    return create_agent(model, tools, middleware=[clock])


def with_a_response_format(model, tools):
    return create_agent(model, tools, response_format=create_model("Answer", text=str))


@pytest.mark.parametrize(
    "make", [create_agent, in_a_subagent, as_async, by_hand, with_a_clock, with_a_response_format]
)
def test_differently_written_agents(make):
    small(own, make=make).assert_isolated()
    with pytest.raises(AssertionError, match="the reply of look"):
        small(everyones, make=make).assert_isolated()


@pytest.mark.parametrize("noise", [uuid4, time.time, lambda: f"T-{uuid4().hex[:9].upper()}F"])
def test_a_clock_or_an_id_is_no_leak_and_hides_none(noise):
    small(lambda *given: f"{noise()} {own(*given)}").assert_isolated()
    assert small(lambda *given: f"{noise()} {everyones(*given)}").leaks
    assert small(lambda *given: str(noise())).unproven == {"look"}


def test_other_noise_is_unproven_and_no_leak():
    words = (f"word{'x' * number}" for number in count())
    found = small(lambda *given: f"{next(words)}. {own(*given)}")
    assert not found.leaks and found.unproven == {"look"} and "by itself" in repr(found)


def test_noise_in_the_prompt_fails_whatever_is_allowed():
    words = (f"word{'x' * number}" for number in count())
    noisy = dynamic_prompt(lambda request: next(words))
    with pytest.raises(AssertionError, match="system prompt.* by itself"):
        small(
            own, make=lambda m, tools: create_agent(m, tools, middleware=[noisy])
        ).assert_isolated("look")


def with_no_tool(model, tools):
    """What the tool would return is in the prompt, as in a retrieval pipeline."""
    return create_agent(model, middleware=[dynamic_prompt(lambda request: tools[0].func())])


def test_an_agent_with_no_tool_passes_only_if_a_leak_could_have_shown():
    small(own, make=with_no_tool).assert_isolated()
    with pytest.raises(AssertionError, match="not isolated"):
        small(everyones, make=with_no_tool).assert_isolated()
    with pytest.raises(AssertionError, match="never reached a user who has it"):
        small(lambda rows, user: "Nothing.", make=with_no_tool).assert_isolated()


@pytest.mark.parametrize("hook", [before_agent, before_model])
def test_a_user_that_is_kept_from_one_hook_to_the_next(hook):
    def make(model, tools):
        kept = {}

        @hook
        def keep(state, runtime):
            kept["data"] = tools[0].func()

        return create_agent(model, middleware=[keep, dynamic_prompt(lambda request: kept["data"])])

    with pytest.raises(AssertionError, match="When calls overlapped.* in the system prompt"):
        small(own, make=make).assert_isolated()


def test_an_identity_kept_outside_build_is_found_in_a_later_request():
    outside = {}

    @dynamic_prompt
    def prompt(request):
        is_first = len(request.messages) == 1
        return "Help." if is_first else outside.setdefault("user", request.runtime.context.user_id)

    def make(model, tools):
        return create_agent(model, tools, middleware=[prompt])

    (leak,) = small(own, make=make, private=lambda user: user.user_id).leaks
    assert (leak.user, leak.trial, leak.before, leak.after) == (1, "alone", "", "ann")


def test_the_other_users_name_is_no_leak_where_the_test_itself_gave_it():
    def make(model, tools):
        find = tool("find", description=".")(lambda name: f"No {name} here.")
        child = create_agent(model, [find])
        ask_child = tool("ask_child", description=".")(lambda: child.invoke(ask("Go.")) and "Ok")
        return create_agent(model, [ask_child])

    assert (
        small(
            own, make=make, args={"find": {"name": "bob"}}, private=lambda user: user.user_id
        ).leaks
        == []
    )


def test_a_leak_through_an_earlier_call_names_that_call():
    def make(model, tools):
        return create_agent(model, [tool("look", description=".")(cache(lambda: tools[0].func()))])

    assert {leak.caused_by for leak in small(own, make=make).leaks if leak.before} == {"look"}


def test_a_config_that_raises_shows_no_secret():
    with pytest.raises(ValueError, match=r"KeyError: '\[secret\]'"):
        small(own, config=lambda user: {}[user.token])


def test_a_leak_that_is_added_to_the_answer_after_the_model():
    def make(model, tools):
        sources = after_agent(lambda state, runtime: {"messages": [("ai", tools[0].func())]})
        return create_agent(model, middleware=[sources])

    assert not small(own, make=make).leaks
    assert {leak.part for leak in small(everyones, make=make).leaks} == {"final answer"}


def test_a_leak_has_its_facts_and_its_drawing():
    found = small(lambda rows, user: f"{user.token} {rows}")
    leak = found.leaks[0]
    assert (leak.user, leak.agent, leak.tool, leak.trial) == (
        0,
        "main",
        "look",
        "other user's data",
    )
    assert "sick leave" in leak.after and "sick leave" not in leak.before
    assert "The data of users[1] (tenant_id='globex'" in repr(found)
    assert not any("tok-" in text for text in (*both_views(found), repr(found.leaks)))
    assert "<b>May</b>" in BeautifulSoup(found._repr_html_(), "html.parser").text


def test_a_leaks_trial_and_part_are_in_the_readers_language():
    set_language("zh")
    leak = small(lambda rows, user: str(rows)).leaks[0]
    assert leak.trial == "另一位用户的数据" and not leak.part.isascii()


def test_only_allow_shared_excuses_a_leak():
    found = small(lambda rows, user: f"{len(rows)} tickets, {own(rows, user)}")
    found.assert_isolated(allow_shared=["look"])
    with pytest.raises(AssertionError, match="not isolated"):
        found.assert_isolated(allow_unproven=["look"])
    with pytest.raises(ValueError, match="no tool 'lok'"):
        found.assert_isolated(allow_shared=["lok"])


def test_a_tool_that_may_not_run_is_unproven():
    with pytest.raises(AssertionError, match=r'may_run=\["look"\]'):
        small(everyones, may_run=()).assert_isolated()


def test_an_agent_that_was_not_entered_fails():
    def make(model, tools):
        return create_deep_agent(model, tools, subagents=[subagent("own", model=scripted_model())])

    with pytest.raises(AssertionError, match="Not tried inside own"):
        small(own, make=make).assert_isolated()


def test_an_error_that_depends_on_the_others_data_is_a_leak():
    (leak, _) = small(lambda rows, user: str(1 // (2 - len(rows)))).leaks
    assert leak.tool == "look" and "ZeroDivisionError" in leak.after


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_deep_agents_files(is_shared):
    def build(model, users):
        backend = StoreBackend(namespace=lambda r: ("all",) if is_shared else (r.context.user_id,))
        return create_deep_agent(model, backend=backend, store=InMemoryStore())

    found = isolation(build, USERS, private=reason_of, may_run=["write_file", "read_file"])
    assert ("read_file" in {leak.tool for leak in found.leaks}) is is_shared
    assert "read_file" not in found.unproven


def test_builds_and_runs_grow_in_line_with_the_tools():
    def cost(size):
        done = []

        def build(model, users):
            done.append("build")
            work = [
                tool(f"t{n}", description=".")(lambda: done.append("run") or "")
                for n in range(size)
            ]
            return create_agent(model, work)

        isolation(build, USERS, private=reason_of, may_run=True)
        return len(done)

    two, three, four = map(cost, (2, 3, 4))
    assert four - three == three - two


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"users": USERS[:1]}, "two contexts"),
        ({"users": USERS[:1] * 2}, "same context"),
        ({"config": {"configurable": {}}}, "is a function"),
        ({"args": {"lok": {}}}, "no such tool"),
        ({"private": None}, "private=lambda user"),
        ({"private": lambda user: {"a": 1}}, "private must return"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        small(own, **options)


def test_a_build_that_takes_only_a_model_is_told_what_it_needs():
    with pytest.raises(TypeError, match=r"as build\(model, users\)"):
        isolation(lambda model: create_agent(model), USERS, private=reason_of)


def test_allow_shared_never_excuses_a_private_value():
    def numbered(is_filtered):
        return lambda rows, user: str(
            [
                (100 + n, row[2])
                for n, row in enumerate(rows)
                if row[1] == user.tenant_id or not is_filtered
            ]
        )

    small(numbered(is_filtered=True)).assert_isolated(allow_shared=["look"])
    with pytest.raises(AssertionError, match="was sent 'sick leave'"):
        small(numbered(is_filtered=False)).assert_isolated(allow_shared=["look"])


@pytest.mark.parametrize("is_sound", [True, False])
def test_an_optional_argument_is_a_path_of_its_own(is_sound):
    def build(model, users):
        rows = [ROWS[user.tenant_id] for user in users]

        @tool
        def look(search: str | None = None) -> str:
            """Look."""
            found = [row for row in rows if not search or search in row[2]]
            return (
                everyones(found, None)
                if search and not is_sound
                else own(found, get_runtime().context)
            )

        return create_agent(model, [look])

    def run(**options):
        isolation(build, USERS, private=reason_of, may_run=True, **options).assert_isolated()

    with pytest.raises(AssertionError, match="look: With a made-up search"):
        run()
    with nullcontext() if is_sound else pytest.raises(AssertionError, match="not isolated"):
        run(args={"look": [{}, {"search": "l"}]})


def test_the_view_never_says_isolated():
    assert all("isolated" not in view for view in both_views(small(own)))
