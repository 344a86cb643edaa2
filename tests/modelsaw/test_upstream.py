"""Each guess in `upstream.py`, held against the real libraries."""

import traceback

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    TodoListMiddleware,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.types import Command

from helpers import scripted_model
from helpers.modelsaw import upstream
from tests.support.agents import THREAD, Guest, ask, call, deep_hotel, get_room, hotel, watched


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.chains, self.models = [], []

    def on_chain_start(self, serialized, inputs, **details):
        self.chains.append(details)

    def on_chat_model_start(self, serialized, messages, **details):
        self.models.append(details)


def listen(agent, config=None):
    heard = Listener()
    agent.invoke(ask("Which room?"), {"callbacks": [heard], **(config or {})}, context=Guest())
    return heard


def test_libraries():
    with pytest.raises(AttributeError) as raised:
        hotel().invoke(ask("Which room?"))
    modules = [frame.f_globals["__name__"] for frame, _ in traceback.walk_tb(raised.tb)]
    ours = [name for name in modules if not upstream.is_library(name)]
    assert ours == [__name__, "tests.support.agents"]


def test_built_in():
    agent = deep_hotel(tools=[get_room], middleware=[TodoListMiddleware()])
    tools = watched(agent, "Hello").model_calls[0].tools
    assert set(tools) - upstream.built_in(tools) == {"get_room"}
    assert upstream.built_in(["delete", "task"]) == set()


def test_subagents():
    tools = watched(deep_hotel(), "Hello").model_calls[0].tools
    found = upstream.subagents(tools[upstream.TASK])
    assert set(found) == {upstream.GENERAL_PURPOSE, "porter", "locksmith"}
    assert found["porter"] == "Helps." and upstream.subagents(tools["ls"]) == {}


def test_delegate_and_delegated_to_and_begins_agent():
    asked = upstream.delegate("porter")
    heard = listen(deep_hotel(scripted_model(asked, "Done.", "Done.")))
    begun = [c["name"] for c in heard.chains if upstream.begins_agent(c["name"], c["metadata"])]
    assert begun == ["porter"] == [upstream.delegated_to(asked["name"], asked["args"])]


@pytest.mark.parametrize("approve", [True, False])
def test_approvals_and_decision(approve):
    pause = HumanInTheLoopMiddleware({"get_room": True})
    agent = hotel(middleware=[pause], checkpointer=InMemorySaver())
    asked = agent.invoke(ask("Which room?"), THREAD, context=Guest())["__interrupt__"][0].value
    assert [(each["name"], each["args"]) for each in upstream.approvals(asked)] == [
        ("get_room", {})
    ]
    run = watched(agent, Command(resume=upstream.decision(asked, approve)), THREAD, context=Guest())
    assert len(run.tool_calls) == approve


def test_takes_messages():
    other = StateGraph(str).add_node("same", lambda text: text).set_entry_point("same").compile()
    assert upstream.takes_messages(hotel()) and not upstream.takes_messages(other)


def test_position():
    heard = listen(hotel(scripted_model([call("get_room"), call("get_wing")], "Done.")))
    places = [upstream.position(chain["metadata"]) for chain in heard.chains[1:]]
    assert sorted(step for step, _ in places) == [1, 2, 2, 3] and len(set(places)) == 4


def test_has_thread():
    assert upstream.has_thread(listen(hotel(), THREAD).chains[0]["metadata"])
    assert not upstream.has_thread(listen(hotel()).chains[0]["metadata"])


def test_model_name():
    assert upstream.model_name(listen(hotel()).models[0]["metadata"]) == "stand-in"


def test_runtime_of():
    contexts = []

    def note(request, handler):
        contexts.append(upstream.runtime_of(request).context)
        return handler(request)

    hooks = [wrap_model_call(note, name="Model"), wrap_tool_call(note, name="Tool")]
    listen(hotel(middleware=hooks))
    assert contexts == [Guest()] * 3


@pytest.mark.parametrize("provider", ["openai", "deepseek", "anthropic", "google_genai"])
def test_tools_offered_and_address_and_http_client(provider, closed_port):
    url = f"http://127.0.0.1:{closed_port}"
    model = init_chat_model("any", model_provider=provider, api_key="none", base_url=url)
    assert list(upstream.tools_offered(model.bind_tools([get_room]).kwargs)) == ["get_room"]
    assert upstream.address(model).startswith(url)
    assert provider == "google_genai" or "request" in upstream.http_client(model).event_hooks
