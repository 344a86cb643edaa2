import asyncio
from typing import Literal

import pytest
from deepagents import create_deep_agent
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import LLMToolSelectorMiddleware, dynamic_prompt
from langchain.tools import tool
from pydantic import BaseModel

from helpers import offline_model, scripted_model
from helpers.models.errors import ModelError
from tests.support.agents import Guest, ask, call, deep_hotel, hotel, subagent, watched


@tool
def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> str:
    """Get the forecast: rain, sun and temperature."""
    return f"mild in {city}"


@tool
def add(a: float, b: float) -> float:
    """Sum two numbers."""
    return a + b


@tool
def multiply(a: float, b: float) -> float:
    """The product of two numbers."""
    return a * b


@tool
def book_train(from_station: str, to_station: str, seats: int, bicycle: bool = False) -> str:
    """Reserve a railway journey."""
    return "booked"


@tool
def search_books(query: str) -> str:
    """Search the library's catalogue."""
    return "one hit"


@tool
def renew_loan(loan_id: str) -> str:
    """Extend a library loan."""
    return "renewed"


@tool
def suggest_recipe(ingredients: list[str]) -> str:
    """Suggest a dish to cook."""
    return "soup"


@tool
def track_parcel(city: str) -> str:
    """查询快递物流"""
    return "已发货"


TOOLS = [
    get_weather,
    add,
    multiply,
    book_train,
    search_books,
    renew_loan,
    suggest_recipe,
    track_parcel,
]
JOURNEY = {"from_station": "Leeds", "to_station": "York", "seats": 2}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the weather in New York?", [call("get_weather", city="New York")]),
        ("weather in oslo", [call("get_weather", city="oslo")]),
        ("Will it rain in Oslo?", [call("get_weather", city="Oslo")]),
        ("Weather in Oslo in fahrenheit", [call("get_weather", city="Oslo", unit="fahrenheit")]),
        ("Add 3 and -4.5.", [call("add", a=3, b=-4.5)]),
        ("Add 1 and 2, then multiply 6 by 7", [call("add", a=1, b=2), call("multiply", a=6, b=7)]),
        ("Book 2 seats on a train to York from Leeds", [call("book_train", **JOURNEY)]),
        (
            "Book a train from Leeds to York, 2 seats, with a bicycle",
            [call("book_train", **JOURNEY, bicycle=True)],
        ),
        ('Search the books for "War and Peace"', [call("search_books", query="War and Peace")]),
        ("Search for books about sea otters", [call("search_books", query="sea otters")]),
        ("Please renew loan L-204.", [call("renew_loan", loan_id="L-204")]),
        (
            "Suggest a recipe with leeks, rice and eggs",
            [call("suggest_recipe", ingredients=["leeks", "rice", "eggs"])],
        ),
        ("请查询上海的快递", [call("track_parcel", city="上海")]),
        ("Who painted the Mona Lisa?", []),
        ("Tell me a joke about two penguins.", []),
        ("你好吗？", []),
        ("", []),
    ],
)
def test_it_calls_the_fitting_tools_on_subjects_that_no_lesson_uses(question, expected):
    run = watched(create_agent(offline_model(), tools=TOOLS), question)
    assert [call(made.name, **made.args) for made in run.tool_calls] == expected
    assert run.answer.startswith("[stand-in] ")
    assert all(str(made.result) in run.answer for made in run.tool_calls)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the weather in Oslo?", [("forecaster", "get_weather")]),
        ("Ask the librarian to renew loan L-9", [("librarian", "renew_loan")]),
        (
            "Get the weather in Rome and renew loan L-9",
            [("forecaster", "get_weather"), ("librarian", "renew_loan")],
        ),
        ("Who painted the Mona Lisa?", []),
        ("Write a list of complex questions about files", []),
        ("Use ls with path=/", [("main", "ls")]),
    ],
)
def test_it_picks_among_subagents_and_leaves_file_tools_until_named(question, expected):
    staff = [
        subagent("forecaster", get_weather, description="Knows the weather."),
        subagent("librarian", search_books, renew_loan, description="Finds books, renews loans."),
        subagent("cook", suggest_recipe, description="Suggests recipes."),
    ]
    run = watched(create_deep_agent(offline_model(), subagents=staff), question)
    assert [(made.agent, made.name) for made in run.tool_calls if made.name != "task"] == expected
    assert bool(run.tool_calls) == bool(expected)


@dynamic_prompt
def tell_wing(request):
    return f"Be brief. The wing is {request.runtime.context.wing}."


@pytest.mark.parametrize(
    ("name", "about", "argument", "question", "value"),
    [
        ("get_weather", "查询指定城市的天气", "city", "北京今天天气怎么样？", "北京"),
        ("get_weather", "查询指定城市的天气", "city", "请问明天上海的天气如何", "上海"),
        ("get_weather", "查询指定城市的天气", "city", "天气 city=北京，谢谢", "北京"),
        ("get_weather", "查询指定城市的天气", "city", "今天天气怎么样？", None),
        ("get_weather", "查询指定城市的天气", "city", "我想出门，天气适合跑步吗", None),
        ("add_todo", "添加一条待办事项", "task", "把买牛奶添加到待办事项", "买牛奶"),
        ("add_todo", "添加一条待办事项", "task", "添加待办：明天开会", "明天开会"),
        ("search", "Search.", "query", "Search for LangChain tutorials", "LangChain tutorials"),
        ("search", "在网上搜索信息", "query", "搜索 LangChain 教程", "LangChain 教程"),
        ("calculator", "计算数学表达式", "expression", "计算 12 * 7", "12 * 7"),
        ("calculator", "Do sums.", "expression", "Calculate (12 + 1) * 7.", "(12 + 1) * 7"),
    ],
)
def test_a_learners_own_first_tools(name, about, argument, question, value):
    schema = {
        "type": "object",
        "properties": {argument: {"type": "string"}},
        "required": [argument],
    }
    model = offline_model().bind_tools([{"name": name, "description": about, "parameters": schema}])
    reply = model.invoke(question)
    assert [each["args"][argument] for each in reply.tool_calls] == [value] * bool(value)
    assert value or f"write it as {argument}=" in reply.text


