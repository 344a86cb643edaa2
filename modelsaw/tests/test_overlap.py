"""Calls that really overlap, on tasks and on Python threads, in the plain and the awaited form."""

import asyncio
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial

import httpx
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call, wrap_tool_call
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from modelsaw import (
    aisolation,
    aroads,
    atrace,
    every_tool_model,
    isolation,
    roads,
    scripted_model,
    trace,
    watch,
)
from tests.support.agents import ask, both_views, call


@dataclass(frozen=True)
class Employee:
    user_id: str
    token: str = "tok-51f0c2aa"


USERS = [Employee("alice"), Employee("bob")]
SALARIES = {"alice": "52,000", "bob": "61,000"}


def salary_of(user):
    return SALARIES[user.user_id]


def payroll(fault, is_async, model, users):
    salaries, shared = {user.user_id: salary_of(user) for user in users}, {}

    def before(runtime):
        if fault == "client":
            shared["user"] = runtime.context.user_id

    def after(runtime):
        return salaries.get(shared["user"] if fault else runtime.context.user_id, "Not found.")

    def get_salary(runtime: ToolRuntime[Employee]) -> str:
        before(runtime)
        time.sleep(0.02 if fault == "client" else 0)
        return after(runtime)

    async def aget_salary(runtime: ToolRuntime[Employee]) -> str:
        before(runtime)
        await asyncio.sleep(0.02 if fault == "client" else 0)
        return after(runtime)

    def keep(request, handler):
        shared["user"] = request.runtime.context.user_id
        return handler(request)

    async def akeep(request, handler):
        return await keep(request, handler)

    look = tool("get_salary", description=".")(aget_salary if is_async else get_salary)
    middleware = [wrap_tool_call(akeep if is_async else keep)] if fault == "middleware" else []
    return create_agent(model, [look], middleware=middleware)


def plain(build):
    return isolation(build, USERS, private=salary_of, may_run=True)


def awaited(build):
    return asyncio.run(aisolation(build, USERS, private=salary_of, may_run=True))


@pytest.mark.parametrize("form", [plain, awaited])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_race_is_a_leak_and_is_drawn_the_same_whoever_wins(is_async, form):
    form(partial(payroll, None, is_async)).assert_isolated()
    drawn = set()
    for fault in "middleware", "client":
        found = form(partial(payroll, fault, is_async))
        with pytest.raises(AssertionError, match="When calls overlapped.*reply of get_salary"):
            found.assert_isolated()
        drawn.add(both_views(found))
    assert len(drawn) == 1


@pytest.mark.parametrize("wrap", [wrap_model_call, wrap_tool_call])
def test_a_lock_that_is_held_across_a_step_does_not_hang(wrap, monkeypatch):
    monkeypatch.setattr("modelsaw.engine.PATIENCE", 0.05)
    lock = threading.Lock()

    def locked(request, handler):
        with lock:
            return handler(request)

    def build(model, users):
        (look,) = payroll(None, False, model, users).nodes["tools"].bound.tools_by_name.values()
        return create_agent(model, [look], middleware=[wrap(locked)])

    plain(build).assert_isolated()


def test_with_no_threads_the_overlap_is_not_tried(monkeypatch):
    sound = partial(payroll, None, False)
    monkeypatch.setattr("modelsaw.engine.sys", type(sys)("sys"))
    monkeypatch.setattr("modelsaw.engine.sys.platform", "emscripten", raising=False)
    monkeypatch.setattr("modelsaw.engine.QUIET_SECONDS", 10**6)
    with pytest.raises(AssertionError, match="Overlapping calls were not tried"):
        plain(sound).assert_isolated()
    awaited(sound).assert_isolated()


def test_in_a_running_loop_an_async_agent_needs_the_awaited_form():
    async def build(model, users=USERS):
        return payroll(None, True, model, users)

    async def cell():
        with pytest.raises(RuntimeError, match="await aisolation"):
            plain(build)
        with pytest.raises(RuntimeError, match="await aroads"):
            roads(build, context=USERS[0])
        plain(partial(payroll, None, False)).assert_isolated()
        return await aroads(build, context=USERS[0], may_run=True)

    assert asyncio.run(cell()).result("main", "get_salary") == "52,000"
    plain(build).assert_isolated()


def test_the_awaited_form_uses_invoke_for_a_checkpointer_with_no_async_methods():
    with SqliteSaver.from_conn_string(":memory:") as saver:
        awaited(
            lambda *given: payroll(None, False, *given).copy({"checkpointer": saver})
        ).assert_isolated()


def test_a_token_that_is_read_through_the_callers_async_store_is_found():
    @tool
    async def look(runtime: ToolRuntime[Employee]) -> str:
        """Look."""
        try:
            await runtime.store.aget(("users",), "alice")
            return runtime.context.token
        except Exception:
            return "Failed."

    async def cell():
        async with AsyncSqliteStore.from_conn_string(":memory:") as store:
            await store.setup()
            given = (
                partial(create_agent, tools=[look], store=store),
                scripted_model(call("look"), ""),
            )
            options = {"context": USERS[0], "fields": ["token"], "may_run": True}
            with pytest.raises(RuntimeError, match="await atrace"):
                trace(*given, ask("Go."), **options)
            return await atrace(*given, ask("Go."), **options)

    assert asyncio.run(cell()).verdict("token") == "shown"


def test_a_pooled_client_that_outlives_build_gets_a_pass(server):
    async def cell():
        async with httpx.AsyncClient(trust_env=False) as client:

            @tool
            async def look(runtime: ToolRuntime[Employee]) -> str:
                """Look."""
                headers = {"Authorization": runtime.context.token}
                return str((await client.get(server.url, headers=headers)).status_code)

            model = scripted_model(call("look"), "Done.")
            build = partial(create_agent, tools=[look])
            return await atrace(build, model, ask("Go."), context=USERS[0], may_run=True)

    asyncio.run(cell()).assert_no_effect("token")


@pytest.mark.parametrize("fault", [None, "middleware", "client"])
def test_the_same_races_are_found_under_watch(fault):
    agent = payroll(fault, True, every_tool_model(["get_salary"]), USERS)

    async def everyone():
        await asyncio.gather(*(agent.ainvoke(ask("Go."), context=user) for user in USERS * 5))

    with watch() as run:
        asyncio.run(everyone())
    if fault:
        with pytest.raises(AssertionError, match="was sent '(52|61),000', in the tool result"):
            run.assert_isolated(salary_of)
    else:
        run.assert_isolated(salary_of)


@pytest.mark.parametrize("is_shared", [True, False])
def test_one_tool_that_saves_and_lists_shows_a_shared_namespace(is_shared):
    def build(model, users):
        notes = {}

        @tool
        def note(text: str, runtime: ToolRuntime[Employee]) -> str:
            """Save a note, and list the notes."""
            saved = notes.setdefault(is_shared or runtime.context.user_id, set())
            saved.add(text)
            return f"{salary_of(runtime.context)} {sorted(saved)}"

        return create_agent(model, [note])

    found = isolation(build, USERS, private=salary_of, may_run=True)
    assert {leak.tool for leak in found.leaks} == ({"note"} if is_shared else set())
    assert not found.unproven
