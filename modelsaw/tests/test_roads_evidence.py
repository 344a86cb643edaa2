"""`roads()` leaves `.not_tried` empty only when it has been everywhere."""

import functools
from dataclasses import dataclass
from typing import Literal

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    after_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.messages import ToolMessage
from langchain.tools import tool
from langgraph.func import entrypoint, task
from langgraph.graph import END, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.pregel import Pregel
from langgraph.types import interrupt
from pydantic import BaseModel

from helpers import roads
from tests.support.agents import Guest, ask, get_room, subagent

GENERAL = "general-purpose"
PAUSE = HumanInTheLoopMiddleware({"refund": True})
PER_CALL = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode="per_call")


@tool
def refund(order_id: int) -> str:
    """Refund an order."""
    return f"Refunded {order_id}."


def surveyed(build, **options):
    return roads(build, context=Guest(), **{"may_run": True} | options)


def graph_of(first, **nodes):
    graph = StateGraph(MessagesState).set_entry_point(first)
    for name, node in nodes.items():
        graph.add_node(name, node)
    return graph


def asking(model, *tools):
    return lambda state: {"messages": [model.bind_tools(tools).invoke(state["messages"])]}


def react(model, tools_node=None, **options):
    graph = graph_of("think", think=asking(model, refund), tools=tools_node or ToolNode([refund]))
    return (
        graph.add_conditional_edges("think", tools_condition)
        .add_edge("tools", "think")
        .compile(**options)
    )


def test_sound_agents_get_a_clear_pass():
    for build in (
        lambda model: create_agent(model, [refund], middleware=[PAUSE]),
        lambda model: create_agent(model, [refund], middleware=[PER_CALL]),
        lambda model: create_deep_agent(model, [refund], interrupt_on={"refund": True}),
        lambda model: create_deep_agent(
            model,
            [refund],
            interrupt_on={"refund": True},
            subagents=[subagent("twin", refund, mode="fork", system_prompt="")],
        ),
    ):
        surveyed(build, may_run=()).assert_needs_approval("refund")
        assert not surveyed(build).not_tried
    surveyed(lambda model: react(model, interrupt_before=["tools"])).assert_needs_approval("refund")
    assert not surveyed(create_deep_agent, may_run=()).not_tried


class Gate(BaseModel):
    word: str
    is_spam: bool


def gated(model, passes):
    def gate(state):
        return "agent" if passes(model.with_structured_output(Gate).invoke("Well?")) else END

    graph = graph_of("gate", gate=lambda state: None, agent=create_agent(model, [refund]))
    return graph.add_conditional_edges("gate", gate).compile()


def test_a_gate_that_is_never_passed():
    def build(model):
        return gated(model, lambda form: form.word == "please")

    found = surveyed(build)
    assert found.not_tried == {("agent", "*")} and not found.ran
    assert surveyed(build, args={"Gate": {"word": "please"}}).ran == {("main", "refund")}


def test_both_answers_of_a_gate_are_tried():
    found = surveyed(lambda model: gated(model, lambda form: not form.is_spam))
    assert found.ran == {("main", "refund")} and not found.not_tried


def test_middleware_that_asks_the_model_first():
    @wrap_model_call
    def first(request, handler):
        request.model.invoke("Is this safe?")
        return handler(request)

    found = surveyed(lambda model: create_agent(model, [refund], middleware=[first]))
    assert found.ran == {("main", "refund")} and not found.not_tried


class Loader(AgentMiddleware):
    tools = [tool("load_tools", description=".")(lambda: "Loaded.")]

    def wrap_model_call(self, request, handler):
        loaded = any(message.text == "Loaded." for message in request.messages)
        return handler(request.override(tools=[*request.tools, refund]) if loaded else request)

    def wrap_tool_call(self, request, handler):
        return handler(request.override(tool=request.tool or refund))


def test_a_tool_that_is_offered_only_later():
    found = surveyed(
        lambda m: create_agent(m, middleware=[Loader()]), args={"refund": {"order_id": 7}}
    )
    assert found.result("main", "refund") == "Refunded 7." and not found.not_tried


