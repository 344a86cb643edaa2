"""A model call is recorded wherever it is made, or the record says that it is incomplete."""

import asyncio
import functools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_model_call
from langchain.tools import InjectedToolArg, ToolRuntime, tool
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.pregel import Pregel

from helpers import offline_model, scripted_model, watch
from modelsaw import upstream
from tests.support.agents import THREAD, Guest, ask, both_views, call, hotel, watched
from tests.support.decisions import Judge, asks_the_judge

CODE = Guest().door_code


def sends_the_code(pool, with_config=False):
    @tool
    def consult(runtime: ToolRuntime[Guest]) -> str:
        """Consult."""
        config = runtime.config if with_config else None
        with pool() as threads:
            threads.submit(offline_model().invoke, runtime.context.door_code, config).result()
        return runtime.context.room

    return watched(hotel(tools=[consult]), "Consult.", context=Guest())


def test_a_model_call_in_a_plain_thread_makes_the_record_incomplete():
    run = sends_the_code(ThreadPoolExecutor)
    assert run.model_saw("Orchid") and "incomplete" in run.notes[0]
    with pytest.raises(ValueError, match="incomplete.*ContextThreadPoolExecutor"):
        run.model_saw(CODE)
    assert "door_code = [secret]  ->  not known" in repr(run) and "not found" not in repr(run)
    assert watched(hotel(), context=Guest()).notes == []


@pytest.mark.parametrize("way", [(ContextThreadPoolExecutor,), (ThreadPoolExecutor, True)])
def test_a_thread_that_carries_the_context_or_the_config_is_recorded(way):
    run = sends_the_code(*way)
    assert run.model_saw(CODE) and not run.model_saw("Harbour")


def test_a_worker_from_an_earlier_block_makes_the_record_incomplete():
    async def main():
        jobs = asyncio.Queue()

        async def worker():
            await offline_model().ainvoke(await jobs.get())

        with watch():
            task = asyncio.create_task(worker())
        with watch() as run:
            await offline_model().ainvoke("Hi")
            jobs.put_nowait(CODE)
            await task
        return run

    assert "incomplete" in asyncio.run(main()).notes[0]


def test_a_decision_model_is_a_model():
    judge = Judge(model="judge")
    run = watched(hotel(middleware=[asks_the_judge(judge)]), context=Guest())
    assert run.model_saw(CODE) and "door_code" in run.notes[0]
    assert run.model_calls[0].model == "judge" and CODE not in "".join(both_views(run))


def test_a_call_with_no_callbacks_belongs_to_the_call_around_it():
    @wrap_model_call
    def aside(request, handler):
        request.model.invoke(request.runtime.context.wing, config={"callbacks": []})
        return handler(request)

    run = watched(hotel(middleware=[aside]), "Hello", context=Guest())
    assert len(run.invocations) == 1 and "wing = 'Harbour'  ->  SEEN" in repr(run)


@pytest.mark.slow
def test_agents_150_deep_give_the_first_60_and_say_so():
    @tool
    def deeper(level: int) -> str:
        """Go deeper."""
        return agent_at(level + 1).invoke(ask(f"Level {level}!"))["messages"][-1].text

    def agent_at(level):
        replies = [call("deeper", level=level)] if level < 150 else []
        return create_agent(scripted_model(*replies, "Done."), [deeper])

    run = watched(agent_at(0))
    for _ in range(2):
        assert run.model_saw("Level 58!") and "more than 60 deep" in run.notes[0]
        assert all("incomplete" in view for view in both_views(run))
        with pytest.raises(ValueError, match="incomplete"):
            run.model_saw("Level 140!")


@pytest.mark.parametrize(
    "wrap", [lambda a: a.with_retry(), lambda a: a.with_fallbacks([hotel()])], ids=["retry", "fall"]
)
def test_a_wrapped_agent_is_recorded_as_the_bare_one(wrap):
    agent = wrap(hotel(checkpointer=InMemorySaver(), interrupt_before=["tools"]))
    assert watched(agent, "Which room?", THREAD, context=Guest()).interrupted


