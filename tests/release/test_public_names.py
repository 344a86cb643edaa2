"""The names and options that the docs and lessons show."""

import inspect
import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage

import helpers
from helpers.commands import MAINTAINERS, run_module
from helpers.models.errors import ModelError, SettingsError
from tests.support.agents import Guest, ask, hotel, watched
from tests.support.clone import ROOT

PARAMETERS = {
    "check": ["name", "answer"],
    "deepseek_model": ["kwargs"],
    "get_language": [],
    "get_model": [],
    "get_real_model": [],
    "invoke_and_pretty_print": ["agent", "input", "kwargs"],
    "offline_model": [],
    "playground": ["agent", "context", "question"],
    "scripted_model": ["replies"],
    "watch": [],
}


@pytest.mark.parametrize(("name", "released"), PARAMETERS.items())
def test_a_function_takes_what_it_took_and_demands_no_more(name, released):
    parameters = list(inspect.signature(getattr(helpers, name)).parameters.values())
    assert [each.name for each in parameters[: len(released)]] == released
    assert all(each.default is not each.empty for each in parameters[len(released) :])


def test_a_star_import_gives_every_name():
    names = {}
    exec("from helpers import *", names)
    assert {"Run", *PARAMETERS} <= names.keys() & set(helpers.__all__) & set(dir(helpers))
    assert all(callable(names[name]) for name in helpers.__all__)


def test_playground_stays_a_function_once_a_form_has_been_made():
    for _ in range(2):
        assert helpers.playground(hotel(), Guest(), "Which room?").run.model_saw("Orchid")


def test_a_run_has_its_documented_attributes():
    run = watched(hotel(), context=Guest())
    assert isinstance(run, helpers.Run) and isinstance(run.invocations[0], helpers.Run)
    assert (run.error, run.interrupted, run.notes) == (None, False, [])
    assert "Orchid" in run.answer and run.model_saw(text="Orchid", agent="main") is True
    model, tool = run.model_calls[0], run.tool_calls[0]
    assert (model.agent, model.model, model.context) == ("main", "stand-in", Guest())
    assert model.messages[0].text == "Which room?" and isinstance(model.reply, AIMessage)
    assert model.tools["get_room"]["parameters"]["properties"] == {}
    assert (tool.agent, tool.context, tool.name) == ("main", Guest(), "get_room")
    assert (tool.args, tool.result, tool.error) == ({}, "Orchid", None)
    (note,) = watched(hotel(), "Door code?", context=Guest()).notes
    assert type(note) is str


def test_a_run_and_its_calls_show_no_attribute_that_the_docs_lack():
    run = watched(hotel(), context=Guest())
    docs = (ROOT / "docs" / "watch.md").read_text("utf-8")
    for each in run, run.model_calls[0], run.tool_calls[0]:
        names = [name for name in dir(each) if not name.startswith("_")]
        assert [name for name in names if f".{name}" not in docs] == []


def test_the_errors_keep_their_place_and_their_bases():
    assert issubclass(SettingsError, ValueError) and issubclass(ModelError, RuntimeError)
    with pytest.raises(SettingsError):
        helpers.get_real_model()
    with pytest.raises(ModelError):
        hotel(helpers.scripted_model()).invoke(ask("Hello"))


@pytest.mark.slow
def test_the_errors_are_reached_from_a_bare_import():
    code = "import helpers; print(helpers.models.errors.ModelError.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"ModelError"


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("lab", ["--lang {en,zh}"]),
        ("doctor", []),
        ("handouts", ["--lang {en,zh}", "--out", "--html-only"]),
        ("test --live", ["lesson"]),
        ("refresh", ["lesson"]),
        ("bench", ["--only {import,watch,replay,click,", "growth,trace,isolation", "site}"]),
    ],
)
def test_a_command_keeps_its_options(command, options, capsys):
    name, *arguments = command.split()
    package = "tools" if name in MAINTAINERS else "helpers.commands"
    with pytest.raises(SystemExit):
        run_module(f"{package}.{name}", [*arguments, "--help"], ROOT)
    usage = capsys.readouterr().out
    assert f"usage: {name}" in usage and all(each in usage for each in options)
