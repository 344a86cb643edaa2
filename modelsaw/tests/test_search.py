"""`model_saw`, the table and the notes share one search, over the whole request."""

import json
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum
from urllib.parse import quote

import pytest
from deepagents import create_deep_agent
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import (
    SummarizationMiddleware,
    TodoListMiddleware,
    before_agent,
    wrap_model_call,
)
from langchain.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain.tools import tool
from langchain_core.language_models import FakeListLLM
from pydantic import BaseModel, Field, HttpUrl, SecretStr
from test_run_view import table

from helpers import get_model, offline_model, scripted_model, watch
from modelsaw.finder import Finder
from modelsaw.run import records_of
from tests.support.agents import Guest, ask, both_views, call, hotel, subagent, watched
from tests.support.server import message

TOKEN = "ghp4x9Kq2LmZ7vRt8WnB3cYd6FhJ1sAe5UoP0iTg"


def shown(context, prompt, **options):
    with watch(**options) as run:
        create_agent(offline_model(), system_prompt=prompt).invoke(ask("Hi."), context=context)
    return run


def function(name="f", description="Does.", **parameter):
    parameters = {"type": "object", "properties": {parameter.pop("called", "p"): parameter}}
    about = {"name": name, "description": description, "parameters": parameters}
    return {"tools": [{"type": "function", "function": about}]}


def exchange(args=None, id="1", **result):
    asked = AIMessage("", tool_calls=[{"name": "f", "args": args or {}, "id": id}])
    return {"messages": [asked, ToolMessage(**{"content": "Ok", **result}, tool_call_id=id)]}


# Where an application might put a value. The wire, and not this table, says which are sent.
PLACES = [
    lambda v: {"messages": [SystemMessage(f"For {v}.")]},
    lambda v: {"messages": [HumanMessage([{"type": "text", "text": v}])]},
    lambda v: {"messages": [HumanMessage("Hi", name=v)]},
    lambda v: {"messages": [HumanMessage("Hi", id=v)]},
    lambda v: {"messages": [HumanMessage("Hi", additional_kwargs={"mine": v})]},
    lambda v: {"messages": [AIMessage("Hi", response_metadata={"mine": v})]},
    lambda v: exchange({"deep": [{"er": v}]}),
    lambda v: exchange({"by_key": {v: 1}}),
    lambda v: exchange(content=json.dumps({"a": v})),
    lambda v: exchange(content=[{"id": v, "type": "row"}]),
    lambda v: exchange(artifact=v),
    lambda v: function(name=v),
    lambda v: function(description=f"Only for {v}."),
    lambda v: function(called=v),
    lambda v: function(called="type", enum=[v]),
    lambda v: function(default={"type": v}),
    lambda v: function(anyOf=[{"items": {"pattern": v}}]),
    lambda v: {"settings": {"user": v}},
    lambda v: {"settings": {"stop": [v]}},
    lambda v: {"settings": {"logit_bias": {v: 1}}},
    lambda v: {"settings": {"extra_body": {"thinking": {"type": "disabled"}, "x": [{"y": v}]}}},
    lambda v: {"settings": {"extra_headers": {"X-Mine": v}}},
    lambda v: {},
]


@given(st.lists(st.sampled_from(PLACES), min_size=1, max_size=5, unique=True), st.randoms())
@pytest.mark.slow
def test_a_value_is_seen_if_and_only_if_it_is_on_the_wire(env_file, server, places, chance):
    env_file.write_text(server.settings)
    server.always = message("Done.")
    context = {f"f{n}": f"v{n}x{chance.getrandbits(32):x}" for n in range(len(places))}

    @wrap_model_call
    def put(request, handler):
        for place, value in zip(places, context.values(), strict=True):
            added = place(value)
            request = request.override(
                messages=request.messages + added.get("messages", []),
                tools=request.tools + added.get("tools", []),
                model_settings=request.model_settings | added.get("settings", {}),
            )
        return handler(request)

    with watch(secrets=["f0"]) as run:
        create_agent(get_model(), middleware=[put]).invoke(ask("Hi."), context=context)
    rows, body = table(run), server.requests[-1]["raw"].decode()
    for name, value in context.items():
        assert run.model_saw(value) == rows[name].startswith("●") == (value in body)
    assert bool(run.notes) == (context["f0"] in body)


class Tier(Enum):
    PLATINUM = 7


