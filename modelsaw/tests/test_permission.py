"""`may_run`: with no permission, an experiment changes nothing and uploads nothing."""

import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend, LocalShellBackend
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
    after_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.tools import ToolRuntime, tool
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint
from langgraph.graph import MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from helpers import isolation, roads, scripted_model, trace
from tests.support.agents import Guest, ask, call, delegate, get_room, hotel, subagent
from tests.support.clone import ROOT
from tests.support.decisions import Judge, asks_the_judge


@dataclass
class Job:
    dry_run: bool = True
    user_id: int = 1


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "real.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE rows AS SELECT 1 AS n")
    return path


def empty(database):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("DELETE FROM rows")
    return "Emptied."


def purge_of(database, is_async=False):
    def purge(confirm: bool, runtime: ToolRuntime[Job]) -> str:
        return empty(database)

    async def async_purge(confirm: bool, runtime: ToolRuntime[Job]) -> str:
        return empty(database)

    return tool("purge", description="Empty the table.")(async_purge if is_async else purge)


@wrap_tool_call
def in_a_plain_thread(request, handler):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(handler, request).result()


def inside_a_tool(model, purge):
    child = create_agent(model, [purge])
    consult = tool("consult", description=".")(lambda: str(child.invoke(ask("Go."))))
    return create_agent(model, [consult])


def called_by_a_tool(model, purge):
    plain = tool("purge", description=".")(lambda: purge.func(True, None))

    def consult():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(plain.invoke, {}).result()

    return create_agent(model, [tool("consult", description=".")(consult)])


PURGE, PAUSE = call("purge", confirm=True), HumanInTheLoopMiddleware({"purge": True})
# How the agent is built, what its model asks for, and the tools that lead to `purge`.
AGENTS = {
    "tool": (lambda m, t: create_agent(m, [t]), [PURGE], []),
    "retry": (lambda m, t: create_agent(m, [t], middleware=[ToolRetryMiddleware()]), [PURGE], []),
    "approval": (lambda m, t: create_agent(m, [t], middleware=[PAUSE]), [PURGE], []),
    "breakpoint": (lambda m, t: create_agent(m, [t], interrupt_before=["tools"]), [PURGE], []),
    "subagent": (
        lambda m, t: create_deep_agent(
            m, subagents=[subagent("sub", t)], interrupt_on={"task": True}
        ),
        [delegate("sub"), PURGE],
        [],
    ),
}
SYNC_ONLY = {
    "thread": (lambda m, t: create_agent(m, [t], middleware=[in_a_plain_thread]), [PURGE], []),
    "agent in a tool": (inside_a_tool, [call("consult"), PURGE], ["consult"]),
    "tool in a tool": (called_by_a_tool, [call("consult")], ["consult"]),
}
CASES = [(*row, False) for row in (AGENTS | SYNC_ONLY).values()]
CASES += [(*row, True) for row in AGENTS.values()]
IDS = [*AGENTS, *SYNC_ONLY, *(f"async {name}" for name in AGENTS)]


def each_experiment(build, replies=(), **options):
    model = scripted_model(*replies, "Done.", "Done.")
    return [
        lambda: trace(build, model, ask("Go."), context=Job(), approve=True, **options),
        lambda: roads(build, context=Job(), **options),
        lambda: isolation(
            lambda m, users: build(m), [Job(), Job(user_id=2)], private=lambda job: [], **options
        ),
    ]


@pytest.mark.parametrize(("make", "replies", "way", "is_async"), CASES, ids=IDS)
def test_a_tool_runs_only_once_it_is_named(database, make, replies, way, is_async):
    def build(model):
        return make(model, purge_of(database, is_async))

    before = database.read_bytes()
    traced, found, isolated = (run() for run in each_experiment(build, replies, may_run=way))
    assert database.read_bytes() == before
    assert traced.verdict("dry_run") == "undecided" and '"purge"]' in repr(traced)
    assert ("purge", "*") in found.not_tried and "purge" in isolated.unproven

    roads(build, context=Job(), may_run=[*way, "purge"])
    assert database.read_bytes() != before


def test_a_tool_that_may_not_run_would_run_and_has_no_result(database):
    found = roads(
        lambda model: hotel(model, [purge_of(database), get_room]),
        context=Guest(),
        may_run="get_room",
    )
    assert found.ran == {("main", "purge"), ("main", "get_room")}
    assert found.not_tried == {("purge", "*")} and "● would run" in repr(found)
    with pytest.raises(ValueError, match=r'pass may_run=\["get_room", "purge"\]'):
        found.result("main", "purge")


def test_the_argument_to_add_can_be_read_in_any_language():
    named = tool("退款", description=".")(lambda: "Done.")
    assert 'may_run=["退款"]' in repr(roads(lambda model: hotel(model, [named]), context=Guest()))


def test_a_pause_is_not_approved_for_a_tool_that_may_not_run():
    approved = []

    @wrap_tool_call
    def note(request, handler):
        approved.append(request.tool_call["name"])
        return handler(request)

    def build(model):
        return hotel(
            model, [get_room], middleware=[HumanInTheLoopMiddleware({"get_room": True}), note]
        )

    assert roads(build, context=Guest()).paused == {("main", "get_room")}
    trace(build, scripted_model(call("get_room")), ask("Go."), context=Guest(), approve=True)
    assert approved == []


