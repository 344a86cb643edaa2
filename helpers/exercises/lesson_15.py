"""The checks for lesson 15."""

from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.privacy import name_of
from helpers.exercises.registry import exercise
from helpers.exercises.running import use_tool
from helpers.exercises.schemas import accepted, fields_of
from helpers.exercises.shapes import called
from helpers.language import N_, _


@dataclass(frozen=True)
class Worker:
    tenant_id: str
    user_id: str


@exercise(
    N_("Users with similar ids each got their own payslips, and asking again used the cache."),
    fields=["tenant_id", "user_id"],
)
def cache_key(answer: Any) -> None:
    fetched: list[tuple[str, str, str]] = []

    def payslip(*arguments: str) -> str:
        return f"payslip <{'|'.join(arguments)}>"

    def fetch(tenant_id: str, user_id: str, month: str) -> str:
        fetched.append((tenant_id, user_id, month))
        return payslip(tenant_id, user_id, month)

    tool = called(answer, fetch)
    requests = [(person.as_a(Worker), "March") for person in cast.EVERYONE]
    requests.append((cast.RAVI.as_a(Worker), "April"))
    for worker, month in [*requests, *requests[:2]]:
        result = use_tool(tool, worker, month=month)
        assert payslip(worker.tenant_id, worker.user_id, month) in result, _(
            "The user {user} asked for {month}, and got {result!r}. Make the key a tuple of all "
            "that fetch is given."
        ).format(user=name_of(worker), month=month, result=result)
    assert len(fetched) == len(requests), _(
        "fetch was called again for a payslip that it had already given. Keep the cache."
    )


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
                "does not freeze that. If you declare a tuple, a Pydantic model turns the list "
                "into one. A dataclass converts nothing."
            ).format(name=name, kind=type(before).__name__)
            with suppress(Exception):  # Any kind of exception counts as a refusal.
                setattr(
                    grant, name, before[:1] * 2 if isinstance(before, str | tuple) else frozenset()
                )
            assert getattr(grant, name) is before, _(
                "A tool could assign to {name}. Freeze the whole class."
            ).format(name=name)
