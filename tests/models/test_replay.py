"""Recorded replies. The loopback server plays the real model, so nothing here is a real one's."""

import asyncio
import json
import re

import pytest
from langchain.agents.middleware import dynamic_prompt
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from helpers import get_model, offline_model, playground
from helpers.commands import doctor
from helpers.models import replay
from helpers.models.errors import ModelError
from helpers.models.journal import replies_in
from tests.support.agents import Guest, ask, both_views, get_room, hotel, watched
from tests.support.clone import ROOT, course_py
from tests.support.forms import reply
from tests.support.server import KEY, message
from tools import record

SAID = "It is the one by the sea."


@pytest.fixture
def recorded(env_file, server, tmp_path, monkeypatch):
    """Records what a job asks of the server, and gives the model that a learner then gets."""
    monkeypatch.setattr(replay, "RECORDINGS", tmp_path)
    monkeypatch.setattr(record, "store", lambda path, data: path.write_bytes(data))
    server.always = lambda body: message(SAID) if body["messages"][-1]["role"] == "tool" else None

    def make(job):
        replay.recorded_replies.cache_clear()
        (journal := tmp_path / "journal").touch()
        env_file.write_text(server.settings)
        monkeypatch.setenv("COURSE_JOURNAL", str(journal))
        job(get_model())
        record.save(tmp_path / "99_test.json", replies_in(journal), [KEY])
        env_file.write_text("")
        monkeypatch.delenv("COURSE_JOURNAL")
        replay.recorded_replies.cache_clear()
        return get_model()

    yield make
    replay.recorded_replies.cache_clear()


def in_the_hotel(model):
    return watched(hotel(model), context=Guest())


def test_a_recorded_reply_is_given_to_invoke_async_calls_and_streams(recorded, server):
    agent, question = hotel(recorded(in_the_hotel)), ask("Which room?")
    server.requests.clear()

    async def awaited():
        pieces = agent.astream(question, context=Guest(), stream_mode="messages")
        streamed = "".join([piece.text async for piece, _ in pieces if piece.type != "tool"])
        return [(await agent.ainvoke(question, context=Guest()))["messages"][-1].text, streamed]

    pieces = agent.stream(question, context=Guest(), stream_mode="messages")
    answers = ["".join(piece.text for piece, _ in pieces if piece.type != "tool")]
    answers.append(agent.invoke(question, context=Guest())["messages"][-1].text)
    assert answers + asyncio.run(awaited()) == [SAID] * 4 and server.requests == []


def test_each_step_says_who_answered(recorded):
    run = watched(hotel(recorded(in_the_hotel)), context=Guest(room="Iris"))
    for view in both_views(run):
        labels = re.findall(r"\[(deepseek-flash, recorded|stand-in)\]", view)
        assert labels[:2] == ["deepseek-flash, recorded", "stand-in"]


def request(system="Be brief.", role=HumanMessage, name=None, args=None, result="A", **more):
    ids = more.pop("ids", "12")
    calls = [{"name": "get_room", "args": args or {}, "id": id} for id in ids]
    answered = ids[::-1] if more.pop("swapped", False) else ids
    status = more.pop("status", "success")
    messages = [
        SystemMessage(system),
        role("Which room?", name=name),
        AIMessage(more.pop("text", ""), tool_calls=calls),
        ToolMessage(result, tool_call_id=answered[0], status=status),
        ToolMessage("B", tool_call_id=answered[1]),
    ]
    tools = more.pop("tools", [get_room])
    return lambda model: model.bind_tools(tools, **more).invoke(messages).text


def test_changing_any_part_of_a_request_stops_the_replay_and_changing_an_id_does_not(recorded):
    model = recorded(request())
    assert request()(model) == request(ids="xy")(model) == SAID
    changes = [
        {"system": "Be brief. "},
        {"system": [{"type": "text", "text": "Be brief.", "cache_control": {}}]},
        {"role": SystemMessage},
        {"name": "ann"},
        {"text": "Looking."},
        {"args": {"floor": 1}},
        {"result": "a"},
        {"status": "error"},
        {"swapped": True},
        {"tools": []},
        {"tools": [get_room.model_copy(update={"description": "Another."})]},
        {"tool_choice": "none"},
        {"stop": ["."]},
        {"temperature": 1},
        {"response_format": Guest},  # No JSON can stand for it.
    ]
    assert [each for each in changes if not request(**each)(model).startswith("[stand-in]")] == []