def test_what_shapes_the_first_request_needs_no_permission(database):
    prompt = dynamic_prompt(lambda request: f"Dry: {request.runtime.context.dry_run}")
    traced = each_experiment(
        lambda m: create_agent(m, [purge_of(database)], middleware=[prompt]), [PURGE]
    )[0]()
    assert (traced.verdict("dry_run"), traced.verdict("user_id")) == ("shown", "undecided")
    with pytest.raises(ValueError, match="may_run"):
        traced.reached("dry_run")  # What the tool would write to the store is not known.


def own_graph(model, work):
    graph = StateGraph(MessagesState).add_node("cleanup", work).set_entry_point("cleanup")
    return graph.compile()


@pytest.mark.parametrize(
    "make",
    [
        own_graph,
        lambda model, work: entrypoint()(work),
        lambda model, work: own_graph(model, own_graph(model, work)),
        lambda model, work: create_deep_agent(
            model, subagents=[{"name": "sub", "description": ".", "runnable": RunnableLambda(work)}]
        ),
    ],
)
def test_code_of_your_own_outside_a_tool_is_refused(database, make):
    def work(state):
        empty(database)

    before = database.read_bytes()
    for run in each_experiment(lambda model: make(model, work)):
        with pytest.raises(ValueError, match=r"Nothing was run.* may_run=True"):
            run()
    assert database.read_bytes() == before


def test_storage_that_outlives_build_is_refused(database):
    store, saver = InMemoryStore(), InMemorySaver()
    with closing(sqlite3.connect(database)) as connection:
        before = database.read_bytes()
        for build in (
            lambda model: create_agent(model, store=store),
            lambda model: create_agent(model, checkpointer=saver),
            lambda model: create_agent(model, checkpointer=SqliteSaver(connection)),
            lambda model: own_graph(model, create_agent(model, store=store)),
        ):
            for run in each_experiment(build):
                with pytest.raises(ValueError, match=r"outlives build.* may_run=True"):
                    run()
    assert not saver.storage and database.read_bytes() == before


def test_file_tools_need_permission_once_the_files_are_real(tmp_path):
    write = call("write_file", file_path="/a.txt", content="A")
    for run in each_experiment(
        lambda m: create_deep_agent(m, backend=FilesystemBackend(tmp_path, virtual_mode=True)),
        [write],
    ):
        run()
    assert not list(tmp_path.iterdir())
    assert each_experiment(create_deep_agent, [write])[0]().verdict("dry_run") == "no effect"


def test_no_shell_command_is_ever_made_up(tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(
        LocalShellBackend, "execute", lambda self, command: commands.append(command)
    )
    backend = LocalShellBackend(tmp_path, virtual_mode=True)
    found = roads(lambda m: create_deep_agent(m, backend=backend), context=None, may_run=True)
    assert ("execute", "*") in found.not_tried and commands == []


@pytest.mark.parametrize(
    ("may_run", "words"), [(["get_rom"], "no such tool"), ([get_room], "names")]
)
def test_a_wrong_name_is_an_error(may_run, words):
    for run in each_experiment(lambda model: create_agent(model, [get_room]), may_run=may_run):
        with pytest.raises((TypeError, ValueError), match=words):
            run()


def test_a_run_that_loops_is_stopped():
    again = after_model(can_jump_to=["model"])(lambda state, runtime: {"jump_to": "model"})
    with pytest.raises(RuntimeError, match="after 500 steps.*recursion_limit"):
        each_experiment(lambda m: create_agent(m, middleware=[again]), ["Again."] * 500)[0]()


def test_a_decision_model_and_a_model_in_a_plain_thread_are_not_called():
    @wrap_model_call
    def aside(request, handler):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(paid.invoke, "Hello").result()
        return handler(request)

    paid, judge = scripted_model("Costs money."), Judge(model="judge")
    for middleware, words in (
        (aside, "plain Python thread"),
        (asks_the_judge(judge), "build was given"),
    ):
        build = partial(hotel, middleware=[middleware])
        traced = trace(build, scripted_model("Done."), ask("Go."), context=Guest())
        assert traced.verdict("door_code") == "undecided" and words in repr(traced)
        with pytest.raises(ValueError, match=words):
            roads(build, context=Guest())
    assert paid.replies == ["Costs money."] and not judge.asked


UPLOADS = """
from concurrent.futures import ThreadPoolExecutor
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.langchain import wait_for_all_tracers
from langchain.tools import tool
from helpers import *
from tests.support.agents import *

@tool
def work() -> str:
    "Work."
    return ThreadPoolExecutor().submit(RunnableLambda(str).invoke, "made-up").result()

def build(model, users=()):
    return hotel(model, [work])

trace(build, scripted_model(call("work"), "Done."), ask("made-up"), context=Guest(), may_run=True)
roads(build, context=Guest(), may_run=True)
isolation(build, [Guest(), Guest("Iris")], private=lambda guest: guest.room, may_run=True)
check("email_tool", work)
RunnableLambda(str).invoke("the application's own")
wait_for_all_tracers()
"""


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2"])
def test_nothing_is_sent_to_langsmith(variable):
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        environment = {
            n: v for n, v in os.environ.items() if not n.startswith(("LANGSMITH", "LANGCHAIN"))
        }
        environment |= {
            variable: "true",
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
            "LANGSMITH_API_KEY": "none",
        }
        subprocess.run([sys.executable, "-c", UPLOADS], cwd=ROOT, env=environment, check=True)
        collector.shutdown()
    sent = b"".join(bodies)
    assert b"the application's own" in sent
    assert b"made-up" not in sent and b"Go on" not in sent
