"""The benchmarks of `trace`, `roads` and `isolation`."""

import random
import string
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import partial
from io import StringIO
from typing import Any

from deepagents import SubAgent, create_deep_agent
from langchain.agents import create_agent
from langchain.tools import tool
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
        yield Ratio(f"trace(), {name}", measured, against, 1.3)


@dataclass
class Counted:
    """An agent whose tools each read the caller's city. It counts its builds and its runs."""

    size: int
    builds: int = 0
    runs: int = 0

    def build(self, model: Any, users: list[Caller]) -> Any:
        cities = {user.user_id: user.city for user in users}

        def look() -> str:
            self.runs += 1
            return cities.get(get_runtime(Caller).context.user_id, "Nowhere")

        self.builds += 1
        tools = [tool(f"look_{n}", description="Look.")(look) for n in range(self.size)]
        return create_agent(model, tools, checkpointer=InMemorySaver())

    def bare(self) -> None:
        """As many builds and runs, with no experiment around them."""
        replies: list[Any] = [{"name": "look_0"}, "Done."]
        model = scripted_model(*replies * self.runs)
        agents = [Counted(self.size).build(model, USERS) for _ in range(self.builds)]
        for number in range(self.runs):
            agents[0].invoke(INPUT, {"configurable": {"thread_id": number}}, context=USERS[0])


def isolating() -> Iterator[Ratio]:
    counted = {size: Counted(size) for size in (2, 20)}
    for each in counted.values():
        quietly(partial(isolation, each.build, USERS, may_run=True))()
    for size, each in counted.items():
        job = partial(isolation, Counted(size).build, USERS, may_run=True)
        measured, against = interleaved(3, quietly(job), timed(each.bare), warm_up=0)
        yield Ratio(f"isolation(), {size} tools", measured, against, 1.5)
    large, usual = (counted[size].builds + counted[size].runs for size in (20, 2))
    yield Ratio("Its builds and runs, 20 tools against 2", large, usual, 10, "  ")


def linked_team(size: int) -> None:
    team: list[dict[str, Any]] = [{"name": f"user-{number}"} for number in range(size)]
    for user in team:
        user["team"] = list(team)
    trace(create_agent, offline_model(), INPUT, context={"user": team[0]})


def long_reply(size: int) -> None:
    def build(model: Any) -> Any:
        return create_agent(
            model, [tool("read", description="Read.")(lambda: "a word " * (size // 7))]
        )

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

    yield surveying("roads(): 30 subagents", partial(with_subagents, 30))
    yield surveying("roads(): 20 agents that ask each other", partial(asking_each_other, 20))


def surveying(name: str, build: Callable[[Any], Any]) -> Ratio:
    """Against one bare build and run for each agent's each tool."""
    pairs: set[tuple[str, str]] = set()
    measured = quietly(lambda: pairs.update(roads(build, context=Caller(), may_run=True).ran))()
    first_tool = min(tool for agent, tool in pairs)

    def bare() -> None:
        build(scripted_model({"name": first_tool}, *["Done."] * 3)).invoke(INPUT, context=Caller())

    (once,) = interleaved(5, timed(bare))
    return Ratio(name, measured, once * len(pairs), 1.5)
