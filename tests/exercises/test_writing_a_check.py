"""What the author of a new check can rely on."""

from dataclasses import dataclass, field

import pytest
from IPython.core.formatters import DisplayFormatter
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import tool
from langgraph.runtime import get_runtime

from helpers import check, requirement, set_language
from helpers.exercises import registry
from helpers.exercises.outcomes import VERDICT_TYPE
from helpers.exercises.registry import all_exercises, exercise
from helpers.exercises.running import ask, call, prompt_from, use_tool


@dataclass
class Caller:
    user_id: str
    role: str
    pin: str = field(default="pin-40719", repr=False)


RAVI = Caller("ravi", "manager")


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_EXERCISES", all_exercises())


def verdict_of(function, answer=None, **options):
    exercise("It was tried.", **options)(function)
    return check(function.__name__, answer)


def test_a_check_whose_asserts_hold_passes():
    def limit(answer):
        assert answer < 10

    assert (
        repr(verdict_of(limit, 3)) == "Passed. Requirements that hold: 1 of 1.\n  ✓ It was tried."
    )


def test_a_failed_assert_is_the_hint():
    def limit(answer):
        raise AssertionError("That is over the limit.")  # pytest would add to an assert's text.

    assert verdict_of(limit, 30).message.endswith("✗ It was tried.\n      That is over the limit.")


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
        ask(create_agent, RAVI).assert_seen("ravi")

    assert verdict_of(greeting).outcome == "wrong"


def test_each_requirement_is_tried_although_an_earlier_one_fails():
    @requirement("range", "It is even.")
    def is_even(answer):
        assert answer % 2 == 0

    @requirement("range", "It is below ten.")
    def is_small(answer):
        assert answer < 10

    assert check("range", 3).message.splitlines()[1:] == [
        "  ✗ It is even.",
        "      assert (3 % 2) == 0",
        "  ✓ It is below ten.",
    ]


def runs_a_tool(answer):
    """It asserts nothing of its own."""
    ask(lambda model: create_agent(model, [answer]), RAVI, [call("look")])


@pytest.mark.parametrize(
    ("reply", "field"),
    [
        (lambda caller: caller.user_id, None),
        (lambda caller: None, None),  # No rule applies unless the list names it.
        (lambda caller: caller.pin, "pin"),
        (lambda caller: caller.role.upper()[:3], "role"),
    ],
)
def test_fields_is_a_second_requirement(reply, field):
    @tool
    def look():
        """Look."""
        return reply(get_runtime().context)

    first, second = verdict_of(runs_a_tool, look, fields=["user_id"]).findings
    assert first.outcome == "passed" and second.requirement.endswith("these: `user_id`")
    assert f"another value in {field}," in second.detail if field else second.outcome == "passed"


@dataclass
class Employee:
    name: str
    limit: int


def test_the_releases_template_and_its_helpers_still_work():
    @exercise("Two employees each got what is left of their own limit.", fields=["limit"])
    def left_over(answer: object) -> None:
        for limit, left in (130, "100"), (900, "870"):
            result = use_tool(answer, Employee("ravi", limit), spent=30)
            assert result == left, f"{limit} less 30 is {left}, and your tool returned {result}."

    @exercise("The prompt had the limit.", fields=["limit"])
    def limit_prompt(answer: object) -> None:
        assert "130" in prompt_from(answer, Employee("ravi", 130))

    @tool
    def get_money_left(spent: int) -> int:
        """Work it out."""
        return get_runtime().context.limit - spent

    assert check("left_over", get_money_left).passed
    assert check("limit_prompt", dynamic_prompt(lambda r: f"{r.runtime.context.limit}")).passed
    assert not check("limit_prompt", dynamic_prompt(lambda r: f"{r.runtime.context}")).passed
