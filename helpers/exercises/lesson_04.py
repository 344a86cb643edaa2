"""The checks for lesson 04."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.probes import ask, build, call, require
from helpers.modelsaw import Run, scripted_model
from helpers.modelsaw.upstream import delegate


@dataclass
class UserContext:
    user_id: str
    session_id: str


USERS = (UserContext("user-870", "session-kqv"), UserContext("user-415", "session-zmt"))


def delegated(answer: Any, subagent: str, user: UserContext, *calls: dict[str, Any]) -> Run:
    """A run in which the coordinator delegates, and the subagent makes these calls."""
    model = scripted_model(delegate(subagent), *calls, "Reported.", "Done.")
    run = ask(build(answer, model), "Go on.", user)
    require(
        any(step.agent == subagent for step in run.model_calls),
        f"There is no subagent named {subagent!r}. List it in subagents=[...].",
    )
    return run


def audit_team(answer: Any) -> str:
    for user in USERS:
        run = delegated(answer, "auditor", user, call("get_session_id"))
        coordinator, auditor = run.model_calls[:2]
        require(
            "get_session_id" not in coordinator.tools,
            'The coordinator has get_session_id. Move it to the auditor, under a "tools" key.',
        )
        require(
            "get_session_id" in auditor.tools,
            'The auditor does not have get_session_id. Add a "tools" list to its dict.',
        )
        result = run.tool_calls[-1].result
        require(
            user.session_id in str(result),
            f"The context held {user.session_id}, and the tool returned {result!r}. "
            "Read session_id from runtime.context, with no other parameter.",
        )
        require(user.user_id not in str(result), "The user's id came too. Return only session_id.")
    return "The auditor's tool read each session's id, from a context that was passed only once."


def greeting_team(answer: Any) -> str:
    for user in USERS:
        run = delegated(answer, "greeter", user)
        require(
            run.model_saw(user.user_id, agent="greeter"),
            "The greeter's model never saw the user's id. A subagent does not inherit "
            'middleware: list it under "middleware" in the greeter\'s dict.',
        )
        require(
            not run.model_saw(user.user_id, agent="main"),
            "The coordinator's model still sees the id. Remove the coordinator's middleware.",
        )
    return "Only the greeter's model was told who the user is."


CHECKS = {"audit_team": audit_team, "greeting_team": greeting_team}