def test_a_wrapper_on_the_graphs_own_method_changes_nothing(monkeypatch, caplog):
    before, stream = repr(watched(hotel(), context={"room": "Iris"})), Pregel.stream

    @functools.wraps(stream)
    def instrumented(*args, **kwargs):
        yield from stream(*args, **kwargs)

    monkeypatch.setattr(Pregel, "stream", instrumented)
    assert repr(watched(hotel(), context={"room": "Iris"})) == before and not caplog.messages


def test_a_frame_that_cannot_be_read_costs_no_run_and_no_answer(monkeypatch, caplog):
    monkeypatch.setattr(upstream, "NEAREST", 0)
    run = watched(hotel(), context=Guest())
    assert run.model_saw("Orchid") and not run.model_saw("Harbour") and not caplog.messages


def test_a_token_in_configurable_is_masked_and_noted():
    config = {"configurable": {"api_token": "tok-55ab31"}}
    run = watched(create_agent(offline_model()), "Use tok-55ab31", config)
    assert "api_token" in run.notes[0] and "tok-55" not in "".join(both_views(run))


@pytest.mark.parametrize("middleware", [[], [dynamic_prompt(lambda r: r.runtime.context.room)]])
def test_a_node_that_loses_the_context_gets_the_note_that_a_tool_gets(middleware):
    child = hotel(middleware=middleware)
    graph = StateGraph(MessagesState).add_node("front", lambda state: child.invoke(state, THREAD))
    with suppress(AttributeError), watch() as run:
        graph.set_entry_point("front").compile().invoke(ask("Which room?"), context=Guest())
    (note,) = run.notes
    assert "node front had a context" in note and "context=runtime.context" in note


def test_an_injected_argument_that_nothing_fills_gets_a_note():
    @tool
    def bill(user_id: Annotated[str, InjectedToolArg]) -> str:
        """Bill."""

    with suppress(ValueError), watch() as run:
        create_agent(scripted_model(call("bill"), "Ok"), [bill]).invoke(ask("Go."))
    (note,) = run.notes
    assert "parameter user_id as an InjectedToolArg" in note


def test_a_long_thread_holds_each_message_once():
    agent = hotel(checkpointer=InMemorySaver())
    with watch() as run:
        for _ in range(10):
            agent.invoke(ask("Which room?"), THREAD, context=Guest())
    sent = [message for each in run.model_calls for message in each.messages]
    assert len(sent) == 400 and len(set(map(id, sent))) == 39


OWN_FILE_TOOLS = """
import sys
sys.modules["deepagents"] = None
from langchain.agents import create_agent
from modelsaw import scripted_model, watch

def ls(): "List what initech has."
def read_file(): "Read."

with watch() as run:
    create_agent(scripted_model("Ok"), [ls, read_file]).invoke({"messages": ["Hi"]})
assert run.model_saw("initech") and not run.model_saw("umbrella")
"""


@pytest.mark.slow
def test_an_agents_own_file_tools_are_searched_without_deepagents():
    assert subprocess.run([sys.executable, "-c", OWN_FILE_TOOLS]).returncode == 0


def test_a_block_that_a_tool_opens_has_its_own_call_and_is_inside_the_outer_one():
    inner_runs = []

    @tool
    def consult() -> str:
        """Consult."""
        inner_runs.append(watched(hotel(), "Which wing?", THREAD, context=Guest(wing="Garden")))
        return "Ok"

    run = watched(hotel(scripted_model(call("consult"), "Done."), [consult]), context=Guest())
    assert len(run.invocations) == 1 and run.model_saw("Garden", agent="consult")
    assert "User: Which wing?" in repr(inner_runs[0]) and "Garden" in inner_runs[0].answer
