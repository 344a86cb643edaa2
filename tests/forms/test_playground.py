import enum
import itertools
import threading
from dataclasses import dataclass, field
from datetime import date
from typing import Literal
from uuid import UUID

import pytest
from bs4 import BeautifulSoup
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import ToolRuntime, tool
from pydantic import BaseModel, Field, SecretStr, model_validator

from helpers import offline_model, playground, scripted_model, watch
from tests.support.agents import Guest, call, deep_hotel, delegate, hotel


class Board(enum.Enum):
    HALF = "half board"
    FULL = "full board"


@dataclass(frozen=True)
class Booking:
    name: str = "Ada"
    nights: int = 2
    rate: float = 80
    pets: bool = False
    bed: Literal["twin", "double"] = "twin"
    board: Board = Board.HALF
    floor: "int | None" = None
    extras: tuple[str, ...] = ("cot",)
    card: str = field(default="4111-1111", repr=False)
    lock: object = field(default_factory=threading.Lock)


class Account(BaseModel, frozen=True):
    nights: int = Field(2, gt=0, alias="Nights")
    key: SecretStr = SecretStr("swordfish")


def form_for(context):
    return playground(create_agent(offline_model()), context, "Hello")


def widgets(form):
    return {control.name: control.widgets for control in form.controls}


def submit(form, **values):
    for name, value in values.items():
        widgets(form)[name][0].value = value
    form.button.click()
    return BeautifulSoup(form.result.value, "html.parser")


def test_each_field_gets_a_fitting_control_with_its_name():
    found = widgets(form_for(Booking()))
    assert {name: [type(w).__name__ for w in row] for name, row in found.items()} == {
        "name": ["Text"],
        "nights": ["Text"],
        "rate": ["Text"],
        "pets": ["Checkbox"],
        "bed": ["ToggleButtons"],
        "board": ["ToggleButtons"],
        "floor": ["Text", "Checkbox"],
        "extras": ["Textarea"],
        "card": ["Password"],
        "lock": [],
    }
    assert all(row[0].description == name for name, row in found.items() if row)


def test_the_values_reach_the_agent_with_their_types():
    start = Booking()
    form = form_for(start)
    assert form.run.model_calls[0].context == start
    submit(
        form,
        name="Bo",
        nights="5",
        rate="9.5",
        pets=True,
        bed=1,
        board=1,
        floor="3",
        extras="a\n\nb",
    )
    wanted = Booking("Bo", 5, 9.5, True, "double", Board.FULL, 3, ("a", "b"), lock=start.lock)
    assert form.run.model_calls[0].context == wanted
    widgets(form)["floor"][1].value = True
    submit(form)
    assert form.run.model_calls[0].context.floor is None


def test_a_click_shows_the_new_run_above_the_last_and_the_python_for_it():
    form = playground(hotel(), Guest(), "Which room?")
    page = submit(form, room="<b>Iris")
    assert "<b>Iris" in page.select_one(".form-now .run-answer").text
    assert "Orchid" in page.select_one(".form-before .run-answer").text
    assert [mark.text for mark in page.select(".form-changed")] == ["room"]
    code = form.latest.code
    assert code in page.text
    again = eval(code.replace("...", "'1234'"), {"your_agent": hotel(), "Guest": Guest})
    assert again["messages"][-1].text == form.run.answer


def test_it_shows_that_it_is_working():
    states, shown = [], threading.Event()

    @tool
    def peek() -> str:
        """Peek."""
        shown.wait(30)
        states.append((form.button.description, form.button.disabled))
        return "ok"

    form = playground(hotel(tools=[peek]), Guest(), "Hello")
    form.button.observe(lambda _: shown.set(), "description")
    form.question.value = "Peek"
    submit(form)
    assert states == [("Running ...", False)]  # A disabled button loses the keyboard's focus.
    assert (form.button.description, form.button.disabled) == ("Run", False)


@pytest.mark.parametrize("error", [ValueError("no <such> room"), KeyboardInterrupt()])
def test_an_error_appears_in_the_form_and_the_next_click_works(error):
    @tool
    def get_room(runtime: ToolRuntime[Guest]) -> str:
        """Get the room."""
        if runtime.context.room == "Orchid":
            raise error
        return runtime.context.room

    form = playground(hotel(tools=[get_room]), Guest(), "Which room?")
    shown = submit(form).select_one(".run-answer").text
    assert type(error).__name__ in shown and str(error) in shown
    assert "Iris" in submit(form, room="Iris").select_one(".run-answer").text


