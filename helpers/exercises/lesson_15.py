"""The checks for lesson 15."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.privacy import name_of
from helpers.exercises.registry import exercise
from helpers.exercises.running import use_tool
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
