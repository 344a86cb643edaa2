"""The checks for lesson 08."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.errors import require
from helpers.exercises.probes import as_tool, ask, build, call, require_arguments, script, use_tool
from helpers.language import _
from helpers.modelsaw.toolkit import ToolStep, report_of


@dataclass(frozen=True)
class Member:
    user_id: str
    plan: str


MEMBERS = (Member("yusuf", "bronze"), Member("wanda", "titanium"))


def lost_context(answer: Any) -> str:
    for member in MEMBERS:
        model = script(call("consult"), call("get_plan"), "Reported.", "Done.")
        run = ask(build(answer, model), member)
        inside = [step for made in report_of(run).tool_calls for step in made.steps]
        plans = [step.result for step in inside if isinstance(step, ToolStep)]
        require(
            plans,
            _("The expert's get_plan did not run. Keep `consult`, and call the expert in it."),
        )
        require(
            plans == [member.plan],
            _(
                "This caller's plan is {plan}, and the expert read {read!r}. "
                "Hand on runtime.context."
            ),
            plan=member.plan,
            read=plans[0],
        )
        context = inside[0].context
        user = (
            context.get("user_id")
            if isinstance(context, dict)
            else getattr(context, "user_id", None)
        )
        require(
            user in (member.user_id, None),
            _("The caller was {caller}, and the expert ran as {user}. Hand on runtime.context."),
            caller=member.user_id,
            user=user,
        )
    return _("For two callers, the expert read the caller's own plan.")


def blank_error(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "layout")
    schema = tool.args["layout"]
    layouts = schema.get("enum") or ("wide", "narrow")  # Those that the docstring names.
    for member, layout in zip(MEMBERS, (layouts[0], layouts[-1]), strict=True):
        result = use_tool(tool, member, layout=layout)
        require(
            layout in result.lower() and member.user_id in result.lower(),
            _("The layout was {layout} and the user {user}, but the result was {result!r}."),
            layout=layout,
            user=member.user_id,
            result=result,
        )
    return _("In two calls, the model's argument and the context both arrived.")


CHECKS = {"lost_context": lost_context, "blank_error": blank_error}
