import json
import logging
import re
import warnings

import pytest
from pydantic import BaseModel

from helpers import check, offline_model, scripted_model, set_language
from helpers.exercises.checker import STARTERS
from helpers.exercises.registry import all_exercises
from helpers.language import _
from modelsaw.recorder import Recorder
from tests.exercises.answers import RIGHT, WRONG
from tests.support.lessons import cells, exercises, run_cell, tagged, with_lesson, worked_through
from tools.refresh import starters

pytestmark = pytest.mark.slow
EXERCISES = exercises()
# What some answers use, and their lesson does not import.
ALSO_IMPORTED = {
    "BaseModel": BaseModel,
    "logging": logging,
    "offline_model": offline_model,
    "scripted_model": scripted_model,
    "warnings": warnings,
}
TASKS = {"04": "three_ways", "09": "support_desk", "13": "desk_service"}
TASKS |= {"15": "desk_test", "17": "desk_graph"}
each_exercise = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=with_lesson(EXERCISES[name][0])) for name in EXERCISES]
)


def verdict(name, source):
    """What check() says of this code, for a learner who has solved the exercises before it."""
    number = EXERCISES[name][0]
    names = ALSO_IMPORTED | worked_through(number).names
    for earlier, (lesson, _starter, solution) in EXERCISES.items():
        if earlier == name:
            break
        if lesson == number:
            run_cell(solution.rpartition("\ncheck(")[0], names)
    return run_cell(source, names)


def test_every_check_has_one_exercise_with_a_hint():
    assert set(EXERCISES) == set(all_exercises())
    for number in {number for number, _starter, _solution in EXERCISES.values()}:
        assert len(tagged(number, "hint")) == len(tagged(number, "exercise"))
    assert STARTERS.read_bytes() == starters()[STARTERS]


@pytest.mark.parametrize(("edition", "language"), [(".", "en"), ("zh", "zh")])
@pytest.mark.parametrize("name", EXERCISES)
def test_the_learner_reads_the_same_requirements_above_the_cell(name, edition, language):
    set_language(language)
    found = cells(EXERCISES[name][0], edition)
    (above,) = [
        found[n - 1] for n, c in enumerate(found) if c.source == exercises(edition)[name][1]
    ]
    listed = re.findall("^- (.*)", above.source, re.M)
    assert listed == [_(each.text) for each in all_exercises()[name]] and 2 <= len(listed) <= 6


@pytest.mark.parametrize(("number", "name"), TASKS.items())
def test_each_part_ends_with_a_task_from_a_blank_cell_and_five_questions(number, name):
    lesson, starter, solution = EXERCISES[name]
    code = [[line for line in text.splitlines() if line.strip()] for text in (starter, solution)]
    assert lesson == number and len(code[0]) == 2 and len(code[1]) > 15
    (review,) = tagged(number, "questions")
    assert review.source.count("\n- C. ") == review.source.count("<details>") == 5


@pytest.mark.parametrize("name", EXERCISES)
def test_the_starter_fails(name):
    """nbval runs each starter, and holds it to this stored output."""
    number, starter, _solution = EXERCISES[name]
    (cell,) = [cell for cell in cells(number) if cell.source == starter]
    text = cell.outputs[-1].data["text/plain"]
    assert text.startswith("Not yet. This cell is still as it was given.")


@each_exercise
def test_the_solution_passes_with_values_that_the_lesson_never_shows_on_a_free_model(
    name, monkeypatch
):
    number, _starter, solution = EXERCISES[name]
    worked_through(number)
    recorders, begin = [], Recorder.__init__
    monkeypatch.setattr(
        Recorder, "__init__", lambda self, *a: recorders.append(self) or begin(self, *a)
    )
    result = verdict(name, solution)
    assert result.passed, result
    records = [record for recorder in recorders for record in recorder.invocations()]
    shown = json.dumps([cell.source for cell in cells(number)], ensure_ascii=False)
    tried = [field for record in records for field in record.fields]
    assert not tried or any(text not in shown for field in tried for text in field.texts)
    assert {step.model for record in records for step in record.model_calls} <= {"scripted"}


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


