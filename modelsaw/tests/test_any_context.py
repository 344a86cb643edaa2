"""Whatever a context holds, watch() changes no result and raises nothing of its own."""

import collections
import logging
import threading
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.tools import tool
from langgraph.runtime import get_runtime
from pydantic import BaseModel, SecretStr

from helpers import offline_model, playground, watch
from tests.support.agents import ask, both_views


class Hostile:
    def fail(self, *args):
        raise RuntimeError("do not touch")

    __repr__ = __str__ = __eq__ = __bool__ = __len__ = __iter__ = __copy__ = __deepcopy__ = fail


class HostileDict(dict):
    items = __repr__ = Hostile.fail


class HostileText(str):
    __repr__ = __str__ = Hostile.fail


class Lazy:
    """Like a proxy that is not bound yet: any attribute, even __class__, raises."""

    __getattribute__ = Hostile.fail


@dataclass
class Box:
    value: Any
    hidden: Any = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Slotted:
    value: Any


class Model(BaseModel):
    value: Any


Pair = collections.namedtuple("Pair", "left right")


def cycle(value):
    loop = {"value": value, "list": []}
    loop["list"] += [loop, Box(loop, loop)]
    return loop


def deep(value):
    for _ in range(3000):
        value = [value]
    return value


def wide(value):
    for _ in range(12):
        value = [value] * 30
    return value


def held(make):
    """Hypothesis looks at the values that it makes, so each travels inside a function."""
    return lambda inner: lambda: make(inner())


LEAVES = st.one_of(
    st.one_of(st.none(), st.integers(), st.floats(), st.binary(), st.text()).map(
        lambda v: lambda: v
    ),
    st.sampled_from(
        [threading.Lock, Hostile, HostileDict, HostileText, Lazy, object, lambda: 10**5000]
    ).map(lambda kind: lambda: kind()),
    st.sampled_from(["\ud800", SecretStr("x"), {1: 2, (3,): 4}, {"b", "a"}, int]).map(
        lambda v: lambda: v
    ),
)
WRAPPERS = [
    Box,
    Slotted,
    cycle,
    deep,
    wide,
    lambda v: Box(1, v),
    lambda v: Model.model_construct(value=v),
]
WRAPPERS += [
    lambda v: Pair(v, v),
    lambda v: SimpleNamespace(value=v),
    lambda v: {"k": v},
    lambda v: (v,),
]
CONTEXTS = st.recursive(
    LEAVES, lambda inner: st.one_of([inner.map(held(w)) for w in WRAPPERS]), max_leaves=4
)


@tool
def look() -> str:
    """Look."""
    return f"object {id(get_runtime().context)}"


AGENT = create_agent(offline_model(), tools=[look])


def outcome(context):
    try:
        return [message.text for message in AGENT.invoke(ask("Look"), context=context)["messages"]]
    except Exception as error:  # LangGraph itself refuses a few of these.
        return type(error)


@settings(max_examples=200)
@given(CONTEXTS)
@pytest.mark.slow
@pytest.mark.thorough
def test_watch_only_observes(caplog, make):
    context = make()
    bare = outcome(context)
    with caplog.at_level(logging.WARNING), watch() as run:
        assert outcome(context) == bare
    assert caplog.messages == []  # LangChain logs what a callback raises, and goes on.
    assert isinstance(bare, type) or (len(run.model_calls), len(run.tool_calls)) == (2, 1)
    for view in both_views(run):
        assert 0 < len(view.encode()) < 200_000


@given(CONTEXTS)
@pytest.mark.slow
@pytest.mark.thorough
def test_a_form_takes_any_field(make):
    form = playground(AGENT, {"anything": make()}, "Look")
    assert form.run.tool_calls and form.result.value.encode()
    form.close()


def test_a_copy_never_closes_what_the_original_holds():
    closed = []

    @dataclass
    class Owner:
        name: str

        def __del__(self):
            closed.append(self.name)

    owner = Owner("pool")
    with watch():
        outcome(owner)
    assert closed == []


@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_watch_works_after_being_stopped(stop):
    with pytest.raises(stop), watch() as stopped:
        raise stop
    with watch() as run:
        outcome(None)
    assert run.answer and not stopped.invocations
