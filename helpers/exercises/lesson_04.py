"""The checks for lesson 04."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.attempt import happened
from helpers.exercises.registry import requirement
from helpers.exercises.running import Driver, call
from helpers.language import N_, _


@dataclass
class UserContext:
    user_id: str
    session_id: str


USERS = UserContext("ravi-7", "session-kqv"), UserContext("sofia-3", "session-zmt")


@requirement(
    "audit_team",
    N_("The `auditor` has the tool `get_session_id`, which returns the context's `session_id`."),
)
def the_auditor_reads_the_session(answer: Any) -> None:
    team = Driver(answer)
    for user in USERS:
        assert user.session_id in team.use(user, "get_session_id", agent="auditor")


@requirement("audit_team", N_("The main agent does not have that tool."))
def the_main_agent_does_not(answer: Any) -> None:
    team = Driver(answer)
    assert "get_session_id" not in team.offered(USERS[0])
    assert USERS[0].session_id not in team.use(USERS[0], "get_session_id")  # Hidden, it would run.


SHOPPERS: list[dict[str, Any]] = [
    {"language": "Finnish", "points": 731, "customer_id": "cust-qzv"},
    {"language": "Swahili", "points": 958, "customer_id": "cust-kxj"},
]


@requirement("three_ways", N_("The main agent's system prompt names the shopper's `language`."))
def names_the_language(answer: Any) -> None:
    shop = Driver(answer)
    for shopper in SHOPPERS:
        assert shopper["language"].lower() in shop.prompt(shopper).lower()


@requirement("three_ways", N_("That prompt also holds the sentence `You run a shop.`"))
def keeps_the_fixed_prompt(answer: Any) -> None:
    prompt = Driver(answer).prompt(SHOPPERS[0])
    assert _("You run a shop.") in prompt


@requirement(
    "three_ways",
    N_("The main agent has a tool `get_points`, which returns the shopper's `points`."),
)
def returns_the_points(answer: Any) -> None:
    shop = Driver(answer)
    for shopper in SHOPPERS:
        assert str(shopper["points"]) in shop.use(shopper, "get_points")


@requirement(
    "three_ways",
    N_(
        "A subagent named `clerk` has a tool `get_order_page`, which returns `/orders/` followed "
        "by the `customer_id`."
    ),
)
def returns_the_page(answer: Any) -> None:
    shop = Driver(answer)
    for shopper in SHOPPERS:
        told = shop.use(shopper, "get_order_page", agent="clerk")
        assert f"/orders/{shopper['customer_id']}" in told


@requirement(
    "three_ways", N_("Neither agent has the other's tool, and neither tool has an argument.")
)
def each_has_its_own_tool(answer: Any) -> None:
    shop = Driver(answer)
    for agent, own, other in (
        ("main", "get_points", "get_order_page"),
        ("clerk", "get_order_page", "get_points"),
    ):
        tools = shop.offered(SHOPPERS[0], agent)
        assert tools.get(own) == [] and other not in tools


@requirement(
    "three_ways", N_("A model is sent `points` or `customer_id` only by the tool that is for it.")
)
def sends_nothing_else(answer: Any) -> None:
    shop, shopper = Driver(answer), SHOPPERS[0]
    assert shopper["customer_id"] not in shop.use(shopper, "get_points")
    assert str(shopper["points"]) not in shop.use(shopper, "get_order_page", agent="clerk")
    run = shop.ask(shopper, [call("task", subagent_type="clerk", description="Go on.")])
    for name in "points", "customer_id":
        happened(_("No tool returned {name}, and a model was sent it.").format(name=name))
        assert not run.model_saw(shopper[name])
