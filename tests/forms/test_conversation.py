from types import SimpleNamespace

import pytest
from deepagents import create_deep_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, after_model, wrap_model_call
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from helpers import client_form, offline_model, playground
from helpers.forms.clicks import Clicks
from tests.support.agents import Guest, deep_hotel, hotel, subagent
from tests.support.forms import reply


def press(form, button, question=None, room=None):
    form.question.value = question or form.question.value
    box = form.controls[0].widgets[0]
    box.value = room or box.value
    next(b for b in form.buttons.values() if b.description == button).click()
    return form.run


def on_show(form):
    return [each.description for each in form.buttons.values() if each.layout.display != "none"]


def test_with_no_checkpointer_each_run_stands_alone():
    form = playground(hotel(), Guest(), "Which room?")
    assert on_show(form) == ["Run"] and not press(form, "Run", "Hello").model_saw("Orchid")


def test_a_conversation_is_kept_until_a_new_thread_and_belongs_to_one_form():
    agent = hotel(checkpointer=InMemorySaver())
    form = playground(agent, Guest(), "Which room?")
    assert press(form, "Run", "Hello").model_saw("Orchid")
    assert "thread 1, turn 2" in form.result.value
    assert not playground(agent, Guest(), "Hello").run.model_saw("Orchid")
    press(form, "New thread")
    assert not press(form, "Run").model_saw("Orchid")
    assert "thread 2, turn 1" in form.result.value


def test_approve_resumes_with_the_forms_context_and_reject_runs_nothing():
    agent = deep_hotel(checkpointer=InMemorySaver(), interrupt_on={"get_room": True})
    form = playground(agent, Guest(), "Porter: which room?")
    assert form.run.interrupted and not form.button.button_style
    assert "Iris" in press(form, "Approve", room="Iris").answer
    assert "Command(resume={'decisions': [{'type': 'approve'}]})" in form.latest.code
    assert form.button.button_style == "primary"
    assert press(form, "Approve").answer  # A double click does nothing.
    assert press(form, "Run").interrupted
    assert [made.name for made in press(form, "Reject").tool_calls] == ["task"]


@pytest.mark.parametrize(
    ("button", "room", "remarks"),
    [
        ("Approve", "Orchid", ["You approved.", "This tool then ran: get_room()"]),
        ("Reject", "Orchid", ["You rejected it.", "No tool ran."]),
        # `when` runs again on the resume. It no longer asks for a pause, so the no is never read.
        ("Reject", "Suite", ["You clicked Reject.", "This tool then ran: get_room()"]),
    ],
)
def test_after_a_decision_the_form_says_what_really_ran(button, room, remarks):
    rule = {
        "allowed_decisions": ["approve", "reject"],
        "when": lambda request: request.runtime.context.room != "Suite",
    }
    approval = HumanInTheLoopMiddleware({"get_room": rule})
    form = playground(hotel(middleware=[approval], checkpointer=InMemorySaver()), Guest(), "Room?")
    press(form, button, room=room)
    assert form.latest.remarks == remarks and all(text in form.result.value for text in remarks)


def test_approve_and_reject_appear_only_at_a_pause():
    agent = deep_hotel(checkpointer=InMemorySaver(), interrupt_on={"get_room": True})
    form = playground(agent, Guest(), "Hello")
    assert on_show(form) == ["Run", "New thread"]
    press(form, "Run", "Porter: which room?")
    assert on_show(form) == ["Run", "New thread", "Approve", "Reject"]
    press(form, "Approve")
    assert on_show(form) == ["Run", "New thread"]


def test_a_question_typed_during_a_pause_waits_for_the_next_run():
    agent = deep_hotel(checkpointer=InMemorySaver(), interrupt_on={"get_room": True})
    form = playground(agent, Guest(), "Porter: which room?")
    assert press(form, "Run", "Hello").interrupted and "decision is waiting" in form.notice.value
    press(form, "Approve")
    assert "form-changed" not in form.result.value and not form.notice.value
    press(form, "Run")
    assert ">Question</span> (&#x27;Porter: which room?&#x27; → &#x27;Hello" in form.result.value


