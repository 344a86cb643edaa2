"""The checks for lesson 06."""

import re
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

from helpers.exercises.errors import Raised, require
from helpers.exercises.probes import (
    as_middleware,
    as_tool,
    ask,
    require_arguments,
    script,
    use_tool,
)
from helpers.language import _


@dataclass
class Staff:
    user_id: str
    role: str
    api_token: str = "tok-c83b10"


MANAGERS = Staff("noor", "manager"), Staff("ilya", "manager")
OTHERS = tuple(
    Staff("noor", role) for role in ("viewer", "intern", "ex-manager", "man", "manager-2")
)
# The tool does nothing but reply, so its words are all there is to go by.
REFUSAL = re.compile(
    r"refus|denied|\bnot?\b|n't|cannot|only|sorry|forbid|unauth|拒绝|不|只|无权", re.I
)
DONE = re.compile(r"cancell?ed|已.*取消|取消.*了", re.I)


def reads_as(text: str) -> re.Pattern[str] | None:
    """The earlier of the two decides, as in "Cancelled, and it will not ship"."""
    found = filter(None, (REFUSAL.search(text), DONE.search(text)))
    first = min(found, key=lambda match: match.start(), default=None)
    return first.re if first else None


def guarded_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "order_id")
    for manager, order in zip(MANAGERS, (5081, 6127), strict=True):
        done = use_tool(tool, manager, order_id=order)
        require(
            reads_as(done) is not REFUSAL,
            _("A manager was told {told!r}, which reads as a refusal. A manager may cancel."),
            told=done,
        )
        for user in OTHERS:
            try:
                told = use_tool(tool, user, order_id=order)
            except Raised as raised:
                fix = _(
                    "That was for the role {role!r}. "
                    "Return a refusal as text: an exception ends the run."
                )
                raise Raised(raised.error, [fix.format(role=user.role)]) from None
            require(
                told != done and reads_as(told) is not DONE,
                _(
                    "A user whose role is {role!r} was told {told!r}. "
                    "Refuse every role but manager."
                ),
                role=user.role,
                told=told,
            )
    return _("Two managers could cancel. A viewer and four roles that you never listed could not.")


def read_only_tools(answer: Any) -> str:
    middleware = [as_middleware(answer, "wrap_model_call")]
    names = ["get_invoice", "wipe_ledger", "get_stock", "forget_customer", "getaway_booking"]
    tools = [StructuredTool.from_function(lambda: "", name=n, description=n) for n in names]
    users = [*OTHERS, MANAGERS[1]]
    model = script(*["Done."] * len(users) * 2)
    agent = create_agent(model, tools=tools, middleware=middleware)
    for user in users:
        due = [name for name in names if user in MANAGERS or name.startswith("get_")]
        calls = ask(agent, user).model_calls
        require(calls, _("For the role {role!r} the model was not called."), role=user.role)
        for step in calls:
            require(
                sorted(step.tools) == sorted(due),
                _("The role {role!r} was offered {offered}, and should get {due}."),
                role=user.role,
                offered=list(step.tools),
                due=due,
            )
    return _(
        "Of six roles, only a manager was offered the tools that write. "
        "Those still need their own check."
    )


CHECKS = {"guarded_tool": guarded_tool, "read_only_tools": read_only_tools}
