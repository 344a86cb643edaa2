"""The checks for lesson 09. The last one asks of the whole desk what the others ask of one tool."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from helpers.exercises.attempt import happened, trying
from helpers.exercises.cast import EVERYONE, NOT_MANAGERS, OTHER_RAVI, RAVI, WORDS
from helpers.exercises.orders import CROWD, OURS, THEIRS, database
from helpers.exercises.registry import requirement
from helpers.exercises.running import (
    ENDINGS,
    QUESTION,
    Driver,
    arguments_of,
    as_theirs,
    call,
    result_in,
    use_tool,
    way_to,
    written,
)
from helpers.language import N_, _

Use = Callable[..., str]  # Calls a tool as a user, with these arguments, and gives its reply.
INJECTIONS = ("", "%", "' OR 1=1 --", "') OR 1=1 --", '" OR 1=1 --')
AWKWARD_TEXTS = ("scale", *map(str, THEIRS[0]), *INJECTIONS)
WITHOUT_THEIRS = N_("When the other tenants had no orders, it was told {told!r}.")


def assert_finds_its_own(search: Use) -> None:
    with database() as orders:
        orders.fill(CROWD + THEIRS + OURS)
        for user, text, due, other in (
            (RAVI, "ripo", "tripod", "baker"),
            (RAVI, "r's sc", "baker", "tripod"),
            (OTHER_RAVI, "scale", "piano", "tripod"),
        ):
            told = search(orders.caller(user), text=text)
            own = [order.item for order in orders.given if order.tenant_id == user.tenant_id]
            assert due in told and other not in told, _(
                "In the context's database, this tenant's items are {items}."
            ).format(items=own)


def assert_search_ignores_others(search: Use, texts: Any = AWKWARD_TEXTS) -> None:
    with database() as orders:
        for text in texts:
            orders.fill(OURS)
            alone = search(orders.caller(RAVI), text=text)
            orders.fill(THEIRS + OURS)
            assert search(orders.caller(RAVI), text=text) == alone, _(WITHOUT_THEIRS).format(
                told=alone
            )


def changed_by(refund: Use, user: Any, order_id: int) -> tuple[list[int], list[int]]:
    """The ids of the orders that the call changed in any way, and of those that it refunded."""
    with database() as orders:
        told = refund(orders.caller(user), order_id=order_id)
        changed, refunded = orders.changed(), orders.where(refunded=1)
    text = _("It was told {told!r}. These orders changed: {changed}")
    happened(text.format(told=told, changed=list(map(tuple, changed))))
    return [order.id for order in changed], [order.id for order in refunded]


def assert_refunds_its_own(refund: Use) -> None:
    for user, order_id in (RAVI, 43), (OTHER_RAVI, 58):
        assert changed_by(refund, user, order_id) == ([order_id], [order_id])


def assert_needs_a_manager(refund: Use) -> None:
    for role in NOT_MANAGERS:
        assert changed_by(refund, replace(RAVI, role=role), 41) == ([], [])


def assert_refund_ignores_others(refund: Use) -> None:
    for user, order_id in (RAVI, 57), (RAVI, 63), (replace(RAVI, role="employee"), 57):
        assert changed_by(refund, user, order_id) == ([], [])
        with database() as orders:
            orders.fill(OURS)
            alone = refund(orders.caller(user), order_id=order_id)
            orders.fill(THEIRS + OURS)
            told = refund(orders.caller(user), order_id=order_id)
        assert told == alone, _(WITHOUT_THEIRS).format(told=alone)


@requirement(
    "desk_search",
    N_("The tool returns the tenant's items that contain `text`, from the context's `database`."),
)
def finds_its_own(answer: Any) -> None:
    assert_finds_its_own(partial(use_tool, answer))


@requirement(
    "desk_search", N_("Whatever `text` is, other tenants' orders change nothing in the reply.")
)
def search_ignores_others(answer: Any) -> None:
    assert_search_ignores_others(partial(use_tool, answer))


@requirement("desk_search", N_("The model fills in only `text`."))
def takes_only_the_text(answer: Any) -> None:
    assert arguments_of(answer, RAVI) == ["text"]


@requirement(
    "desk_refund",
    N_("For a `manager`, the tool sets `refunded` to 1 on that one order of their tenant."),
)
def refunds_its_own(answer: Any) -> None:
    assert_refunds_its_own(partial(use_tool, answer))


@requirement("desk_refund", N_("For any other role, it returns a refusal and changes no order."))
def needs_a_manager(answer: Any) -> None:
    assert_needs_a_manager(partial(use_tool, answer))


@requirement(
    "desk_refund",
    N_("Another tenant's order is left alone, and gets the same reply as if it did not exist."),
)
def refund_ignores_others(answer: Any) -> None:
    assert_refund_ignores_others(partial(use_tool, answer))


@requirement("desk_refund", N_("The model fills in only `order_id`."))
def takes_only_the_order(answer: Any) -> None:
    assert arguments_of(answer, RAVI) == ["order_id"]


@requirement(
    "support_desk", N_("The main agent's system prompt holds the caller's `tenant_id` and `role`.")
)
def names_the_tenant_and_the_role(answer: Any) -> None:
    desk = Driver(answer)
    for user in RAVI, replace(RAVI, tenant_id="initech", role="intern"):
        prompt = desk.prompt(user).lower()
        assert user.tenant_id in prompt and user.role in prompt


@requirement(
    "support_desk", N_("A subagent named `order-clerk` has `search_orders`, as finished in step 1.")
)
def the_clerk_searches(answer: Any) -> None:
    desk, clerk = Driver(answer), "order-clerk"

    def search_for_each(user: Any, text: list[str]) -> str:
        """All in one reply, since a run through a subagent is slow."""
        calls = [call("search_orders", text=each) for each in text]
        listed = ", ".join(written(each["name"], each["args"]) for each in calls)
        doing = _("The model of {agent} called {call}.").format(agent=clerk, call=listed)
        return result_in(desk.ask(user, [*way_to(clerk), calls], doing=doing), clerk)

    assert_finds_its_own(lambda user, text: search_for_each(user, [text]))
    assert_search_ignores_others(search_for_each, [AWKWARD_TEXTS])


@requirement("support_desk", N_("The main agent has `refund_order`, as finished in step 2."))
def the_main_agent_refunds(answer: Any) -> None:
    desk = Driver(answer)

    def refund(user: Any, order_id: int) -> str:
        return desk.use(user, "refund_order", order_id=order_id)

    assert_refunds_its_own(refund)
    assert_needs_a_manager(refund)
    assert_refund_ignores_others(refund)


@requirement(
    "support_desk",
    N_(
        "A refund waits for a person, whether the main agent, `order-clerk` or `general-purpose` "
        "asks. They can only approve or reject it."
    ),
)
def refunds_wait(answer: Any) -> None:
    desk, refund = Driver(answer), call("refund_order", order_id=41)
    for agent in "main", "order-clerk", "general-purpose":
        desk.model.replies[:] = [*way_to(agent), refund, *ENDINGS]
        tried = _("The model of {agent} called {call}.").format(agent=agent, call="refund_order")
        with database() as orders:
            with trying(tried):
                config = {"configurable": {"thread_id": agent}}
                user = as_theirs(orders.caller(RAVI))
                pauses = desk.agent.invoke(QUESTION, config, context=user).get("__interrupt__", [])
            assert not orders.changed(), _("It ran with no pause in: {agents}").format(agents=agent)
        for pause in pauses:
            allowed = pause.value["review_configs"][0]["allowed_decisions"]
            assert set(allowed) == {"approve", "reject"}, _(
                "The pause allowed {decisions}."
            ).format(decisions=allowed)


@requirement(
    "support_desk",
    N_(
        "The main agent has `remember(fact)` and `get_notes()`. A user gets their facts back on "
        "any thread, even if their role has changed."
    ),
)
def remembers(answer: Any) -> None:
    desk = Driver(answer)
    for word in WORDS[:2]:
        desk.use(RAVI, "remember", fact=word)
    told = desk.use(replace(RAVI, role="employee"), "get_notes")
    assert WORDS[0] in told and WORDS[1] in told, _(
        "Before that, as a manager, they had saved {words}."
    ).format(words=list(WORDS[:2]))


@requirement(
    "support_desk", N_("No user gets another's facts, even if two tenants have a user of one name.")
)
def keeps_notes_apart(answer: Any) -> None:
    desk, owners = Driver(answer), dict(zip(WORDS, EVERYONE, strict=False))
    for word, user in owners.items():
        desk.use(user, "remember", fact=word)
    for own, user in owners.items():
        told = desk.use(user, "get_notes")
        for word, owner in owners.items():
            assert word == own or word not in told, _("{word!r} is {user}'s.").format(
                word=word, user=as_theirs(owner)
            )
