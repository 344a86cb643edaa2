"""The checks for lesson 05."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.comparing import text_differs
from helpers.exercises.errors import require
from helpers.exercises.probes import as_tool, changes_with, require_arguments, use_tool
from helpers.language import _


@dataclass
class Traveller:
    user_id: str
    api_token: str


PRIYA, TOMAS = Traveller("priya", "tok-aa0192"), Traveller("tomas", "tok-bb7735")


def wish_list(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "city")
    use_tool(tool, PRIYA, store := InMemoryStore(), city="Tbilisi")
    require(store.list_namespaces(), _("Nothing was written to runtime.store."))
    require(
        PRIYA.api_token not in str([store.search(each) for each in store.list_namespaces()]),
        _("The token is now written in the store. Name the namespace by user_id."),
    )

    def told(user: Traveller, after_priya: bool) -> str:
        fresh = InMemoryStore()
        if after_priya:
            use_tool(tool, PRIYA, fresh, city="Tbilisi")
        return use_tool(tool, user, fresh, city="Cusco")

    for other in TOMAS, replace(TOMAS, user_id="pri"), replace(TOMAS, user_id="priya-2"):
        require(
            not text_differs(partial(told, other, False), partial(told, other, True)),
            _(
                "After priya made a wish, {user} was told {shown!r}. Hers was stored under "
                "{namespace}. Give each user a namespace, a tuple with user_id as one whole "
                "part, and search only that."
            ),
            user=other.user_id,
            shown=told(other, True),
            namespace=store.list_namespaces()[0],
        )
    again = use_tool(tool, replace(PRIYA, api_token="tok-renewed"), store, city="Hobart")
    require(
        "tbilisi" in again.lower() and "hobart" in again.lower(),
        _("A user's second call should list both of their cities, and it gave {shown!r}."),
        shown=again,
    )
    return _("One user's list grew, and her wish changed nothing that three other users were told.")


def from_configurable(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool)
    for user in PRIYA, TOMAS:
        result = use_tool(tool, user)
        require(
            f"/bookings/{user.user_id}" in result,
            _(
                "The context's user was {user}, and config named nobody. "
                "Your tool returned {result!r}."
            ),
            user=user.user_id,
            result=result,
        )
        require(
            not changes_with(tool, user, api_token="key-renewed"),
            _(
                "The result changes with the token, so the model would learn of it. "
                "Use only user_id."
            ),
        )
    return _("Two users each got their own page, with no user_id in configurable.")


CHECKS = {"wish_list": wish_list, "from_configurable": from_configurable}
