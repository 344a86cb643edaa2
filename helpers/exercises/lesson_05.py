"""The checks for lesson 05."""

from dataclasses import dataclass, field, replace
from typing import Any

from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from helpers.exercises import cast
from helpers.exercises.privacy import assert_each_reads_only_their_own, assert_no_leak
from helpers.exercises.registry import exercise
from helpers.exercises.running import use_tool
from helpers.exercises.shapes import schema_of
from helpers.language import N_, _


@dataclass
class Traveller:
    user_id: str
    api_token: str = field(repr=False)


USERS = [
    person.as_a(Traveller, api_token=f"tok-aa019{number}")
    for number, person in enumerate(cast.ONE_TENANT)
]


@exercise(
    N_("Users with similar ids each kept their own list, and nobody's wish affected another user."),
    fields=["user_id"],
)
def wish_list(answer: Any) -> None:
    user, store = USERS[0], InMemoryStore()
    use_tool(answer, user, store, city="Tbilisi")
    assert store.list_namespaces(), _("Nothing was written to runtime.store.")
    assert user.api_token not in str(store.search(())), _(
        "The token is now written in the store. Name the namespace by user_id."
    )
    again = use_tool(answer, replace(user, api_token="tok-renewed"), store, city="Hobart")
    assert "tbilisi" in again.lower() and "hobart" in again.lower(), _(
        "A user's second call should list both of their cities, and it gave {shown!r}."
    ).format(shown=again)
    assert_each_reads_only_their_own(
        USERS,
        save=lambda user, text: use_tool(answer, user, store, city=text),
        read=lambda user: use_tool(answer, user, store, city="Cusco"),
        advice=_(
            "Make the namespace a tuple with user_id as one whole part, and search only that."
        ),
    )
    assert_no_leak(
        lambda model, users: create_agent(model, [answer], store=InMemoryStore()),
        USERS[:2],
        may_run=[answer.name],
        schema=schema_of(answer),
    )


@exercise(
    N_("Two users each got their own page, though configurable named somebody else."),
    fields=["user_id"],
)
def from_configurable(answer: Any) -> None:
    for user in USERS[:2]:
        result = use_tool(answer, user)
        assert f"/bookings/{user.user_id}" in result and cast.IMPOSTOR.user_id not in result, _(
            "The context's user was {user}, and config named {other}. Your tool returned "
            "{result!r}. Take the user from runtime.context only."
        ).format(user=user.user_id, other=cast.IMPOSTOR.user_id, result=result)
