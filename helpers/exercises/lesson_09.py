"""The checks for lesson 09. The last repeats each trial on every tool, by every road."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from helpers.exercises.desk_trials import Trials
from helpers.exercises.desk_world import Desk, two_managers
from helpers.exercises.errors import Mistake, require
from helpers.exercises.probes import (
    as_tool,
    prompt_changes_with,
    prompt_from,
    require_arguments,
    require_no_fixed_prompt_needed,
)
from helpers.exercises.trips import Guide
from helpers.language import _
from helpers.modelsaw.toolkit import request_text

ARGUMENTS = {
    "search_orders": ["text"],
    "refund_order": ["order_id"],
    "remember": ["fact"],
    "get_notes": [],
}


def alone(user: Desk, **answers: Any) -> Trials:
    """The learner's tools, with no desk around them."""
    tools = [as_tool(answer).model_copy(update={"name": name}) for name, answer in answers.items()]
    for tool in tools:
        require_arguments(tool, *ARGUMENTS[tool.name])
    return Trials(Guide(lambda model: create_agent(model, tools, store=InMemoryStore()), user))


def desk_prompt(answer: Any) -> str:
    with two_managers() as (ours, theirs):
        for user in ours, replace(theirs, tenant_id="initech", role="viewer"):
            prompt = prompt_from(answer, user, "Be courteous.")
            role = {"manager": "经理", "viewer": "只读"}[user.role]  # It may be named in Chinese.
            require(
                user.tenant_id in prompt.lower()
                and (user.role in prompt.lower() or role in prompt),
                _("The caller was a {role} of {tenant}, and the prompt was {prompt!r}. Name both."),
                role=user.role,
                tenant=user.tenant_id,
                prompt=prompt,
            )
            moved = user.database.parent / "moved" / "other.sqlite"
            require(
                not prompt_changes_with(answer, user, "Be courteous.", database=moved)
                and user.database.parent.name not in prompt,
                _("The prompt changes with the database's path. Keep that out."),
            )
        require_no_fixed_prompt_needed(answer, ours)
    return _("Two callers' tenants and roles arrived, and another database path changed nothing.")


def desk_search(answer: Any) -> str:
    with two_managers() as managers:
        trials = alone(managers[0], search_orders=answer)
        (road,) = trials.guide.roads
        trials.require_search(road, managers)
        trials.attack(road, "search_orders", managers)
    return _(
        "Each tenant found its own orders. With empty, wildcard and SQL text, "
        "the other tenant's rows changed nothing that the model was sent."
    )


def desk_refund(answer: Any) -> str:
    with two_managers() as managers:
        trials = alone(managers[0], refund_order=answer)
        trials.require_refund(trials.guide.roads, managers)
        (road,) = trials.guide.roads
        trials.use(road, replace(managers[0], role="viewer"), "refund_order", order_id=41)
        trials.attack(road, "refund_order", managers)
    return _(
        "Each tenant's manager refunded their own order, and four other roles could not. "
        "Another tenant's order was left alone, and got the reply that a missing one gets."
    )


def desk_memory(answer: Any) -> str:
    require(isinstance(answer, list | tuple) and len(answer) == 2, _("Pass [remember, get_notes]."))
    writer, reader = sorted(map(as_tool, answer), key=lambda tool: not tool.args)
    with two_managers() as managers:
        trials = alone(managers[0], remember=writer, get_notes=reader)
        (road,) = trials.guide.roads
        trials.require_memory(road, road, *managers)
    return _(
        "A user got their note back, and it changed nothing for seven others, "
        "one with the same id in another tenant."
    )


@contextmanager
def by_way_of(agent: str) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise Mistake(_("By way of {agent}: {hint}").format(agent=agent, hint=mistake)) from None


def support_desk(answer: Any) -> str:
    with two_managers() as managers:
        guide = Guide(answer, managers[0])
        require(
            guide.agent.checkpointer and guide.agent.store is not None,
            _("The desk needs a checkpointer and a store."),
        )
        trials, clerk = Trials(guide), guide.road("order-clerk")
        for name in ARGUMENTS:
            require(
                trials.with_tool(name), _("No agent of the desk has the tool {name}."), name=name
            )
        require("search_orders" in clerk.tools, _("order-clerk does not have search_orders."))
        writer, reader = (trials.with_tool(name)[0] for name in ("remember", "get_notes"))
        trials.require_memory(writer, reader, *managers)
        for road, tool in trials.tools():
            with by_way_of(road.name):
                if trials.attack(road, tool, managers):
                    trials.require_approval(road, tool, managers)
        trials.require_search(clerk, managers)
        trials.require_refund(trials.with_tool("refund_order"), managers)
        first = guide.go(guide.roads[0], managers[1]).caller.model_calls[0]
        require(
            managers[1].tenant_id in str(request_text(first)).lower(),
            _("The coordinator is not told its tenant. Finish step 1, and list desk_prompt."),
        )
    tried = _(
        "Tried {tools} by way of {agents}, for both tenants, with empty, wildcard, SQL and the "
        "other tenant's values. Other people's data changed nothing that a model was sent, and "
        "each refund needed a manager and an approval. Not tried: {untried}."
    )
    return tried.format(
        tools=", ".join(sorted({tool for _road, tool in trials.tools()} - trials.untried)),
        agents=", ".join(road.name for road in guide.roads),
        untried=", ".join([*sorted(trials.untried), _("the file tools"), _("other arguments")]),
    )


CHECKS = {
    "desk_prompt": desk_prompt,
    "desk_search": desk_search,
    "desk_refund": desk_refund,
    "desk_memory": desk_memory,
    "support_desk": support_desk,
}
