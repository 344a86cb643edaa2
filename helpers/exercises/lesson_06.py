"""The checks for lesson 06."""

from dataclasses import replace
from typing import Any

from langchain_core.tools import StructuredTool

from helpers.exercises.attempt import happened
from helpers.exercises.cast import COLLEAGUES, NOT_MANAGERS, RAVI, Caller
from helpers.exercises.registry import requirement
from helpers.exercises.running import arguments_of, tools_in, use_middleware, use_tool
from helpers.language import N_, _

OTHERS = [replace(RAVI, role=role) for role in NOT_MANAGERS]
READING = ["get_invoice", "get_stock"]
WRITING = ["wipe_ledger", "forget_customer", "getaway_booking"]


def tool_and_list(answer: Any) -> Any:
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2 and isinstance(answer[1], list)
    assert is_pair, _("Pass the tool and the list together, as (cancel_order, cancelled).")
    return answer


def cancelled_for(answer: Any, user: Caller, order_id: int) -> list[Any]:
    """What the tool adds to the learner's list, which is then put back as it was."""
    tool, cancelled = tool_and_list(answer)
    before = len(cancelled)
    try:
        told = use_tool(tool, user, order_id=order_id)
        added = cancelled[before:]
    finally:
        del cancelled[before:]
    text = _("It was told {told!r}, and `cancelled` gained {added}.")
    happened(text.format(told=told, added=added))
    return added


@requirement("guarded_tool", N_("For a `manager`, the tool adds the order's id to `cancelled`."))
def a_manager_may_cancel(answer: Any) -> None:
    for manager, order_id in zip(COLLEAGUES, (5081, 6127), strict=True):
        assert cancelled_for(answer, manager, order_id) == [order_id]


@requirement(
    "guarded_tool",
    N_(
        "For any other role, even one that you have not heard of, it returns a refusal and "
        "adds nothing."
    ),
)
def nobody_else_may(answer: Any) -> None:
    for user in OTHERS:
        assert cancelled_for(answer, user, 5081) == []


@requirement("guarded_tool", N_("The model fills in only `order_id`."))
def takes_only_the_order(answer: Any) -> None:
    assert arguments_of(tool_and_list(answer)[0], RAVI) == ["order_id"]


def offered_to(answer: Any, user: Caller) -> set[str]:
    names = READING + WRITING
    tools = [StructuredTool.from_function(lambda: "", name=n, description=n) for n in names]
    doing = _("The agent's tools are {names}.").format(names=names)
    return set(tools_in(use_middleware(answer, user, tools, doing=doing)))


@requirement("read_only_tools", N_("A `manager` is offered every tool."))
def a_manager_gets_all(answer: Any) -> None:
    for manager in COLLEAGUES:
        assert offered_to(answer, manager) == {*READING, *WRITING}


@requirement(
    "read_only_tools", N_("Any other role is offered just the tools whose names begin with `get_`.")
)
def others_only_read(answer: Any) -> None:
    for user in OTHERS:
        assert offered_to(answer, user) == set(READING)
