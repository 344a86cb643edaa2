"""What the author of a new check can rely on."""

from dataclasses import dataclass, field

import pytest
from IPython.core.formatters import DisplayFormatter
from langchain.agents import create_agent
from langchain.tools import tool
from langgraph.runtime import get_runtime

from helpers import check, set_language
from helpers.exercises import cast, registry
from helpers.exercises.outcomes import VERDICT_TYPE
from helpers.exercises.registry import all_exercises, exercise
from helpers.exercises.running import ask, call


@dataclass
class Caller:
    user_id: str
    role: str
    pin: str = field(default="pin-40719", repr=False)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_EXERCISES", all_exercises())


def verdict_of(function, answer=None, **options):
    exercise("It was tried.", **options)(function)
    return check(function.__name__, answer)


def test_a_check_whose_asserts_hold_passes():
    def limit(answer):
        assert answer < 10

    assert repr(verdict_of(limit, 3)) == "Passed. It was tried."


def test_a_failed_assert_is_the_hint():
    def limit(answer):
        assert answer < 10, "That is over the limit."

    assert repr(verdict_of(limit, 30)).startswith("Not yet. That is over the limit.")


@pytest.mark.parametrize("returned", [False, True, "Wrong: over the limit", ""])
def test_a_check_that_returns_a_value_gives_no_verdict(returned):
    def limit(answer):
        return returned

    result = verdict_of(limit)
    assert result.outcome == "checker fault" and "must use assert" in result.message


def test_a_check_whose_body_never_runs_gives_no_verdict():
    def limit(answer):
        yield

    assert verdict_of(limit).outcome == "checker fault"


def test_an_error_in_a_check_is_not_the_learners():
    def limit(answer):
        assert {}["missing"]

    assert verdict_of(limit).outcome == "checker fault"


def test_a_name_that_is_taken_is_an_error():
    def email_tool(answer):
        pass

    with pytest.raises(ValueError, match="already a check called 'email_tool', in .*lesson_00"):
        exercise("It was tried.")(email_tool)


def test_a_verdict_saves_its_exercise_and_outcome_in_any_language():
    def limit(answer):
        assert answer < 10

    set_language("zh")
    shown, _ = DisplayFormatter().format(verdict_of(limit, 3))
    assert shown[VERDICT_TYPE] == {"exercise": "limit", "outcome": "passed"}
    assert "通过。" in shown["text/html"] and "通过。" in shown["text/plain"]
    assert VERDICT_TYPE not in DisplayFormatter().format(check("no_such_name", 3))[0]


def test_the_decorator_needs_its_sentence():
    with pytest.raises(TypeError, match="Say what the check tries"):
        exercise(lambda answer: None)


def test_the_librarys_assertions_are_hints_too():
    def greeting(answer):
        ask(create_agent, cast.RAVI.as_a(Caller)).assert_seen("ravi")

    assert verdict_of(greeting).outcome == "wrong"


def runs_a_tool(answer):
    """It asserts nothing of its own."""
    ask(lambda model: create_agent(model, [answer]), cast.RAVI.as_a(Caller), [call("look")])


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        (lambda caller: caller.user_id, "It was tried."),
        (lambda caller: None, "returned None"),
        (lambda caller: caller.pin, "`pin`, which is private"),
        (lambda caller: len(caller.role), "changes with the context's `role`"),
    ],
)
def test_the_shared_rules_hold_without_being_asked_for(reply, hint):
    @tool
    def look():
        """Look."""
        return reply(get_runtime().context)

    assert hint in verdict_of(runs_a_tool, look, fields=["user_id", "pin"]).message


def test_no_field_may_be_a_tools_argument():
    @tool
    def look(user_id: str = ""):
        """Look."""
        return "Nothing."

    assert "`user_id` as an ordinary parameter" in verdict_of(runs_a_tool, look).message