def test_a_pydantic_context_is_validated():
    form = form_for(Account())
    assert "nights: Input should be greater than 0" in submit(form, nights="0").text
    submit(form, nights="4", key="new-key")
    assert form.run.model_calls[0].context == Account(Nights=4, key="new-key")


@pytest.mark.parametrize("context", [Guest(), vars(Guest())])
def test_a_secret_is_used_but_reaches_no_widget_and_no_output(context):
    form = playground(hotel(), context, "What is the door code?")
    assert form.run.tool_calls[0].result == "open-sesame-91"
    assert "open-sesame" not in str([form._repr_mimebundle_(), widgets(form)["door_code"][0].value])
    page = submit(form, door_code="typed-in-77")
    assert form.run.tool_calls[0].result == "typed-in-77"
    assert [mark.text for mark in page.select(".form-changed")] == ["door_code"]
    assert "open-sesame" not in str(page) and "typed-in" not in str(page)


def test_the_stored_form_shows_its_fields_and_first_run():
    bundle = playground(hotel(), Guest(), "Which room?")._repr_mimebundle_()
    page = BeautifulSoup(bundle["text/html"], "html.parser")
    assert "wing'Harbour'" in page.select_one(".course-form").text
    assert "Orchid" in page.select_one(".run-answer").text and "Orchid" in bundle["text/plain"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Guest(), hotel(), "Hi"), "an agent first"),
        ((hotel(), Guest, "Hi"), r"Write Guest\(...\)"),
        ((hotel(), "Orchid", "Hi"), "not str"),
        ((hotel(), Guest(), {"messages": []}), "question as text"),
    ],
)
def test_wrong_arguments_are_explained(arguments, message):
    with pytest.raises(TypeError, match=message):
        playground(*arguments)


def lead(page):
    return page.select_one(".form-lead").text


def test_it_leads_with_the_field_and_the_lines_that_changed_with_it():
    form = playground(deep_hotel(), Guest(), "Porter: which room?")
    page = submit(form, room="Iris")
    assert page.text.startswith("Run 2: changed room ('Orchid' → 'Iris')")
    assert lead(page).endswith("In the tool result (porter)− Orchid+ Iris")
    assert page.select_one("details.form-before")
    assert "No line of the model's input changed" in lead(submit(form, wing="Annex"))


def test_a_field_is_not_credited_with_what_the_model_chose():
    model = scripted_model(call("get_room"), "One.", call("get_door_code"), "Two.")
    said = lead(submit(playground(hotel(model), Guest(), "Go."), wing="Annex"))
    assert "was the same, until" in said and "Orchid" not in said
    assert "The model then made a different choice" in said


def test_a_reworded_task_does_not_hide_the_changed_field_and_another_subagent_is_a_choice():
    rest = call("get_room"), "Reported.", "Done."
    tasks = delegate("porter", "Find the room."), delegate("porter", "Look the room up.")
    model = scripted_model(tasks[0], *rest, tasks[1], *rest, delegate("locksmith"), "No.", "Done.")
    form = playground(deep_hotel(model), Guest(), "Which room?")
    said = lead(submit(form, room="Iris"))
    assert said.endswith("'Iris')In the tool result (porter)− Orchid+ Iris")
    assert "The model then made a different choice" in lead(submit(form))


def test_the_python_calls_the_agent_by_the_name_that_it_has_now():
    names = {"playground": playground, "agent": hotel(), "fixed": hotel()}
    form = eval("playground(fixed, {}, 'Hello')", names)
    assert form.latest.code.startswith("fixed.invoke(")
    names["fixed"] = hotel()
    assert "your_agent.invoke(" in submit(form).select_one(".form-code").text
    names["alias"] = names["agent"] = form.conversation.agent
    submit(form)
    assert form.latest.code.startswith("agent.invoke(")


def prompted(write):
    return hotel(middleware=[dynamic_prompt(lambda request: write(request.runtime.context))])


def marked(page):
    return [mark.text for mark in page.select(".form-lead .difference b")]


@pytest.mark.parametrize(
    "between", ["\nBe brief.\n", "\n" + "Be brief. " * 30, " " + "x" * 112 + " "]
)
def test_a_clock_does_not_hide_the_changed_field(between):
    minutes = itertools.count(10)
    agent = prompted(lambda guest: f"It is 09:{next(minutes)}{between}{guest.room} is the room.")
    page = submit(playground(agent, Guest(), "Hello"), room="Iris")
    assert marked(page) == ["09:10", "09:11", "Orchid", "Iris"]


