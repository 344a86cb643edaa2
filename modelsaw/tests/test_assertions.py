"""A `Run`'s assertions, and how each failure looks in pytest's own output."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from bs4 import BeautifulSoup
from langchain.agents.middleware import HumanInTheLoopMiddleware, dynamic_prompt, wrap_model_call
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from helpers import scripted_model, watch
from tests.support.agents import THREAD, Guest, ask, call, deep_hotel, delegate, hotel, watched
from tests.support.clone import ROOT


def calling(name, context=None, **options):
    model = scripted_model(call(name) | {"id": str(uuid4())}, "Done.")
    return watched(hotel(model, **options), context=context or Guest())


def test_seen_and_not_seen():
    model = scripted_model(delegate("porter"), call("get_room"), "Reported.", "Done.")
    run = watched(deep_hotel(model), context=Guest())
    run.assert_seen("Orchid")
    run.assert_not_seen("Orchid", agent="main")
    with pytest.raises(AssertionError, match="'Orchid' was in no request.* task, get_room"):
        run.assert_seen("Orchid", agent="main")
    with pytest.raises(AssertionError, match="model of porter, in the tool result") as raised:
        run.assert_not_seen("Orchid")
    assert "Orchid" not in str(raised.value) and "\n    [secret]\n" in str(raised.value)


def nothing_recorded():
    with watch() as run:
        return run


def with_a_gap():
    def aside():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(scripted_model("Ok").invoke, "Hello").result().text

    return calling("aside", tools=[tool("aside", description=".")(aside)])


def with_refused_arguments():
    @tool
    def count(number: int) -> str:
        """Count."""

    return calling("count", tools=[count])


def with_the_call_used_up_by_middleware():
    @wrap_model_call
    def guard(request, handler):
        request.model.invoke("Is this safe?")
        return handler(request)

    return calling("get_door_code", middleware=[guard])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (nothing_recorded, "No model call was recorded"),
        (with_a_gap, "incomplete"),
        (lambda: calling("get_rom"), "Correct the name"),
        (with_refused_arguments, "Correct the arguments"),
        (with_the_call_used_up_by_middleware, "a reply of its own"),
    ],
)
def test_each_fails_when_nothing_was_tested(make, words):
    run, sound = make(), calling("get_room")
    for check in (
        lambda: run.assert_seen("Which room"),
        lambda: run.assert_not_seen("open-sesame-91"),
        lambda: run.assert_same_input(make()),
        lambda: sound.assert_same_input(run),
    ):
        with pytest.raises(AssertionError, match=words):
            check()


def test_a_run_that_failed_does_not_prove_that_a_value_stays_out():
    with watch() as run, pytest.raises(AttributeError):
        hotel(scripted_model(call("get_door_code"))).invoke(ask("Go."))
    with pytest.raises(AssertionError, match="The run failed"):
        run.assert_not_seen("open-sesame-91")


def left_open(agent):
    stream = agent.stream(ask("Go."), context=Guest())
    next(stream)
    return stream


def left_with_break(agent):
    for _chunk in agent.stream(ask("Go."), context=Guest()):
        break


def left_async(agent):
    async def first_chunk():
        async for _chunk in agent.astream(ask("Go."), context=Guest()):
            break

    asyncio.run(first_chunk())


@pytest.mark.parametrize("leave", [left_open, left_with_break, left_async])
def test_a_stream_that_was_left_proves_nothing(leave):
    with watch() as run:
        _kept = leave(hotel(scripted_model(call("get_door_code"), "Done.")))
    with watch() as other:
        _kept_too = leave(hotel(scripted_model(call("get_door_code"), "Done.")))
    for check in (
        lambda: run.assert_not_seen("open-sesame-91"),
        lambda: run.assert_same_input(other),
    ):
        with pytest.raises(AssertionError, match="later requests were never made"):
            check()
    assert run.answer is None


def test_a_pause_is_not_ended_by_another_call_that_does_not_resume_it():
    model = scripted_model(call("get_door_code"), "Hello.")
    agent = hotel(model, middleware=[HumanInTheLoopMiddleware({"get_door_code": True})])
    with watch() as run:
        agent.invoke(ask("Go."), context=Guest())
        agent.invoke(ask("Hello."), context=Guest())
    with pytest.raises(AssertionError, match="The run is paused"):
        run.assert_not_seen("open-sesame-91")


def test_a_paused_run_proves_nothing_until_it_is_resumed():
    model = scripted_model(call("get_room"), "Done.")
    approval = HumanInTheLoopMiddleware({"get_room": True})
    agent = hotel(model, middleware=[approval], checkpointer=InMemorySaver())
    with watch() as run:
        agent.invoke(ask("Go."), THREAD, context=Guest())
        with pytest.raises(AssertionError, match="The run is paused"):
            run.assert_not_seen("open-sesame-91")
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD, context=Guest())
    run.assert_not_seen("open-sesame-91")


def test_same_input_leaves_out_ids_and_nothing_else():
    run = calling("get_room")
    run.assert_same_input(calling("get_room", Guest(wing="Garden", door_code="other-code-17")))
    with pytest.raises(AssertionError, match=r"here:\nIn the tool result \(main\)$"):
        run.assert_same_input(calling("get_room", Guest("Iris")))
    with pytest.raises(AssertionError, match="Requests: 2 and 1"):
        run.assert_same_input(watched(hotel(scripted_model("Done.")), context=Guest()))
    with pytest.raises(AssertionError, match="same call"):
        run.assert_same_input(run.invocations[0])


def test_same_input_names_each_part_once():
    def told(word):
        messages = [("user", f"{word} {number}") for number in range(5)]
        return watched(hotel(scripted_model("Done.")), {"messages": messages})

    with pytest.raises(AssertionError, match=r"here:\nIn the user's own message \(main\)$"):
        told("Tea").assert_same_input(told("Coffee"))


def test_a_long_error_is_shortened_in_a_failure():
    with watch() as run, pytest.raises(KeyError):
        failing = tool("fail", description=".")(lambda: {}["x" * 2000])
        hotel(scripted_model(call("fail")), [failing]).invoke(ask("Go."))
    with pytest.raises(AssertionError, match="shortened"):
        run.assert_not_seen("Orchid")
    with pytest.raises(AssertionError, match="shortened"):
        run.assert_same_input(calling("get_room"))


def test_same_input_does_not_show_a_secret_in_disguise():
    backwards = dynamic_prompt(lambda request: request.runtime.context.door_code[::-1])
    one, other = (
        calling("get_room", Guest(door_code=c), middleware=[backwards])
        for c in ("abc-123", "xyz-789")
    )
    with pytest.raises(AssertionError, match="system prompt") as raised:
        one.assert_same_input(other)
    assert "cba" not in str(raised.value)


def test_a_steps_title_stays_text():
    named = tool("<img src=x>", description=".")(lambda: "Ok")
    page = BeautifulSoup(calling("<img src=x>", tools=[named])._repr_html_(), "html.parser")
    assert not page.img and "<img src=x>" in page.text


FAILING = """
from langgraph.runtime import get_runtime
from helpers import *
from tests.support.agents import *

