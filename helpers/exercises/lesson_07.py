"""The checks for lesson 07."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent

from helpers.exercises.probes import Mistake, as_middleware, ask, fields_of, received, require
from helpers.models.factory import offline_model
from helpers.modelsaw import watch


@dataclass
class Account:
    user_id: str


def frozen_context(answer: Any) -> str:
    require({"user_id", "regions"} <= set(fields_of(answer)), "Keep user_id and regions.")
    for user, regions in ("farid", ["emea", "apac"]), ("greta", ["latam"]):
        given = received(answer, {"user_id": user, "regions": regions})
        require(
            given, "A good context was refused. For any number of strings, write tuple[str, ...]."
        )
        grant = answer(user_id=user, regions=regions)
        with suppress(AttributeError, ValueError):
            grant.user_id = "intruder"
        require(grant.user_id == user, "A tool could assign to user_id. Freeze the class.")
        require(
            isinstance(grant.regions, tuple | frozenset),
            "A tool could still add to regions: freezing a class does not freeze a list inside "
            "it. Declare a tuple, on a Pydantic model so that a list is converted.",
        )
    return "Neither field can be assigned, and regions cannot grow."


def async_middleware(answer: Any) -> str:
    require(not isinstance(answer, type), "Pass an instance: put () after the class's name.")
    agent: Any = create_agent(
        offline_model(), middleware=[as_middleware(answer, "wrap_model_call")]
    )
    for user in Account("farid"), Account("greta"):
        call = agent.ainvoke({"messages": [("user", "Hello.")]}, context=user)
        # A notebook's own event loop is already running, so this one needs another thread.
        with watch() as run, ThreadPoolExecutor(1) as pool:
            error = pool.submit(copy_context().run, asyncio.run, call).exception()
        if isinstance(error, NotImplementedError):
            raise Mistake("It raises under ainvoke. Add the method `async def awrap_model_call`.")
        if error and "coroutine" not in str(error):
            raise error
        require(not error and run.model_calls, "The model was never called. Is `await` missing?")
        require(
            run.model_saw(user.user_id),
            "Under ainvoke the model was not told the user. Give handler the changed request.",
        )
        require(ask(agent, "Hello.", user).model_saw(user.user_id), "Keep it working under invoke.")
    return "The model is told the user under both invoke and ainvoke."


CHECKS = {"frozen_context": frozen_context, "async_middleware": async_middleware}
