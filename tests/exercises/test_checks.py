import json

import pytest

from helpers import check, watch
from helpers.exercises.checker import all_checks
from helpers.modelsaw.record.context import fields
from tests.exercises.wrong_answers import WRONG_ANSWERS
from tests.support.lessons import cells, exercises, run_cell, tagged, worked_through

pytestmark = pytest.mark.slow
EXERCISES = exercises()


def verdict(name, source):
    """What check() says of this code, for a learner who has solved the exercises before it."""
    number = EXERCISES[name][0]
    names = dict(worked_through(number)[0])
    for earlier, (lesson, _, solution) in EXERCISES.items():
        if earlier == name:
            break
        if lesson == number:
            run_cell(solution.rpartition("\ncheck(")[0], names)
    return run_cell(source, names)


def test_every_check_has_one_exercise_with_a_hint():
    assert set(EXERCISES) == set(all_checks())
    for number in {number for number, _, _ in EXERCISES.values()}:
        assert len(tagged(number, "hint")) == len(tagged(number, "exercise"))


@pytest.mark.parametrize("name", EXERCISES)
def test_the_starter_fails_and_the_folded_solution_passes(name):
    _, starter, solution = EXERCISES[name]
    assert repr(verdict(name, starter)).startswith("Not yet. ")
    result = verdict(name, solution)
    assert result.passed, result


@pytest.mark.parametrize("name", EXERCISES)
def test_a_check_tries_values_that_the_lesson_never_shows_on_a_free_model(name):
    number, _, solution = EXERCISES[name]
    worked_through(number)
    with watch() as run:
        verdict(name, solution)
    shown = json.dumps([cell.source for cell in cells(number)], ensure_ascii=False)
    tried = {tuple(fields(context)) for record in run.records for context in record.contexts}
    assert sum(any(t not in shown for f in found for t in f.texts) for found in tried) >= 2
    assert {step.model for step in run.model_calls} <= {"stand-in", "scripted"}


@pytest.mark.parametrize(("name", "right", "wrong", "hint"), WRONG_ANSWERS)
def test_a_usual_wrong_answer_gets_its_own_hint(name, right, wrong, hint, capsys):
    solution = EXERCISES[name][2]
    assert right in solution
    result = verdict(name, solution.replace(right, wrong))
    assert not result and hint in result.message
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", EXERCISES)
def test_nonsense_gets_a_sentence_and_no_traceback(name):
    for answer in None, 42, "<b>", ..., int, lambda: 1, lambda model: 1 / 0:
        result = check(name, answer)
        assert not result and "Traceback" not in repr(result)


def test_an_unknown_name_gets_the_nearest():
    assert "Did you mean 'email_tool'?" in check("e-mail_tool", None).message
    assert "comes first" in check(print, "email_tool").message
