"""The checks for lesson 08."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.errors import Raised, learners_line
from helpers.exercises.registry import exercise
from helpers.exercises.running import ask, call, use_middleware, use_tool
from helpers.exercises.shapes import as_tool, assert_parameters
from helpers.language import N_, _
from modelsaw.record import ToolStep
from modelsaw.run import tool_steps


@dataclass(frozen=True)
class Member:
    user_id: str
    plan: str


MEMBERS = (cast.RAVI.as_a(Member, plan="bronze"), cast.SOFIA.as_a(Member, plan="titanium"))


@exercise(N_("For two callers, the expert read the caller's own plan."), fields=["plan"])
def lost_context(answer: Any) -> None:
    for member in MEMBERS:
        run = ask(answer, member, [call("consult"), call("get_plan"), "Reported."])
        inside = [step for made in tool_steps(run) for step in made.steps]
        plans = [step.result for step in inside if isinstance(step, ToolStep)]
        assert plans, _(
            "The expert's get_plan did not run. Keep `consult`, and call the expert in it."
        )
        assert plans == [member.plan], _(
            "This caller's plan is {plan}, and the expert read {read!r}. "
            "Pass runtime.context on to the expert."
        ).format(plan=member.plan, read=plans[0])
        context = inside[0].context
        user = (
            context.get("user_id")
            if isinstance(context, dict)
            else getattr(context, "user_id", None)
        )
        assert user in (member.user_id, None), _(
            "The caller was {caller}, and the expert ran as {user}. "
            "Pass runtime.context on to the expert."
        ).format(caller=member.user_id, user=user)


@exercise(
    N_("In two calls, the model's argument and the context both arrived."), fields=["user_id"]
)
def blank_error(answer: Any) -> None:
    tool = as_tool(answer)
    assert_parameters(tool, Member, ["layout"])
    schema = tool.args["layout"]
    # The layouts that the exercise's docstring names.
    layouts = schema.get("enum") or ("wide", "narrow")
    for member, layout in zip(MEMBERS, (layouts[0], layouts[-1]), strict=True):
        result = use_tool(answer, member, layout=layout)
        assert layout in result.lower() and member.user_id in result.lower(), _(
            "The layout was {layout} and the user {user}, but the result was {result!r}."
        ).format(layout=layout, user=member.user_id, result=result)


@exercise(
    N_("For two users, the model was sent the same under invoke and ainvoke, with the user in it."),
    fields=["user_id"],
)
def async_middleware(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        user = person.as_a(Member, plan="bronze")
        sent = {}
        for way, hook in (
            ("ainvoke", "async def awrap_model_call"),
            ("invoke", "def wrap_model_call"),
        ):
            try:
                run = use_middleware(answer, user, is_async=way == "ainvoke")
            except Raised as raised:
                is_missing = isinstance(raised.error, NotImplementedError)
                assert not is_missing or learners_line(raised.error), _(
                    "It raises under {way}, because it has no method `{hook}`."
                ).format(way=way, hook=hook)
                raise
            assert run.model_saw(user.user_id), _(
                "Under {way} the model was not told of {user}. Give handler the changed request."
            ).format(way=way, user=user.user_id)
            sent[way] = [message.text for step in run.model_calls for message in step.messages]
        assert sent["ainvoke"] == sent["invoke"], _(
            "Under invoke the model was sent {invoke}, and under ainvoke {ainvoke}. "
            "Make them alike."
        ).format(**sent)