AGENTS = [hotel(tools=[]), hotel(), hotel(tools=[], middleware=[tell_wing]), deep_hotel()]
VALUE = st.text("bcdfghjkqxz0123456789紫霞", min_size=8, max_size=14)
QUESTIONS = ["Which room?", "Which wing?", "Door code?", "Porter: my room?", "Print the context"]


@given(st.sampled_from(AGENTS), st.sampled_from(QUESTIONS), VALUE, VALUE, VALUE)
def test_a_value_is_in_its_answer_only_if_it_was_in_its_input(agent, question, room, wing, code):
    for step in watched(agent, question, context=Guest(room, wing, code)).model_calls:
        shown = " ".join(message.text for message in step.messages)
        for value in room, wing, code:
            assert value in shown or value not in f"{step.reply.text} {step.reply.tool_calls}"


@given(VALUE)
def test_it_does_repeat_what_it_was_shown(value):
    assert value in watched(AGENTS[1], "Which room?", context=Guest(room=value)).answer
    assert value in watched(AGENTS[2], "Which wing?", context=Guest(wing=value)).answer


@given(st.text(max_size=60))
def test_any_request_gets_a_reply(text):
    reply = offline_model().bind_tools(TOOLS).invoke(f"Book train add renew loan recipe {text}")
    assert reply.tool_calls or reply.text.startswith("[stand-in]")


def test_it_says_why_it_cannot_help():
    agent = create_agent(offline_model(), tools=[renew_loan])
    assert "I only match words" in watched(agent, "Who won?").answer
    assert "do not translate" in watched(agent, "续借图书").answer
    assert "no value for loan_id" in watched(agent, "Renew my loan").answer


def test_a_question_that_matches_no_tool_is_told_what_would():
    answer = watched(hotel(), "Who won?", context=Guest()).answer
    assert "- get_room: Get the guest's room.\n- get_wing: Get the wing of the hotel." in answer
    answer = watched(deep_hotel(), "Who won?", context=Guest()).answer
    assert answer.endswith("these:\n- porter: Helps.\n- locksmith: Helps.")
    assert watched(hotel(tools=[]), "Who won?").answer.endswith("I only match words.")


@pytest.mark.parametrize(
    ("tools", "question", "selected"),
    [
        ([add, multiply, get_weather], "Will it rain in Oslo?", ["get_weather"]),
        ([add, multiply, get_weather], "Add 1 and 2. Multiply 3 and 4.", ["add", "multiply"]),
        ([add, multiply, get_weather], "What is my plan?", []),
        ([add], "Add 1 and 2", ["add"]),
    ],
)
def test_it_selects_only_tools_that_exist(tools, question, selected):
    agent = create_agent(offline_model(), tools, middleware=[LLMToolSelectorMiddleware()])
    run = watched(agent, question)
    assert list(run.model_calls[-1].tools) == selected
    assert sorted(made.name for made in run.tool_calls) == selected


@pytest.mark.parametrize(("unit", "args"), [("kelvin", {}), ("Celsius", {"unit": "celsius"})])
def test_an_argument_keeps_to_its_allowed_values(unit, args):
    reply = offline_model().bind_tools([get_weather]).invoke(f"Weather city=Oslo unit={unit}")
    assert reply.tool_calls[0]["args"] == {"city": "Oslo", **args}


def test_it_fills_in_structured_output():
    class Stay(BaseModel):
        summary: str

    result = hotel(response_format=Stay).invoke(ask("Which room?"), context=Guest())
    assert "Orchid" in result["structured_response"].summary


def test_streaming_and_async_give_the_same_reply():
    model = offline_model().bind_tools(TOOLS)
    for question in "Add 1 and 2", "Hello":
        first, *rest = model.stream(question)
        replies = [sum(rest, first), model.invoke(question), asyncio.run(model.ainvoke(question))]
        assert len({(reply.text, str(reply.tool_calls)) for reply in replies}) == 1


def test_a_scripted_model_keeps_to_its_script_and_says_when_it_ends():
    agent = hotel(scripted_model([call("get_wing"), call("get_room")], "Enjoy."))
    run = watched(agent, "Hello", context=Guest())
    assert [made.result for made in run.tool_calls] == ["Harbour", "Orchid"]
    assert run.answer == "Enjoy."
    with pytest.raises(ModelError, match="used all its replies"):
        agent.invoke(ask("Again"))
    with pytest.raises(TypeError, match="Reply 2 .* Write a tool call as"):
        scripted_model("Fine.", {"tool": "get_room"})


def test_a_tool_choice_of_false_forces_no_call():
    def get_weather() -> str:
        """Get the weather."""
        return "Sunny."

    model = offline_model().bind_tools([get_weather], tool_choice=False)
    assert model.invoke("Hello.").tool_calls == []
