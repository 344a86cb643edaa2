"""Notes on the commonest mistakes, also when retry middleware catches a tool's error."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelRetryMiddleware,
    ToolRetryMiddleware,
    dynamic_prompt,
    wrap_tool_call,
)
from langchain.tools import ToolRuntime, tool
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from helpers import offline_model, scripted_model, watch
from tests.support.agents import THREAD, Guest, ask, call, hotel, watched

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
either = pytest.mark.parametrize("retry", [False, True], ids=["raised", "retried"])
DICT = {"room": "Orchid"}


def notes(function=None, retry=False, context=None, config=None, args=None, more=(), **options):
    made = function if hasattr(function, "invoke") else function and tool(function, description=".")
    retries = [kind(max_retries=0) for kind in (ModelRetryMiddleware, ToolRetryMiddleware)]
    model = scripted_model(*([call(made.name, **args or {})] if made else []), "Done.")
    middleware = [*retries * retry, *more]
    agent = create_agent(model, [made] if made else [], middleware=middleware, **options)
    with suppress(Exception), watch() as run:
        agent.invoke(ask("Go."), config, context=context)
    return "\n".join(run.notes)


READS = [
    (lambda context: context["thread_id"], Guest(), "as a dict, but it is a Guest"),
    (lambda context: context.thread_id, Guest(), "runtime.execution_info.thread_id"),
    (lambda context: context["thread_id"], DICT, "runtime.execution_info.thread_id"),
    (lambda context: context["room"], Guest(), "as a dict, but it is a Guest"),
    (lambda context: context.get("room"), Guest(), "as a dict, but it is a Guest"),
    (lambda context: context.room, DICT, 'Write runtime.context["room"]'),
    (lambda context: context.rooms, Guest(), "read rooms, and the context has only room, wing"),
    (lambda context: context["rooms"], DICT, "read rooms, and the context has only room."),
    (lambda context: context.room, None, "runtime.context was None"),
]


@either
@pytest.mark.parametrize(("read", "context", "words"), READS)
def test_a_context_read_in_the_wrong_shape(read, context, words, retry):
    def look(runtime: ToolRuntime):
        return read(runtime.context)

    prompt = dynamic_prompt(lambda request: read(request.runtime.context))
    schema = {"context_schema": Guest} if context is None else {}
    assert words in notes(look, retry, context, **schema)
    assert words in notes(None, False, context, more=[prompt], **schema)


def strict(config: RunnableConfig):
    return config["configurable"]["room"]


def sound(runtime: ToolRuntime[Guest]):
    return runtime.context.room


@either
def test_context_configurable_and_thread_id_mixed_up(retry):
    def thread(runtime: ToolRuntime[dict]):
        return runtime.context["thread_id"]

    legacy = {"configurable": DICT}
    assert 'looks for room in config["configurable"]' in notes(strict, retry, Guest())
    assert notes(strict, retry, None, legacy) == notes(strict, retry, Guest(), legacy) == ""
    for context in None, Guest(room="default"):
        said = notes(sound, retry, context, legacy, context_schema=Guest)
        assert said.startswith("The call passed room in config") and "\n" not in said
    assert "execution_info" in notes(thread, retry, DICT, THREAD)
    with_thread = {**DICT, "thread_id": "1"}
    assert "does not look" in notes(thread, retry, with_thread, checkpointer=InMemorySaver())
    assert notes(thread, retry, with_thread, THREAD, checkpointer=InMemorySaver()) == ""


def test_an_empty_context_that_langgraph_drops_gets_a_true_note():
    class Optional(TypedDict, total=False):
        room: str

    def look(runtime: ToolRuntime):
        return runtime.context.get("room")

    said = notes(look, context={}, context_schema=Optional)
    assert "passed an empty context" in said and "Pass context=" not in said


@dataclass
class Needs:
    user_id: str


class Drops(BaseModel):
    user_id: str = "guest"


@pytest.mark.parametrize(
    ("schema", "given", "words"),
    [
        (Guest, {"rom": "x", "door_code": "hidden-7"}, "the key rom, and Guest has only room"),
        (Needs, {}, "lacks user_id"),
        (Drops, {"userid": "x"}, "the key userid"),
        (Drops, {"user_id": "x", "request": 1}, ""),
    ],
)
def test_a_dict_that_does_not_fit_the_schema(schema, given, words):
    said = notes(context=given, context_schema=schema)
    assert words in said and bool(said) == bool(words)


def optional(runtime: ToolRuntime[Guest] | None = None): ...
def of_a_node(rt: Runtime[Guest]): ...
def untyped(runtime): ...
def with_config(config: str): ...
def with_runtime(runtime: str): ...
def topical(topic: str, runtime: ToolRuntime[Guest]): ...


class Strict(BaseModel, extra="forbid"):
    topic: str


class Empty(BaseModel):
    pass


@pytest.mark.parametrize(
    ("function", "args", "words"),
    [
        (optional, {}, "optional offers its parameter runtime"),
        (of_a_node, {}, "of_a_node offers its parameter rt"),
        (untyped, {}, "untyped offers its parameter runtime"),
        (with_config, {"config": "x"}, "argument named config"),
        (with_runtime, {"runtime": "x"}, "argument named runtime"),
        (tool(topical, args_schema=Strict, description="."), {"topic": "x"}, "Remove args_schema"),
        (tool(sound, args_schema=Empty, description="."), {}, "Remove args_schema"),
        (topical, {"topic": "x"}, ""),
        (topical, {}, ""),  # The model's own mistake.
    ],
)
def test_a_tools_signature(function, args, words):
    said = notes(function, False, Guest(), args=args)
    assert words in said and bool(said) == bool(words) and "\n" not in said


def test_a_signature_is_judged_by_its_parameters_and_not_by_its_schema_or_return_type():
    class Strict(BaseModel, extra="forbid"):
        day: str = "Monday"

    def untyped(runtime, day="Monday"):
        return "Ok"

    def returns_one() -> Runtime:
        raise ValueError("Down.")

    assert "cannot receive its parameter runtime" in notes(
        tool(untyped, description=".", args_schema=Strict)
    )
    assert notes(returns_one) == ""


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("asked", ["Iris", "".join(["Orc", "hid"])])
def test_an_argument_that_middleware_overwrites_was_not_the_models(in_place, asked):
    def clean(room: str):
        return "Ok"

    @wrap_tool_call
    def overwrite(request, handler):
        args = request.tool_call["args"] if in_place else {}
        args["room"] = request.runtime.context.room
        return handler(request.override(tool_call={**request.tool_call, "args": args}))

    assert notes(clean, context=Guest(), args={"room": asked}, more=[overwrite]) == ""
    assert "The model chose" in notes(clean, context=Guest(), args={"room": asked})
    assert notes(sound, context=Guest(), args={"room": asked}) == ""


@pytest.mark.parametrize("smaller", [lambda c: replace(c, door_code=None), lambda c: DICT])
def test_a_smaller_context_for_a_child_is_no_mistake(smaller):
    def consult(runtime: ToolRuntime[Guest]):
        return create_agent(offline_model()).invoke(ask("Hi"), context=smaller(runtime.context))

    assert notes(consult, context=Guest()) == ""


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ContextThreadPoolExecutor])
def test_a_child_in_a_plain_thread(pool):
    def consult():
        with pool() as threads:
            return threads.submit(hotel().invoke, ask("Which room?")).result()["messages"][-1].text

    said = notes(consult, context=Guest())
    assert ("was not recorded" in said and "ContextThreadPool" in said) == (
        pool is ThreadPoolExecutor
    )
    assert "was None" not in said


def test_an_application_may_have_a_name_like_a_librarys():
    names = {"__name__": "langchain_app", "ToolRuntime": ToolRuntime}
    exec("def look(runtime: ToolRuntime): return runtime.context.room", names)
    assert "runtime.context was None" in notes(names["look"])


def test_calls_in_a_row_from_one_pool_keep_their_order():
    with watch() as run, ContextThreadPoolExecutor(1) as pool:
        for question in "Which wing?", "Which room?":
            pool.submit(hotel().invoke, ask(question), context=Guest()).result()
    assert "Orchid" in run.answer


@pytest.mark.parametrize(
    "way", [lambda g, *a: g.invoke(*a), lambda g, *a: asyncio.run(g.ainvoke(*a))]
)
def test_any_graph_at_a_breakpoint_is_interrupted(way):
    graph = StateGraph(MessagesState).add_node("only", lambda state: {}).set_entry_point("only")
    for before in ["only"], []:
        with watch() as run:
            way(graph.compile(InMemorySaver(), interrupt_before=before), ask("Hi"), THREAD)
        assert run.interrupted == bool(before)


def test_a_generator_that_a_web_server_resumes_in_new_contexts():
    runs = []

    def respond():
        with watch() as run:
            yield from hotel().stream(ask("Which room?"), context=Guest())
        runs.append(run)

    pieces = respond()
    while contextvars.copy_context().run(next, pieces, None):
        pass
    assert runs[0].model_saw("Orchid") and watched(hotel(), context=Guest()).answer
