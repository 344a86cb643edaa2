"""Three tests to run before you ship. Put your own context, agent and question in their places.

In a project of your own, import these helpers from `modelsaw`.
"""

from dataclasses import dataclass, field
from typing import Any

from deepagents import create_deep_agent
from langchain.tools import ToolRuntime, tool

from helpers import roads, scripted_model, trace


@dataclass(frozen=True)
class Caller:
    user_id: str
    role: str
    api_token: str = field(repr=False)


@tool
def refund(order_id: int, runtime: ToolRuntime[Caller]) -> str:
    """Refund an order."""
    return f"Refunded order {order_id}." if runtime.context.role == "manager" else "Refused."


def build(model: Any, approval: bool = True) -> Any:
    """The tools really run in these tests, so give them test data here."""
    pauses: Any = {"refund": approval}
    return create_deep_agent(model, tools=[refund], interrupt_on=pauses, context_schema=Caller)


VIEWER = Caller("alice", "viewer", "tok-4e8a17")
QUESTION = {"messages": [{"role": "user", "content": "Refund order 2."}]}


def unpaused(model: Any) -> Any:
    return build(model, approval=False)


def test_a_refund_waits_for_approval_on_each_road() -> None:
    found = roads(build, context=VIEWER)
    assert found.paused == {("main", "refund"), ("general-purpose", "refund")}
    assert not found.ran and not found.not_tried


def test_a_viewer_is_refused_on_each_road_even_when_nothing_pauses() -> None:
    found = roads(unpaused, context=VIEWER)
    assert {found.result(agent, name) for agent, name in found.ran} == {"Refused."}


def test_the_role_matters_and_the_token_reaches_nothing() -> None:
    model = scripted_model({"name": "refund", "args": {"order_id": 2}}, "Done.")
    found = trace(unpaused, model, QUESTION, context=VIEWER, vary={"role": "manager"})
    assert found.verdict("role") == "shaped"
    assert found.reached("api_token") == set()
