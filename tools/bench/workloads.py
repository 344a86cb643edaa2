"""The benchmarks that need no browser."""

import asyncio
import gc
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from deepagents import SubAgent, create_deep_agent
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from nbformat import v4

from helpers import offline_model, scripted_model, watch
from helpers.models.replay import Replay
from helpers.places import CHECKOUT, CommandError, lessons
from tools.bench.timing import Ratio, interleaved, timed
from tools.notebooks import stored_form

QUESTION = "Ask the clerk which city I am in."


@dataclass
class Caller:
    city: str = "Lisbon"
    user_id: str = "user-123"


@tool
def get_city(runtime: ToolRuntime[Caller]) -> str:
    """Get the user's city."""
    return runtime.context.city


def tool_agent(model: Any = None) -> Any:
    return create_agent(model or offline_model(), tools=[get_city], context_schema=Caller)


def deep_agent(model: Any = None) -> Any:
    clerk = SubAgent(name="clerk", description="Knows.", system_prompt="Help.", tools=[get_city])
    return create_deep_agent(model or offline_model(), subagents=[clerk], context_schema=Caller)


def invoke(agent: Any, history: int = 0) -> None:
    earlier = [("ai" if n % 2 else "user", f"Line {n} of a long talk.") for n in range(history)]
    agent.invoke({"messages": [*earlier, ("user", QUESTION)]}, context=Caller())


def watched(job: Callable[[], object], drawn: bool = True) -> None:
    with watch() as run:
        job()
    if drawn:
        run._repr_html_()


def python(*arguments: str) -> None:
    done = subprocess.run([sys.executable, *arguments], cwd=CHECKOUT, capture_output=True)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")[-800:]
        raise CommandError(f"The work to be measured failed. Run the `test` command.\n{said}")


def replaying() -> Iterator[Ratio]:
    """The worst case: each request is looked up in vain, and the stand-in then answers it."""
    for name, build in ("tool agent", tool_agent), ("deep agent", deep_agent):
        jobs = (timed(partial(invoke, build(model)), 5) for model in (Replay(), offline_model()))
        replayed, bare = interleaved(60, *jobs)
        yield Ratio(f"Recorded replies, {name}", replayed, bare, 1.05)


def importing() -> Iterator[Ratio]:
    # LangChain comes first on both sides, as in lesson 00. Its own import takes a tenth more or
    # less, in page faults, depending on which module asks for it first.
    first = "from langchain.agents import create_agent"
    ours = f"{first}; import helpers; create_agent(helpers.get_model())"
    bare = f"{first}; import langchain_core.language_models as m"
    bare += "; create_agent(m.ParrotFakeChatModel())"
    measured, against = interleaved(
        25, *(timed(partial(python, "-c", code)) for code in (ours, bare))
    )
    yield Ratio("Import helpers, get_model(), build an agent", measured, against, 1.10)


def watching() -> Iterator[Ratio]:
    for name, agent in ("tool agent", tool_agent()), ("deep agent", deep_agent()):
        job = partial(invoke, agent)
        jobs = job, partial(watched, job, drawn=False), partial(watched, job)
        bare, recorded, drawn = interleaved(300, *map(timed, jobs), warm_up=10)
        yield Ratio(f"invoke under watch(), {name}", recorded, bare, 1.12)
        yield Ratio(f"The same with the HTML drawn, {name}", drawn, bare, 1.35)


def nbval() -> Iterator[Ratio]:
    # Part three waits on real servers, which is no cost of the helpers.
    in_one_process = [path for path in lessons() if path.name < "10"]
    cell = v4.new_code_cell("import deepagents, langchain.agents", execution_count=1)
    with tempfile.TemporaryDirectory() as folder:
        for path in in_one_process:
            Path(folder, path.name).write_bytes(stored_form(v4.new_notebook(cells=[cell])))
        command = "-m", "pytest", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider"
        jobs = (
            partial(python, *command, *map(str, paths))
            for paths in (in_one_process, lessons(Path(folder)))
        )
        measured, against = interleaved(2, *map(timed, jobs), warm_up=0)
    yield Ratio("nbval on English lessons 00 to 09", measured, against, 2.0)


def peak_kilobytes(job: Callable[[], object]) -> float:
    gc.collect()
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000


def growth() -> Iterator[Ratio]:
    agent = tool_agent()

    async def crowd(size: int) -> None:
        question = {"messages": [("user", QUESTION)]}
        callers = (Caller(user_id=f"user-{number}") for number in range(size))
        await asyncio.gather(*(agent.ainvoke(question, context=caller) for caller in callers))

    def company(size: int) -> None:
        org: dict[str, Any] = {"name": "initech"}
        org["users"] = [{"id": f"user-{number}", "org": org} for number in range(size)]
        context = {"org": org, "by_id": {user["id"]: user for user in org["users"]}}
        plain.invoke({"messages": [("user", QUESTION)]}, context=context)

    def rows(size: int) -> None:
        context = {"rows": {f"r{n}": {"item": f"item {n}", "price": 100 + n} for n in range(size)}}
        show = tool("show", description="Show.")(lambda: str(context))
        lister: Any = create_agent(scripted_model({"name": "show"}, "Done."), [show])
        lister.invoke({"messages": [("user", QUESTION)]}, context=context)

    def users(size: int) -> None:
        for number in range(size):
            context = {"user_id": f"user-{number}", "token": f"tok-{uuid4().hex}"}
            plain.invoke({"messages": [("user", QUESTION)]}, context=context)

    def thread(turns: int) -> None:
        kept: Any = create_agent(offline_model(), checkpointer=InMemorySaver())
        for number in range(turns):
            question = {"messages": [("user", f"Line {number} of a long talk.")]}
            kept.invoke(question, {"configurable": {"thread_id": "1"}}, context=Caller())

    plain: Any = create_agent(offline_model())
    sizes: dict[str, Callable[[int], object]] = {
        "1,000 messages against 100": lambda times: invoke(agent, 100 * times),
        "200 concurrent calls against 20": lambda times: asyncio.run(crowd(20 * times)),
        "1,000 linked users against 100": lambda times: company(100 * times),
        "8,000 rows in a result against 800": lambda times: rows(800 * times),
        "500 users with secrets against 50": lambda times: users(50 * times),
    }
    for name, work in sizes.items():
        jobs = [partial(watched, partial(work, times)) for times in (10, 1)]
        # Ten small runs make one sample. Singly, their median would leave out Python's full
        # garbage collections, which fall on a few of them and on every large run.
        large, usual = interleaved(7, timed(jobs[0]), timed(jobs[1], times=10))
        yield Ratio(f"{name}, time", large, usual, 12)
        large, usual = interleaved(1, *(partial(peak_kilobytes, job) for job in jobs), warm_up=0)
        yield Ratio(f"{name}, memory", large, usual, 12, "kB")

    # LangGraph's own cost grows faster than a thread does, so this one is against the bare run.
    job = partial(thread, 200)
    measured, against = interleaved(3, timed(partial(watched, job)), timed(job), warm_up=0)
    yield Ratio("A thread of 200 turns, drawn, against bare", measured, against, 1.30)
    measured, against = peak_kilobytes(partial(watched, job)), peak_kilobytes(job)
    yield Ratio("The same, memory", measured, against, 1.30, "kB")
