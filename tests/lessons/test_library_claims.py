"""One test for each library behaviour that a lesson states, so that an upgrade fails by name."""

import asyncio
import operator
import re
import sqlite3
import sys
import typing
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import FrozenInstanceError, dataclass, field, fields
from io import StringIO
from threading import Event
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import typing_extensions
from deepagents import DeepAgentState, create_deep_agent
from deepagents.backends import StoreBackend
from dotenv import dotenv_values
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    before_agent,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain.messages import SystemMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState
from langgraph.runtime import Runtime
from langgraph.store.base import InvalidNamespaceError
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy, Command
from langsmith import Client, traceable, tracing_context
from pydantic import BaseModel, SecretStr, ValidationError

from helpers import offline_model, scripted_model, watch
from tests.support.agents import (
    THREAD,
    Guest,
    ask,
    call,
    deep_hotel,
    delegate,
    get_room,
    hotel,
    subagent,
    watched,
)
from tests.support.lessons import cells

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
GUEST = Guest(room="Iris")


def received(agent, *arguments, **kwargs):
    return watched(agent, *(arguments or ["Hello"]), **kwargs).model_calls[-1].context


def using(tool, context=GUEST, **args):
    agent = create_agent(scripted_model(call(tool.name, **args), "Ok"), tools=[tool])
    return watched(agent, context=context)


def told(run):
    return run.model_calls[-1].messages[-1].text


def with_schema(schema):
    return create_agent(offline_model(), context_schema=schema)


@dynamic_prompt
def tell_wing(request):
    return f"Wing: {request.runtime.context.wing}"


@wrap_model_call
def hide_room(request, handler):
    return handler(request.override(tools=[t for t in request.tools if t.name != "get_room"]))


class Checked(BaseModel):
    room: str = "Orchid"


class TestLesson01:
    def test_context_alone_reaches_no_model(self):
        run = watched(hotel(tools=[]), context=GUEST)
        assert run.model_calls[0].context == GUEST and not run.model_saw("Iris")

    def test_left_out_or_misspelt_it_is_none_despite_defaults(self):
        assert received(hotel()) is None and received(hotel(), contxt=GUEST) is None

    def test_an_empty_dict_applies_the_defaults(self):
        assert received(hotel(), context={}) == Guest()

    def test_a_dataclass_refuses_a_mistyped_key(self):
        with pytest.raises(TypeError, match="rom"):
            received(hotel(), context={"rom": "Iris"})

    def test_pydantic_drops_a_mistyped_key(self):
        assert received(with_schema(Checked), context={"rom": "Iris"}) == Checked()

    def test_a_typeddict_keeps_a_mistyped_key(self):
        class Loose(typing_extensions.TypedDict):
            room: str

        assert received(with_schema(Loose), context={"rom": "Iris"}) == {"rom": "Iris"}
        assert received(with_schema(Loose), context={"room": 7}) == {"room": 7}

    def test_a_model_made_without_the_helpers_can_use_a_tool(self, server, monkeypatch):
        lesson = next(cell.source for cell in cells("01") if cell.id == "own-model")
        for name, value in dotenv_values(stream=StringIO(server.settings)).items():
            monkeypatch.setenv(name, value)
        exec(lesson.split("```")[1].removeprefix("python"), names := {})
        assert watched(hotel(names["model"]), context=GUEST).model_saw("Iris")
        assert len(server.requests) == 2

    def test_a_dataclass_accepts_a_wrong_type_and_pydantic_does_not(self):
        assert received(hotel(), context={"room": 7}).room == 7
        with pytest.raises(ValidationError):
            received(with_schema(Checked), context={"room": 7})


class TestLesson02:
    def test_invoke_drops_system_prompt(self):
        assert not watched(hotel(), "Hello", system_prompt="Be brief").model_saw("Be brief")

    def test_a_fixed_prompt_carries_no_values(self):
        run = watched(hotel(system_prompt="Use the context"), "Hello", context=GUEST)
        assert run.model_saw("Use the context") and not run.model_saw("Iris")

    def test_a_dynamic_prompt_replaces_the_fixed_one_on_every_model_call(self):
        run = watched(hotel(system_prompt="Be brief", middleware=[tell_wing]), context=GUEST)
        assert [step.messages[0].text for step in run.model_calls] == ["Wing: Harbour"] * 2


