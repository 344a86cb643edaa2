"""The checks for lesson 08."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.probes import (
    Mistake,
    arguments,
    as_tool,
    ask,
    build,
    call,
    require,
    require_arguments,
    use_tool,
)
from helpers.modelsaw import scripted_model


@dataclass(frozen=True)
class Member:
    user_id: str
    plan: str


MEMBERS = (Member("yusuf", "bronze"), Member("wanda", "titanium"))


def lost_context(answer: Any) -> str:
    for member in MEMBERS:
        model = scripted_model(call("consult"), call("get_plan"), "Reported.", "Done.")
        try:
            run = ask(build(answer, model), "Go on.", member)
        except AttributeError as error:
            if "NoneType" not in str(error):
                raise
            raise Mistake(
                "The expert's tool had no context. Pass it to expert.invoke with context=, "
                "not inside config."
            ) from None
        require(
            [made.result for made in run.tool_calls if made.name == "get_plan"] == [member.plan],
            f"This caller's plan is {member.plan}, and the expert did not read that. "
            "Hand on runtime.context, not a context of your own.",
        )
    return "The expert read each caller's own plan."


def blank_error(answer: Any) -> str:
    tool = as_tool(answer)
    require(
        "config" not in arguments(tool),
        "LangChain keeps the name `config` for itself. Call the argument `layout`.",
    )
    require(
        getattr(tool.args_schema, "model_config", {}).get("extra") != "forbid",
        "The schema forbids extra arguments, and `runtime` is one. Drop args_schema.",
    )
    require_arguments(tool, "layout")
    for member, layout in zip(MEMBERS, ("landscape", "compact"), strict=True):
        result = use_tool(tool, member, layout=layout)
        require(
            layout in result and member.user_id in result,
            f"The result should name the layout and the context's user, but it was {result!r}.",
        )
    return "The model's argument and the context both arrive."


CHECKS = {"lost_context": lost_context, "blank_error": blank_error}