def test_two_fields_far_apart_are_both_shown_and_too_many_differences_are_counted():
    rules = " ".join(f"Keep rule{number}." for number in range(200))
    agent = prompted(lambda guest: f"{guest.room}. {rules} {guest.wing}.")
    page = submit(playground(agent, Guest(), "Hello"), room="Iris", wing="Annex")
    assert marked(page) == ["Orchid", "Iris", "Harbour", "Annex"]
    agent = prompted(lambda guest: f"{guest.room}. {rules * 10} {guest.wing}.")
    page = submit(playground(agent, Guest(), "Hello"), room="Iris", wing="Annex")
    assert "not shown, which may hold more differences: 26," in lead(page)
    agent = prompted(lambda guest: f"The room is {guest.room}.\n" * 8)
    page = submit(playground(agent, Guest(), "Hello"), room="Iris")
    assert marked(page) == ["Orchid", "Iris"] * 3 and "here, not shown: 5" in lead(page)


def test_a_tool_that_raised_is_given_as_the_cause_and_not_the_models_choice():
    @tool
    def get_room(runtime: ToolRuntime[Guest]) -> str:
        """Get the room."""
        return {"Orchid": "ready"}[runtime.context.room]

    form = playground(hotel(tools=[get_room]), Guest(), "Which room?")
    for room in "Iris", "Orchid":  # The run that failed is the new one, and then the one before.
        said = lead(submit(form, room=room))
        assert "because run 2 failed: KeyError: 'Iris'" in said and "choice" not in said


@pytest.mark.parametrize("replies_before", [[], [call("get_room")]])
def test_a_model_that_failed_is_given_as_the_cause(replies_before):
    model = scripted_model(call("get_room"), "One.", *replies_before)
    said = lead(submit(playground(hotel(model), Guest(), "Go."), wing="Annex"))
    assert "because run 2 failed: ModelError" in said and "choice" not in said


def test_a_uuid_gets_a_text_box():
    form = form_for({"account": UUID(int=1)})
    submit(form, account=f" {UUID(int=2)} ")
    assert form.run.model_calls[0].context == {"account": UUID(int=2)}
    assert "account must be a UUID, such as" in submit(form, account="2").text


def test_async_tools_and_middleware_run():
    @tool
    async def get_room(runtime: ToolRuntime[Guest]) -> str:
        """Get the room."""
        return runtime.context.room

    @dynamic_prompt
    async def tell(request):
        return request.runtime.context.wing

    form = playground(hotel(tools=[get_room], middleware=[tell]), Guest(), "Which room?")
    submit(form, room="Iris")
    assert "Iris" in form.run.answer and form.latest.code.startswith("await your_agent.ainvoke(")


def test_a_derived_field_is_what_the_class_would_build_and_is_shown():
    class Rights(BaseModel):
        role: Literal["viewer", "admin"] = "viewer"
        can_delete: bool = False

        @model_validator(mode="after")
        def derive(self):
            self.can_delete = self.role == "admin"
            return self

    form = form_for(Rights())
    for role, can in (1, True), (0, False):
        submit(form, role=role)
        assert form.run.model_calls[0].context.can_delete is can
        assert widgets(form)["can_delete"][0].value is can


def test_a_prefix_is_not_added_twice():
    @dataclass
    class Named:
        name: str
        other: str = "a"

        def __post_init__(self):
            self.name = f"user:{self.name}"

    form = form_for(Named("ann"))
    assert form.run.model_calls[0].context.name == "user:ann"
    submit(form, other="b")
    assert vars(form.run.model_calls[0].context) == {"name": "user:ann", "other": "b"}


@dataclass
class Stay:
    guest: Guest = field(default_factory=Guest)
    day: date = date(2030, 1, 2)
    nights: int = 2


def test_nested_records_dates_and_a_schemas_defaults_get_controls_and_code_that_runs():
    agent = create_agent(offline_model(), context_schema=Stay)
    form = playground(agent, {}, "Hello")
    submit(form, **{"guest.room": "Iris", "day": "2031-02-03", "guest.door_code": "typed-77"})
    wanted = Stay(Guest("Iris", door_code="typed-77"), date(2031, 2, 3))
    assert form.run.model_calls[0].context == wanted and "typed-77" not in form.result.value
    with watch() as run:
        code = form.latest.code.replace("...", "'typed-77'")
        exec(code, {"your_agent": agent, "Stay": Stay, "Guest": Guest})
    assert run.model_calls[0].context == wanted
    assert (
        "nights must be a whole number, such as 3, and it holds '2.7'"
        in submit(form, nights="2.7").text
    )


def test_a_fields_name_cannot_command_a_terminal():
    assert "\x1b" not in repr(form_for({"a\x1b[2J": "b"}))
