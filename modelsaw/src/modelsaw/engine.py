"""What the three experiments share: building the agent, running trials, and keeping secrets.

An experiment is written once, as `async` code. Awaited, it runs on the caller's event loop, as the
application does. For an agent with no async part nothing in it really waits, so the plain form
steps through the same code with no loop at all.
"""

import asyncio
import inspect
import math
import sys
import time
import traceback
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langgraph.pregel import Pregel
from pydantic import ValidationError

from modelsaw import graphs, upstream
from modelsaw.contexts import fresh
from modelsaw.language import _
from modelsaw.permission import Permission
from modelsaw.recorder import current_recorder
from modelsaw.run import Run, notebook_kernel, secrets_of
from modelsaw.secrets import Secrets, describe
from modelsaw.trial import Trial
from modelsaw.values import fields, secret_keys

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
QUIET_SECONDS = 2  # The wait before the first sign of progress, and between those signs.
PATIENCE = 1.0  # The seconds that overlapping calls wait for each other, before they give that up.
MOMENT = 0.0005

_has_no_loop = ContextVar("modelsaw_has_no_loop", default=False)


class NeedsLoop(BaseException):
    """The agent has an async part, so its experiment cannot be stepped through."""


def step_through(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine with no event loop. If its agent needs one, this raises `NeedsLoop`."""
    token = _has_no_loop.set(True)
    try:
        work.send(None)
    except StopIteration as end:
        return end.value
    finally:
        _has_no_loop.reset(token)
    raise NeedsLoop


def plain_form(
    awaited: Callable[Parameters, Coroutine[Any, Any, Result]],
) -> Callable[Parameters, Result]:
    """Make `trace` from `atrace`, and so on."""

    @wraps(awaited)
    def plain(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        try:
            return step_through(awaited(*arguments, **options))
        except NeedsLoop:  # That was found at the first build, so nothing has run yet.
            pass
        if asyncio._get_running_loop():
            message = _(
                "Nothing was run. The agent has async parts, and an event loop is already "
                "running, as in a notebook or an async test. Write await {name}(...) instead, "
                "with the same arguments."
            )
            raise RuntimeError(message.format(name=awaited.__name__))
        return asyncio.run(awaited(*arguments, **options))

    plain.__name__ = plain.__qualname__ = awaited.__name__.removeprefix("a")
    return plain


class Experiment:
    """As a `with` block, it shows progress, and masks the secrets in an error.

    At its end it refuses a misspelt tool. Middleware may add tools, so only then are all known.
    """

    def __init__(self, name: str, build: Any, permission: Permission, *contexts: Any) -> None:
        self.name, self._build, self.permission = name, build, permission
        self._contexts, self.is_async = contexts, False
        # The field names given to any `watch(secrets=...)` block around the experiment.
        self.secret_names: frozenset[str] = getattr(current_recorder.get(), "secrets", frozenset())
        self.secret_texts: set[str] = set()  # Overlapping calls all add to this.
        self._tools: set[str] = set()  # Each that the agent has been seen to have.
        self._runs, self._quiet_since = 0, time.monotonic()
        self._display: Any = None
        self.learn_secrets(*contexts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, where: Any) -> None:
        if self._display:
            self._display.update({}, raw=True)
        if error is None:
            self.permission.require_known(self._tools)
        elif isinstance(error, Exception):
            printed = "".join(traceback.format_exception(error, limit=0))
            # A Pydantic error quotes a shortened input, in which the search might miss a secret.
            if isinstance(error, ValidationError) or self.secrets.finder.matches(printed):
                raise ValueError(self.secrets.mask(describe(error), 2000)) from None

    @property
    def secrets(self) -> Secrets:
        return Secrets(self.secret_texts)

    def learn_secrets(self, *holders: Any) -> None:
        for holder in holders:
            self.secret_texts |= Secrets.of(fields(holder, self.secret_names)).texts

    async def first_build(self, *arguments: Any) -> Any:
        """Build the agent, see how it must be called, and refuse it if that is not safe."""
        try:
            inspect.signature(self._build).bind(*arguments)
        except TypeError:
            form = "build(model, users)" if len(arguments) > 1 else "build(model)"
            message = _(
                "{name}() calls your function as {form}. Pass a function with those "
                "parameters, and not the agent itself."
            )
            raise TypeError(message.format(name=self.name, form=form)) from None
        agent = await self.build(*arguments)
        if _has_no_loop.get() and graphs.needs_async(agent):
            raise NeedsLoop
        self.is_async = not (_has_no_loop.get() or graphs.needs_sync(agent))
        self.secret_names |= secret_keys(agent.context_schema)
        self.learn_secrets(*self._contexts)  # The schema may have named more of them.
        self._tools.update(tool.name for tool in graphs.all_tools(agent))
        if not self.permission.everything:
            again = await self.build(*arguments) if graphs.storage_of(agent) else agent
            self.permission.require_safe(agent, again)
        return agent

    async def build(self, *arguments: Any) -> Any:
        agent = self._build(*arguments)
        if inspect.iscoroutine(agent):
            if _has_no_loop.get():
                agent.close()
                raise NeedsLoop
            agent = await agent
        if not isinstance(agent, Pregel):
            message = _(
                "build returned {kind}. It must return an agent or a compiled graph, with no "
                "wrapper such as with_retry() or with_fallbacks() around it."
            )
            raise TypeError(message.format(kind=type(agent).__name__))
        return agent

    async def run(self, trial: Trial, input: Any, context: Any, config: Any = None) -> None:
        self._count_run()
        await trial.run(input, fresh(context), config, self.is_async)
        self.secret_texts |= secrets_of(Run(trial)).texts
        self._tools.update(name for call in trial.model_calls for name in call.tools)
        self._tools.update(start.name for start in trial.starts)

    async def run_at_once(
        self, calls: Sequence[Callable[[list[Any]], Coroutine[Any, Any, None]]]
    ) -> bool:
        """Make calls that really overlap. False if they cannot, as in a browser with no threads.

        Each call is given the callbacks for its config, which keep it in step with the others.
        """
        steps, has_threads = [0.0] * len(calls), sys.platform != "emscripten"
        if not (self.is_async or has_threads):
            return False

        async def make(number: int) -> None:
            pace = (TaskPace if self.is_async else Pace)(steps, number)
            try:
                # LangChain needs a thread to await a sync tool's callback. With no threads, tasks
                # take strict turns anyway.
                await calls[number]([pace] if has_threads else [])
            finally:
                steps[number] = math.inf

        works = [make(number) for number in range(len(calls))]
        if self.is_async:
            await asyncio.gather(*works)
        else:
            with ContextThreadPoolExecutor(len(works)) as pool:
                list(pool.map(step_through, works))
        return True

    def _count_run(self) -> None:
        self._runs += 1
        if time.monotonic() - self._quiet_since < QUIET_SECONDS:
            return
        self._quiet_since = time.monotonic()
        text = _("{name}() is at work: run {count}").format(name=self.name, count=self._runs)
        if not notebook_kernel():
            print(text, file=sys.stderr)
            return
        # The display starts empty and is emptied again at the end, so that the cell's saved
        # output is the same however long the experiment took.
        display = sys.modules["IPython"].display.display
        self._display = self._display or display({}, raw=True, display_id=True)
        self._display.update({"text/plain": text}, raw=True)


class Pace(BaseCallbackHandler):
    """Holds a call back as each node and tool starts, until the other calls have come as far.

    Otherwise a quick call could end before the next began, and a race would be missed.
    """

    run_inline = True

    def __init__(self, steps: list[float], number: int) -> None:
        self.steps, self.number = steps, number  # How far each call has got, and which one this is.

    def pauses(self, details: dict[str, Any]) -> Iterator[float]:
        """Count a step, and give a time to sleep for as long as another call is behind."""
        if not ("tool_call_id" in details or upstream.begins_node(details.get("tags"))):
            return
        self.steps[self.number] += 1
        deadline = time.monotonic() + PATIENCE
        while min(self.steps) < self.steps[self.number]:
            if time.monotonic() > deadline:
                # Another call may be waiting for a lock that this one holds, so let all go on.
                self.steps[:] = [math.inf] * len(self.steps)
            yield MOMENT

    def on_chain_start(self, *arguments: Any, **details: Any) -> Any:
        for seconds in self.pauses(details):
            time.sleep(seconds)

    on_tool_start = on_chain_start


class TaskPace(Pace):
    """The same for a call that is a task."""

    async def on_chain_start(self, *arguments: Any, **details: Any) -> None:
        for seconds in self.pauses(details):
            await asyncio.sleep(seconds)

    on_tool_start = on_chain_start
