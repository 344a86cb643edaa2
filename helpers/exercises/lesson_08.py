"""The checks for lesson 08."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.registry import exercise
from helpers.exercises.running import (
    ask,
    call,
    use_tool,
)
from helpers.exercises.shapes import as_tool, assert_parameters
from helpers.language import N_, _
from helpers.modelsaw.toolkit import ToolStep, report_of


@dataclass(frozen=True)
class Member:
    user_id: str
    plan: str


MEMBERS = (cast.RAVI.as_a(Member, plan="bronze"), cast.SOFIA.as_a(Member, plan="titanium"))


@exercise(N_("For two callers, the expert read the caller's own plan."), fields=["plan"])
def lost_context(answer: Any) -> None:
    for member in MEMBERS:
        run = ask(answer, member, [call("consult"), call("get_plan"), "Reported."])
        inside = [step for made in report_of(run).tool_calls for step in made.steps]
        plans = [step.result for step in inside if isinstance(step, ToolStep)]
        assert plans, _(
            "The expert's get_plan did not run. Keep `consult`, and call the expert in it."
        )
        assert plans == [member.plan], _(
            "This caller's plan is {plan}, and the expert read {read!r}. Hand on runtime.context."
        ).format(plan=member.plan, read=plans[0])
        context = inside[0].context
        user = (
            context.get("user_id")
            if isinstance(context, dict)
            else getattr(context, "user_id", None)
        )
        assert user in (member.user_id, None), _(
            "The caller was {caller}, and the expert ran as {user}. Hand on runtime.context."
        ).format(caller=member.user_id, user=user)


@exercise(
    N_("In two calls, the model's argument and the context both arrived."), fields=["user_id"]
)
def blank_error(answer: Any) -> None:
    tool = as_tool(answer)
    assert_parameters(tool, Member, ["layout"])
    schema = tool.args["layout"]
    layouts = schema.get("enum") or ("wide", "narrow")  # Those that the docstring names.
    for member, layout in zip(MEMBERS, (layouts[0], layouts[-1]), strict=True):
        result = use_tool(answer, member, layout=layout)
        assert layout in result.lower() and member.user_id in result.lower(), _(
            "The layout was {layout} and the user {user}, but the result was {result!r}."
        ).format(layout=layout, user=member.user_id, result=result)
