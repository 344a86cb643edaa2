"""`Run.assert_isolated`, and the model that is made for it."""

import asyncio
import json
from contextlib import nullcontext, suppress

import pytest
from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, dynamic_prompt, wrap_model_call
from langchain.messages import HumanMessage
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import get_runtime
from langgraph.types import Command

from modelsaw import every_tool_model, scripted_model, watch
from tests.support.agents import THREAD, Guest, ask, call, deep_hotel, get_room, hotel, watched

GUESTS = [Guest("Orchid"), Guest("Iris")]


def room_of(guest):
    return guest.room


def in_turn(agent, guests=GUESTS, question="Go.", config=None):
    with watch() as run:
        for guest in guests:
            with suppress(AttributeError):
                agent.invoke(ask(question), config, context=guest)
    return run


def sound(**options):
    return hotel(every_tool_model(["get_room"]), **options)


def test_calls_must_overlap_unless_the_caller_says_that_they_need_not():
    run = in_turn(sound())
    run.assert_isolated(room_of, in_turn=True)
    with pytest.raises(AssertionError, match="No two users' calls overlapped"):
        run.assert_isolated(room_of)


def test_one_users_own_calls_are_no_overlap():
    async def each_in_turn(agent):
        for guest in GUESTS:
            await asyncio.gather(*(agent.ainvoke(ask("Go."), context=guest) for _ in range(2)))

    with watch() as run:
        asyncio.run(each_in_turn(sound()))
    with pytest.raises(AssertionError, match="No two users' calls overlapped"):
        run.assert_isolated(room_of)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: in_turn(sound(), []), "No model call was recorded"),
        (lambda: in_turn(sound(), GUESTS[:1] * 2), "two users whose private values differ"),
        (lambda: in_turn(sound(), [*GUESTS, None]), "The run failed"),
        (lambda: in_turn(hotel(every_tool_model([])), [*GUESTS, None]), "A call had no context"),
        (lambda: in_turn(hotel(every_tool_model(["get_wing"]))), "'Iris' never reached"),
        (lambda: in_turn(sound(), question="Orchid or Iris?"), "never reached"),
        (lambda: in_turn(sound(interrupt_before=["tools"])), "The run is paused"),
    ],
)
def test_it_fails_when_a_leak_could_not_have_shown(make, words):
    with pytest.raises(AssertionError, match=words):
        make().assert_isolated(room_of, in_turn=True)


def test_a_cached_prompt_is_a_leak_that_names_the_value_unless_it_is_a_secret():
    cache = {}
    prompt = dynamic_prompt(lambda request: cache.setdefault(1, str(vars(request.runtime.context))))
    run = in_turn(sound(middleware=[prompt]), [GUESTS[0], Guest("Iris", door_code="other-code-17")])
    with pytest.raises(AssertionError, match="In call 2.* was sent 'Orchid', in the system prompt"):
        run.assert_isolated(room_of)
    with pytest.raises(AssertionError, match=r"was sent '\[secret\]'") as failure:
        run.assert_isolated(lambda guest: guest.door_code)
    assert "sesame" not in str(failure.value)


def test_a_value_in_an_earlier_message_of_the_thread_is_a_leak():
    run = in_turn(sound(checkpointer=InMemorySaver()), config=THREAD)
    with pytest.raises(AssertionError, match="was sent 'Orchid'"):
        run.assert_isolated(room_of)


def test_a_value_that_the_caller_typed_or_the_model_guessed_is_no_leak():
    echo = tool("echo", description=".")(lambda text: f"No {text} for {get_runtime().context.room}")
    with watch() as run:
        hotel(every_tool_model(True), [echo]).invoke(ask("Iris"), context=GUESTS[0])
        guess = scripted_model(call("echo", text="Orchid"), "Done.")
        hotel(guess, [echo]).invoke(ask("Go."), context=GUESTS[1])
    run.assert_isolated(room_of, in_turn=True)


def test_a_leak_is_not_excused_when_the_model_repeats_it():
    leaky = tool("look", description=".")(lambda: "Orchid, Iris")
    model = scripted_model(*[call("look"), "Orchid, Iris"] * 2)
    with pytest.raises(AssertionError, match="was sent 'Iris'"):
        in_turn(hotel(model, [leaky])).assert_isolated(room_of, in_turn=True)


@pytest.mark.parametrize("resumer", [0, 1])
def test_a_resume_belongs_to_the_user_whose_context_it_has(resumer):
    approval = HumanInTheLoopMiddleware({"get_room": True})
    agent = sound(middleware=[approval], checkpointer=InMemorySaver())
    yes = Command(resume={"decisions": [{"type": "approve"}]})
    with watch() as run:
        agent.invoke(ask("Is it Iris?"), THREAD, context=GUESTS[0])
        agent.invoke(yes, THREAD, context=GUESTS[0] if resumer == 0 else Guest("Lotus"))
        sound().invoke(ask("Go."), context=GUESTS[1])
    if resumer == 0:
        run.assert_isolated(room_of, in_turn=True)
    else:
        with pytest.raises(AssertionError, match="was sent 'Iris'"):
            run.assert_isolated(room_of, in_turn=True)


