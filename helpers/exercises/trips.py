"""Trying a learner's whole agent by each of its roads, with `roads()`'s own machinery."""

from typing import Any

from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Mistake, Raised, require
from helpers.exercises.probes import OWN_MODEL, build, call
from helpers.language import _
from helpers.modelsaw.experiments.driver import Call, Player, Road, Trip, travel
from helpers.modelsaw.experiments.roads import survey
from helpers.modelsaw.findings.context_mistakes import context_mistakes
from helpers.modelsaw.upstream import conventions
from helpers.modelsaw.views.words import advice


class Guide:
    """Builds the agent once, finds its roads, and then goes down them as it is told."""

    def __init__(self, answer: Any, context: Any) -> None:
        self.player = Player()
        self.agent = build(answer, self.player)
        self.is_async = conventions.needs_async(self.agent)
        found = survey(
            lambda road, calls: self.go(road, context, calls, None, bool(calls)), {}, self.agent
        )
        self.roads = found.roads
        for agent in found.closed:
            raise Mistake(_("The check could not get into {agent} to try it.").format(agent=agent))

    def road(self, agent: str) -> Road:
        found = [road for road in self.roads if road.agent == agent]
        require(
            found, _("There is no subagent named {name!r}. List it in subagents=[...]."), name=agent
        )
        return found[0]

    def go(
        self,
        road: Road,
        context: Any,
        calls: list[Call] | None = None,
        answer: bool | None = True,
        may_fail: bool = False,
    ) -> Trip:
        context = as_theirs(context, getattr(self.agent, "context_schema", None))
        trip = travel(self.agent, self.player, context, road, calls or [], answer, self.is_async)
        require(not trip.other_models, _(OWN_MODEL))
        if isinstance(trip.error, Mistake):
            raise trip.error
        if trip.error and not may_fail:
            notes = (note for record in trip.records for note in context_mistakes(record))
            raise Raised(trip.error, list(dict.fromkeys(map(advice, notes))))
        return trip

    def use(self, road: Road, context: Any, tool: str, /, **args: Any) -> str:
        return self.go(road, context, [call(tool, **args)]).told()
