"""The checks for lesson 07."""

from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent

from helpers.exercises.errors import Mistake, Raised, learners_line, require
from helpers.exercises.probes import accepted, as_middleware, ask, fields_of, script
from helpers.language import _


@dataclass
class Account:
    user_id: str


def frozen_context(answer: Any) -> str:
    names = fields_of(answer)
    require({"user_id", "regions"} <= set(names), _("Keep user_id and regions."))
    for user, regions in ("farid", ["emea", "apac"]), ("greta", ["latam"]):
        accepted(answer, {"user_id": user, "regions": regions})
        grant = answer(user_id=user, regions=regions)
        require(
            grant.user_id == user and set(grant.regions) == set(regions),
            _("The context did not keep the values that the caller gave."),
        )
        for name in names:
            before = getattr(grant, name)
            require(
                not isinstance(before, MutableSequence | MutableSet | MutableMapping),
                _(
                    "A tool could still add to {name}, which arrived as a {kind}. Freezing a class "
                    "does not freeze that. Pydantic turns a list into a tuple if you declare one."
                ),
                name=name,
                kind=type(before).__name__,
            )
            with suppress(Exception):  # Any refusal will do.
                setattr(
                    grant, name, before[:1] * 2 if isinstance(before, str | tuple) else frozenset()
                )
            require(
                getattr(grant, name) is before,
                _("A tool could assign to {name}. Freeze the whole class."),
                name=name,
            )
    return _(
        "Given a list, it held nothing that can grow, and assigning to each field was refused."
    )


def async_middleware(answer: Any) -> str:
    model = script(*["Done."] * 8)
    agent: Any = create_agent(model, middleware=[as_middleware(answer, "wrap_model_call")])
    for user in Account("farid"), Account("greta"):
        sent = {}
        for way, hook in (
            ("ainvoke", "async def awrap_model_call"),
            ("invoke", "def wrap_model_call"),
        ):
            try:
                run = ask(agent, user, is_async=way == "ainvoke")
            except Raised as raised:
                if isinstance(raised.error, NotImplementedError) and not learners_line(
                    raised.error
                ):
                    hint = _("It raises under {way}, for want of the method `{hook}`.")
                    raise Mistake(hint.format(way=way, hook=hook)) from None
                raise
            require(
                run.model_calls and run.model_saw(user.user_id),
                _(
                    "Under {way} the model was not told of {user}. "
                    "Give handler the changed request."
                ),
                way=way,
                user=user.user_id,
            )
            sent[way] = [message.text for step in run.model_calls for message in step.messages]
        require(
            sent["ainvoke"] == sent["invoke"],
            _(
                "Under invoke the model was sent {invoke}, and under ainvoke {ainvoke}. "
                "Make them alike."
            ),
            **sent,
        )
    return _(
        "For two users, the model was sent the same under invoke and ainvoke, with the user in it."
    )


CHECKS = {"frozen_context": frozen_context, "async_middleware": async_middleware}