class TestLesson03:
    def test_runtime_is_not_in_a_tools_schema(self):
        assert using(get_room).model_calls[0].tools["get_room"]["parameters"]["properties"] == {}

    def test_a_parameter_named_context_is_the_models_to_fill(self):
        @tool
        def echo(context: Checked) -> str:
            """Echo."""
            return context.room

        model = scripted_model(call("echo", context={"room": "Attic"}), "Ok")
        assert told(watched(hotel(model, tools=[echo]), context=GUEST)) == "Attic"

    def test_a_bare_toolruntime_warns_with_the_context_but_for_repr_false_fields(self):
        @tool
        def bare(runtime: ToolRuntime) -> str:
            """Bare."""
            return "ok"

        with pytest.warns(UserWarning, match="room='Iris'") as caught:
            using(bare)
        assert not any("sesame" in str(warning.message) for warning in caught)

    def test_a_typed_toolruntime_does_not_warn(self):
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            assert told(using(get_room)) == "Iris"


class TestLesson04:
    @pytest.mark.parametrize("name", ["declared", "compiled", "general-purpose"])
    def test_a_subagent_inherits_the_context(self, name):
        compiled = {"name": "compiled", "description": "x", "runnable": with_schema(Checked)}
        model = scripted_model(delegate(name), "Ok", "Ok")
        agent = create_deep_agent(model, subagents=[subagent("declared"), compiled])
        inner = watched(agent, context=GUEST).model_calls[1]
        assert (inner.agent, inner.context) == (name, GUEST)  # Whatever schema it has itself.

    def test_a_subgraph_inherits_the_context(self):
        graph = StateGraph(MessagesState).add_node("inner", hotel()).add_edge(START, "inner")
        assert received(graph.compile(), context=GUEST) == GUEST

    def test_an_agent_called_in_a_tool_inherits_the_context(self):
        @tool
        def inner() -> str:
            """Inner."""
            return hotel().invoke(ask("Which room?"))["messages"][-1].text

        assert "Iris" in told(using(inner))

    def test_an_agent_called_in_a_plain_thread_does_not(self):
        @tool
        def inner() -> str:
            """Inner."""
            with ThreadPoolExecutor(1) as pool:
                return str(pool.submit(received, hotel()).result())

        assert told(using(inner)) == "None"

    def test_the_requests_language_does_not_matter(self):
        assert watched(deep_hotel(), "请委派 porter 查看 room。", context=GUEST).model_saw("Iris")

    def test_a_subagent_does_not_inherit_middleware(self):
        run = watched(deep_hotel(middleware=[tell_wing]), "Porter: room?", context=GUEST)
        assert run.model_saw("Harbour", "main") and not run.model_saw("Harbour", "porter")

    def test_a_subagent_that_lists_no_tools_gets_the_main_agents(self):
        plain = {"name": "plain", "description": "x", "system_prompt": "x"}
        model = scripted_model(delegate("plain"), "Ok", "Ok")
        run = watched(create_deep_agent(model, tools=[get_room], subagents=[plain]))
        assert "get_room" in run.model_calls[1].tools

    def test_an_async_subagent_with_a_url_is_not_sent_the_context(self, monkeypatch):
        client = MagicMock()
        client.threads.create.return_value = {"thread_id": "t"}
        client.runs.create.return_value = {"run_id": "r"}
        monkeypatch.setattr(
            "deepagents.middleware.async_subagents.get_sync_client", lambda **_: client
        )
        far = {"name": "far", "description": "x", "graph_id": "g", "url": "http://127.0.0.1:9"}
        model = scripted_model(
            call("start_async_task", description="Go", subagent_type="far"), "Ok"
        )
        watched(create_deep_agent(model, subagents=[far]), context=GUEST)
        assert client.runs.create.called and "Iris" not in str(client.mock_calls)


