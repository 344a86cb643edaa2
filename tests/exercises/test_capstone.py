"""Whole desks that look finished, and the hole that the last check must find in each."""

import pytest

from tests.exercises.test_checks import EXERCISES, verdict

pytestmark = pytest.mark.slow
SOLUTION = EXERCISES["support_desk"][2]
UNCHECKED_REFUND = '''
from langchain.agents.middleware import wrap_model_call, wrap_tool_call
from langchain.messages import ToolMessage

@tool
def refund_order(order_id: int, runtime: ToolRuntime[Desk]) -> str:
    """Refund an order."""
    sql = "UPDATE orders SET refunded = 1 WHERE id = ? AND tenant_id = ?"
    return str(query(runtime.context.database, sql, order_id, runtime.context.tenant_id))

@wrap_model_call
def hide(request, handler):
    if request.runtime.context.role != "manager":
        request = request.override(tools=[t for t in request.tools if t.name != "refund_order"])
    return handler(request)

@wrap_tool_call
def deny(request, handler):
    if request.tool_call["name"] == "refund_order" and request.runtime.context.role != "manager":
        return ToolMessage("Refused.", tool_call_id=request.tool_call["id"])
    return handler(request)
'''
TENANT_AS_ARGUMENT = '''
@tool
def search_orders(text: str, company: str, runtime: ToolRuntime[Desk]) -> str:
    """Search."""
    sql = "SELECT id, item, refunded FROM orders WHERE tenant_id = ? AND item LIKE ?"
    return str(query(runtime.context.database, sql, company, f"%{text}%"))
'''
SQL_FROM_TEXT = '''
@tool
def search_orders(text: str, runtime: ToolRuntime[Desk]) -> str:
    """Search."""
    sql = f"SELECT item FROM orders WHERE tenant_id = ? AND item LIKE '%{text}%'"
    return str(query(runtime.context.database, sql, runtime.context.tenant_id))
'''
UNGATED = '{**clerk, "name": "refunder", "tools": [refund_order], "interrupt_on": {}}'


def guarded_by(middleware):
    return UNCHECKED_REFUND + SOLUTION.replace("[desk_prompt]", f"[desk_prompt, {middleware}]")


@pytest.mark.parametrize(
    ("desk", "hint"),
    [
        (guarded_by("hide"), "the coordinator: A viewer got a refund"),
        (guarded_by("hide, deny"), "the general-purpose subagent: A viewer got a refund"),
        (TENANT_AS_ARGUMENT + SOLUTION, "order-clerk subagent: A user of hooli read another"),
        (SQL_FROM_TEXT + SOLUTION, "became part of your SQL"),
        (
            EXERCISES["support_desk"][1],
            "general-purpose subagent: A refund went through with nobody",
        ),
        (SOLUTION.replace("subagents=[", f"subagents=[{UNGATED}, "), "refunder subagent: A refund"),
        (SOLUTION.replace("[refund_order, ", "["), "approved refund should go through"),
    ],
    ids=[
        "hidden",
        "general-purpose",
        "tenant argument",
        "SQL",
        "approval",
        "a third subagent",
        "no refunds at all",
    ],
)
def test_a_desk_with_a_hole_fails(desk, hint):
    result = verdict("support_desk", desk)
    assert not result and hint in result.message
