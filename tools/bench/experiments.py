"""The benchmarks of `trace`, `roads` and `isolation`."""

import random
import string
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from typing import Any

from deepagents import SubAgent, create_deep_agent
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import get_runtime

from helpers import isolation, offline_model, roads, scripted_model, trace, watch
from tools.bench.timing import Ratio, interleaved, timed
from tools.bench.workloads import QUESTION, Caller, deep_agent, get_city, invoke, tool_agent

INPUT: Any = {"messages": [("user", QUESTION)]}
USERS = [Caller("Lisbon", "user-123"), Caller("Quito", "user-456")]


def quietly(job: Callable[[], object]) -> Callable[[], float]:
    """Timed, and without the lines that show its progress."""

    def work() -> None:
        with redirect_stderr(StringIO()):
            job()

    return timed(work)


def tracing() -> Iterator[Ratio]:
    def bare(build: Callable[[], Any]) -> None:
        for _ in range(5):  # The first run, two replays, and one for each of the two fields.
            invoke(build())

    for name, build in ("tool agent", tool_agent), ("deep agent", deep_agent):
        job = partial(trace, build, offline_model(), INPUT, context=Caller(), may_run=True)
        measured, against = interleaved(40, quietly(job), timed(partial(bare, build)), warm_up=3)
        yield Ratio(f"trace(), {name}", measured, against, 1.5)


def city_of(user: Caller) -> str:
    return user.city


def with_tools(size: int, model: Any, users: list[Caller]) -> Any:
    """An agent whose tools each read the caller's city."""
    cities = {user.user_id: user.city for user in users}

    def look() -> str:
        return cities.get(get_runtime(Caller).context.user_id, "Nowhere")

    tools = [tool(f"look_{n}", description="Look.")(look) for n in range(size)]
    return create_agent(model, tools, checkpointer=InMemorySaver())


class Workload(BaseCallbackHandler):
    """The builds and runs that one `isolation()` makes of such an agent."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.builds = self.runs = self.runs_with_a_tool = 0
        quietly(partial(isolation, self._build, USERS, private=city_of, may_run=True))()

    def _build(self, model: Any, users: list[Caller]) -> Any:
        self.builds += 1
        return with_tools(self.size, model, users).with_config(callbacks=[self])

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if details.get("parent_run_id") is None:
            self.runs += 1

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        self.runs_with_a_tool += 1

    def bare(self) -> None:
        """As many builds and runs, with no experiment around them."""
        replies: list[Any] = [{"name": "look_0"}, "Done."]
        replies *= self.runs_with_a_tool
        replies += ["Done."] * (self.runs - self.runs_with_a_tool)
        model = scripted_model(*replies)
        agents = [with_tools(self.size, model, USERS) for _ in range(self.builds)]
        for number in range(self.runs):
            agent = agents[number % self.builds]  # A build's first run also makes its schemas.
            agent.invoke(INPUT, {"configurable": {"thread_id": number}}, context=USERS[0])


def isolating() -> Iterator[Ratio]:
    usual, large = Workload(2), Workload(20)
    for each in usual, large:
        job = partial(
            isolation, partial(with_tools, each.size), USERS, private=city_of, may_run=True
        )
        measured, against = interleaved(3, quietly(job), timed(each.bare), warm_up=0)
        yield Ratio(f"isolation(), {each.size} tools", measured, against, 1.5)
    counts = large.builds + large.runs, usual.builds + usual.runs
    yield Ratio("Its builds and runs, 20 tools against 2", *counts, 10, "  ")


def linked_team(size: int) -> None:
    team: list[dict[str, Any]] = [{"name": f"user-{number}"} for number in range(size)]
    for user in team:
        user["team"] = list(team)
    trace(create_agent, offline_model(), INPUT, context={"user": team[0]})


def long_reply(size: int) -> None:
    def read() -> str:
        """Read a text that ends in a field, so that one run's reply differs."""
        return "a word " * (size // 7) + get_runtime(Caller).context.city

    def build(model: Any) -> Any:
        return create_agent(model, [tool(read)])

    model = scripted_model({"name": "read"}, "Done.")
    repr(trace(build, model, INPUT, context=Caller(), may_run=True))


def long_secret(size: int) -> None:
    token = "".join(random.choices(string.ascii_letters, k=size))  # New to any cache.
    context: Any = {"token": token}
    with watch() as run:
        create_agent(offline_model()).invoke(INPUT, context=context)
    repr(run)
    repr(trace(create_agent, offline_model(), INPUT, context=context))


def with_subagents(size: int, model: Any) -> Any:
    staff = [
        SubAgent(name=f"clerk-{n}", description="Knows.", system_prompt="Help.", tools=[get_city])
        for n in range(size)
    ]
    return create_deep_agent(model, subagents=staff)


def asking_each_other(size: int, model: Any) -> Any:
    agents: dict[int, Any] = {}

    def asker(other: int) -> Any:
        return tool(f"ask_{other}", description="Ask.")(lambda: str(agents[other].invoke(INPUT)))

    askers = [asker(number) for number in range(size)]
    for number in range(size):
        agents[number] = create_agent(model, askers[:number] + askers[number + 1 :])
    return agents[0]


def sizes() -> Iterator[Ratio]:
    """Each shape at ten times its usual size, or against the bare builds that it needs."""
    shapes: list[tuple[str, Callable[[int], None], int]] = [
        ("trace(): a team of 120 against 12", linked_team, 12),
        ("trace(): a 1 MB reply against 100 kB", long_reply, 100_000),
        ("watch(), trace(): 1 MB secret against 100 kB", long_secret, 100_000),
    ]
    for name, work, usual in shapes:
        jobs = (quietly(partial(work, size)) for size in (10 * usual, usual))
        large, small = interleaved(3, *jobs)
        # A team whose members all list each other has a hundred times the links.
        yield Ratio(name, large, small, 120 if work is linked_team else 12)

    delegate = {"name": "task", "args": {"description": "Go on.", "subagent_type": "clerk-0"}}
    through_a_subagent = [delegate, {"name": "get_city"}, "Done.", "Done."]
    yield surveying("roads(): 30 subagents", partial(with_subagents, 30), through_a_subagent)
    through_a_colleague = [{"name": "ask_1"}, {"name": "ask_2"}, "Done.", "Done.", "Done."]
    team = partial(asking_each_other, 20)
    yield surveying("roads(): 20 agents that ask each other", team, through_a_colleague)


def surveying(name: str, build: Callable[[Any], Any], replies: list[Any]) -> Ratio:
    """Against one bare build and run for each agent's each tool. `replies` lead to one of those."""
    pairs: set[tuple[str, str]] = set()
    measured = quietly(lambda: pairs.update(roads(build, context=Caller(), may_run=True).ran))()

    def bare() -> None:
        build(scripted_model(*replies)).invoke(INPUT, context=Caller())

    (once,) = interleaved(5, timed(bare))
    return Ratio(name, measured, once * len(pairs), 1.5)