class TestLesson05:
    @pytest.fixture
    def agent(self):
        return hotel(checkpointer=InMemorySaver())

    def test_context_is_not_saved_unless_a_tool_returned_it(self, agent):
        watched(agent, "Which room?", THREAD, context=GUEST)
        saved = str(list(agent.checkpointer.list(THREAD)))
        assert "Iris" in saved and "Harbour" not in saved and "sesame" not in saved

    def test_a_string_in_configurable_is_saved_in_the_metadata(self, agent):
        watched(agent, "Hello", {"configurable": {"thread_id": "1", "pass": "abc"}})
        assert agent.get_state(THREAD).metadata["pass"] == "abc"

    def test_the_next_turn_has_no_context(self, agent):
        watched(agent, "Hello", THREAD, context=GUEST)
        assert received(agent, "Hello", THREAD) is None

    def test_a_second_user_on_a_thread_gets_the_first_users_tool_results(self, agent):
        watched(agent, "Which room?", THREAD, context=GUEST)
        assert watched(agent, "Hello", THREAD, context=Guest()).model_saw("Iris")

    def test_a_command_writes_one_threads_state_and_the_store_outlives_it(self):
        class State(MessagesState):
            mood: str

        @tool
        def note(runtime: ToolRuntime[Guest]) -> Command:
            """Note."""
            known = ToolMessage(
                str(len(runtime.store.search(("n",)))), tool_call_id=runtime.tool_call_id
            )
            runtime.store.put(("n",), "key", {})
            return Command(update={"mood": "calm", "messages": [known]})

        parts = {"state_schema": State, "checkpointer": InMemorySaver(), "store": InMemoryStore()}
        agent, other = hotel(tools=[note], **parts), {"configurable": {"thread_id": "2"}}
        assert agent.invoke(ask("Note"), THREAD, context=GUEST)["mood"] == "calm"
        assert "mood" not in agent.invoke(ask("Hello"), other)
        assert told(watched(agent, "Note", other, context=GUEST)) == "1"

    def test_a_namespace_refuses_a_full_stop(self):
        with pytest.raises(InvalidNamespaceError):
            InMemoryStore().put(("a.b@example.org",), "key", {})


class TestLesson06:
    def test_middleware_picks_the_model_and_a_declared_response_format(self):
        class Other(BaseModel):
            text: str

        @wrap_model_call
        def pick(request, handler):
            return handler(
                request.override(model=offline_model(), response_format=ToolStrategy(Other))
            )

        agent = hotel(
            scripted_model(), middleware=[pick], response_format=ToolStrategy(Checked | Other)
        )
        assert isinstance(agent.invoke(ask("Hello"))["structured_response"], Other)
        with pytest.raises(ValueError, match="wasn't declared"):
            hotel(middleware=[pick]).invoke(ask("Hello"))

    def test_a_hidden_tool_still_runs(self):
        agent = hotel(scripted_model(call("get_room"), "Ok"), middleware=[hide_room])
        run = watched(agent, context=GUEST)
        assert "get_room" not in run.model_calls[0].tools and told(run) == "Iris"

    def test_the_general_purpose_subagent_runs_a_tool_that_the_parent_denies(self):
        @wrap_tool_call
        def deny(request, handler):
            assert request.tool_call["name"] != "get_room"
            return handler(request)

        model = scripted_model(delegate("general-purpose"), call("get_room"), "Ok", "Ok")
        agent = deep_hotel(model, tools=[get_room], middleware=[hide_room, deny])
        assert watched(agent, context=GUEST).model_saw("Iris", "general-purpose")