def test_earlier_turns_are_mentioned_only_when_they_were_sent():
    form = playground(hotel(checkpointer=InMemorySaver()), Guest(), "Which room?")
    press(form, "Run")
    assert "Earlier turns of the thread are sent too" in form.result.value
    press(form, "New thread")
    press(form, "Run")
    assert "Earlier turns of the thread are sent" not in form.result.value
    assert "Run 2 was also sent earlier turns of its thread, and this run" in form.result.value

    @wrap_model_call
    def forget(request, handler):
        return handler(request.override(messages=request.messages[-1:]))

    form = playground(hotel(middleware=[forget], checkpointer=InMemorySaver()), Guest(), "Hello")
    press(form, "Run")
    assert "turn 2" in form.result.value and "arlier turns" not in form.result.value


def test_several_pauses_are_answered_together():
    gated = {"get_room": True, "get_wing": True, "get_door_code": True}
    agent = deep_hotel(checkpointer=InMemorySaver(), interrupt_on=gated)
    form = playground(agent, Guest(), "Porter: room and wing, and locksmith: door code")
    assert len(press(form, "Approve").tool_calls) == 5 and not form.run.interrupted


def test_a_plain_interrupt_is_answered_with_true_or_false():
    @tool
    def checkout() -> str:
        """Check out."""
        return f"said {interrupt('Sure?')}"

    form = playground(hotel(tools=[checkout], checkpointer=InMemorySaver()), Guest(), "Checkout")
    assert "a reply to 'Sure?'" in repr(form) and "said False" in press(form, "Reject").answer


def test_a_turn_that_failed_is_left_out_of_the_conversation():
    @tool
    def get_room(runtime: ToolRuntime[Guest]) -> str:
        """Get the room."""
        return {"Orchid": "ready"}[runtime.context.room]

    form = playground(hotel(tools=[get_room], checkpointer=InMemorySaver()), Guest(), "Room?")
    for _ in range(2):
        assert press(form, "Run", room="Iris").error
    sent = press(form, "Run", "Hello").model_calls[0].messages
    assert [message.type for message in sent] == ["human", "ai", "tool", "ai", "human"]


def test_a_click_that_was_made_during_a_run_is_ignored_unless_something_was_edited(monkeypatch):
    pressed, typed = [], ["Hello"]
    clock = SimpleNamespace(monotonic=lambda: 10 * len(pressed))  # Each run takes ten seconds.
    monkeypatch.setattr("helpers.forms.clicks.time", clock)
    clicks = Clicks(pressed.append, typed.copy)
    for action, second in ("approve", 100), ("approve", 105), ("reject", 109), ("run", 111):
        clicks._once(action, second)
    typed.append("again")
    clicks._once("run", 112)
    assert pressed == ["approve", "run", "run"]


def test_a_client_can_answer_each_of_two_logins_that_have_paused():
    waiting = {}

    def send(request, text):
        waiting[request["login"]] = text
        return "Waiting."

    def decide(request, yes):
        return yes, waiting.pop(request["login"])

    form = client_form(send, {"login": "ana"}, "Refund order 1.", decide)
    reply(form, "Run", "Refund order 2.", login="bo")
    assert reply(form, "Approve", login="ana") == "Reply: (True, 'Refund order 1.')"
    assert reply(form, "Reject", login="bo") == "Reply: (False, 'Refund order 2.')"


def test_a_run_that_loops_is_stopped_even_in_a_subagent():
    again = after_model(can_jump_to=["model"])(lambda state, runtime: {"jump_to": "model"})
    agent = create_deep_agent(offline_model(), subagents=[subagent("porter", middleware=[again])])
    form = playground(agent, Guest(), "Porter: which room?")
    assert "stopped after 500 steps" in repr(form.run) and len(form.run.model_calls) < 200