def caller(room="Orchid"):
    return {"room": room, "door_code": None, "token": "tok-" + "7c41e9a0"}

def build(model, users=()):
    echo = tool("echo", description=".")(lambda: f"{get_runtime().context} {len(users)}")
    return create_agent(model, [echo])

def run(room="Orchid"):
    return watched(build(scripted_model(call("echo"), "")), context=caller(room))

def test_not_seen():
    run().assert_not_seen(caller()["token"])

def test_seen():
    run().assert_seen("Garden")

def test_same_input():
    run().assert_same_input(run("Iris"))

def test_no_effect():
    model = scripted_model(call("echo"), "")
    trace(build, model, ask("Go."), context=caller(), may_run=True).assert_no_effect("token")

def test_a_mistake_in_the_call():
    trace(build, scripted_model(), ask("Go."), context=caller(), vary={"rom": "Iris"})

def test_needs_approval():
    roads(build, context=caller(), may_run=True).assert_needs_approval("echo")

def test_isolated():
    isolation(build, [caller(), caller("Iris")], private=str, may_run=True).assert_isolated()

def test_run_isolated():
    run().assert_isolated(lambda user: user["token"])
"""


@pytest.mark.slow
def test_pytest_prints_no_secret_and_no_frame_of_ours(tmp_path):
    (tmp_path / "test_mine.py").write_text(FAILING)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--disable-plugin-autoload",
        "-l",
        "--rootdir",
        tmp_path,
        tmp_path,
    ]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
    assert "8 failed" in printed and printed.count("E       AssertionError") == 7
    assert "7c41e9a0" not in printed and "src/modelsaw/" not in printed.replace("\\", "/")