class TestLesson07:
    @pytest.fixture(params=["agent", "subagent"])
    def paused(self, request):
        gate, saver = {"get_room": True}, InMemorySaver()
        if request.param == "agent":
            agent = hotel(middleware=[HumanInTheLoopMiddleware(gate)], checkpointer=saver)
        else:
            agent = deep_hotel(interrupt_on=gate, checkpointer=saver)
        assert watched(agent, "Porter: room?", THREAD, context=GUEST).interrupted
        return agent

    def test_a_resume_without_context_has_none(self, paused):
        with pytest.raises(AttributeError, match="NoneType"):
            paused.invoke(APPROVE, THREAD)

    def test_a_resume_with_another_users_context_runs_as_that_user(self, paused):
        assert "Attic" in watched(paused, APPROVE, THREAD, context=Guest(room="Attic")).answer

    def test_before_agent_does_not_run_again_on_a_resume(self):
        starts = []
        count = before_agent(name="count")(lambda state, runtime: starts.append(1))
        gate = HumanInTheLoopMiddleware({"get_room": True})
        agent = hotel(middleware=[count, gate], checkpointer=InMemorySaver())
        for step in ask("Room?"), APPROVE:
            agent.invoke(step, THREAD, context=GUEST)
        assert starts == [1]

    def test_the_stream_writer_reaches_the_caller_and_not_the_model(self):
        @tool
        def report(runtime: ToolRuntime[Guest]) -> str:
            """Report."""
            runtime.stream_writer(runtime.context.room)
            return "ok"

        with watch() as run:
            sent = list(
                hotel(tools=[report]).stream(ask("Report"), context=GUEST, stream_mode="custom")
            )
        assert sent == ["Iris"] and not run.model_saw("Iris")

    def test_batch_gives_every_run_the_whole_list(self):
        with watch() as run:
            hotel().batch([ask("Hi"), ask("Ho")], context=[GUEST, Guest()])
        assert [step.context for step in run.model_calls] == [[GUEST, Guest()]] * 2

    def test_concurrent_calls_each_keep_their_own_context(self):
        agent, rooms = hotel(), [f"room-{n}" for n in range(200)]

        async def everyone():
            return await asyncio.gather(
                *(agent.ainvoke(ask("Room?"), context=Guest(r)) for r in rooms)
            )

        assert [result["messages"][2].text for result in asyncio.run(everyone())] == rooms

    @pytest.mark.parametrize("wrap", [wrap_model_call, wrap_tool_call])
    def test_synchronous_wrap_middleware_raises_under_ainvoke(self, wrap):
        agent = hotel(middleware=[wrap(lambda request, handler: handler(request))])
        with pytest.raises(NotImplementedError, match="awrap_.*_call is not available"):
            asyncio.run(agent.ainvoke(ask("Room?"), context=GUEST))

    def test_a_change_reaches_parallel_subagents_and_later_calls(self):
        guest, changed = Guest(), Event()

        @tool
        def move(runtime: ToolRuntime[Guest]) -> str:
            """Move."""
            runtime.context.room = "Attic"
            changed.set()
            return "ok"

        @tool
        def peek(runtime: ToolRuntime[Guest]) -> str:
            """Peek."""
            changed.wait(30)
            return runtime.context.room

        staff = [subagent("mover", move), subagent("peeker", peek)]
        agent = create_deep_agent(offline_model(), subagents=staff)
        assert (
            "Attic"
            in watched(agent, "Ask peeker to peek and ask mover to move", context=guest).answer
        )
        assert "Attic" in watched(hotel(), context=guest).answer

    def test_a_frozen_context_refuses_a_tools_change(self):
        @dataclass(frozen=True)
        class Fixed:
            room: str

        @tool
        def move(runtime: ToolRuntime[Fixed]) -> str:
            """Move."""
            runtime.context.room = "Attic"

        with pytest.raises(FrozenInstanceError):
            using(move, Fixed("Iris"))

    def test_a_plain_graph_node_reads_the_context(self):
        def node(state, runtime):
            return {"messages": [("ai", runtime.context.room)]}

        graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
        assert watched(graph, context=GUEST).answer == "Iris"


class TestLesson08:
    def test_context_in_the_input_in_config_or_in_with_config_is_dropped(self):
        assert received(hotel(), ask("Hello") | {"context": GUEST}) is None
        assert received(hotel(), "Hello", {"context": GUEST}) is None
        assert received(hotel(), "Hello", {"configurable": {"context": GUEST}}) is None
        assert received(hotel().with_config(context=GUEST)) is None

    def test_a_child_given_a_thread_id_has_no_context(self):
        @tool
        def inner() -> str:
            """Inner."""
            return repr(received(hotel(), "Hello", THREAD))

        assert told(using(inner)) == "None"

    def test_typing_typeddict_in_toolruntime_fails_before_python_3_12(self):
        class Loose(typing.TypedDict):
            room: str

        def use():
            @tool
            def read(runtime: ToolRuntime[Loose]) -> str:
                """Read."""
                return runtime.context["room"]

            return told(using(read, {"room": "Iris"}))

        if sys.version_info >= (3, 12):
            assert use() == "Iris"
        else:
            with pytest.raises(Exception, match="Please use `typing_extensions.TypedDict`"):
                use()

    def test_an_argument_named_config_goes_missing(self):
        @tool
        def apply(config: str) -> str:
            """Apply."""

        with pytest.raises(TypeError, match="missing 1 required positional argument"):
            using(apply, config="dark")

    def test_an_argument_named_runtime_gives_a_blank_error(self):
        @tool
        def deploy(runtime: str) -> str:
            """Deploy."""

        assert "with error:\n \n" in told(using(deploy, runtime="node"))

    def test_a_schema_that_forbids_extras_gives_a_blank_error(self):
        class Strict(BaseModel, extra="forbid"):
            floor: int = 1

        assert "with error:\n \n" in told(using(tool(get_room.func, args_schema=Strict)))

    def test_a_schema_with_no_fields_drops_runtime(self):
        class Empty(BaseModel):
            pass

        with pytest.raises(TypeError, match="argument: 'runtime'"):
            using(tool(get_room.func, args_schema=Empty))

    def test_a_tool_outside_an_agent_is_called_through_func(self):
        with pytest.raises(ValidationError, match="runtime\n  Field required"):
            get_room.invoke({})
        assert get_room.func(runtime=SimpleNamespace(context=GUEST)) == "Iris"


