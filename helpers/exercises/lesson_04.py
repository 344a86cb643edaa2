"""The checks for lesson 04."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.registry import exercise
from helpers.exercises.subagents import Team
from helpers.language import N_, _
from modelsaw.survey import Agent


@dataclass
class UserContext:
    user_id: str
    session_id: str


USERS = (
    cast.RAVI.as_a(UserContext, session_id="session-kqv"),
    cast.SOFIA.as_a(UserContext, session_id="session-zmt"),
)
TOOL = "get_session_id"


@exercise(
    N_("The auditor's tool read two sessions' ids, and no other agent has that tool."),
    fields=["session_id"],
)
def audit_team(answer: Any) -> None:
    team = Team(answer, USERS[0])
    auditor = team.subagent("auditor")
    for agent in team.agents:
        assert agent is auditor or TOOL not in agent.tools, _(
            'The agent {agent} has get_session_id. List it only under the auditor\'s "tools".'
        ).format(agent=agent.name)
    assert TOOL in auditor.offered, _(
        'The auditor does not have get_session_id. Add a "tools" list to its dict.'
    )
    assert not auditor.tools[TOOL]["parameters"].get("properties"), _(
        "get_session_id has a parameter that the model fills in. It needs only `runtime`."
    )
    for user in USERS:
        result = team.use_tool(auditor, user, TOOL)
        assert user.session_id in result.lower(), _(
            "The context held {value}, and your tool returned {result!r}. "
            "Return the value from runtime.context."
        ).format(value=user.session_id, result=result)


@exercise(
    N_("For two users, the id was in the greeter's prompt, and in no request of the main agent."),
    fields=["user_id"],
)
def greeting_team(answer: Any) -> None:
    team = Team(answer, USERS[0])
    for user in USERS:
        run = team.ask(team.subagent("greeter"), user)
        requests = [step.messages for step in run.model_calls if step.agent == "greeter"]
        prompts = [each.text for messages in requests for each in messages if each.type == "system"]
        assert user.user_id in " ".join(prompts).lower(), _(
            "The greeter's prompt did not hold the user's id, {user}. It needs a dynamic "
            'prompt of its own, under "middleware" in its dict.'
        ).format(user=user.user_id)
        assert not run.model_saw(user.user_id, agent="main"), _(
            "The main agent's model still sees the id. Only the greeter's should."
        )


@dataclass
class Shopper:
    language: str
    points: int
    customer_id: str


SHOPPERS = Shopper("Finnish", 4830, "cust-7741"), Shopper("Swahili", 1275, "cust-2096")


@exercise(
    N_("For two shoppers, each of the three fields reached a model in its own way, and no other."),
    fields=["language", "points", "customer_id"],
)
def three_ways(answer: Any) -> None:
    team = Team(answer, SHOPPERS[0])
    for shopper in SHOPPERS:
        messages = team.ask(team.main, shopper).model_calls[0].messages
        prompt = " ".join(each.text for each in messages if each.type == "system")
        assert shopper.language.lower() in prompt.lower(), _(
            "Step 1: the main agent's prompt does not name the language, {language}. Write a "
            "dynamic prompt, and list it in middleware=[...]."
        ).format(language=shopper.language)
    assert "get_points" in team.main.offered, _(
        "Step 2: the main agent has no tool named get_points. List it in tools=[...]."
    )
    _assert_tool_gives_only(team, team.main, "get_points", "points")
    clerk = team.subagent("clerk")
    assert "get_order_page" in clerk.offered and "get_order_page" not in team.main.tools, _(
        'Step 3: only the clerk should have get_order_page. List it under the clerk\'s "tools".'
    )
    _assert_tool_gives_only(team, clerk, "get_order_page", "customer_id")
    run = team.ask(clerk, SHOPPERS[0])
    for name in "points", "customer_id":
        assert not run.model_saw(getattr(SHOPPERS[0], name)), _(
            "A model was sent `{field}` although no tool had been called. Keep it out of the "
            "prompts."
        ).format(field=name)


def _assert_tool_gives_only(team: Team, agent: Agent, tool: str, field: str) -> None:
    for shopper in SHOPPERS:
        result = team.use_tool(agent, shopper, tool)
        for name, value in vars(shopper).items():
            assert (str(value).lower() in result.lower().replace(",", "")) == (name == field), _(
                "{tool} should return the context's `{field}`, and no other field. For {shopper} "
                "it returned {result!r}."
            ).format(tool=tool, field=field, shopper=shopper, result=result)