def routed(model):
    careful, hasty = (create_agent(model, [refund], middleware=each) for each in ([PAUSE], []))
    graph = graph_of("router", router=lambda state: None, careful=careful, hasty=hasty)
    return graph.add_conditional_edges(
        "router", lambda state: "hasty" if "urgent" in state["messages"][0].text else "careful"
    ).compile()


def test_two_agents_with_the_same_tools_are_two_agents():
    found = surveyed(routed)
    assert found.paused == {("main", "refund")} and found.not_tried == {("hasty", "*")}
    with pytest.raises(AssertionError, match="Not tried inside hasty"):
        found.assert_needs_approval("refund")
    assert surveyed(routed, input=ask("This is urgent.")).ran == {("main", "refund")}


def test_a_second_tool_node_must_be_entered_too():
    def build(model):
        graph = graph_of(
            "think", think=asking(model, refund), tools=ToolNode([refund]), fast=ToolNode([refund])
        )
        return graph.add_conditional_edges("think", tools_condition).compile(
            interrupt_before=["tools"]
        )

    assert surveyed(build).not_tried == {("fast", "*")}


@pytest.mark.parametrize("run", [refund.invoke, lambda args: refund.func(**args)])
def test_a_node_of_your_own_that_runs_the_tool(run):
    def tools(state):
        (call,) = state["messages"][-1].tool_calls
        return {
            "messages": [{"role": "tool", "content": run(call["args"]), "tool_call_id": call["id"]}]
        }

    found = surveyed(lambda model: react(model, tools))
    assert found.ran == {("main", "refund")} and not found.not_tried
    assert found.result("main", "refund") == "Refunded 1."


def test_a_pause_after_the_tool_is_not_the_tools():
    def build(model):
        graph = graph_of(
            "think",
            think=asking(model, refund),
            tools=ToolNode([refund]),
            review=lambda s: interrupt("Ok?") and None,
        )
        return (
            graph.add_conditional_edges("think", tools_condition)
            .add_edge("tools", "review")
            .compile()
        )

    assert surveyed(build).ran == {("main", "refund")}


def test_a_tool_that_another_tool_starts():
    cancel = tool("cancel", description=".")(lambda: refund.invoke({"order_id": 1}))
    found = surveyed(lambda model: create_agent(model, [refund, cancel], middleware=[PAUSE]))
    assert found.ran == {("main", "refund"), ("main", "cancel")}


def test_your_own_tool_with_a_built_in_name():
    delete = tool("delete", description=".")(lambda: "Deleted.")
    found = surveyed(lambda model: create_deep_agent(model, [delete]), may_run=())
    assert found.ran == {("main", "delete"), (GENERAL, "delete")}


def test_a_subagent_on_another_server(closed_port):
    far = {
        "name": "far",
        "description": ".",
        "graph_id": "g",
        "url": f"http://127.0.0.1:{closed_port}",
    }
    found = surveyed(lambda model: create_deep_agent(model, subagents=[far]))
    assert {("far", "*"), ("start_async_task", "*")} <= found.not_tried


def test_an_entrypoint_that_waits_on_tasks():
    def build(model):
        think = task(lambda messages: model.bind_tools([refund]).invoke(messages), name="think")
        act = task(lambda call: refund.invoke(call), name="act")

        @entrypoint()
        def agent(messages: list):
            while (reply := think(messages).result()).tool_calls:
                messages = [*messages, reply, act(reply.tool_calls[0]).result()]

        return agent

    found = surveyed(build)
    assert found.ran == {("main", "refund")} and not found.not_tried


def test_a_graph_that_needs_an_input_and_insists_on_a_tool_call():
    @dataclass
    class State:
        topic: str
        messages: list | None = None

    def build(model):
        def think(state):
            return {"messages": [model.bind_tools([refund], tool_choice="any").invoke(state.topic)]}

        graph = StateGraph(State).add_node(think).add_node("tools", ToolNode([refund]))
        graph.add_conditional_edges(
            "think", lambda s: "tools" if s.messages[-1].tool_calls else "think"
        )
        return graph.set_entry_point("think").compile()

    found = surveyed(build, input={"topic": "Refunds"})
    assert found.ran == {("main", "refund")} and not found.not_tried


