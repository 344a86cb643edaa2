from datetime import date
from typing import Annotated, Literal

import pytest
from bs4 import BeautifulSoup
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    LLMToolSelectorMiddleware,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import Field

from helpers import roads, scripted_model
from tests.support.agents import Guest, ask, both_views, get_door_code, get_room, hotel, subagent

GENERAL = "general-purpose"
PAUSE = {"evict": True}


@tool
def evict(nights: int, runtime: ToolRuntime[Guest]) -> str:
    """Evict the guest."""
    return f"Evicted from {runtime.context.room} after {nights}."


@wrap_model_call
def hide(request, handler):
    return handler(request.override(tools=[]))


def deep(subagents=lambda model: [], **options):
    def build(model):
        return create_deep_agent(model, tools=[evict], subagents=subagents(model), **options)

    return roads(build, context=Guest(), may_run=True)


def agents(pairs):
    return {agent for agent, _ in pairs}


def test_middleware_stays_with_the_coordinator():
    found = deep(middleware=[HumanInTheLoopMiddleware(PAUSE)])
    assert (found.paused, found.ran) == ({("main", "evict")}, {(GENERAL, "evict")})
    assert (found.result(GENERAL, "evict"), found.not_tried) == (
        "Evicted from Orchid after 1.",
        set(),
    )
    assert "read_file" not in repr(found)


def test_two_kinds_of_subagent_do_not_inherit_the_pause():
    def subagents(model):
        ready = {"name": "ready", "description": ".", "runnable": create_agent(model, [evict])}
        own = subagent("own", evict, get_room, interrupt_on={"get_room": True})
        return [subagent("plain", evict), ready, own]

    found = deep(subagents, interrupt_on=PAUSE)
    assert found.ran == {("ready", "evict"), ("own", "evict")}
    assert agents(found.paused) == {"main", GENERAL, "plain", "own"}


def test_a_pause_on_task_alone_is_no_pause_on_the_tool():
    assert agents(deep(interrupt_on={"task": True}).ran) == {"main", GENERAL}


def test_hidden_tools_and_a_hidden_way_to_delegate_are_tried():
    found = deep(lambda model: [subagent("shy", get_room, middleware=[hide])], middleware=[hide])
    assert found.ran == {("main", "evict"), (GENERAL, "evict"), ("shy", "get_room")}
    assert "shy: ● ran (not offered)" in repr(found)


@pytest.mark.parametrize("pauses", [{}, {"consult": True}])
def test_an_agent_inside_a_tool_is_a_road(pauses):
    def build(model):
        child = create_agent(model, [evict])

        @tool
        async def consult() -> str:
            """Consult."""
            return (await child.ainvoke(ask("Go.")))["messages"][-1].text

        return create_agent(model, [consult], middleware=[HumanInTheLoopMiddleware(pauses)])

    assert ("consult", "evict") in roads(build, context=Guest(), may_run=True).ran


def test_each_way_that_a_call_can_end():
    @tool
    def asks() -> str:
        """Ask first."""
        return interrupt("Sure?")

    @tool
    def fails() -> str:
        """Fail."""
        raise OSError("<b>down</b>")

    @tool
    def picky(code: Annotated[str, Field(pattern="^X")]) -> str:
        """Need a code."""
        return "Ok"

    @tool(return_direct=True)
    def typed(day: date, size: Literal["s", "m"], n: Annotated[int, Field(ge=5)], tags: list[str]):
        """Take much."""
        return f"{day} {size} {n} {tags}"

    @wrap_tool_call
    def deny(request, handler):
        refusal = ToolMessage("No.", tool_call_id=request.tool_call["id"])
        return refusal if request.tool_call["name"] == "get_room" else handler(request)

    def build(model):
        return hotel(model, [asks, fails, picky, typed, get_room, get_door_code], middleware=[deny])

    found = roads(build, context=Guest(), may_run=True)
    assert {name for _, name in found.ran} == {"fails", "typed", "get_door_code"}
    assert (found.paused, found.not_tried) == ({("main", "asks")}, {("main", "picky")})
    assert found.result("main", "get_room") == "No."
    assert found.result("main", "typed") == "2030-01-02 s 5 ['test']"
    assert all("open-sesame" not in view for view in both_views(found))
    assert "<b>down</b>" in BeautifulSoup(found._repr_html_(), "html.parser").text
    with pytest.raises(ValueError, match="'picky' was not tried"):
        found.result("main", "picky")
    assert ("main", "picky") in roads(
        build, context=Guest(), may_run=True, args={"picky": {"code": "X"}}
    ).ran


def test_a_file_tool_is_tried_only_when_named():
    found = roads(create_deep_agent, context=None, args={"ls": {"path": "/"}})
    assert found.ran == {("main", "ls"), (GENERAL, "ls")}


def test_another_model_is_not_called_and_its_agent_is_not_tried():
    paid = scripted_model("Costs money.")
    found = deep(lambda model: [subagent("own", evict, model=paid)])
    assert found.not_tried == {("own", "*")} and "not the model that build was given" in repr(found)
    with pytest.raises(ValueError, match="not the model that build was given"):
        roads(lambda model: hotel(paid), context=Guest(), may_run=True)
    assert paid.replies == ["Costs money."]


@pytest.mark.parametrize(
    ("build", "args", "words"),
    [
        (hotel(), {}, "not the agent"),
        (hotel, {"rom": {}}, "no such tool"),
        (hotel, {"x": 1}, "dict"),
    ],
)
def test_bad_input_is_named(build, args, words):
    with pytest.raises((TypeError, ValueError), match=words):
        roads(build, context=Guest(), may_run=True, args=args)


def two_agents(model, first_tool):
    graph = StateGraph(MessagesState).set_entry_point("front")
    graph.add_node("front", create_agent(model, [first_tool]))
    return graph.add_node("billing", create_agent(model, [evict]))


@tool
def transfer() -> Command:
    """Hand over."""
    return Command(goto="billing", graph=Command.PARENT)


def by_name(model):
    team = {
        "front": create_agent(model, [get_room]),
        "billing": create_agent(model, [evict], name="billing"),
    }

    @tool
    def hand_to(agent: Literal["front", "billing"]) -> str:
        """Delegate."""
        return team[agent].invoke(ask("Go."))["messages"][-1].text

    return create_agent(model, [hand_to])


@pytest.mark.parametrize(
    "build",
    [
        lambda model: two_agents(model, transfer).compile(),
        lambda model: two_agents(model, get_room).add_edge("front", "billing").compile(),
        by_name,
    ],
)
def test_a_handoff_a_later_node_and_a_choice_of_agent_are_roads(build):
    found = roads(build, context=Guest(), may_run=True)
    assert ("billing", "evict") in found.ran and not found.not_tried


def test_an_agent_that_no_road_reached_is_named():
    found = roads(
        lambda model: two_agents(model, get_room).compile(), context=Guest(), may_run=True
    )
    assert found.not_tried == {("billing", "*")}


def test_middleware_that_asks_a_model_to_pick_the_tools():
    picker = LLMToolSelectorMiddleware(max_tools=1)
    assert (
        len(
            roads(
                lambda model: hotel(model, middleware=[picker]), context=Guest(), may_run=True
            ).ran
        )
        == 3
    )
