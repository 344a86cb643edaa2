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


def build(model: Any) -> Any:
    """The tools named in `may_run` really run in these tests, so give them test data here."""
    pauses: Any = {"refund": True}
    return create_deep_agent(model, tools=[refund], interrupt_on=pauses, context_schema=Caller)


VIEWER = Caller("alice", "viewer", "tok-4e8a17")
QUESTION = {"messages": [{"role": "user", "content": "Refund order 2."}]}


def test_a_refund_waits_for_approval_in_every_agent() -> None:
    roads(build, context=VIEWER).assert_needs_approval("refund")


def test_a_viewer_is_refused_in_every_agent_even_when_nothing_pauses() -> None:
    def without_approval(model: Any) -> Any:
        return create_deep_agent(model, tools=[refund], context_schema=Caller)

    found = roads(without_approval, context=VIEWER, may_run=["refund"])
    assert {found.result(agent, name) for agent, name in found.ran} == {"Refused."}


def test_the_role_matters_and_the_token_reaches_nothing() -> None:
    model = scripted_model({"name": "refund", "args": {"order_id": 2}}, "Done.")
    found = trace(
        build,
        model,
        QUESTION,
        context=VIEWER,
        may_run=["refund"],
        approve=True,
        vary={"role": "manager"},
    )
    assert found.verdict("role") == "shaped"
    found.assert_no_effect("api_token")
