import asyncio
import json

import pytest
from langchain.agents import create_agent

from helpers import check, offline_model
from helpers.exercises.checker import STARTERS
from helpers.exercises.registry import all_exercises
from modelsaw.recorder import Recorder
from tests.exercises.answers import RIGHT, WRONG
from tests.support.lessons import cells, exercises, run_cell, tagged, with_lesson, worked_through
from tools.refresh import starters

pytestmark = pytest.mark.slow
EXERCISES = exercises()
# What some answers use, and their lesson does not import.
ALSO_IMPORTED = {"asyncio": asyncio, "create_agent": create_agent, "offline_model": offline_model}
each_exercise = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=with_lesson(EXERCISES[name][0])) for name in EXERCISES]
)


def verdict(name, source):
    """What check() says of this code, for a learner who has solved the exercises before it."""
    number = EXERCISES[name][0]
    names = ALSO_IMPORTED | worked_through(number).names
    for earlier, (lesson, _, solution) in EXERCISES.items():
        if earlier == name:
            break
        if lesson == number:
            run_cell(solution.rpartition("\ncheck(")[0], names)
    return run_cell(source, names)


def test_every_check_has_one_exercise_with_a_hint():
    assert set(EXERCISES) == set(all_exercises())
    for number in {number for number, _, _ in EXERCISES.values()}:
        assert len(tagged(number, "hint")) == len(tagged(number, "exercise"))


@each_exercise
def test_the_starter_fails(name):
    untouched = verdict(name, EXERCISES[name][1])
    assert untouched.outcome == "not attempted" and repr(untouched).startswith("Not yet. ")


@each_exercise
def test_the_solution_passes_with_values_that_the_lesson_never_shows_on_a_free_model(
    name, monkeypatch
):
    number, _, solution = EXERCISES[name]
    worked_through(number)
    recorders, begin = [], Recorder.__init__  # A check's runs are hidden from any watch().
    monkeypatch.setattr(
        Recorder, "__init__", lambda self, *a: recorders.append(self) or begin(self, *a)
    )
    result = verdict(name, solution)
    assert result.passed, result
    records = [record for recorder in recorders for record in recorder.invocations()]
    shown = json.dumps([cell.source for cell in cells(number)], ensure_ascii=False)
    tried = {tuple(found) for record in records for found in record.fields_of.values()}
    assert sum(any(t not in shown for f in found for t in f.texts) for found in tried) >= 2
    assert {step.model for record in records for step in record.model_calls} <= {
        "stand-in",
        "scripted",
    }


def edited(name, changes):
    source = EXERCISES[name][2]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def each(answers):
    """Every answer to every exercise. All but an exercise's first are left to `--all`."""
    rows = []
    for name in answers:
        for position, answer in enumerate(answers[name]):
            marks = [with_lesson(EXERCISES[name][0])]
            if position > 0:
                marks.append(pytest.mark.thorough)
            rows.append(pytest.param(name, answer, id=f"{name}-{position}", marks=marks))
    return pytest.mark.parametrize(("name", "answer"), rows)


def test_each_exercise_has_five_right_answers_and_five_wrong_ones():
    assert [n for n in EXERCISES if min(len(set(RIGHT[n])), len(set(WRONG[n]))) < 5] == []
    assert STARTERS.read_bytes() == starters()[STARTERS]


@each(RIGHT)
def test_a_right_answer_passes(name, answer):
    result = verdict(name, edited(name, answer))
    assert result.passed, result


@each(WRONG)
def test_a_wrong_answer_gets_its_own_hint(name, answer, capsys):
    result = verdict(name, edited(name, answer[:-1]))
    assert result.outcome in ("wrong", "raised") and answer[-1] in result.message, result
    printed = capsys.readouterr().err.splitlines()
    assert [line for line in printed if "() is at work" not in line] == []


@with_lesson("00")
def test_the_learners_exception_has_their_line_and_no_guess():
    result = verdict("email_tool", edited("email_tool", ("runtime.context.", '{}.get("x").')))
    assert result.outcome == "raised"
    assert result.message.endswith('line 7:\n    return {}.get("x").email_address')


@with_lesson("05")
def test_the_checks_own_configurable_is_not_given_as_a_cause():
    result = verdict("from_configurable", edited("from_configurable", ("user_id", "user_id / 2")))
    assert result.outcome == "raised" and "configurable" not in result.message


@with_lesson("00")
def test_the_learners_own_assert_is_their_exception():
    result = verdict("email_tool", edited("email_tool", ("return ", "assert 0, 'mine'; return ")))
    assert result.outcome == "raised" and "Your code raised AssertionError: mine" in result.message


@with_lesson("06")
def test_the_learners_list_is_left_as_it_was():
    source = edited("guarded_tool", ("cancelled = []", "cancelled = [7]"))
    assert verdict("guarded_tool", source + "cancelled") == [7]


@with_lesson("00")
def test_a_fault_in_the_checker_is_not_the_learners(monkeypatch):
    monkeypatch.setattr("helpers.exercises.lesson_00.use_tool", None)
    result = verdict("email_tool", EXERCISES["email_tool"][2])
    assert not result and repr(result).startswith("No verdict. The checker itself failed")


@each_exercise
def test_nonsense_gets_a_sentence_and_no_traceback(name):
    for answer in None, 42, "<b>", ..., int, lambda: 1, lambda model: 1 / 0:
        result = check(name, answer)
        assert result.outcome in ("wrong", "raised") and "Traceback" not in repr(result)


def test_an_unknown_name_gets_the_nearest():
    message = check("e-mail_tool", None).message
    assert "Did you mean 'email_tool'?\nYour copy" in message and ".latest.ipynb" in message
    assert "comes first" in check(print, "email_tool").message
