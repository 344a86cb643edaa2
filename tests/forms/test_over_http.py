"""The lessons' own forms, through the real DeepSeek client and the loopback server."""

import pytest

from tests.forms.test_conversation import press
from tests.support.lessons import cells, exercises, fresh_names, run_cell

pytestmark = pytest.mark.slow


@pytest.fixture
def form_of(env_file, server):
    env_file.write_text(server.settings)

    def make(number):
        names = fresh_names(f"http{number}")
        solved = {starter: solution for _, starter, solution in exercises().values()}
        for cell in cells(number):
            if cell.cell_type == "code":
                form = run_cell(
                    solved.get(cell.source, cell.source).partition("\ncheck(")[0], names
                )
            if cell.id == "play":
                assert form.run.model_calls[0].model == "deepseek-flash" and not form.run.error
                return form

    return make


def is_whole(request):
    """A provider refuses a tool call that has no result."""
    messages = request["body"]["messages"]
    asked = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    return asked == [message["tool_call_id"] for message in messages if message["role"] == "tool"]


def test_lesson_05_keeps_a_conversation(form_of):
    form = form_of("05")
    assert press(form, "Run", 'Remember this fact: "I avoid night flights".').tool_calls
    press(form, "New thread")
    assert press(form, "Run", "Get my notes.").model_saw("night flights")


def test_lesson_06_shows_the_tool_that_the_role_took_away(form_of):
    form = form_of("06")
    form.controls[1].widgets[0].value = 0
    press(form, "Run")
    assert "In the tool schemas (main)" in form.result.value


def test_a_turn_after_reject_and_a_failure_after_approve(form_of, server):
    form, question = form_of("07"), "Close my account."
    press(form, "New thread")
    assert press(form, "Run", question).interrupted
    assert not press(form, "Reject").tool_calls and "You rejected it." in form.result.value
    assert press(form, "Run", question).interrupted

    server.faults = [402]
    assert press(form, "Approve").error
    for words in "their changes were not undone", "dropped from the thread", "run the lesson again":
        assert words in form.result.value
    assert press(form, "Run", "Hello.").answer and all(map(is_whole, server.requests))
