"""What one run of each English lesson shows."""

import inspect
import json
import re
from types import SimpleNamespace

import nbformat
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from helpers import scripted_model
from helpers.places import LESSONS as FOLDER
from helpers.places import PACKAGE
from modelsaw.models import OfflineModel
from modelsaw.run import records_of, secrets_of
from tests.support.agents import deep_hotel, watched
from tests.support.forms import reply
from tests.support.lessons import (
    LESSONS,
    cells,
    exercises,
    run_cell,
    up_to_the_form,
    with_lesson,
    worked_through,
)

pytestmark = pytest.mark.slow
each_lesson = pytest.mark.parametrize(
    "number", [pytest.param(n, marks=with_lesson(n)) for n in LESSONS]
)


# Each is written out, so that a secret which is no longer recognised fails here.
SECRETS = {"05": "tok-51f0c2", "09": "desk.db", "14": "tok-9d27e4"}
SECRETS["12"] = "tok-5b1e07c9d24f8a63e7b0c5d19f42a8e6"
IN_A_SERVER = {"11": "tok-9d27e4"}


@pytest.mark.parametrize("number", LESSONS)
def test_the_lessons_that_declare_a_secret_are_the_ones_checked_for_it(number):
    assert any("repr=False)" in cell.source for cell in cells(number)) == (
        number in SECRETS | IN_A_SERVER
    )


@pytest.mark.parametrize(
    ("number", "secret"),
    [
        pytest.param(n, secret, marks=with_lesson(n))
        for n, secret in (SECRETS | IN_A_SERVER).items()
    ],
)
@pytest.mark.parametrize("edition", [".", "zh"])
def test_no_stored_output_holds_a_lessons_secret(number, secret, edition):
    assert number in IN_A_SERVER or any(
        secret in text for text in secrets_of(worked_through(number).run).texts
    )
    notebook = nbformat.read(FOLDER / edition / LESSONS[number].name, as_version=4)
    assert secret not in json.dumps([cell.get("outputs") for cell in notebook.cells])


# Words that must be found in a lesson's run, to show that the search below has something to seek.
TAUGHT = {"03": {"get_favourite_colour", "green"}, "04": {"user_id", "context-reader"}}


@each_lesson
def test_the_stand_ins_source_knows_no_lesson_and_no_runtime(number):
    files = PACKAGE.glob("models/standin/*.py")
    source = "\n".join(path.read_text("utf-8") for path in files) + inspect.getsource(OfflineModel)
    run = worked_through(number).run
    taught = {name for step in run.model_calls for name in (step.agent, *step.tools)}
    for field in (field for record in records_of(run) for field in record.fields):
        taught |= {field.name, *field.texts}
    deepagents_own = {*watched(deep_hotel()).model_calls[0].tools, "general-purpose", "main"}
    taught = {word for word in taught - deepagents_own - {"True", "False", "None"} if len(word) > 2}
    assert TAUGHT.get(number, set()) <= taught
    # Lesson 11 has a field of this name. The gettext module and these two phrases are not it.
    source = re.sub(r"\.language import|another language|language model", "", source)
    source = source.replace(".search(", "(")  # The method in `re`, not the field in lesson 13.
    assert [word for word in taught if re.search(rf"\b{re.escape(word)}\b", source)] == []
    assert not re.search("runtime|langgraph|get_config", source)


@with_lesson("05")
def test_05_a_slash_in_a_users_id_does_not_open_their_thread_to_another():
    thread_of = worked_through("05").names["thread_of"]
    owner, other = SimpleNamespace(user_id="a/b"), SimpleNamespace(user_id="a")
    assert thread_of(owner, "1") != thread_of(other, "b/1")


def edit_into(name, **args):
    edit = {"type": "edit", "edited_action": {"name": name, "args": args}}
    return Command(resume={"decisions": [edit]})


@with_lesson("07")
def test_07_an_edit_swaps_in_another_tool_after_true_and_not_after_the_lessons_approval():
    lesson = SimpleNamespace(**worked_through("07").names)

    def edited(approval):
        model, thread = scripted_model({"name": "close_account"}, "Done."), lesson.new_thread()
        tools = [lesson.close_account, lesson.export_data]
        agent = create_agent(model, tools, middleware=[approval], checkpointer=InMemorySaver())
        agent.invoke(lesson.request, thread, context=lesson.alice)
        return agent.invoke(edit_into("export_data"), thread, context=lesson.alice)

    careless = HumanInTheLoopMiddleware({"close_account": True, "export_data": True})
    assert "The export is ready." in edited(careless)["messages"][2].text
    with pytest.raises(ValueError, match="'edit' is not allowed"):
        edited(lesson.approval)


@with_lesson("09")
def test_09_the_finished_desk_refuses_an_edit():
    names = dict(worked_through("09").names)
    run_cell(exercises()["support_desk"][2].rpartition("\ncheck(")[0], names)
    desk = names["build_desk"](scripted_model({"name": "refund_order", "args": {"order_id": 0}}))
    thread = {"configurable": {"thread_id": "1"}}
    desk.invoke({"messages": "Refund it."}, thread, context=names["alice"])
    with pytest.raises(ValueError, match="'edit' is not allowed"):
        desk.invoke(edit_into("remember", fact="Swapped in."), thread, context=names["alice"])


@each_lesson
def test_a_lessons_final_agent_has_no_note(number):
    names = dict(worked_through(number).names)
    form = worked_through(number).played
    if number == "09":  # Only there is the final agent the learner's own.
        for lesson, _, solution in exercises().values():
            if lesson == number:
                run_cell(solution.rpartition("\ncheck(")[0], names)
        form = run_cell(next(cell.source for cell in cells(number) if cell.id == "play"), names)
    if number in ("12", "13"):  # Their forms begin with the open version.
        form = up_to_the_form(number).played
        reply(form, "Run", bank=1, search=1)
    if number in ("10", "11"):  # Their agents run in a server.
        assert re.match(r"Reply: (\{'answer': ')?\[stand-in\]", form.latest.text)
    else:
        assert form.run.model_calls and form.run.error is None and form.run.notes == []
