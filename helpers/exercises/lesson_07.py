"""The check for lesson 07."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises.attempt import Raised, happened, trying
from helpers.exercises.cast import NOT_MANAGERS, RAVI, SOFIA, Caller
from helpers.exercises.registry import requirement
from helpers.exercises.running import QUESTION, as_theirs, call
from helpers.language import N_, _
from modelsaw import scripted_model

EMPLOYEE = Caller("ravi-72", "employee")
STILL_PAUSED: tuple[list[str], bool] = [], True


def after_a_click(answer: Any, asker: Caller, approver: Caller, *refusals: type) -> Any:
    """Whose accounts were closed, and whether the job is still paused."""
    closed = []

    @tool
    def close_account(runtime: ToolRuntime[Any]) -> str:
        """Close the user's account."""
        closed.append(runtime.context.user_id)
        return "Closed."

    pause = HumanInTheLoopMiddleware(
        {"close_account": {"allowed_decisions": ["approve", "reject"]}}
    )
    model = scripted_model(call("close_account"), "Done.")
    agent: Any = create_agent(
        model, [close_account], middleware=[pause], checkpointer=InMemorySaver()
    )
    thread = {"configurable": {"thread_id": "check"}}
    asker, approver = as_theirs(asker), as_theirs(approver)
    agent.invoke(QUESTION, thread, context=asker)
    tried = _("{asker} asked, and {approver} clicked Approve.")
    with suppress(*refusals), trying(tried.format(asker=asker, approver=approver)):
        answer(agent, thread, asker, approver)
    is_paused = bool(agent.get_state(thread).interrupts)
    ended = _("The job was resumed. These accounts were closed: {closed}").format(closed=closed)
    happened(_("The job stayed paused.") if is_paused else ended)
    return closed, is_paused


@requirement(
    "safe_resume",
    N_("When a `manager` approves another user's request, the asker's account is closed."),
)
def resumes_as_the_asker(answer: Any) -> None:
    for asker in EMPLOYEE, SOFIA:
        assert after_a_click(answer, asker, RAVI) == ([asker.user_id], False)


@requirement("safe_resume", N_("If the approver has any other role, the job stays paused."))
def needs_a_manager(answer: Any) -> None:
    for role in NOT_MANAGERS:
        assert after_a_click(answer, SOFIA, replace(RAVI, role=role), Raised) == STILL_PAUSED


@requirement(
    "safe_resume",
    N_("If the approver is the user who asked, it stays paused, even if their role has changed."),
)
def needs_somebody_else(answer: Any) -> None:
    for role in "manager", "employee":
        assert after_a_click(answer, replace(RAVI, role=role), RAVI, Raised) == STILL_PAUSED