class TestLesson09:
    def test_a_sqlite_connection_in_context_raises_in_a_tool(self):
        @tool
        def count(runtime: ToolRuntime[dict]) -> str:
            """Count."""
            return runtime.context["connection"].execute("SELECT 1")

        with (
            closing(sqlite3.connect(":memory:")) as connection,
            pytest.raises(sqlite3.ProgrammingError, match="created in a thread"),
        ):
            using(count, {"connection": connection})

    @pytest.mark.parametrize("inherited", [True, False])
    def test_interrupt_on_reaches_general_purpose_and_listed_middleware_does_not(self, inherited):
        gate = {"get_room": True}
        way = (
            {"interrupt_on": gate}
            if inherited
            else {"middleware": [HumanInTheLoopMiddleware(gate)]}
        )
        model = scripted_model(delegate("general-purpose"), call("get_room"), "Ok", "Ok")
        agent = deep_hotel(model, tools=[get_room], checkpointer=InMemorySaver(), **way)
        assert watched(agent, "Go", THREAD, context=GUEST).interrupted is inherited


def test_04_a_fork_gets_the_history_and_the_prompt_and_any_subagent_gets_custom_state():
    class Tagged(AgentState):
        tag: str

    @tool
    def read_tag(runtime: ToolRuntime[Guest]) -> str:
        """Read the tag."""
        return runtime.state["tag"]

    prompt = dynamic_prompt(lambda request: f"In {request.runtime.context.room}.")
    fork = {"name": "sub", "description": ".", "mode": "fork"}
    for spec in fork, subagent("sub", read_tag):
        model = scripted_model(delegate("sub"), call("read_tag"), "Reported.", "Done.")
        agent = create_deep_agent(
            model, [read_tag], subagents=[spec], middleware=[prompt], state_schema=Tagged
        )
        run = watched(agent, ask("My secret wish.") | {"tag": "t-41"}, context=GUEST)
        inherited = [run.model_saw(text, agent="sub") for text in ("In Iris", "secret wish")]
        assert inherited == [spec is fork] * 2 and run.model_saw("t-41", agent="sub")


def test_06_the_general_purpose_subagent_and_the_summariser_keep_the_default_model():
    default = offline_model().model_copy(update={"profile": {"max_input_tokens": 6000}})
    picked = scripted_model(delegate("general-purpose"), "Done.")
    pick = wrap_model_call(lambda request, handler: handler(request.override(model=picked)))
    talk = [("user", "Wish " + "word " * 300), ("ai", "Noted.")] * 20 + [("user", "Go.")]
    run = watched(create_deep_agent(default, middleware=[pick]), {"messages": talk})
    models = {step.agent: step.model for step in run.model_calls}
    assert models["main"] == "scripted" and run.model_saw("Wish", "summarization middleware")
    assert models["general-purpose"] == models["summarization middleware"] == "stand-in"


def test_14_traceable_exports_a_field_with_repr_false_and_not_a_secretstr(server):
    @dataclass
    class Keys:
        plain: str = field(repr=False)
        wrapped: SecretStr

    sent = []
    session = MagicMock(request=lambda *args, **kwargs: sent.append(kwargs) or MagicMock())
    client = Client(server.url, api_key="none", session=session, auto_batch_tracing=False, info={})
    with tracing_context(enabled=True, client=client):
        traceable(lambda context: None)(Keys("plain-41", SecretStr("wrapped-42")))
    assert "plain-41" in str(sent) and "wrapped-42" not in str(sent)


def test_05_a_key_with_two_underscores_is_not_saved_and_a_search_covers_what_is_below():
    agent = hotel(checkpointer=InMemorySaver())
    agent.invoke(ask("Hi"), {"configurable": {"thread_id": "1", "a": "kept", "__b": "dropped"}})
    saved = str(agent.get_state(THREAD).metadata)
    assert "kept" in saved and "dropped" not in saved
    (store := InMemoryStore()).put(("facts", "ann"), "key", {})
    assert store.search(("facts",))


