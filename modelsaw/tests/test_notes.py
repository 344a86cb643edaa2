"""Each note fires on an agent built to have the fault, and is silent on the corrected one."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_model_call
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from helpers import offline_model, scripted_model, watch
from tests.support.agents import (
    Guest,
    ask,
    both_views,
    call,
    deep_hotel,
    get_door_code,
    get_room,
    hotel,
    watched,
)


def attempt(agent, question="Which room?", **kwargs):
    with suppress(AttributeError), watch() as run:
        agent.invoke(ask(question), **kwargs)
    return run


def with_child(options):
    @tool
    def concierge(runtime: ToolRuntime[Guest]) -> str:
        """Ask the concierge."""
        return hotel().invoke(ask("Which room?"), **options(runtime.context))["messages"][-1].text

    return attempt(hotel(tools=[concierge]), "Concierge?", context=Guest())


def lost_in_a_child(faulty):
    own_thread = {"config": {"configurable": {"thread_id": "1"}}}
    return with_child(lambda context: own_thread | ({} if faulty else {"context": context}))


def swapped_in_a_child(faulty):
    return with_child(
        lambda context: {"context": replace(context, wing="Annex") if faulty else context}
    )


def missing_in_a_tool(faulty):
    return attempt(hotel(), context=None if faulty else Guest())


def missing_in_middleware(faulty):
    @dynamic_prompt
    def tell_wing(request):
        return request.runtime.context.wing

    return attempt(hotel(middleware=[tell_wing]), context=None if faulty else Guest())


def changed_in_place(faulty):
    @dataclass
    class Tab:
        drinks: list

    @tool(return_direct=True)
    def order(runtime: ToolRuntime[Tab]) -> str:
        """Order."""
        (runtime.context.drinks if faulty else []).append("tea")
        return "ok"

    return attempt(create_agent(offline_model(), tools=[order]), "Order", context=Tab([]))


def a_list(faulty):
    with watch() as run:
        hotel().batch([ask("Hi"), ask("Ho")], context=[Guest(), Guest()] if faulty else Guest())
    return run


def secret_shown(faulty):
    return attempt(
        deep_hotel(), "Locksmith: door code?" if faulty else "Porter: room?", context=Guest()
    )


def not_offered(faulty):
    @wrap_model_call
    def hide(request, handler):
        return handler(request.override(tools=[]) if faulty else request)

    return attempt(
        hotel(scripted_model(call("get_room"), "Ok"), middleware=[hide]), context=Guest()
    )


def field_as_argument(faulty):
    @tool
    def clean(room: str = "", hour: int = 9) -> str:
        """Clean."""
        return "ok"

    asked = call("clean", room="Iris") if faulty else call("clean", hour=10)
    return attempt(hotel(scripted_model(asked, "Ok"), tools=[clean]), context=Guest())


@pytest.mark.parametrize(
    ("scenario", "parts"),
    [
        (lost_in_a_child, ["concierge", "context=runtime.context", "lesson 08"]),
        (missing_in_a_tool, ["tool get_room", "Pass context=", "lesson 08"]),
        (missing_in_middleware, ["function tell_wing", "Pass context=", "lesson 08"]),
        (changed_in_place, ["drinks", "tool order", "frozen", "lesson 15"]),
        (swapped_in_a_child, ["wing", "concierge", "one context", "lesson 15"]),
        (a_list, ["is a list", "asyncio.gather", "lesson 15"]),
        (secret_shown, ["door_code", "locksmith", "tool result", "lesson 14"]),
        (not_offered, ["get_room", "inside the tool", "lesson 06"]),
        (field_as_argument, ["room argument of clean", "runtime.context", "lesson 06"]),
    ],
)
def test_a_note_fires_on_the_fault_and_not_on_the_fix(scenario, parts):
    run = scenario(faulty=True)
    (note,) = run.notes
    assert [part for part in parts if part not in note] == []
    assert all(parts[-1] in view and "open-sesame" not in view for view in both_views(run))
    assert scenario(faulty=False).notes == []


def test_another_none_in_an_agent_with_no_context_is_not_blamed_on_context():
    @tool
    def shout() -> str:
        """Shout."""
        return {}.get("word").upper()

    run = attempt(create_agent(offline_model(), tools=[shout]), "Shout")
    assert isinstance(run.error, AttributeError) and run.notes == []


def test_a_test_double_that_drops_its_tools_gets_no_false_note():
    class Double(GenericFakeChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    replies = iter([AIMessage("", tool_calls=[call("get_room") | {"id": "1"}]), "Ok"])
    run = watched(hotel(Double(messages=replies), tools=[get_room, get_door_code]), context=Guest())
    assert run.tool_calls and run.notes == []


@pytest.mark.slow
@pytest.mark.thorough
def test_200_users_share_one_deep_agent_and_no_value_crosses():
    agent, guests = deep_hotel(), [Guest(room=f"suite-{n}") for n in range(200)]

    async def everyone():
        return await asyncio.gather(
            *(agent.ainvoke(ask("Porter: room?"), context=g) for g in guests)
        )

    with watch() as run:
        results = asyncio.run(everyone())
    for guest, result, own in zip(guests, results, run.invocations, strict=True):
        assert result["messages"][-1].text.endswith(guest.room)
        assert [step.context for step in own.model_calls + own.tool_calls] == [guest] * 6
        shown = [m.text for step in own.model_calls for m in step.messages if "suite-" in m.text]
        assert shown and all(text.endswith(guest.room) for text in shown)
    assert run.notes == [] and "room = 'suite-7'  ->  SEEN" in repr(run.invocations[7])
    assert (
        "200 calls. They ended with: Answer 200" in repr(run) and len(repr(run).splitlines()) < 60
    )
