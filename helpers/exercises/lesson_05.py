"""The checks for lesson 05."""

from dataclasses import dataclass
from typing import Any

from langgraph.store.memory import InMemoryStore

from helpers.exercises.probes import ONE_PART_EACH, as_tool, require, require_arguments, use_tool


@dataclass
class Traveller:
    user_id: str
    api_token: str


PRIYA, TOMAS = Traveller("priya", "tok-aa0192"), Traveller("tomas", "tok-bb7735")


def wish_list(answer: Any) -> str:
    tool, store = as_tool(answer), InMemoryStore()
    require_arguments(tool, "city")
    use_tool(tool, PRIYA, store, city="Tbilisi")
    require(
        "Tbilisi" not in use_tool(tool, TOMAS, store, city="Cusco"),
        "One user was shown another's wish. Put runtime.context.user_id in the namespace.",
    )
    require(
        PRIYA.api_token not in str(store.list_namespaces()),
        "The token is now written in the store. Name the namespace by user_id.",
    )
    require(
        "Tbilisi" not in use_tool(tool, Traveller("pri", "-"), store, city="Nuuk"), ONE_PART_EACH
    )
    again = use_tool(tool, PRIYA, store, city="Hobart")
    require(
        "Tbilisi" in again and "Hobart" in again and store.list_namespaces(),
        "A user's second call should list both of their cities, from runtime.store.",
    )
    return "Each user's list grew from one call to the next, and neither saw the other's."


def from_configurable(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool)
    for user in PRIYA, TOMAS:
        result = use_tool(tool, user)
        require(
            f"/bookings/{user.user_id}" in result,
            f"The context held {user.user_id}, and your tool returned {result!r}. "
            "Nothing is in config any more: read runtime.context.",
        )
    return "The tool works from the context alone, with nothing in configurable."


CHECKS = {"wish_list": wish_list, "from_configurable": from_configurable}