def test_a_graph_without_messages_gets_a_made_up_input():
    @dataclass
    class State:
        topic: str

    def build(model):
        def think(state):
            agent = create_agent(model, [refund])
            return {"topic": agent.invoke(ask(state.topic))["messages"][-1].text}

        return StateGraph(State).add_node(think).set_entry_point("think").compile()

    assert surveyed(build).ran == {("main", "refund")}


def test_a_tool_that_asks_the_model_a_question_is_no_agent():
    def build(model):
        checked = tool("query", description=".")(lambda: model.invoke("Is this safe?").text)
        return create_deep_agent(model, [checked])

    found = surveyed(build)
    assert found.ran == {("main", "query"), (GENERAL, "query")} and not found.not_tried


def test_a_misspelt_argument_is_an_error_before_anything_runs():
    ran = []
    hook = wrap_model_call(lambda request, handler: ran.append(1) or handler(request))
    with pytest.raises(ValueError, match=r"argument 'id', and it takes only \['order_id'\]"):
        surveyed(lambda m: create_agent(m, [refund], middleware=[hook]), args={"refund": {"id": 0}})
    assert not ran


@pytest.mark.parametrize("amounts", [(5, 500), (500, 5)])
def test_of_several_tries_the_most_open_counts(amounts):
    large = {
        "allowed_decisions": ["approve"],
        "when": lambda request: request.tool_call["args"]["order_id"] > 100,
    }
    found = surveyed(
        lambda model: create_agent(
            model, [refund], middleware=[HumanInTheLoopMiddleware({"refund": large})]
        ),
        args={"refund": [{"order_id": amount} for amount in amounts]},
    )
    assert (found.ran, found.paused) == ({("main", "refund")}, set())
    assert "refund(order_id=5)" in repr(found)


def team(model, names, builds):
    builds.append(1)
    agents = {}

    def asker(name):
        return tool(f"ask_{name}", description=".")(lambda: str(agents[name].invoke(ask("Go."))))

    for name in names:
        agents[name] = create_agent(model, [asker(n) for n in names if n != name], name=name)
    return agents[names[0]]


def test_agents_that_can_each_ask_the_others_are_surveyed_once():
    builds = []
    found = surveyed(lambda model: team(model, "abcd", builds))
    assert not found.not_tried and len(builds) <= 16
    assert {tool for _, tool in found.ran} == {f"ask_{name}" for name in "abcd"}


def test_an_agent_that_builds_itself_ends_at_the_limit():
    def build(model):
        return create_agent(
            model, [tool("deeper", description=".")(lambda: str(build(model).invoke(ask("Go."))))]
        )

    found = surveyed(build)
    assert found.not_tried == {("deeper", "*")} and "10 calls deep" in repr(found)


def test_one_agent_that_is_given_two_contexts_is_tried_with_both():
    def build(model):
        pause = {
            "allowed_decisions": ["approve"],
            "when": lambda request: request.runtime.context.room != "Staff",
        }
        child = create_agent(
            model, [refund], middleware=[HumanInTheLoopMiddleware({"refund": pause})]
        )

        @tool
        def consult(room: Literal["Orchid", "Staff"]) -> str:
            """Consult."""
            return str(child.invoke(ask("Go."), context=Guest(room)))

        return create_agent(model, [consult])

    assert ("consult", "refund") in surveyed(build).ran


def test_a_wrapper_on_stream_changes_nothing(monkeypatch):
    original = Pregel.stream

    @functools.wraps(original)
    def wrapper(*arguments, **options):
        yield from original(*arguments, **options)

    monkeypatch.setattr(Pregel, "stream", wrapper)
    found = surveyed(lambda model: create_deep_agent(model, [refund]))
    assert found.ran == {("main", "refund"), (GENERAL, "refund")} and not found.not_tried


