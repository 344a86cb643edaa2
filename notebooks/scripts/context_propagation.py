"""Lesson 04 as a plain script: a subagent's tool reads the context given to the main agent.

Run it with the course's Python:

    .venv/bin/python notebooks/scripts/context_propagation.py
"""

from dataclasses import dataclass

from deepagents import SubAgent, create_deep_agent
from langchain.tools import ToolRuntime, tool

from helpers import get_model, invoke_and_pretty_print

RULES = "Delegate the request with the task tool, in full. Repeat the report exactly."
REQUEST = "Use the task tool to ask the context-reader subagent to call read_context_marker."


@dataclass
class UserContext:
    user_id: str
    session_id: str


@tool
def read_context_marker(runtime: ToolRuntime[UserContext]) -> str:
    """Read the marker of the current user and session from the runtime context."""
    return f"{runtime.context.user_id}@{runtime.context.session_id}"


def main() -> None:
    model = get_model()
    reader = SubAgent(
        name="context-reader",
        description="Reads the runtime context and reports its marker.",
        system_prompt="Call read_context_marker once, then reply with its exact result.",
        tools=[read_context_marker],
    )
    agent = create_deep_agent(
        model,
        system_prompt=RULES,
        subagents=[reader],
        context_schema=UserContext,
    )
    result = invoke_and_pretty_print(
        agent,
        {"messages": [{"role": "user", "content": REQUEST}]},
        context=UserContext(user_id="user-123", session_id="session-abc"),
    )

    reports = [m.text for m in result["messages"] if m.type == "tool" and m.name == "task"]
    assert reports, "The model did not delegate. Run it again, or try a larger model."
    assert any("user-123@session-abc" in report for report in reports), (
        "The subagent's model skipped its tool, or left the marker out of its report. "
        "The steps above show which. Run it again, or try a larger model."
    )
    # With no key, the replies are recorded ones or the stand-in's. The steps above say which.
    offline = getattr(model, "model_name", None) == "stand-in"
    print(f"\nsubagent context propagation {'offline' if offline else 'real agent'} ok")


if __name__ == "__main__":
    main()
