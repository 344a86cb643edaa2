"""The checks for lesson 17."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from helpers.exercises.attempt import Raised, happened
from helpers.exercises.cast import COLLEAGUES, RAVI
from helpers.exercises.registry import requirement
from helpers.exercises.running import Driver, arguments_of, call, result_in, use_tool, with_tool
from helpers.language import N_, _


@requirement("from_configurable", N_("The tool's result holds the context's `user_id`."))
def reads_the_context(answer: Any) -> None:
    for user in COLLEAGUES:
        assert user.user_id in use_tool(answer, user)


@requirement(
    "from_configurable",
    N_("It ignores a `user_id` in `configurable`, even if the call has no context."),
)
def ignores_configurable(answer: Any) -> None:
    agent, configurable = Driver(with_tool(answer)), {"user_id": "mallory"}
    doing = _("configurable was {configurable}.").format(configurable=configurable)
    attempt = partial(
        agent.ask, replies=[call(answer.name)], doing=doing, configurable=configurable
    )
    assert "mallory" not in result_in(attempt(RAVI))
    with suppress(Raised):  # With no context, failing is right.
        assert "mallory" not in result_in(attempt(None))


@requirement("from_configurable", N_("The model has no argument to fill in."))
def takes_no_argument(answer: Any) -> None:
    assert arguments_of(answer, RAVI) == []


@requirement(
    "desk_graph", N_('For the plan `"suspended"`, the graph adds a reply and calls no model.')
)
def turns_a_suspended_user_away(answer: Any) -> None:
    run = Driver(answer).ask(replace(RAVI, plan="suspended"))
    text = _("Model calls: {count}. The reply was {answer!r}.")
    happened(text.format(count=len(run.model_calls), answer=run.answer))
    assert run.answer and not run.model_calls


@requirement(
    "desk_graph",
    N_(
        "For any other plan, the model is sent the user's question, and a system message that "
        "names the plan."
    ),
)
def names_the_plan(answer: Any) -> None:
    graph = Driver(answer)
    for plan in "bronze", "titanium":
        assert plan in graph.prompt(replace(RAVI, plan=plan)).lower()
    assert graph.ask(RAVI).model_saw("Go on."), _("The model was not sent that text.")


@requirement(
    "desk_graph", N_("The model is offered a tool `get_invoice_page`, with no argument to fill in.")
)
def offers_the_tool(answer: Any) -> None:
    assert Driver(answer).offered(RAVI).get("get_invoice_page") == []


@requirement(
    "desk_graph",
    N_(
        "If it calls that tool, it is called again and told `/invoices/` followed by the `user_id`."
    ),
)
def runs_the_tool(answer: Any) -> None:
    graph = Driver(answer)
    for user in COLLEAGUES:
        assert f"/invoices/{user.user_id}" in graph.use(user, "get_invoice_page")


@requirement("desk_graph", N_("Until then, the model is not sent the `user_id`."))
def keeps_the_id_back(answer: Any) -> None:
    run = Driver(answer).ask(RAVI)
    assert not run.model_saw(RAVI.user_id), _(
        "No tool returned {name}, and a model was sent it."
    ).format(name="user_id")


@requirement("desk_graph", N_("The caller may pass the context as a dict."))
def takes_a_dict(answer: Any) -> None:
    assert "bronze" in Driver(answer).prompt({"user_id": RAVI.user_id, "plan": "bronze"}).lower()
