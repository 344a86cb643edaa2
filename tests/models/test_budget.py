"""One budget of requests for a top-level call. The loopback server plays a model that loops."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    before_model,
)
from langchain.messages import HumanMessage, ToolMessage
from langchain.tools import tool
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from helpers import get_model
from helpers.models.budget import tracker
from helpers.models.errors import ModelError
from tests.models.ways import WAYS, each_way
from tests.support.agents import THREAD, Guest, ask, deep_hotel, get_room, hotel
from tests.support.clone import ROOT
from tests.support.server import again, message

pytestmark = pytest.mark.slow
LIMIT = 8
QUESTION = ask("Which room?")


@pytest.fixture(autouse=True)
def looping(env_file, server):
    env_file.write_text(f"{server.settings}COURSE_MAX_REQUESTS={LIMIT}")
    server.always = again


def stopped():
    return pytest.raises(ModelError, match=f"budget of {LIMIT} model .* COURSE_MAX_REQUESTS=16")


def summarising(**options):
    """An agent whose messages never show more than a few turns."""
    summariser = SummarizationMiddleware(get_model(), trigger=("messages", 4), keep=("messages", 2))
    return hotel(get_model(), middleware=[summariser], **options)


@pytest.mark.thorough
def test_the_default_is_the_documented_one(env_file, server):
    env_file.write_text(server.settings)
    with pytest.raises(ModelError, match="budget of 50 model requests"):
        hotel(get_model()).invoke(QUESTION, context=Guest())
    assert len(server.requests) == 50
    assert "with its subagents | 50 |" in (ROOT / "docs/models.md").read_text("utf-8")


@each_way
def test_a_loop_with_a_summariser_stops_and_the_next_call_starts_afresh(server, way):
    agent, running = summarising(), set(tracker.counts)
    for calls, call in enumerate([way, WAYS["invoke"]], start=1):
        with stopped():
            call(agent, QUESTION, context=Guest(), stream_mode="messages")
        assert len(server.requests) == calls * LIMIT
    assert any("tools" not in request["body"] for request in server.requests)
    assert set(tracker.counts) <= running


def test_a_long_conversation_is_no_loop(server):
    server.always = None
    talk = [("user", "Hi"), ("assistant", "Hello")] * 30 + [("user", "Which room?")]
    result = hotel(get_model()).invoke({"messages": talk}, context=Guest())
    assert "Orchid" in result["messages"][-1].text


@each_way
def test_subagents_that_run_at_once_share_the_budget(server, way):
    def delegate_to_three(body):
        if body["messages"][1]["content"] == "Go.":  # A subagent, which finishes at once.
            return message("Done.")
        args = '{"description": "Go.", "subagent_type": "porter"}'
        return message("", *[("task", args, f"{len(server.requests)}-{n}") for n in range(3)])

    server.always = delegate_to_three
    with stopped():
        way(deep_hotel(get_model()), QUESTION, context=Guest())
    assert len(server.requests) == LIMIT


@pytest.mark.parametrize("config", [None, THREAD, {"callbacks": []}], ids=str)
def test_an_agent_that_a_tool_calls_shares_the_budget_even_if_the_error_is_caught(server, config):
    @tool("get_room")
    def ask_another_agent() -> str:
        """Get the guest's room."""
        with stopped():
            summarising().invoke(QUESTION, config, context=Guest())
        return "It failed."

    with stopped():
        hotel(get_model(), tools=[ask_another_agent]).invoke(QUESTION)
    assert len(server.requests) == LIMIT


@each_way
def test_a_request_that_middleware_keeps_out_of_the_stream_counts(server, way):
    @before_model
    def aside(state, runtime):
        get_model().with_retry(stop_after_attempt=1).invoke("Is it safe?", {"callbacks": []})

    with stopped():
        way(hotel(get_model(), middleware=[aside]), QUESTION, context=Guest())
    assert len(server.requests) == LIMIT


