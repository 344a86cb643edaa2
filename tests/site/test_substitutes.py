"""Each of the site's substitutes, beside the real thing."""

import asyncio
import dataclasses
import datetime
import enum
import os
import subprocess
import sys
import uuid
from collections import OrderedDict, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import ormsgpack as real_ormsgpack
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain.messages import AIMessage
from langgraph.checkpoint.serde import jsonplus
from langgraph.types import Interrupt

from helpers.waiting import wait_for
from tools.site.substitutes import meteorjson, no_threads, ormsgpack


class Role(enum.StrEnum):
    MANAGER = "manager"


class Name(str):
    def __str__(self):
        return "not the text"


@dataclasses.dataclass
class User:
    name: str


Pair = namedtuple("Pair", "left right")
keys = st.text() | st.integers(-(2**63), 2**64 - 1) | st.tuples(st.text(), st.booleans())
leaves = st.none() | keys | st.floats(allow_nan=False) | st.binary() | st.uuids() | st.datetimes()
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner) | st.sets(keys)
    ),
    max_leaves=8,
)


def through_a_checkpoint(value, library):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonplus, "ormsgpack", library)
        serializer = jsonplus.JsonPlusSerializer(allowed_msgpack_modules=True)
        written = serializer.dumps_typed([value])
        return written, serializer.loads_typed(written)


@given(values)
@example(AIMessage("你好", tool_calls=[{"name": "look", "args": {"id": 1}, "id": "1"}]))
@example(Interrupt({"action": "refund"}, id="a"))
@example([Role.MANAGER, Name("mei"), User("mei"), Pair(1, 2), datetime.date(2020, 1, 2)])
@example([OrderedDict(a=1), defaultdict(list, a=[uuid.UUID(int=1)]), "half a pair: \ud83d"])
def test_a_checkpoint_has_the_same_bytes_and_reads_back_the_same(value):
    assert through_a_checkpoint(value, ormsgpack) == through_a_checkpoint(value, real_ormsgpack)


@pytest.mark.parametrize("library", [ormsgpack, real_ormsgpack])
def test_a_checkpoint_refuses_the_same_values(library):
    holds_itself = []
    holds_itself.append(holds_itself)
    for value in object(), 2**70, holds_itself:
        with pytest.raises(TypeError):
            through_a_checkpoint(value, library)


AN_AGENT = """
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from helpers import offline_model
agent = create_agent(offline_model(), checkpointer=InMemorySaver())
result = agent.invoke({"messages": "Hello."}, {"configurable": {"thread_id": "1"}})
print(result["messages"][-1].text)
"""


@pytest.mark.slow
@pytest.mark.thorough
def test_an_agent_runs_the_same_with_an_empty_meteorjson(tmp_path):
    (tmp_path / "meteorjson.py").write_bytes(meteorjson.__loader__.get_data(meteorjson.__file__))
    said = [
        subprocess.check_output([sys.executable, "-c", AN_AGENT], env=os.environ | extra)
        for extra in ({}, {"PYTHONPATH": str(tmp_path)})
    ]
    assert said[0] == said[1] and b"[stand-in]" in said[0]


@pytest.fixture(params=["real threads", "the substitute"])
def pool(request, monkeypatch):
    if request.param == "the substitute":
        monkeypatch.setattr(ThreadPoolExecutor, "submit", no_threads.submit)
        monkeypatch.setattr(asyncio, "new_event_loop", no_threads.WorkersLoop)
    with ThreadPoolExecutor() as executor:
        yield executor


user = ContextVar("user", default="nobody")


def test_a_pool_gives_results_in_order_and_keeps_an_error_for_its_caller(pool):
    assert list(pool.map(pow, [2, 3], [2, 2])) == [4, 9]
    assert pool.submit(int, "11", base=2).result() == 3
    assert isinstance(pool.submit(int, "x").exception(), ValueError)


def test_a_pool_does_not_pass_context_variables_in_or_out(pool):
    token = user.set("mei")
    assert pool.submit(user.get).result() == "nobody"
    pool.submit(user.set, "tom").result()
    assert user.get() == "mei"
    user.reset(token)


def test_plain_code_can_wait_for_coroutines_inside_a_running_loop(pool):
    ended = []

    async def sleep(seconds):
        await asyncio.sleep(seconds)
        ended.append(await asyncio.to_thread(user.get) + str(seconds))

    async def both():
        await asyncio.gather(sleep(0.2), sleep(0))

    async def a_cell():
        user.set("mei")
        task = asyncio.current_task()
        wait_for(both())
        assert asyncio.current_task() is task

    asyncio.run(a_cell())
    assert ended == ["mei0", "mei0.2"]


def test_waiting_for_a_thread_is_an_error_and_not_a_hang():
    loop = no_threads.WorkersLoop()
    with pytest.raises(RuntimeError, match="a browser has only one"):
        loop.run_until_complete(loop.create_future())
    loop.close()