def test_07_a_command_can_overwrite_state_as_it_resumes():
    class Owned(AgentState):
        asked_by: str

    pause = HumanInTheLoopMiddleware({"get_room": True})
    agent = hotel(middleware=[pause], checkpointer=InMemorySaver(), state_schema=Owned)
    agent.invoke(ask("Which room?") | {"asked_by": "ann"}, THREAD, context=GUEST)
    forged = Command(resume=APPROVE.resume, update={"asked_by": "bob"})
    assert agent.invoke(forged, THREAD, context=GUEST)["asked_by"] == "bob"


def test_08_the_threads_id_is_in_execution_info_and_a_node_runtime_has_no_schema():
    @tool
    def which(runtime: ToolRuntime[Guest]) -> str:
        """Which?"""
        return runtime.execution_info.thread_id

    @tool
    def of_a_node(runtime: Runtime[Guest]) -> str:
        """Never offered."""

    assert (
        watched(hotel(tools=[which]), "Which?", THREAD, context=GUEST).tool_calls[0].result == "1"
    )
    with pytest.raises(Exception, match="Failed to generate JSON schema"):
        hotel(tools=[of_a_node]).invoke(ask("Hi"))


@pytest.mark.parametrize("kind", ["plain", "runnable", "own"])
def test_09_interrupt_on_is_inherited_except_by_a_runnable_or_one_with_its_own(kind):
    model = scripted_model(delegate("sub"), call("get_room"), "Reported.", "Done.")
    more = {"runnable": {"runnable": hotel(model)}, "own": {"interrupt_on": {"ls": True}}}
    spec = subagent("sub", get_room, **more.get(kind, {}))
    agent = create_deep_agent(model, subagents=[spec], interrupt_on={"get_room": True})
    assert watched(agent, context=GUEST).interrupted == (kind == "plain")


@pytest.mark.parametrize("inner", [scripted_model, lambda text: hotel(scripted_model(text))])
def test_10_the_type_and_the_node_together_keep_out_what_a_tool_streams(inner):
    @tool
    def look() -> str:
        """Look."""
        made = inner("Hidden.")
        made.invoke(ask("Hi") if hasattr(made, "nodes") else "Hi")
        return "Raw."

    agent = hotel(scripted_model(call("look"), "Shown."), tools=[look])
    pieces = list(agent.stream(ask("Go."), stream_mode="messages"))
    kept = [
        p
        for p, about in pieces
        if p.type == "AIMessageChunk" and about["langgraph_node"] == "model"
    ]
    assert "".join(p.text for p in kept) == "Shown." and "Raw." in [p.text for p, _ in pieces]


def test_11_your_own_process_has_no_server_info():
    @tool
    def get_server(runtime: ToolRuntime[Guest]) -> str:
        """Get the server."""
        return repr(runtime.server_info)

    agent = hotel(scripted_model(call("get_server"), "Done."), tools=[get_server])
    assert watched(agent, context=GUEST).tool_calls[0].result == "None"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*beta")
def test_12_an_mcp_tool_is_async_only():
    from fastmcp import FastMCP
    from langchain.mcp import MCPAdapter

    server = FastMCP("ours")
    server.tool(lambda: "pong", name="ping")
    (ping,) = asyncio.run(MCPAdapter(server).list_tools())
    assert "pong" in str(asyncio.run(ping.ainvoke({})))
    with pytest.raises(NotImplementedError):
        ping.invoke({})


def test_08_a_runtime_that_is_optional_or_has_no_type():
    @tool
    def optional(runtime: ToolRuntime[Guest] | None = None) -> str:
        """Never offered."""

    @tool
    def untyped(runtime) -> str:
        """Offered with one argument."""

    with pytest.raises(Exception, match="Failed to generate JSON schema"):
        using(optional)
    assert "runtime" in using(untyped).model_calls[0].tools["untyped"]["parameters"]["required"]


def test_07_a_resume_that_names_an_earlier_interrupt_approves_nothing():
    model = scripted_model(call("get_room"), call("get_room"))
    pause = HumanInTheLoopMiddleware({"get_room": True})
    agent = hotel(model, middleware=[pause], checkpointer=InMemorySaver())
    first, _ = (agent.invoke(ask(t), THREAD, context=GUEST)["__interrupt__"][0] for t in "AB")
    run = watched(agent, Command(resume={first.id: APPROVE.resume}), THREAD, context=GUEST)
    assert run.interrupted and not run.tool_calls


