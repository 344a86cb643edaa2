"""The checks for lesson 07."""

from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.errors import Raised, learners_line
from helpers.exercises.registry import exercise
from helpers.exercises.running import (
    use_middleware,
)
from helpers.exercises.schemas import accepted, fields_of
from helpers.language import N_, _


@dataclass
class Account:
    user_id: str


@exercise(
    N_("Given a list, it held nothing that can grow, and assigning to each field was refused.")
)
def frozen_context(answer: Any) -> None:
    names = fields_of(answer)
    assert {"user_id", "regions"} <= set(names), _("Keep user_id and regions.")
    for user, regions in (cast.RAVI.user_id, ["emea", "apac"]), (cast.SOFIA.user_id, ["latam"]):
        accepted(answer, {"user_id": user, "regions": regions})
        grant = answer(user_id=user, regions=regions)
        assert grant.user_id == user and set(grant.regions) == set(regions), _(
            "The context did not keep the values that the caller gave."
        )
        for name in names:
            before = getattr(grant, name)
            assert not isinstance(before, MutableSequence | MutableSet | MutableMapping), _(
                "A tool could still add to {name}, which arrived as a {kind}. Freezing a class "
                "does not freeze that. Pydantic turns a list into a tuple if you declare one."
            ).format(name=name, kind=type(before).__name__)
            with suppress(Exception):  # Any refusal will do.
                setattr(
                    grant, name, before[:1] * 2 if isinstance(before, str | tuple) else frozenset()
                )
            assert getattr(grant, name) is before, _(
                "A tool could assign to {name}. Freeze the whole class."
            ).format(name=name)


@exercise(
    N_("For two users, the model was sent the same under invoke and ainvoke, with the user in it."),
    fields=["user_id"],
)
def async_middleware(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        user = person.as_a(Account)
        sent = {}
        for way, hook in (
            ("ainvoke", "async def awrap_model_call"),
            ("invoke", "def wrap_model_call"),
        ):
            try:
                # The exercise's own method replaces the prompt, so this agent has no fixed one.
                run = use_middleware(answer, user, fixed_prompt=None, is_async=way == "ainvoke")
            except Raised as raised:
                is_missing = isinstance(raised.error, NotImplementedError)
                assert not is_missing or learners_line(raised.error), _(
                    "It raises under {way}, because it has no method `{hook}`."
                ).format(way=way, hook=hook)
                raise
            assert run.model_saw(user.user_id), _(
                "Under {way} the model was not told of {user}. Give handler the changed request."
            ).format(way=way, user=user.user_id)
            sent[way] = [message.text for step in run.model_calls for message in step.messages]
        assert sent["ainvoke"] == sent["invoke"], _(
            "Under invoke the model was sent {invoke}, and under ainvoke {ainvoke}. "
            "Make them alike."
        ).format(**sent)
