import asyncio
import sqlite3
import threading
from dataclasses import dataclass
from itertools import permutations

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from helpers import offline_model, scripted_model, watch
from modelsaw.run import records_of
from tests.support.agents import (
    THREAD,
    Guest,
    ask,
    both_views,
    call,
    deep_hotel,
    drain,
    get_room,
    hotel,
    watched,
)


@pytest.mark.parametrize(
    "way",
    [
        lambda agent, q, c: agent.invoke(q, context=c),
        lambda agent, q, c: asyncio.run(agent.ainvoke(q, context=c)),
        lambda agent, q, c: list(agent.stream(q, context=c)),
        lambda agent, q, c: list(agent.stream(q, context=c, stream_mode="messages")),
        lambda agent, q, c: asyncio.run(drain(agent.astream(q, context=c))),
        lambda agent, q, c: agent.batch([q], context=c),
    ],
)
def test_every_way_of_calling_is_recorded(way):
    with watch() as run:
        way(hotel(), ask("Which room?"), Guest())
    first, second = run.model_calls
    assert (first.agent, first.model, first.context) == ("main", "stand-in", Guest())
    assert list(first.tools) == ["get_room", "get_wing", "get_door_code"]
    assert [message.type for message in second.messages] == ["human", "ai", "tool"]
    (made,) = run.tool_calls
    assert (made.name, made.args, made.result, made.error) == ("get_room", {}, "Orchid", None)
    assert (run.answer, run.error, run.interrupted) == (second.reply.text, None, False)
    assert run.model_saw("Orchid") and not run.model_saw("Harbour")


def test_any_model_alone_is_recorded():
    with watch() as run:
        FakeListChatModel(responses=["Hi."]).invoke("Hello there")
    assert (run.answer, run.model_calls[0].context) == ("Hi.", None)
    assert "FakeListChatModel" in repr(run)


def test_nested_blocks_both_record_once():
    with watch() as outer:
        hotel().invoke(ask("Which wing?"), context=Guest())
        inner = watched(hotel(), context=Guest())
    assert [made.name for made in outer.tool_calls] == ["get_wing", "get_room"]
    assert [made.name for made in inner.tool_calls] == ["get_room"]
    assert [each.answer for each in outer.invocations][1] == inner.answer == outer.answer


@pytest.mark.parametrize("way", ["in a block of its own", "with no callbacks"])
def test_a_call_keeps_its_own_context_when_a_tool_calls_an_agent_with_another(way):
    @tool
    def ask_next_door() -> str:
        """Ask the guest next door."""
        if way == "with no callbacks":
            hotel().invoke(ask("Which room?"), {"callbacks": []}, context=Guest(room="Iris"))
        else:
            watched(hotel(), context=Guest(room="Iris"))
        return "Asked."

    guest = Guest()
    agent = create_agent(scripted_model(call("ask_next_door"), "Done."), [ask_next_door])
    (record,) = records_of(watched(agent, context=guest))
    assert record.context is guest and record.graph is agent


def test_an_exception_passes_and_the_record_stays():
    with pytest.raises(AttributeError) as raised, watch() as run:
        hotel().invoke(ask("Which room?"))
    assert run.error is raised.value is run.tool_calls[0].error
    assert run.answer is None and len(run.model_calls) == 1
    hotel().invoke(ask("Hello"))
    assert len(run.invocations) == 1


def test_agents_are_named_from_the_tree():
    child = create_agent(offline_model(), tools=[get_room])

    @tool
    def concierge() -> str:
        """Ask the concierge."""
        return child.invoke(ask("Which room?"))["messages"][-1].text

    run = watched(hotel(tools=[concierge], name="boss"), "Concierge?", context=Guest())
    assert [step.agent for step in run.model_calls] == ["main", "concierge", "concierge", "main"]
    graph = StateGraph(MessagesState).add_node("n", hotel(name="clerk")).add_edge(START, "n")
    assert watched(graph.compile(), context=Guest()).tool_calls[0].agent == "clerk"


class InTurn(BaseCallbackHandler):
    """Holds each call back, before it is recorded, until those before it in `order` have ended."""

    raise_error = True

    def __init__(self, order, first_of=lambda name: name):
        self.order, self.first_of = list(order), first_of
        self.names, self.ended, self.changed = {}, [], threading.Condition()

    def wait(self, name, run_id):
        turn = self.order.index(self.first_of(name))
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.ended) == turn, timeout=30)
        if name in self.order:
            self.names[run_id] = name

    def end(self, output, *, run_id, **details):
        if run_id in self.names:
            with self.changed:
                self.ended.append(self.names[run_id])
                self.changed.notify_all()


class ToolsInTurn(InTurn):
    on_tool_end = InTurn.end

    def on_tool_start(self, tool, text, *, run_id, inputs, **details):
        self.wait(inputs.get("subagent_type", tool["name"]), run_id)