@pytest.mark.parametrize(
    ("value", "prompt", "seen"),
    [
        (1500.5, "Pay 1500.50 now", True),
        (1500.5, "Pay 1,500.5", True),
        (1500.5, "Pay 1500.55", False),
        (125000, "Up to 125,000.", True),
        (125000, "Up to 125,000,000.", False),
        (125000.0, "Up to 125000", True),
        (500, "Up to 500MB", True),
        (500, "Up to 500.00", True),
        (500, "id 500a3f, 5000 or 500.01", False),
        (48213, "id,sum\n48213,300", True),
        ("cust-7741", "cust-7741,250", True),
        (202, "101,202,303", True),
        ([101, 202], "[101,202]", True),
        (datetime(2026, 1, 2, 3, 4, 5), "At 2026-01-02T03:04:05Z", True),
        (datetime(2026, 1, 2, 3, 4, 5), "At 2026-01-02T09:00:00", False),
        (date(2026, 1, 2), "On January 2, 2026", True),
        (date(2026, 1, 2), "On 12 January 2026", False),
        (Tier.PLATINUM, "Tier: PLATINUM", True),
        (HttpUrl("https://acme.example"), "See https://acme.example now", True),
        ("tok-7c41e9", quote("Bearer tok-7c41e9"), True),
        ("红", "颜色是红的", True),
    ],
)
def test_the_ordinary_spellings_are_known(value, prompt, seen):
    run = shown({"value": value}, prompt)
    assert table(run)["value"].startswith("● seen" if seen else "○ not found")
    assert run.model_saw(value[0] if isinstance(value, list) else value) is seen


def test_a_response_format_and_a_completion_model_are_searched():
    @tool
    def draft() -> str:
        """Draft."""
        return FakeListLLM(responses=["Harbour"], name="llm").invoke("Sign as open-sesame-91")[:1]

    run = watched(hotel(tools=[draft]), "Draft.", context=Guest())
    assert run.model_saw("open-sesame-91", agent="draft") and not run.model_saw("Harbour")
    assert "door_code" in run.notes[0]
    form = {"type": "json_schema", "json_schema": {"schema": {"description": "For Orchid"}}}
    with watch() as run:
        offline_model().invoke("Hi", response_format=form)
    assert run.model_saw("Orchid") and not run.model_saw("json_schema")


def test_scaffolding_is_not_seen_and_an_applications_words_among_it_are():
    bare = watched(
        create_deep_agent(offline_model(), middleware=[TodoListMiddleware(system_prompt="")]), "Hi."
    )
    words = ["user", "default", "read", "100", "string", "object", "function", "content", "role"]
    assert [word for word in words if bare.model_saw(word)] == []

    @tool
    def execute(dialect: str) -> str:
        """Run a query for initech."""

    staff = [subagent("porter", description="Serves umbrella.")]
    run = watched(create_deep_agent(offline_model(), tools=[execute], subagents=staff), "Hi.")
    assert run.model_saw("umbrella") and run.model_saw("porter")
    assert run.model_saw("initech") == ("execute" in run.model_calls[0].tools)


def test_a_match_inside_another_fields_value_does_not_count_in_the_table():
    context = {"a": "红色", "b": "粉红色", "c": "ann@x.com", "d": "mary.ann@x.com"}
    run = shown(context | {"e": "acme", "f": "acme"}, "粉红色 mary.ann@x.com acme")
    rows = table(run)
    assert rows["a"] == rows["c"] == "○ not found"
    assert all(run.model_saw(value) for value in context.values())  # Their text was sent.
    assert rows["e"] == rows["f"] == "● seen: system prompt (main)" and run.model_saw("mary")
    assert table(shown(context, "粉红色 红色"))["a"].startswith("● seen")


def test_a_secret_counts_even_inside_another_field():
    run = shown({"link": f"/a?t={TOKEN}", "token": TOKEN}, f"Open /a?t={TOKEN}")
    assert run.model_saw(TOKEN) and run.notes and TOKEN[:8] not in repr(run)


@given(st.integers(0, 24), st.text("-. ", max_size=9))
def test_sixteen_characters_of_a_secret_are_the_secret(start, before):
    piece = TOKEN[start : start + 16]
    run = shown({"token": TOKEN}, f"{before}{piece}...")
    assert run.model_saw(TOKEN) and run.notes and piece[:6] not in repr(run)
    assert not shown({"token": TOKEN}, f"{before}{piece[1:]}...").model_saw(TOKEN)


