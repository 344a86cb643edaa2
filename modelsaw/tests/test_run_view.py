import re
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_tool_call
from langchain.messages import ToolMessage
from pydantic import BaseModel, Field, SecretStr

from helpers import invoke_and_pretty_print, offline_model, scripted_model
from tests.support.agents import Guest, ask, both_views, call, deep_hotel, hotel, watched


def table(run):
    rows = BeautifulSoup(run._repr_html_(), "html.parser").select(".run-fields tr")[1:]
    return {row.td.text: row.select("td")[2].text for row in rows}


def test_the_table_gives_the_road_and_the_agent():
    @dynamic_prompt
    def tell_wing(request):
        return f"Wing: {request.runtime.context.wing}"

    run = watched(deep_hotel(middleware=[tell_wing]), "Porter: which room?", context=Guest())
    assert table(run) == {
        "room": "● seen: tool result (porter, main)",
        "wing": "● seen: system prompt (main)",
        "door_code": "○ not found",
    }
    text = repr(run)
    order = ["stand-in", "1. MODEL main", "|  3. MODEL porter", "Answer:", "room = 'Orchid'"]
    assert sorted(order, key=text.index) == order
    assert "(by a search for its text)" in text
    assert not re.search(r"call_\d|0x[0-9a-f]{6}|[0-9a-f]{8}-", "".join(both_views(run)))


def test_the_table_gives_no_false_yes_or_no():
    context = {"on": True, "n": 3, "colour": "red", "tool": "get_room", "user": {"name": "Ada"}}
    agent = create_agent(
        offline_model(), tools=[*hotel().nodes["tools"].bound.tools_by_name.values()]
    )
    assert table(watched(agent, "True: 3 are required, says Ada", context=context)) == {
        "on": "too short to search for",
        "n": "too short to search for",
        "colour": "○ not found",
        "tool": "● seen: tool schemas (main)",
        "user.name": "● seen: user's own message (main)",
    }


def test_a_value_is_marked_only_if_a_model_saw_it():
    model = scripted_model(call("get_room"), "Orchid, perhaps in the Lakeside wing.")
    run = watched(hotel(model), context=Guest(room="Orchid", wing="Lakeside"))
    answer = BeautifulSoup(run._repr_html_(), "html.parser").select_one(".run-answer")
    assert [mark.text for mark in answer.select("span")] == ["Orchid"]


def test_markup_stays_text():
    nasty = '</div><img src=x onerror="alert(1)"><script>1</script>&amp;\x1b[2J'
    text, html = both_views(watched(hotel(), f"Which room? {nasty}", context=Guest(room=nasty)))
    page = BeautifulSoup(html, "html.parser")
    assert not page.select("img, script") and len(page.contents) == 1
    assert nasty[:-4] in page.select_one(".run-answer").text and nasty[:-4] in text
    assert "\x1b" not in text


def test_the_html_needs_nothing_that_an_untrusted_notebook_strips():
    html = watched(deep_hotel(), "Porter: which room?", context=Guest())._repr_html_()
    assert not re.search(r"<style|<svg|var\(--|overflow-wrap|[;\"]color:", html)


def test_a_huge_result_is_shortened_in_the_view_and_whole_in_the_run():
    huge = "lorem ipsum " * 175_000
    run = watched(hotel(), context=Guest(room=huge))
    assert run.tool_calls[0].result == huge == run.model_calls[1].messages[-1].content
    for view in both_views(run):
        assert len(view) < 25_000 and "shortened: 2,100,000 characters" in view


class Vault(BaseModel):
    key: SecretStr
    pin: int = Field(repr=False)


@pytest.mark.parametrize("secret", ["hunter2-9f", 'q"uo\\te<d>', "密码很长很长", "x7z"])
def test_a_secret_is_masked_wherever_it_turns_up(secret):
    model = scripted_model(call("get_door_code"), call("nope", code=secret), f"It is {secret}")
    run = watched(hotel(model), "." * 396 + f" {secret}", context=Guest(door_code=secret))
    text, html = both_views(run)
    for view in text, BeautifulSoup(html, "html.parser").text:
        assert secret[:3] not in view and "It is [secret]" in view
    assert table(run)["door_code"].startswith("● seen") and run.model_saw(secret)


def test_a_secret_in_a_url_is_masked_and_noted():
    run = watched(hotel(), "See /b?token=tok%2F9d%2B27", context=Guest(door_code="tok/9d+27"))
    assert "token=[secret]" in repr(run) and "door_code" in run.notes[0]


def test_nested_and_pydantic_secrets_are_masked():
    context = {"vaults": [Vault(key="swordfish", pin=40417)]}
    for view in both_views(
        watched(create_agent(offline_model()), "swordfish 40417", context=context)
    ):
        assert "swordfish" not in view and "40417" not in view


def test_a_tool_that_middleware_refused_is_shown_as_not_run():
    @wrap_tool_call
    def refuse(request, handler):
        return ToolMessage("No.", tool_call_id=request.tool_call["id"], name="get_room")

    run = watched(hotel(middleware=[refuse]), context=Guest())
    assert run.tool_calls == [] and "TOOL" not in repr(run) and "< tool result: No." in repr(run)


def test_invoke_and_pretty_print_shows_the_run_even_when_it_fails(capsys):
    result = invoke_and_pretty_print(hotel(), ask("Which room?"), context=Guest())
    assert result["messages"][2].content == "Orchid"
    assert "get_room() returned: Orchid" in capsys.readouterr().out
    with pytest.raises(AttributeError):
        invoke_and_pretty_print(hotel(), ask("Which room?"))
    assert "get_room() failed: AttributeError" in capsys.readouterr().out


@pytest.mark.slow
def test_importing_helpers_loads_no_client_and_no_widgets():
    code = "import helpers, sys; helpers.get_model(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "helpers" in loaded and not loaded & {"ipywidgets", "langchain_deepseek", "openai"}