def test_the_id_of_a_block_of_text_is_no_part_of_the_request(recorded):
    def as_mcp_returns(text, id):
        return request(result=[{"type": "text", "text": text, "id": id}])

    model = recorded(as_mcp_returns("12", "lc_1"))
    assert as_mcp_returns("12", "lc_2")(model) == SAID
    assert as_mcp_returns("13", "lc_1")(model) != SAID


def test_offline_is_the_stand_in_alone_and_recorded_outranks_a_key(recorded, env_file, server):
    recorded(in_the_hotel)
    server.requests.clear()
    env_file.write_text(f"{server.settings}COURSE_MODEL=recorded")
    assert in_the_hotel(get_model()).answer == SAID and server.requests == []
    env_file.write_text("COURSE_MODEL=offline")
    assert SAID not in in_the_hotel(get_model()).answer + in_the_hotel(offline_model()).answer


def test_only_what_the_model_has_not_answered_is_asked(recorded, server):
    for _ in range(2):
        recorded(lambda model: [in_the_hotel(model), in_the_hotel(model)])
        assert len(server.requests) == 2


@pytest.mark.parametrize("damage", [b"", b'{"packages": {}, "replies": [{}]}', b"<<<<<<< \xff"])
def test_a_damaged_recording_is_named(recorded, tmp_path, damage):
    model = recorded(in_the_hotel)
    (tmp_path / "99_test.json").write_bytes(damage)
    with pytest.raises(ModelError, match="99_test.json is damaged"):
        model.invoke("Hello.")


def test_a_reply_that_holds_the_key_is_not_kept(recorded, tmp_path):
    recorded(lambda model: [model.invoke(text) for text in ("Hello.", f"My key is {KEY}")])
    text = (tmp_path / "99_test.json").read_text("utf-8")
    assert "Hello." in text and KEY not in text


def test_the_form_says_why_the_stand_in_took_over_and_shows_the_difference(recorded):
    form = playground(hotel(recorded(in_the_hotel)), Guest(), "Which room?")
    assert "The stand-in answered" not in form.result.value
    reply(form, "Run", room="Iris")
    assert "The stand-in answered" in form.result.value
    assert form.result.value.count('class="difference"') == 1


def test_the_form_does_not_blame_a_value_for_what_another_model_chose(recorded, server):
    prompt = dynamic_prompt(lambda request: f"Wing: {request.runtime.context.wing}")
    server.faults = [message("I would rather not look.")]
    model = recorded(lambda model: watched(hotel(model, middleware=[prompt]), context=Guest()))
    form = playground(hotel(model, middleware=[prompt]), Guest(), "Which room?")
    reply(form, "Run", wing="Garden")
    assert "Two different models" in form.result.value and "Garden" in form.result.value


def test_doctor_says_when_the_packages_are_not_the_recorded_ones(recorded, tmp_path):
    recorded(in_the_hotel)
    assert "another version" not in doctor.model(tmp_path)
    file = tmp_path / "99_test.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"packages": {"langchain": "0.1"}}))
    assert "recorded with langchain 0.1" in doctor.model(tmp_path)


def test_the_courses_recordings_hold_no_path():
    texts = [path.read_text("utf-8") for path in ROOT.glob("helpers/recordings/*.json")]
    assert texts and not re.search(r"/(tmp|home|root|Users|var)/|sk-\w{8}", "".join(texts))


@pytest.mark.thorough
def test_record_replaces_a_lessons_replies_and_refresh_counts_those_that_are_missing(
    course, server
):
    file, lesson = (course / "helpers/recordings/01_what_context_is.json"), "01"
    assert "choose no live model" in course_py(course, "record", lesson).stderr
    (course / ".env").write_text(server.settings)
    done = course_py(course, "record", lesson, "--lang", "en", COURSE_MODEL="")
    assert done.returncode == 0, done.stderr
    replies = json.loads(file.read_bytes())["replies"]
    assert {each["model"] for each in replies} == {"deepseek-flash"} and len(replies) == len(
        server.requests
    )
    for path in file.parent.glob("0[12]_*"):
        path.unlink()
    assert re.search(
        r"stand-in answered: (\d+) of \1\n", course_py(course, "refresh", lesson).stdout
    )