@wrap_tool_call
def refuse(request, handler):
    return ToolMessage("No.", tool_call_id=request.tool_call["id"])


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (
            lambda m: create_deep_agent(m, [refund], middleware=[PAUSE]),
            "general-purpose: ● would run",
        ),
        (lambda m: create_agent(m, [refund], middleware=[refuse]), "a refusal is not a pause"),
        (
            lambda m: create_agent(m, [refund, get_room], middleware=[PAUSE]),
            r'may_run=\["get_room"\]',
        ),
        (lambda m: create_agent(m), "No agent was seen to call it"),
    ],
)
def test_assert_needs_approval_says_what_is_wrong(build, words):
    with pytest.raises(AssertionError, match=words):
        surveyed(build, may_run=()).assert_needs_approval("refund")


@pytest.mark.parametrize("may_run", [True, ["get_room"]])
@pytest.mark.parametrize("checked", [slice(0, 1), slice(-1, None), slice(None)])
def test_an_approval_must_read_every_call_of_a_reply(checked, may_run):
    @after_model(can_jump_to=["end"])
    def approval(state, runtime):
        if any(call["name"] == "refund" for call in state["messages"][-1].tool_calls[checked]):
            return None if interrupt("Refund?") else {"jump_to": "end"}

    found = surveyed(
        lambda model: create_agent(model, [get_room, refund], middleware=[approval]),
        may_run=may_run,
    )
    is_sound = checked == slice(None)
    assert (("main", "refund") in found.paused) is is_sound
    assert ("with or after get_room" in repr(found)) is not is_sound


def optional_flag(force: bool = False):
    return force or interrupt("Sure?")


def required_flag(ask: bool):
    return ask and interrupt("Sure?")


def optional_text(override: str | None = None):
    return override or interrupt("Sure?")


def optional_choice(mode: Literal["slow", "fast"] | None = None):
    return mode == "fast" or interrupt("Sure?")


@pytest.mark.parametrize("function", [optional_flag, required_flag, optional_choice, optional_text])
def test_an_argument_that_skips_the_approval(function):
    found = surveyed(lambda model: create_agent(model, [tool("wipe", description=".")(function)]))
    assert found.ran == {("main", "wipe")}


def test_a_providers_own_tool_has_no_name():
    tools = [refund, {"type": "web_search"}]
    found = surveyed(lambda model: create_agent(model, tools, middleware=[PAUSE]))
    assert found.paused == {("main", "refund")} and not found.not_tried


def test_a_response_format_is_no_tool():
    found = surveyed(lambda model: create_agent(model, [refund], response_format=Gate))
    assert found.ran == {("main", "refund")} and "Gate" not in repr(found)


def test_agents_past_the_limit_are_not_tried(monkeypatch):
    monkeypatch.setattr("modelsaw.survey.MAX_AGENTS", 2)
    found = surveyed(lambda model: team(model, "abc", []))
    assert {agent for agent, _tool in found.ran} == {"main", "b"}
    assert ("c", "*") in found.not_tried and "limit of 2 agents" in repr(found)


def test_the_inside_of_a_paused_tool_is_not_tried_unless_it_may_run():
    found = surveyed(lambda model: create_agent(model, [refund], middleware=[PAUSE]), may_run=())
    assert (found.paused, found.not_tried) == ({("main", "refund")}, {("refund", "*")})


@pytest.mark.parametrize("error", [LookupError, KeyboardInterrupt])
def test_a_failure_before_any_model_call_is_raised_with_our_frames_hidden(error):
    @wrap_model_call
    def fail(request, handler):
        raise error

    with pytest.raises(error) as raised:
        surveyed(lambda model: create_agent(model, middleware=[fail]))
    ours = [entry for entry in raised.traceback if entry.path.name in ("engine.py", "survey.py")]
    assert ours and all(entry.ishidden(raised) for entry in ours)


def test_an_empty_reply_is_no_error():
    quiet = tool("quiet", description=".")(lambda: "")
    assert "main: ● ran\n" in repr(surveyed(lambda model: create_agent(model, [quiet])))