def test_retry_middleware_does_not_hide_the_stop(server):
    with stopped():
        hotel(get_model(), middleware=[ModelRetryMiddleware()]).invoke(QUESTION, context=Guest())
    assert len(server.requests) == LIMIT


def test_a_python_thread_that_keeps_the_context_shares_the_budget(server):
    @tool("get_room")
    def ask_in_a_thread() -> str:
        """Get the guest's room."""
        with ContextThreadPoolExecutor() as pool:
            return pool.submit(get_model().invoke, "Which room?").result().text

    with stopped():
        hotel(get_model(), tools=[ask_in_a_thread]).invoke(QUESTION)
    assert len(server.requests) == LIMIT


@pytest.mark.parametrize("how", ["threads", "tasks", "batch"])
def test_users_at_the_same_time_have_a_budget_each(server, how):
    agent, together = summarising(), threading.Barrier(3, timeout=30)

    def in_step(body):
        together.wait()
        return again(body)

    async def as_tasks():
        calls = [agent.ainvoke(QUESTION, context=Guest()) for _ in range(3)]
        return await asyncio.gather(*calls, return_exceptions=True)

    server.always = in_step
    if how == "threads":
        with ThreadPoolExecutor(3) as pool:
            calls = [pool.submit(agent.invoke, QUESTION, context=Guest()) for _ in range(3)]
        errors = [call.exception() for call in calls]
    elif how == "tasks":
        errors = asyncio.run(as_tasks())
    else:
        errors = agent.batch([QUESTION] * 3, context=Guest(), return_exceptions=True)
    assert all(f"budget of {LIMIT}" in str(error) for error in errors)
    assert len(server.requests) == 3 * LIMIT


def test_resuming_again_and_again_does_not_renew_the_budget(server):
    approval = HumanInTheLoopMiddleware({"get_room": True})
    agent = hotel(get_model(), middleware=[approval], checkpointer=InMemorySaver())
    agent.invoke(QUESTION, THREAD, context=Guest())
    with stopped():
        for _ in range(2 * LIMIT):
            approve = Command(resume={"decisions": [{"type": "approve"}]})
            agent.invoke(approve, THREAD, context=Guest())
    assert len(server.requests) == LIMIT


def test_a_stopped_call_goes_on_once_the_budget_is_raised(server, monkeypatch):
    saver = InMemorySaver()
    with stopped():
        hotel(get_model(), checkpointer=saver).invoke(QUESTION, THREAD, context=Guest())
    monkeypatch.setenv("COURSE_MAX_REQUESTS", str(LIMIT + 1))
    server.always = message("Orchid.")
    result = hotel(get_model(), checkpointer=saver).invoke(None, THREAD, context=Guest())
    assert result["messages"][-1].text == "Orchid."


def test_a_loop_written_by_hand_stops(server):
    model, messages = get_model().bind_tools([get_room]), [HumanMessage("Which room?")]
    with stopped():
        for _ in range(2 * LIMIT):
            reply = model.invoke(messages)
            messages += [reply, ToolMessage("Orchid", tool_call_id=reply.tool_calls[0]["id"])]
    assert len(server.requests) == LIMIT


def test_a_stream_that_is_closed_early_leaves_nothing_behind():
    running = set(tracker.counts)
    stream = hotel(get_model()).stream(QUESTION, context=Guest())
    next(stream)
    assert set(tracker.counts) - running
    stream.close()
    assert set(tracker.counts) <= running


@pytest.mark.thorough
def test_a_programs_first_real_model_may_be_built_inside_the_call(server):
    code = (
        "from langchain_core.runnables import RunnableLambda\n"
        "from helpers import get_model\n"
        "RunnableLambda(lambda q: [get_model().invoke(q) for _ in range(20)]).invoke('Hello')"
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment)
    assert b"used its budget" in done.stderr and len(server.requests) == LIMIT
