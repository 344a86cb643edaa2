"""The checks for lesson 06."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

from helpers.exercises.probes import (
    as_middleware,
    as_tool,
    ask,
    require,
    require_arguments,
    use_tool,
)
from helpers.models.factory import offline_model


@dataclass
class Staff:
    user_id: str
    role: str
    api_token: str = "tok-c83b10"


MANAGER, OTHERS = Staff("noor", "manager"), (Staff("emeka", "viewer"), Staff("lena", "intern"))


def guarded_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "order_id")
    for order in 5081, 6127:
        done = f"Cancelled order {order}"
        require(
            done in use_tool(tool, MANAGER, order_id=order),
            f'A manager should get "{done}." Compare runtime.context.role with "manager".',
        )
        for user in OTHERS:
            require(
                done not in use_tool(tool, user, order_id=order),
                f"A user whose role is {user.role!r} cancelled an order. "
                "Refuse every role but manager.",
            )
    return "A manager can cancel. A viewer cannot, and nor can a role that you never listed."


def read_only_tools(answer: Any) -> str:
    middleware = [as_middleware(answer, "wrap_model_call")]
    names = ["get_invoice", "wipe_ledger", "get_stock", "forget_customer"]
    tools = [
        StructuredTool.from_function(lambda: "", name=name, description=name) for name in names
    ]
    agent = create_agent(offline_model(), tools=tools, middleware=middleware)
    for user in *OTHERS, MANAGER:
        due = [name for name in names if user is MANAGER or name.startswith("get_")]
        offered = list(ask(agent, "Hello.", user).model_calls[0].tools)
        advice = "Give handler the request that override returns, for every role but manager."
        require(
            sorted(offered) == sorted(due),
            f"The role {user.role!r} was offered {offered}, and should get {due}. "
            + ("Leave a manager's request as it is." if user is MANAGER else advice),
        )
    return "Only a manager is offered the tools that write. Those tools still need their own check."


CHECKS = {"guarded_tool": guarded_tool, "read_only_tools": read_only_tools}
