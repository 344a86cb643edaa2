"""What `upstream` and `graphs` rely on, held against the real libraries."""

import asyncio
import threading
import traceback

import pytest
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, LocalShellBackend, StateBackend, StoreBackend
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    TodoListMiddleware,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.chat_models import init_chat_model
from langchain.tools import tool
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import TypeAdapter, ValidationError

from helpers import scripted_model, watch
from modelsaw import graphs, upstream
from modelsaw.run import records_of
from modelsaw.values import literal
from tests.support.agents import (
    THREAD,
    Guest,
    ask,
    call,
    deep_hotel,
    get_room,
    hotel,
    subagent,
    watched,
)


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
    assert set(tools) - upstream.built_in_names(tools) == {"get_room"}
    assert upstream.built_in_names(["delete", "task"]) == set()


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


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("approve", [True, False])
def test_approvals_and_decision(approve, mode):
    pause = HumanInTheLoopMiddleware({"get_room": True}, interrupt_mode=mode)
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


def test_node_and_calling_middleware_and_written_by_middleware():
    summarise = SummarizationMiddleware(
        scripted_model("Short."), trigger=("messages", 2), keep=("messages", 2)
    )
    run = watched(hotel(middleware=[summarise]), context=Guest())
    first, summary, last = run.model_calls
    assert (summary.agent, first.agent) == ("SummarizationMiddleware", "main")
    assert upstream.written_by_middleware(last.messages[0])


def test_built_in_text():
    tools = watched(deep_hotel(), "Hello").model_calls[0].tools
    assert tools["ls"]["description"].splitlines()[0] in upstream.built_in_text()


@pytest.mark.parametrize("is_async", [False, True])
def test_what_is_read_from_the_callers_frame(is_async):
    agent = hotel(checkpointer=InMemorySaver(), interrupt_after=["tools"])
    with watch() as run:
        if is_async:
            asyncio.run(agent.ainvoke(ask("Which room?"), THREAD, context={"room": "Iris"}))
        else:
            agent.invoke(ask("Which room?"), THREAD, context={"room": "Iris"})
    (record,) = records_of(run)
    assert record.graph is agent
    assert literal(record.given) == "{'room': 'Iris'}"
    assert (record.configurable, record.interrupted) == ({"thread_id": "1"}, True)
    assert literal(record.copy) == literal(Guest(room="Iris"))
    assert record.tool_calls[0].tool is get_room


def test_subagents_of_and_graphs_inside():
    held = graphs.subagents_of(graphs.tools_of(deep_hotel())[upstream.TASK])
    assert set(held) == {upstream.GENERAL_PURPOSE, "porter", "locksmith"}
    assert {name for name, _ in graphs.graphs_inside(deep_hotel(), set())} == set(held)
    child = hotel()
    asks = tool("ask", description=".")(lambda: child.invoke({}))
    assert list(graphs.graphs_inside(hotel(tools=[asks, get_room]), set())) == [("ask", child)]


def test_a_copy_has_its_graphs_marker():
    agent = hotel()
    assert graphs.marker_of(agent.with_config(tags=["a"])) is graphs.marker_of(agent)
    assert graphs.marker_of(agent.builder.compile()) is not graphs.marker_of(agent)


def test_own_code_in():
    runnable = {"name": "plain", "description": ".", "runnable": RunnableLambda(print)}
    own = StateGraph(MessagesState).add_node("agent", hotel()).add_node("mine", lambda state: None)
    assert not list(graphs.own_code_in(deep_hotel(middleware=[TodoListMiddleware()])))
    assert list(graphs.own_code_in(own.set_entry_point("agent").compile())) == ["mine"]
    assert list(graphs.own_code_in(create_deep_agent(scripted_model(), subagents=[runnable]))) == [
        "plain"
    ]


def test_which_built_in_tools_touch_only_the_run(tmp_path):
    def others(**options):
        tools = graphs.tools_of(deep_hotel(middleware=[TodoListMiddleware()], **options))
        return {
            name: graphs.reaches_outside(each)
            for name, each in tools.items()
            if not graphs.touches_only_the_run(each)
        }

    files = dict.fromkeys(upstream.OWN_TOOLS - {"execute", "write_todos"}, False)
    routed = CompositeBackend(StateBackend(), {"/kept/": StoreBackend(namespace=lambda _: ("a",))})
    assert others() == {} and others(backend=routed) == files
    assert others(backend=LocalShellBackend(tmp_path)) == files | {"execute": True}


def test_asks_for_a_form_and_node_run():
    heard = Listener()
    model = scripted_model(call("Guest"), "Done.").with_config(callbacks=[heard])
    model.with_structured_output(Guest).invoke("Fill it in.", {"callbacks": [heard]})
    model.invoke("Hello.")
    assert [upstream.asks_for_a_form(each["options"]) for each in heard.models] == [True, False]
    assert len({upstream.node_run(each["metadata"]) for each in listen(hotel()).models}) == 2


def test_refused_arguments():
    @tool
    def count(number: int):
        """Count."""
        TypeAdapter(int).validate_python("many")

    for number, refused in ("many", True), (1, False):
        with pytest.raises(ValidationError) as raised:
            count.invoke({"number": number})
        assert upstream.refused_arguments(raised.value) is refused


def test_listening():
    def write(state):
        get_runtime().stream_writer((threading.current_thread(), get_runtime().store))

    inner = StateGraph(MessagesState).add_node(write).set_entry_point("write").compile()
    graph = StateGraph(MessagesState).add_node("inner", inner).set_entry_point("inner")
    agent, tasks, written = graph.compile(store=InMemoryStore()), [], []
    config = {"configurable": upstream.listening(agent, tasks.append, written.append)}
    agent.invoke(ask("Go."), config)
    assert written == [(threading.current_thread(), agent.store)]
    heard = [(len(namespace), task["name"], "result" in task) for namespace, _mode, task in tasks]
    assert heard == [
        *[(0, "inner", False), (1, "write", False)],
        *[(1, "write", True), (0, "inner", True)],
    ]


def test_parts_and_tools_of_and_needs_async():
    @tool
    async def wait() -> str:
        """Wait."""

    async def only_async(request, handler): ...

    assert get_room in graphs.parts(deep_hotel()) and "get_room" in graphs.tools_of(hotel())
    assert "get_room" not in graphs.tools_of(deep_hotel())
    assert not graphs.needs_async(deep_hotel()) and not graphs.needs_async(hotel())
    hooks = [kind(only_async) for kind in (wrap_model_call, wrap_tool_call, before_model)]
    for part in [{"tools": [wait]}, *({"middleware": [hook]} for hook in hooks)]:
        inside = create_deep_agent(scripted_model(), subagents=[subagent("sub", **part)])
        assert graphs.needs_async(hotel(**part)) and graphs.needs_async(inside)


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
def test_tools_offered(provider, closed_port):
    url = f"http://127.0.0.1:{closed_port}"
    model = init_chat_model("any", model_provider=provider, api_key="none", base_url=url)
    assert [*dict(upstream.tools_offered(model.bind_tools([get_room]).kwargs))] == ["get_room"]
