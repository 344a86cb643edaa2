"""The benchmarks of `trace`, `roads` and `isolation`."""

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

from helpers import isolation, offline_model, roads, scripted_model, trace
from tools.bench.agents import AGENTS, QUESTION, Caller, get_city, invoke
from tools.bench.timing import Ratio, interleaved, timed

INPUT: Any = {"messages": [("user", QUESTION)]}
USERS = [Caller("Lisbon", "user-123"), Caller("Quito", "user-456")]


def quietly(job: Callable[[], object]) -> Callable[[], float]:
    """Timed, and without the lines that show its progress."""

    def work() -> None:
        with redirect_stderr(StringIO()):
            job()

    return timed(work)


def tracing() -> Iterator[Ratio]:
    def bare(build: Callable[[], Any], context: Caller) -> None:
        for _ in range(3 + len(vars(context))):  # The first run, two replays, one for each field.
            invoke(build(), context=context)

    for name, (build, context) in AGENTS.items():
        job = partial(trace, build, offline_model(), INPUT, context=context, may_run=True)
        jobs = quietly(job), timed(partial(bare, build, context))
        measured, against = interleaved(40, *jobs, warm_up=3)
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
        measured, against = interleaved(15, quietly(job), timed(each.bare), warm_up=0)
        yield Ratio(f"isolation(), {each.size} tools", measured, against, 1.5)
    counts = large.builds + large.runs, usual.builds + usual.runs
    yield Ratio("Its builds and runs, 20 tools against 2", *counts, 10, "  ")


def with_subagents(size: int, model: Any) -> Any:
    staff = [
        SubAgent(name=f"clerk-{n}", description="Knows.", system_prompt="Help.", tools=[get_city])
        for n in range(size)
    ]
    return create_deep_agent(model, subagents=staff)


def surveying(size: int, rounds: int) -> Ratio:
    """Against one bare build and run for each agent's each tool."""
    build = partial(with_subagents, size)
    pairs: set[tuple[str, str]] = set()
    survey = quietly(lambda: pairs.update(roads(build, context=Caller(), may_run=True).ran))
    delegate = {"name": "task", "args": {"description": "Go on.", "subagent_type": "clerk-0"}}

    def bare() -> None:
        invoke(build(scripted_model(delegate, {"name": "get_city"}, "Done.", "Done.")))

    measured, once = interleaved(rounds, survey, timed(bare, 5), warm_up=0)
    return Ratio(f"roads(), {size} subagents", measured, once * len(pairs), 1.5)


def approving() -> Iterator[Ratio]:
    yield surveying(3, rounds=61)  # One full garbage collection adds half to so short a sample.
    yield surveying(30, rounds=3)