@pytest.mark.parametrize("is_declared", [False, True])
def test_07_a_subagent_has_only_the_state_fields_that_the_deep_agent_declares(is_declared):
    class Owned(DeepAgentState):
        asked_by: str

    @tool
    def who(runtime: ToolRuntime[Guest]) -> str:
        """Who?"""
        return runtime.state.get("asked_by", "Nobody")

    note = before_agent(state_schema=Owned)(lambda state, runtime: {"asked_by": "Ann"})
    model = scripted_model(delegate("general-purpose"), call("who"), "Ok", "Ok")
    schema = Owned if is_declared else None
    agent = create_deep_agent(model, [who], middleware=[note], state_schema=schema)
    assert watched(agent, context=GUEST).tool_calls[1].result == (
        "Ann" if is_declared else "Nobody"
    )


def test_15_a_nodes_cache_does_not_know_the_context():
    class Asked(typing_extensions.TypedDict):
        text: str

    def answer(state, runtime: Runtime[Guest]):
        return {"text": runtime.context.room}

    graph = StateGraph(Asked).add_node(answer, cache_policy=CachePolicy()).add_edge(START, "answer")
    cached = graph.compile(cache=InMemoryCache())
    assert [cached.invoke({"text": "?"}, context=c)["text"] for c in (GUEST, Guest())] == [
        "Iris"
    ] * 2


def test_13_a_path_does_not_leave_its_namespace():
    store, backend = InMemoryStore(), StoreBackend(namespace=lambda rt: ("files", rt.context.room))
    write = call("write_file", file_path="/a.md", content="Hers.")
    reads = [call("read_file", file_path=path) for path in ("/a.md", "/../Iris/a.md", "Iris/a.md")]
    agent = create_deep_agent(scripted_model(write, "", reads, ""), backend=backend, store=store)
    watched(agent, context=GUEST)
    assert store.search(("files", "Iris")) and not watched(agent, context=Guest()).model_saw("Hers")


def test_02_a_system_message_in_messages_is_saved_again_on_each_turn():
    agent = hotel(tools=[], middleware=[tell_wing], checkpointer=InMemorySaver())
    for _ in range(2):
        state = agent.invoke({"messages": [("system", "Mine."), "Hi"]}, THREAD, context=GUEST)
    assert [m.text for m in state["messages"] if m.type == "system"] == ["Mine.", "Mine."]


def test_02_a_joined_prompt_drops_its_blocks_and_an_added_block_keeps_them():
    fixed = SystemMessage([{"type": "text", "text": "Rules.", "cache_control": {"type": "x"}}])
    (row,) = [c.source for c in cells("02") if c.id == "questions"]
    added = re.search(r"return `(.*?)`", row)[1]

    def sent(expression):
        names = {"SystemMessage": SystemMessage, "yours": "Mine."}
        prompt = dynamic_prompt(lambda request: eval(expression, names | {"request": request}))
        run = watched(hotel(system_prompt=fixed, middleware=[prompt]), "Hello")
        return str(run.model_calls[0].messages[0].content)

    assert "cache_control" not in sent("request.system_prompt + yours")
    assert "'cache_control': {'type': 'x'}" in sent(added) and "Mine." in sent(added)


def test_03_the_table_of_what_each_runtime_holds():
    (table,) = [cell.source for cell in cells("03") if cell.id == "choose-intro"]
    rows = re.findall(r"^\| (`.*?) \|.*\| (Yes|No) \|$", table, re.M)
    listed = {name: also for names, also in rows for name in re.findall(r"`(\w+)`", names)}
    assert len(listed) == 8 and listed.keys() <= {each.name for each in fields(ToolRuntime)}
    in_both = {name for name, also in listed.items() if also == "Yes"}
    assert in_both == listed.keys() & {each.name for each in fields(Runtime)}


def test_03_a_runtime_with_no_type_is_still_filled_in():
    @tool
    def untyped(runtime) -> str:
        """Untyped."""
        return runtime.context.room

    assert told(using(untyped)) == "Iris"


@pytest.mark.parametrize("kind", [list, typing.Annotated[list, operator.add]])
def test_08_two_subagents_at_once_need_a_reducer_for_the_state_that_they_write_back(kind):
    class Tagged(DeepAgentState):
        tags: kind

    @before_agent(state_schema=Tagged)
    def tag(state, runtime):
        return {"tags": ["b"]}

    model = scripted_model([delegate("tagger"), delegate("tagger")], "Ok", "Ok", "Ok")
    tagger = subagent("tagger", middleware=[tag])
    agent = create_deep_agent(model, subagents=[tagger], state_schema=Tagged)
    with pytest.raises(InvalidUpdateError) if kind is list else nullcontext():
        agent.invoke(ask("Go") | {"tags": ["a"]})