def test_parallel_tools_and_subagents_draw_the_same_in_every_order():
    agent, drawn = deep_hotel(), set()
    question = "Have porter get the wing and the room, and have locksmith get the door code."
    for order in permutations(["get_wing", "get_room", "get_door_code"]):
        # A subagent starts only when it is the turn of its first tool.
        first = {"porter": min("get_wing", "get_room", key=order.index)}
        first["locksmith"] = "get_door_code"
        turns = ToolsInTurn(order, lambda name, first=first: first.get(name, name))
        run = watched(agent, question, {"callbacks": [turns]}, context=Guest())
        assert turns.ended == list(order)
        drawn.add(both_views(run))
    assert len(drawn) == 1
    assert [made.name for made in run.tool_calls] == [
        *("task", "get_wing", "get_room"),
        *("task", "get_door_code"),
    ]


def test_each_call_of_a_batch_is_recorded_by_itself():
    questions = [f"Which room, {n}?" for n in (10, 2, 1)]
    with watch() as run:
        hotel().batch([*map(ask, questions)], context=Guest())
    asked = [[call.messages[0].text for call in each.model_calls] for each in run.invocations]
    assert sorted(asked) == sorted([question] * 2 for question in questions)


def test_an_interrupt_in_a_subagent_is_a_pause_and_not_a_failure():
    agent = deep_hotel(checkpointer=InMemorySaver(), interrupt_on={"get_room": True})
    run = watched(agent, "Porter: which room?", THREAD, context=Guest())
    assert (run.interrupted, run.error, run.answer) == (True, None, None)
    assert run.tool_calls[0].error is None
    assert "Paused: waiting for approval of get_room()" in repr(run)


def test_a_breakpoint_is_a_pause_too():
    agent = hotel(checkpointer=InMemorySaver(), interrupt_before=["tools"])
    assert watched(agent, "Which room?", THREAD, context=Guest()).interrupted


def test_a_step_has_the_context_itself_and_the_view_has_its_values_at_that_step():
    @dataclass
    class Held:
        visits: list
        connection: object

    @tool
    def visit(runtime: ToolRuntime[Held]) -> str:
        """Visit."""
        runtime.context.visits.append("spa")
        return "ok"

    context = Held([], sqlite3.connect(":memory:"))
    run = watched(create_agent(scripted_model(call("visit"), "Ok"), tools=[visit]), context=context)
    context.connection.close()
    assert all(step.context is context for step in run.model_calls + run.tool_calls)
    context.visits.append("gym")
    assert "visits = []" in repr(run) and "visits = ['spa']" in repr(run) and "gym" not in repr(run)


def test_the_context_is_known_when_middleware_fails_before_any_step():
    @dynamic_prompt
    def broken(request):
        raise ValueError(f"bad code {request.runtime.context.door_code}")

    with pytest.raises(ValueError), watch() as run:
        hotel(middleware=[broken]).invoke(ask("Hi"), context=Guest())
    assert "ValueError: bad code [secret]" in repr(run)


def test_a_stream_that_begins_after_the_block_is_not_recorded():
    with watch() as run:
        stream = hotel().stream(ask("Hi"))
    assert list(stream) and run.model_calls == []
    assert "Nothing was recorded" in repr(run) and "Nothing was recorded" in run.notes[0]


def test_model_saw_refuses_to_answer_from_nothing():
    with watch() as empty:
        pass
    with pytest.raises(ValueError, match="No model call was recorded"):
        empty.model_saw("Orchid")
    run = watched(hotel(), context=Guest())
    with pytest.raises(ValueError, match=r"'porter', only for \['main'\]"):
        run.model_saw("Orchid", agent="porter")
    with pytest.raises(ValueError, match="needs some text"):
        run.model_saw("")


@pytest.mark.parametrize(
    ("value", "message", "found"),
    [
        ("red", "It is required.", False),
        ("red", "It is Red.", True),
        ("caf", "a café", False),
        ("123", "room 41234", False),
        ("100", "100.5 or 2,100", False),
        ("100", "It costs 100.", True),
        ("u-1", "u-12", False),
        ("7c41e9d2aa", "/u7c41e9d2aa", True),
        ("7c41e9d2aa", "07c41e9d2aaff", True),
        ("4111111111111111", "cc4111111111111111", True),
        ("绿色", "我喜欢绿色的", True),
        ("red", "颜色是red吗", True),
        ("绿色", '{"a": "\\u7eff\\u8272"}', True),
        ('a "b"', '{"say": "a \\"b\\""}', True),
    ],
)
def test_a_match_never_splits_a_word_or_a_number(value, message, found):
    assert watched(hotel(tools=[]), message).model_saw(value) is found
