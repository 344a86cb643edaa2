"""What one run of each English lesson shows."""

import inspect
import json
import re
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from helpers import scripted_model
from helpers.places import PACKAGE
from modelsaw.models import OfflineModel
from modelsaw.run import records_of, secrets_of
from tests.support.agents import THREAD, deep_hotel, watched
from tests.support.lessons import (
    LESSONS,
    cells,
    exercises,
    run_cell,
    with_lesson,
    worked_through,
)

pytestmark = pytest.mark.slow
each_lesson = pytest.mark.parametrize(
    "number", [pytest.param(n, marks=with_lesson(n)) for n in LESSONS]
)


# Each is written out, so that a secret which is no longer recognised fails here.
SECRETS = {"09": "desk.db", "12": "tok-5b1e07c9d24f", "14": "tok-made-up-9d27"}


@pytest.mark.parametrize("number", LESSONS)
def test_the_lessons_that_declare_a_secret_are_the_ones_checked_for_it(number):
    assert any("repr=False)" in cell.source for cell in cells(number)) == (number in SECRETS)


@pytest.mark.parametrize(
    ("number", "secret"),
    [pytest.param(n, text, marks=with_lesson(n)) for n, text in SECRETS.items()],
)
@pytest.mark.parametrize("edition", [".", "zh"])
def test_only_a_cell_that_proves_a_leak_shows_a_lessons_secret(number, secret, edition):
    assert any(secret in text for text in secrets_of(worked_through(number).run).texts)
    showing = [c.id for c in cells(number, edition) if secret in json.dumps(c.get("outputs"))]
    assert showing == (["leak", "uncaught"] if number == "14" else [])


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
    source = re.sub(r"OfflineModel, Reply|-> Reply", "", source)  # Not lesson 16's format.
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
        model, thread = scripted_model({"name": "close_account"}, "Done."), THREAD
        tools = [lesson.close_account, tool("export_data", description=".")(lambda: "Exported.")]
        agent = create_agent(model, tools, middleware=[approval], checkpointer=InMemorySaver())
        agent.invoke(lesson.question, thread, context=lesson.alice)
        return agent.invoke(edit_into("export_data"), thread, context=lesson.alice)

    careless = HumanInTheLoopMiddleware({"close_account": True, "export_data": True})
    assert "Exported." in edited(careless)["messages"][2].text
    with pytest.raises(ValueError, match="'edit' is not allowed"):
        edited(lesson.approval)


@with_lesson("09")
def test_09_the_finished_desk_refuses_an_edit():
    names = dict(worked_through("09").names)
    run_cell(exercises()["support_desk"][2].rpartition("\ncheck(")[0], names)
    desk = names["build_desk"](scripted_model({"name": "refund_order", "args": {"order_id": 0}}))
    thread = {"configurable": {"thread_id": "1"}}
    desk.invoke({"messages": "Refund it."}, thread, context=names["carol"])
    with pytest.raises(ValueError, match="'edit' is not allowed"):
        desk.invoke(edit_into("remember", fact="Swapped in."), thread, context=names["carol"])


@each_lesson
def test_a_lessons_form_has_no_note_and_its_python_names_the_agent_that_ran(number):
    lesson = worked_through(number)
    form = lesson.played
    if number in ("10", "11"):  # Their agents run in a server.
        assert form.latest.text.startswith("Reply: ") and "HTTP" not in form.latest.text
    else:
        assert form.run.model_calls and form.run.error is None and form.run.notes == []
        assert "agent." in form.latest.code and form.conversation.agent is lesson.names["agent"]