def test_14_tracing_an_agent_does_not_export_its_context(server):
    sent = []
    session = MagicMock(request=lambda *args, **kwargs: sent.append(kwargs) or MagicMock())
    client = Client(server.url, api_key="none", session=session, auto_batch_tracing=False, info={})
    with tracing_context(enabled=True, client=client):
        hotel(middleware=[hide_room]).invoke(ask("Which room?"), context=GUEST)
        hotel().invoke(ask("Which room?"), context=GUEST)
    assert "Iris" in str(sent) and "Harbour" not in str(sent) and "sesame" not in str(sent)


def test_10_the_plain_sqlite_saver_raises_under_ainvoke():
    with SqliteSaver.from_conn_string(":memory:") as saver, pytest.raises(NotImplementedError):
        config = {"configurable": {"thread_id": "1"}}
        asyncio.run(hotel(checkpointer=saver).ainvoke(ask("Hello"), config))


@pytest.mark.parametrize(("tags", "sent"), [([], ["Inner", "Outer"]), (["nostream"], ["Outer"])])
def test_10_a_model_inside_middleware_streams_as_the_agents_own_node(tags, sent):
    @wrap_model_call
    def consult(request, handler):
        scripted_model("Inner").invoke("Hello", config={"tags": tags})
        return handler(request)

    agent = hotel(scripted_model("Outer"), middleware=[consult])
    parts = agent.stream(ask("Hello"), stream_mode="messages")
    texts = [part.text for part, about in parts if about["langgraph_node"] == "model"]
    assert list(filter(None, texts)) == sent


def test_10_a_model_that_does_not_stream_sends_one_whole_message():
    model = scripted_model("Whole").model_copy(update={"disable_streaming": True})
    parts = hotel(model).stream(ask("Hello"), stream_mode="messages")
    assert [(part.type, part.text) for part, _about in parts] == [("ai", "Whole")]


def test_16_a_declared_format_cannot_be_turned_off_for_one_call():
    off = wrap_model_call(lambda request, handler: handler(request.override(response_format=None)))
    agent = hotel(tools=[], middleware=[off], response_format=ToolStrategy(Checked))
    with pytest.raises(GraphRecursionError):
        agent.invoke(ask("Hello"), {"recursion_limit": 10})


def test_16_what_a_before_model_hook_returns_is_saved():
    note = before_model(lambda state, runtime: {"messages": [("user", runtime.context.room)]})
    agent = hotel(tools=[], middleware=[note], checkpointer=InMemorySaver())
    agent.invoke(ask("Hello"), THREAD, context=GUEST)
    assert "Iris" in str(agent.get_state(THREAD).values)


def one_node(node, schema=Guest):
    graph = StateGraph(MessagesState, context_schema=schema)
    return graph.add_node("only", node).add_edge(START, "only").compile()


def test_17_a_nodes_parameter_is_filled_in_by_its_name():
    def by_type(state, rt: Runtime[Guest]): ...

    def by_context(state, context: Guest): ...

    for node in by_type, by_context:
        with pytest.raises(TypeError, match="missing 1 required"):
            one_node(node).invoke(ask("Hi"), context=GUEST)


def test_17_a_node_can_pass_a_subgraph_another_context():
    inner = one_node(lambda state, runtime: {"messages": [repr(runtime.context)]}, Checked)
    outer = one_node(lambda state: inner.invoke(state, context={"room": "Attic"}))
    assert outer.invoke(ask("Hi"), context=GUEST)["messages"][-1].text == "Checked(room='Attic')"


def test_17_config_schema_is_deprecated_and_injected_state_reads_the_saved_state():
    with pytest.warns(DeprecationWarning, match="context_schema"):
        StateGraph(MessagesState, config_schema=Guest)

    class Named(AgentState):
        user_id: str

    @tool
    def who(user_id: typing.Annotated[str, InjectedState("user_id")]) -> str:
        """Who?"""
        return user_id

    agent = hotel(tools=[who], state_schema=Named, checkpointer=InMemorySaver())
    assert "ann-7" in agent.invoke(ask("Who?") | {"user_id": "ann-7"}, THREAD)["messages"][2].text
    assert agent.get_state(THREAD).values["user_id"] == "ann-7"
