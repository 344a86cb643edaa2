"""The agents that the benchmarks run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deepagents import SubAgent, create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.tools import ToolRuntime, tool

from helpers import offline_model, watch

QUESTION = "Ask the clerk which city I am in."


@dataclass
class Caller:
    city: str = "Lisbon"
    user_id: str = "user-123"


@tool
def get_city(runtime: ToolRuntime[Caller]) -> str:
    """Get the user's city."""
    return runtime.context.city


def tool_agent(model: Any = None) -> Any:
    return create_agent(model or offline_model(), tools=[get_city], context_schema=Caller)


def deep_agent(model: Any = None) -> Any:
    clerk = SubAgent(name="clerk", description="Knows.", system_prompt="Help.", tools=[get_city])
    return create_deep_agent(model or offline_model(), subagents=[clerk], context_schema=Caller)


@dataclass
class Guest(Caller):
    hotel: str = "Casa do Largo"
    language: str = "Portuguese"
    booking_token: str = field(default="bk-51f0c9d27e", repr=False)


@dynamic_prompt
def greeting(request: ModelRequest[Guest]) -> str:
    guest = request.runtime.context
    return f"You are the concierge of {guest.hotel}. Answer briefly, in {guest.language}."


@tool
def list_sights(runtime: ToolRuntime[Guest]) -> list[dict[str, Any]]:
    """List the sights of the city that the guest is in."""
    return [{"name": f"Sight {n} of {runtime.context.city}", "metres": 90 * n} for n in range(20)]


@tool
def book_table(restaurant: str, people: int) -> str:
    """Book a table."""
    return f"Booked {restaurant} for {people}."


def concierge(model: Any = None) -> Any:
    """An agent of a usual size: a dynamic prompt, two tools, five fields and a secret."""
    tools = [list_sights, book_table]
    return create_agent(
        model or offline_model(), tools, middleware=[greeting], context_schema=Guest
    )


# Each agent's build and context, by its name.
AGENTS: dict[str, tuple[Callable[..., Any], Caller]] = {
    "tool agent": (tool_agent, Caller()),
    "deep agent": (deep_agent, Caller()),
    "concierge": (concierge, Guest()),
}


def invoke(agent: Any, history: int = 0, context: Caller | None = None) -> None:
    earlier = [("ai" if n % 2 else "user", f"Line {n} of a long talk.") for n in range(history)]
    agent.invoke({"messages": [*earlier, ("user", QUESTION)]}, context=context or Caller())


def watched(job: Callable[[], object], drawn: bool = True) -> None:
    with watch() as run:
        job()
    if drawn:
        run._repr_html_()
