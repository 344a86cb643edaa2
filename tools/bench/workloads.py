"""The benchmarks of what a lesson does: its first cell, a recorded run and a check."""

import asyncio
import gc
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO
from types import ModuleType
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from helpers import offline_model, scripted_model
from helpers.commands.answers import has_tag
from helpers.commands.lesson_files import chosen, read
from helpers.models.replay import Replay
from helpers.places import CHECKOUT, CommandError
from tools.bench.agents import AGENTS, QUESTION, Caller, deep_agent, invoke, tool_agent, watched
from tools.bench.timing import Ratio, interleaved, timed


def python(*arguments: str) -> None:
    done = subprocess.run([sys.executable, *arguments], cwd=CHECKOUT, capture_output=True)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")[-800:]
        raise CommandError(f"The work to be measured failed. Run the `test` command.\n{said}")


def replaying() -> Iterator[Ratio]:
    """The worst case: each request is looked up in vain, and the stand-in then answers it."""
    for name, (build, context) in AGENTS.items():
        agents = build(Replay()), build(offline_model())
        jobs = (timed(partial(invoke, agent, context=context), 5) for agent in agents)
        replayed, bare = interleaved(150, *jobs)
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
    for name, (build, context) in AGENTS.items():
        job = partial(invoke, build(), context=context)
        jobs = job, partial(watched, job, drawn=False), partial(watched, job)
        bare, recorded, drawn = interleaved(1000, *map(timed, jobs), warm_up=10)
        yield Ratio(f"invoke under watch(), {name}", recorded, bare, 1.12)
        yield Ratio(f"The same with the HTML drawn, {name}", drawn, bare, 1.35)


def checking() -> Iterator[Ratio]:
    """The slowest check, on lesson 09's own solution."""
    names = vars(sys.modules.setdefault("lesson", ModuleType("lesson")))
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
        for cell in read(chosen(["09"])[0]).cells:
            if has_tag(cell, "solution"):
                exec(cell.source.split("```")[1].removeprefix("python"), names)
            elif cell.cell_type == "code":
                exec(cell.source, names)
        job = partial(eval, "check('support_desk', build_desk)", names)
        if not (verdict := job()).passed:
            raise CommandError(f"The solution in lesson 09 fails its check.\n{verdict.message}")
        measured, against = interleaved(5, timed(job), timed(lambda: invoke(deep_agent()), 10))
    yield Ratio("The check of the whole support desk", measured, against, 60)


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
    measured, against = interleaved(7, timed(partial(watched, job)), timed(job), warm_up=0)
    yield Ratio("A thread of 200 turns, drawn, against bare", measured, against, 1.30)
    measured, against = peak_kilobytes(partial(watched, job)), peak_kilobytes(job)
    yield Ratio("The same, memory", measured, against, 1.30, "kB")
