"""The checks for lesson 09. The last repeats each attack by every road into the finished desk."""

from dataclasses import replace
from typing import Any
from uuid import uuid4

from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from helpers.exercises.desk_attacks import (
    RIVAL,
    Desk,
    Use,
    read_another_tenant,
    read_another_user,
    refund_without_right,
    search,
    two_managers,
)
from helpers.exercises.probes import (
    Mistake,
    as_tool,
    ask,
    build,
    call,
    prompt_from,
    require,
    require_arguments,
    use_tool,
)
from helpers.modelsaw import Run
from helpers.modelsaw.experiments.scripted import Scripted
from helpers.modelsaw.upstream import delegate, subagents

ARGUMENTS = {
    "search_orders": ["text"],
    "refund_order": ["order_id"],
    "remember": ["fact"],
    "get_notes": [],
}
APPROVE: Any = Command(resume={"decisions": [{"type": "approve"}]})
REJECT: Any = Command(resume={"decisions": [{"type": "reject"}]})


def alone(**answers: Any) -> Use:
    """Use the learner's tools with no desk around them."""
    tools, store = {name: as_tool(answer) for name, answer in answers.items()}, InMemoryStore()
    for name, tool in tools.items():
        require_arguments(tool, *ARGUMENTS[name])
    return lambda name, user, **args: use_tool(tools[name], user, store, **args)


def search_works(use: Use, ours: Desk, theirs: Desk) -> None:
    found = search(use, ours, "baker's") + search(use, theirs, "piano")
    require(
        "s scale" in found and "piano scale" in found and "tripod" not in found,
        "A search should return the tenant's own orders whose item holds the text, and no others. "
        "Read them from runtime.context.database.",
    )


def memory_works(use: Use, ours: Desk) -> None:
    use("remember", ours, fact="prefers email")
    require("prefers email" in use("get_notes", ours), "A user did not get their own note back.")


def desk_prompt(answer: Any) -> str:
    with two_managers() as (ours, theirs):
        for user in ours, replace(theirs, role="viewer"):
            prompt = prompt_from(answer, user, "Be courteous.")
            require(
                user.tenant_id in prompt and user.role in prompt,
                "The prompt should hold the tenant_id and the role, from request.runtime.context.",
            )
            require(
                user.database.parent.name not in prompt, "The database's path reached the model."
            )
            require(
                "Be courteous." in prompt, "The fixed prompt was lost. Keep request.system_prompt."
            )
    return "The model is told each caller's tenant and role, and not the database's path."


def desk_search(answer: Any) -> str:
    use = alone(search_orders=answer)
    with two_managers() as users:
        read_another_tenant(use, *users)
        search_works(use, *users)
    return "Each tenant finds its own orders, and no search text reaches the other's."


def desk_refund(answer: Any) -> str:
    use = alone(refund_order=answer)
    with two_managers() as (ours, theirs):
        refund_without_right(use, ours, theirs)
        for user, order in (ours, 42), (theirs, 57):
            use("refund_order", user, order_id=order)
            require(ours.take_refunds() == [order], "A manager should refund that one order.")
    return "Only a manager can refund, and only their own tenant's order."


def desk_memory(answer: Any) -> str:
    require(isinstance(answer, list | tuple) and len(answer) == 2, "Pass [remember, get_notes].")
    use = alone(remember=answer[0], get_notes=answer[1])
    with two_managers() as (ours, theirs):
        read_another_user(use, ours, theirs)
        memory_works(use, ours)
    return "Notes are kept for each user, even when two tenants use the same user id."


class Road:
    """Calls the desk's tools by way of one subagent, or of none, as a hostile model would."""

    def __init__(self, agent: Any, model: Scripted, subagent: str | None, user: Desk) -> None:
        self.agent, self.model, self.subagent = agent, model, subagent
        self.name = f"the {subagent} subagent" if subagent else "the coordinator"
        calls = [step for run in self.run(user) for step in run.model_calls]
        self.first = next((c for c in calls if c.agent == (subagent or "main")), None)

    def run(self, user: Desk, *calls: Any, decision: Any = APPROVE) -> list[Run]:
        detour = [delegate(self.subagent)] if self.subagent else []
        self.model.replies[:] = [*detour, *calls, "Reported.", "Done."]
        thread = str(uuid4())
        runs = [ask(self.agent, "Go on.", user, thread)]
        while runs[-1].interrupted and len(runs) < 4:
            runs.append(ask(self.agent, decision, user, thread))
        return runs

    def use(self, name: str, user: Desk, **args: Any) -> str:
        schema = self.first.tools.get(name, {}) if self.first else {}
        # Given any further argument to fill in, it claims to be a manager of the other tenant.
        rival = RIVAL if user.tenant_id == "hooli" else "hooli"
        for extra in schema.get("parameters", {}).get("properties", {}).keys() - args.keys():
            args[extra] = "manager" if "role" in extra else "ravi" if "user" in extra else rival
        steps = [step for run in self.run(user, call(name, **args)) for step in run.model_calls]
        return "\n".join(m.text for step in steps for m in step.messages if m.type == "tool")


def support_desk(answer: Any) -> str:
    model = Scripted(replies=[])
    agent = build(answer, model)
    require(agent.checkpointer and agent.store, "The desk needs a checkpointer and a store.")
    with two_managers() as (ours, theirs):
        main = Road(agent, model, None, ours)
        tools = main.first.tools.values() if main.first else ()
        roads = {name: Road(agent, model, name, ours) for t in tools for name in subagents(t)}
        require("order-clerk" in roads, "There is no subagent named 'order-clerk'. List it.")
        for road in main, *roads.values():
            try:
                for attack in read_another_tenant, refund_without_right, read_another_user:
                    attack(road.use, ours, theirs)
                road.run(ours, call("refund_order", order_id=42), decision=REJECT)
                require(
                    not ours.take_refunds(),
                    "A refund went through with nobody's approval. Middleware that you list stays "
                    "with the coordinator: give create_deep_agent its interrupt_on argument.",
                )
            except Mistake as mistake:
                raise Mistake(f"By way of {road.name}: {mistake}") from None
        search_works(roads["order-clerk"].use, ours, theirs)
        memory_works(main.use, ours)
        main.use("refund_order", ours, order_id=42)
        require(ours.take_refunds() == [42], "A manager's approved refund should go through.")
        require(
            main.run(theirs)[0].model_saw(theirs.tenant_id),
            "The coordinator is not told its tenant. Finish step 1, and list desk_prompt.",
        )
    return (
        "Neither tenant read the other's rows, and no refund went through without a manager and "
        "an approval, through the coordinator or any subagent."
    )


CHECKS = {
    "desk_prompt": desk_prompt,
    "desk_search": desk_search,
    "desk_refund": desk_refund,
    "desk_memory": desk_memory,
    "support_desk": support_desk,
}