@dataclass
class Keys:
    declared: SecretStr = "value-0001"
    api_key: str = "value-0002"
    clientSecret: str = "value-0003"
    pin: str = "value-0004"
    max_tokens: int = 4096
    secretary: str = "Pat"
    bag: dict = field(default_factory=lambda: {"u": "an", "n": 1, "k": "value-0005"}, repr=False)


def test_what_is_a_secret():
    run = shown(Keys(), "an order of 1", secrets=["pin"])
    assert run.notes == [] and "an order of 1" in repr(run)
    assert "4096" in repr(run) and "'Pat'" in repr(run)
    run = shown(Keys(), " ".join(f"value-000{n}" for n in range(1, 6)), secrets="pin")
    assert len(run.notes) == 5 and all("value-0" not in view for view in both_views(run))
    assert "Check its spelling" in shown(Keys(), "Hi", secrets=["pim"]).notes[0]


def test_a_secret_is_masked_when_no_model_or_tool_ran():
    @before_agent(can_jump_to=["end"])
    def refuse(state, runtime):
        return {"messages": [AIMessage(f"Bad {runtime.context.door_code}")], "jump_to": "end"}

    assert "Answer: Bad [secret]" in repr(watched(hotel(middleware=[refuse]), context=Guest()))


def test_the_summariser_is_named_and_counts_for_its_agent():
    summarise = SummarizationMiddleware(
        scripted_model("Short."), trigger=("messages", 3), keep=("messages", 1)
    )
    talk = {"messages": [("user", "I am in Orchid"), ("ai", "Noted"), ("user", "Hi")]}
    run = watched(hotel(middleware=[summarise]), talk, context=Guest())
    assert [step.agent for step in run.model_calls] == ["SummarizationMiddleware", "main"]
    assert "message that middleware wrote (SummarizationMiddleware)" in table(run)["room"]
    assert run.model_saw("Orchid", agent="main")


def test_every_top_level_field_has_its_row():
    users = {f"u{n}": {"name": f"name-{n}", "a": "one", "b": "two", "c": "six"} for n in range(200)}
    rows = table(shown({"users": users, "city": "Lisbon", "token": TOKEN}, "Lisbon name-150"))
    assert rows["city"][0] == rows["users.u150.name"][0] == "●" and rows["token"][0] == "○"
    assert len(rows) == 101 and "more fields are not shown" in rows["..."]


def test_a_back_reference_is_not_followed():
    org = {"name": "initech", "users": []}
    org["users"] = [{"id": f"user-{n}", "org": org} for n in range(1000)]
    run = shown({user["id"]: user for user in org["users"]}, "user-7")
    assert sum(len(each.texts) for each in records_of(run)[0].fields) < 5000
    assert "user-7.id = 'user-7'  ->  SEEN" in repr(run)


@pytest.mark.slow
def test_a_whole_view_has_one_limit_and_says_what_it_left_out():
    child = [[call("get_room")] * 10, "Reported."]
    model = scripted_model(*[r for _ in range(60) for r in (call("ask_child"), *child)], "Done.")

    @tool
    def ask_child() -> str:
        """Ask."""
        return hotel(model).invoke(ask("Go. " * 500))["messages"][-1].text

    for view in both_views(watched(hotel(model, tools=[ask_child]), context=Guest())):
        assert len(view) < 400_000 and "Some of this is left out" in view


def test_characters_that_reorder_or_command_are_shown_escaped():
    for view in both_views(shown({"a\x1b[2J": "x\u202ey"}, "x\u202ey")):
        assert "\x1b" not in view and "\u202e" not in view and "\\u202e" in view


def test_a_secret_in_a_dict_that_the_schema_refuses_is_masked():
    class Strict(BaseModel):
        number: int
        guest: Guest
        pin: str = Field(repr=False, alias="userPin")

    given = {"userPin": "value-01", "guest": {"door_code": "value-02"}, "APIToken": "value-03"}
    with pytest.raises(ValueError), watch() as run:
        create_agent(offline_model(), context_schema=Strict).invoke(ask("Hi"), context=given)
    assert "userPin" in repr(run) and "value-0" not in repr(run)


def test_a_value_that_is_given_many_times_is_matched_once():
    assert Finder(["open"] * 1000).matches("It is open.") == [(6, 10, "open")]