@pytest.mark.parametrize("name", EXERCISES)
def test_each_exercise_has_other_right_answers_and_a_wrong_one_for_each_requirement(name):
    assert len(set(RIGHT[name])) >= 2
    assert {answer[0] for answer in WRONG[name]} == set(range(1, len(all_exercises()[name]) + 1))


@each(RIGHT)
def test_a_right_answer_passes(name, answer):
    result = verdict(name, edited(name, answer))
    assert result.passed, result


@each(WRONG)
def test_a_wrong_answer_fails_its_requirement_and_is_shown_what_happened(name, answer, capsys):
    result = verdict(name, edited(name, answer[1:]))
    broken = result.findings[answer[0] - 1]
    assert broken.outcome in ("wrong", "raised") and broken.detail and not result, result
    printed = capsys.readouterr().err.splitlines()
    assert [line for line in printed if "() is at work" not in line] == []


@with_lesson("02")
def test_a_failure_shows_what_was_tried_and_what_happened():
    result = verdict("language_prompt", edited("language_prompt", WRONG["language_prompt"][0][1:]))
    assert repr(result).splitlines() == [
        "Not yet. Requirements that hold: 2 of 3.",
        "  ✓ The prompt names the user's `reply_language`.",
        "  ✗ The agent's fixed prompt is kept.",
        "      The context was ReaderContext(account_id='acct-4471', reply_language='Finnish', "
        "tone='formal').",
        "      The system prompt was ' Reply in Finnish.'.",
        "      The agent was built with system_prompt='Keep to two sentences.'.",
        "  ✓ `account_id` is not sent to the model.",
    ]


@with_lesson("09")
def test_a_search_of_the_notebooks_own_database_is_shown_and_not_blamed_on_the_sql():
    result = verdict("desk_search", edited("desk_search", ("caller.database", "database")))
    detail = result.findings[0].detail
    assert "It was told '[]'" in detail and "tripod" in detail and "SQL" not in detail


@pytest.mark.parametrize(
    ("name", "changes", "line"),
    [
        ("email_tool", ("runtime.context.", '{}.get("x").'), 'return {}.get("x").email_address'),
        ("email_tool", ("return ", "assert 0, 'mine'; return "), "assert 0, 'mine'"),
        ("audit_team", ("[get_session_id]", "get_session_id"), "return create_deep_agent("),
        ("three_ways", ("@dynamic_prompt\n", ""), "return create_deep_agent("),
    ],
)
@with_lesson("04")
def test_an_exception_shows_the_learners_own_line(name, changes, line):
    result = verdict(name, edited(name, changes))
    assert result.outcome == "raised" and f"\n    {line}" in result.findings[0].detail, result


@with_lesson("04")
def test_a_model_that_the_check_did_not_give_is_never_called():
    result = verdict("audit_team", edited("audit_team", ("(model, ", "(offline_model(), ")))
    assert "called a model that the check did not give it" in result.message


@with_lesson("00")
def test_the_learners_text_stays_text():
    source = edited("email_tool", ("runtime.context.email_address", '"<img onerror=x>"'))
    assert "&lt;img onerror=x&gt;" in verdict("email_tool", source)._repr_html_()


@with_lesson("06")
def test_the_learners_list_is_left_as_it_was():
    source = edited("guarded_tool", ("cancelled = []", "cancelled = [7]"))
    assert verdict("guarded_tool", source + "cancelled") == [7]


@with_lesson("00")
def test_a_fault_in_the_checker_is_not_the_learners(monkeypatch):
    monkeypatch.setattr("helpers.exercises.lesson_00.use_tool", None)
    result = verdict("email_tool", EXERCISES["email_tool"][2])
    assert repr(result).startswith("No verdict.") and "The checker itself failed" in result.message


@each_exercise
def test_nonsense_gets_a_sentence_and_no_traceback(name):
    for answer in None, 42, "<b>", int, lambda: 1, lambda *arguments: 1 / 0:
        result = check(name, answer)
        assert result.outcome in ("wrong", "raised") and "Traceback" not in repr(result)


def test_an_unknown_name_gets_the_nearest_and_one_that_is_gone_the_newer_lesson():
    assert "Did you mean 'email_tool'?\nYour copy" in check("e-mail_tool", None).message
    gone = check("frozen_context", None).message
    assert ".latest.ipynb" in gone and "Did you mean" not in gone
    assert "comes first" in check(print, "email_tool").message
