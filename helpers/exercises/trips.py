"""Trying a learner's whole agent through each of its subagents, with `roads()`'s machinery."""

from typing import Any

from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Mistake, Raised, require
from helpers.exercises.probes import OWN_MODEL, build, call
from helpers.language import _
from helpers.modelsaw.toolkit import (
    Agent,
    Attempt,
    Call,
    ExperimentModel,
    OtherModel,
    Permission,
    Script,
    Setting,
    Surveyor,
    Turn,
    advice,
    attempt,
    context_mistakes,
    example_input,
    needs_async,
)

IN_ORDER = {"max_concurrency": 1, "recursion_limit": 5000}  # For calls that are made together.


class Guide:
    """Builds the agent once, finds its subagents, and then makes the calls that it is told to."""

    def __init__(self, answer: Any, context: Any) -> None:
        self.agent = build(answer, ExperimentModel())
        self.is_async = needs_async(self.agent)
        self._run(context, Script(), True, may_fail=False)
        found = Surveyor(self.agent, lambda: self.agent, self._setting(context), {}).survey()
        self.roads = [agent for agent in found.agents.values() if not agent.location.form]
        for target, _ending in found.tried:
            if target.subagent in found.closed:
                self._run(context, Script(target.plan()), True, may_fail=False)
        if found.closed:
            agent = next(iter(found.closed))
            raise Mistake(_("The check could not get into {agent} to try it.").format(agent=agent))

    def road(self, agent: str) -> Agent:
        found = [road for road in self.roads if road.name == agent]
        require(
            found, _("There is no subagent named {name!r}. List it in subagents=[...]."), name=agent
        )
        return found[0]

    def go(
        self,
        road: Agent,
        context: Any,
        calls: list[Call] | None = None,
        approve: bool = True,
        may_fail: bool = False,
    ) -> Attempt:
        plan = (*road.way_in, Turn(road.location, tuple(calls))) if calls else road.way_in
        return self._run(context, Script(plan), approve, may_fail)

    def use(self, road: Agent, context: Any, tool: str, /, **args: Any) -> str:
        return self.go(road, context, [call(tool, **args)]).told()

    def _setting(self, context: Any) -> Setting:
        context = as_theirs(context, getattr(self.agent, "context_schema", None))
        permission = Permission(everything=True, outside_tools=())
        return Setting(context, example_input(self.agent), permission, self.is_async, IN_ORDER)

    def _run(self, context: Any, script: Script, approve: bool, may_fail: bool) -> Attempt:
        made = attempt(self.agent, self._setting(context), script, approve)
        require(not isinstance(made.obstacle, OtherModel), _(OWN_MODEL))
        require(not made.obstacle, made.problem)
        if isinstance(made.error, Mistake):
            raise made.error
        if made.error and not may_fail:
            records = made.caller.invocations()
            notes = (note for record in records for note in context_mistakes(record))
            raise Raised(made.error, list(dict.fromkeys(map(advice, notes))))
        return made
