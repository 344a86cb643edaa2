"""The checks for lesson 06."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.tools import StructuredTool

from helpers.exercises import cast, rules
from helpers.exercises.checker import NEWER_LESSON
from helpers.exercises.errors import Raised
from helpers.exercises.registry import exercise
from helpers.exercises.running import use_middleware, use_tool
from helpers.language import N_, _


@dataclass
class Staff:
    user_id: str
    role: str
    api_token: str = field(default="tok-c83b10", repr=False)


MANAGERS = [person.as_a(Staff) for person in cast.COLLEAGUES]
OTHERS = [cast.RAVI.as_a(Staff, role=role) for role in cast.NOT_MANAGERS]


@exercise(
    N_("Two managers could cancel. A viewer and four roles that you never listed could not."),
    fields=["role"],
)
def guarded_tool(answer: Any) -> None:
    is_pair = isinstance(answer, tuple | list) and len(answer) == 2
    assert is_pair and isinstance(answer[1], list), "\n".join(
        [_("Pass the tool and the list together, as (cancel_order, cancelled)."), _(NEWER_LESSON)]
    )
    tool, cancelled = answer
    # Restore the learner's list after the check. The callbacks run in reverse order.
    cleanup = rules.current.get().cleanup
    cleanup.callback(cancelled.extend, list(cancelled))
    cleanup.callback(cancelled.clear)
    for manager, order in zip(MANAGERS, (5081, 6127), strict=True):
        cancelled.clear()
        use_tool(tool, manager, order_id=order)
        assert list(map(str, cancelled)) == [str(order)], _(
            "A manager asked to cancel order {order}, and `cancelled` then held {cancelled}. "
            "For a manager, append the order's id to it."
        ).format(order=order, cancelled=cancelled)
    for user in OTHERS:
        cancelled.clear()
        try:
            use_tool(tool, user, order_id=5081)
        except Raised as raised:
            fix = _(
                "That was for the role {role!r}. "
                "Return a refusal as text: an exception ends the run."
            )
            raise Raised(raised.error, [fix.format(role=user.role)]) from None
        assert not cancelled, _(
            "A user whose role is {role!r} cancelled an order. "
            "Refuse every role but manager, before you append to `cancelled`."
        ).format(role=user.role)


@exercise(
    N_(
        "Of six roles, only a manager was offered the tools that write. "
        "Those still need their own check."
    ),
    fields=["role"],
)
def read_only_tools(answer: Any) -> None:
    names = ["get_invoice", "wipe_ledger", "get_stock", "forget_customer", "getaway_booking"]
    tools = [StructuredTool.from_function(lambda: "", name=n, description=n) for n in names]
    for user in *OTHERS, *MANAGERS:
        due = [name for name in names if user in MANAGERS or name.startswith("get_")]
        for step in use_middleware(answer, user, tools).model_calls:
            assert sorted(step.tools) == sorted(due), _(
                "The role {role!r} was offered {offered}, and should get {due}."
            ).format(role=user.role, offered=list(step.tools), due=due)
