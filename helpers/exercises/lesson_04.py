"""The checks for lesson 04."""

from dataclasses import dataclass, replace
from typing import Any

from helpers.exercises.errors import require
from helpers.exercises.trips import Guide
from helpers.language import _
from helpers.modelsaw.toolkit import RequestPart, request_text


@dataclass
class UserContext:
    user_id: str
    session_id: str


USERS = (UserContext("user-870", "session-kqv"), UserContext("user-415", "session-zmt"))
TOOL = "get_session_id"


def audit_team(answer: Any) -> str:
    guide = Guide(answer, USERS[0])
    auditor = guide.road("auditor")
    for road in guide.roads:
        require(
            road is auditor or TOOL not in road.tools,
            _('The agent {agent} has get_session_id. List it only under the auditor\'s "tools".'),
            agent=road.name,
        )
    require(
        TOOL in auditor.offered,
        _('The auditor does not have get_session_id. Add a "tools" list to its dict.'),
    )
    require(
        not auditor.tools[TOOL]["parameters"].get("properties"),
        _("get_session_id has a parameter that the model fills in. It needs only `runtime`."),
    )
    for user in USERS:
        result = guide.use(auditor, user, TOOL)
        require(
            user.session_id in result.lower(),
            _(
                "The context held {value}, and your tool returned {result!r}. "
                "Return the value from runtime.context."
            ),
            value=user.session_id,
            result=result,
        )
        require(
            guide.use(auditor, replace(user, user_id="guest-2"), TOOL) == result,
            _("The result changes with the user's id. Return only session_id."),
        )
    return _("The auditor's tool read two sessions' ids, and no other agent has that tool.")


def greeting_team(answer: Any) -> str:
    guide = Guide(answer, USERS[0])
    for user in USERS:
        calls = guide.go(guide.road("greeter"), user).caller.model_calls
        sent = [(call.agent, request_text(call)) for call in calls]
        require(
            any(
                user.user_id in request.get(RequestPart.SYSTEM_PROMPT, "").lower()
                for agent, request in sent
                if agent == "greeter"
            ),
            _(
                "The greeter's prompt did not hold the user's id, {user}. It needs a dynamic "
                'prompt of its own, under "middleware" in its dict.'
            ),
            user=user.user_id,
        )
        require(
            all(
                user.user_id not in str(request).lower()
                for agent, request in sent
                if agent == "main"
            ),
            _("The coordinator's model still sees the id. Only the greeter's should."),
        )
    return _(
        "For two users, the id was in the greeter's prompt, and in no request of the coordinator."
    )


CHECKS = {"audit_team": audit_team, "greeting_team": greeting_team}