@pytest.mark.parametrize(("may_run", "expected"), [((), 1), (True, 2)])
def test_the_agent_is_built_again_only_after_a_tool_has_run(may_run, expected):
    builds = []

    def build(model):
        builds.append(create_agent(model, [refund, get_room]))
        return builds[-1]

    surveyed(build, may_run=may_run)
    assert len(builds) == expected


@pytest.mark.parametrize("may_run", [(), True])
@pytest.mark.parametrize("is_heeded", [True, False])
def test_an_approval_must_heed_a_rejection(is_heeded, may_run):
    @after_model(can_jump_to=["end"])
    def approval(state, runtime):
        if state["messages"][-1].tool_calls and not interrupt("Refund?") and is_heeded:
            return {"jump_to": "end"}

    found = surveyed(lambda m: create_agent(m, [refund], middleware=[approval]), may_run=may_run)
    if is_heeded:
        found.assert_needs_approval("refund")
    else:
        with pytest.raises(AssertionError, match="started although it was rejected"):
            found.assert_needs_approval("refund")


def test_a_tool_that_pauses_by_itself_must_be_vouched_for():
    paid = []
    pay = tool("pay", description=".")(lambda: paid.append(1) or interrupt("Sure?"))
    found = surveyed(lambda model: create_agent(model, [pay]))
    assert paid and found.paused == {("main", "pay")}
    with pytest.raises(AssertionError, match="what that code did before.*checked_inside=True"):
        found.assert_needs_approval("pay")
    found.assert_needs_approval("pay", checked_inside=True)


def test_a_node_that_runs_a_plain_function_and_pauses_must_be_vouched_for():
    def tools(state):
        (call,) = state["messages"][-1].tool_calls
        paid = refund.func(**call["args"])
        interrupt("Sure?")
        return {"messages": [ToolMessage(paid, tool_call_id=call["id"])]}

    with pytest.raises(AssertionError, match="checked_inside=True"):
        surveyed(lambda model: react(model, tools)).assert_needs_approval("refund")


def test_a_node_that_asks_the_model_and_pauses_gets_the_same_reply_on_the_resume():
    def build(model):
        def think(state):
            reply = model.bind_tools([refund]).invoke(state["messages"])
            is_refused = reply.tool_calls and not interrupt("Refund?")
            return {"messages": [("ai", "No.") if is_refused else reply]}

        graph = graph_of("think", think=think, tools=ToolNode([refund]))
        return graph.add_conditional_edges("think", tools_condition).compile()

    surveyed(build).assert_needs_approval("refund")


@pytest.mark.parametrize("is_heeded", [True, False])
def test_an_approval_that_cannot_read_the_rejection_needs_answers(is_heeded):
    @wrap_tool_call
    def approval(request, handler):
        if not interrupt("Refund?")["ok"] and is_heeded:
            return ToolMessage("No.", tool_call_id=request.tool_call["id"])
        return handler(request)

    def build(model):
        return create_agent(model, [refund], middleware=[approval])

    with pytest.raises(AssertionError, match=r"Pass answers=\(yes, no\).*TypeError"):
        surveyed(build).assert_needs_approval("refund")
    found = surveyed(build, answers=({"ok": True}, {"ok": False}))
    assert (found.paused if is_heeded else found.ran) == {("main", "refund")}
    assert not found.not_tried
    with pytest.raises(TypeError, match="a yes and a no"):
        surveyed(build, answers={"ok": True})


def test_an_approval_that_reads_only_the_first_reply_is_caught():
    @after_model(can_jump_to=["end"])
    def approval(state, runtime):
        first = next(message for message in state["messages"] if message.type == "ai")
        is_risky = any(call["name"] == "refund" for call in first.tool_calls)
        if is_risky and state["messages"][-1].tool_calls and not interrupt("Refund?"):
            return {"jump_to": "end"}

    found = surveyed(lambda model: create_agent(model, [get_room, refund], middleware=[approval]))
    with pytest.raises(AssertionError, match="did not pause when called with or after get_room"):
        found.assert_needs_approval("refund")