def test_users_may_share_a_value_and_one_value_may_be_part_of_another():
    guests = [Guest("garden-suite-1"), Guest("garden-suite-12")]
    run = in_turn(hotel(every_tool_model(["get_room", "get_wing"])), guests)
    run.assert_isolated(lambda guest: [guest.room, guest.wing], in_turn=True)


def test_many_users_values_are_all_searched_for():
    guests = [Guest(f"suite {n}", door_code=f"code-{n}-of-the-door") for n in range(40)]
    look = tool("look", description=".")(lambda: get_runtime().context.room.replace("39", "7"))
    with pytest.raises(AssertionError, match="In call 40.* 'suite 7'"):
        agent = hotel(every_tool_model(True), [look])
        in_turn(agent, guests).assert_isolated(lambda guest: [guest.room, guest.door_code])


def called(run):
    return [(each.agent, each.name, each.args) for each in run.tool_calls if each.name != "task"]


def test_every_tool_model_calls_each_allowed_tool_in_order_and_again_for_each_question():
    @tool
    def find(text: str, limit: int, page: int = 1) -> str:
        """Find."""
        return "Nothing."

    model = every_tool_model(["find", "get_room"], {"find": [{}, {"limit": 7}]})
    never = tool("never", description=".")(lambda: 1 / 0)
    agent = hotel(model, [find, never, get_room], checkpointer=InMemorySaver())
    for question in "Lamps?", "Kettles?":
        run = watched(agent, question, THREAD, context=Guest())
        assert [(name, args) for _agent, name, args in called(run)] == [
            ("find", {"text": question, "limit": 1}),
            ("find", {"text": question, "limit": 7}),
            ("get_room", {}),
        ]
        assert run.answer == "Done." and "not a language model" in repr(run)


def test_it_asks_each_subagent_and_skips_the_built_in_tools():
    run = watched(deep_hotel(every_tool_model(True)), context=Guest())
    assert {(agent, name) for agent, name, _args in called(run)} == {
        ("porter", "get_room"),
        ("porter", "get_wing"),
        ("locksmith", "get_door_code"),
    }


def test_it_never_makes_up_a_shell_command(tmp_path):
    backend = LocalShellBackend(tmp_path, virtual_mode=True)
    for may_run in True, ["execute"]:
        assert called(watched(create_deep_agent(every_tool_model(may_run), backend=backend))) == []


def test_it_stops_at_a_depth():
    deeper = tool("deeper", description=".")(lambda: agent.invoke(ask("Go."))["messages"][-1].text)
    agent = create_agent(every_tool_model(True), [deeper])
    assert len(watched(agent).tool_calls) == 4


@pytest.mark.parametrize(
    "change",
    [lambda messages: messages[-2:], lambda messages: [*messages, HumanMessage("Be brief.")]],
)
def test_it_ends_although_middleware_trims_or_adds_messages(change):
    hook = wrap_model_call(lambda r, handler: handler(r.override(messages=change(r.messages))))
    run = watched(hotel(every_tool_model(True), middleware=[hook]), context=Guest())
    assert len(run.tool_calls) == 3


def test_a_misspelt_argument_is_an_error():
    with pytest.raises(ValueError, match="argument 'rom'"):
        watched(hotel(every_tool_model(True, {"get_room": {"rom": 1}})), context=Guest())


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_history_that_the_server_passes_back_is_no_excuse(is_shared):
    agent, histories = sound(), {}
    with watch() as run:
        for guest in GUESTS * 2:
            key = is_shared or guest.room
            question = {"messages": [*histories.get(key, []), HumanMessage("Go.")]}
            histories[key] = agent.invoke(question, context=guest)["messages"]
    with pytest.raises(AssertionError, match="was sent 'Orchid'") if is_shared else nullcontext():
        run.assert_isolated(room_of, in_turn=True)


def test_a_context_that_was_used_again_for_another_user_belongs_to_nobody():
    agent, reused = sound(), Guest("Orchid")
    with watch() as run:
        agent.invoke(ask("Go."), context=GUESTS[0])
        agent.invoke(ask("Go."), context=reused)
    object.__setattr__(reused, "room", "Iris")
    with pytest.raises(AssertionError, match="room has changed since a call began"):
        run.assert_isolated(lambda guest: "Orchid", in_turn=True)


@pytest.mark.parametrize("value", ["Ménière disease", "二型糖尿病", 'the "blue" room'])
@pytest.mark.parametrize("wrap", [json.dumps, lambda text: f"{text.encode()}"])
def test_a_value_is_found_in_a_body_that_a_tool_passes_on(value, wrap):
    fetch = tool("fetch", description=".")(lambda: {"status": 200, "body": wrap(value)})
    watched(create_agent(every_tool_model(True), [fetch])).assert_seen(value)
