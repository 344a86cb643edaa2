"""Runs an answer through any one of its subagents, and tests each run against the `rules`."""

from collections.abc import Sequence
from typing import Any

from helpers.exercises import rules
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised
from helpers.exercises.running import CONFIGURABLE, call, carry_out, causes
from helpers.exercises.shapes import built
from helpers.language import _
from modelsaw import Run
from modelsaw.engine import step_through
from modelsaw.graphs import needs_async
from modelsaw.models import Call
from modelsaw.permission import Permission
from modelsaw.survey import Agent, Survey, Target
from modelsaw.trial import Attempt, Plan, Puppet

# With max_concurrency=1, parallel tool calls run one after another, always in the same order.
CONFIG = {"max_concurrency": 1, "recursion_limit": 5000, "configurable": CONFIGURABLE}
PERMISSION = Permission(may_run=True, args={})


class Team:
    """The agent that `build(model)` makes, with every subagent that a model can reach from it."""

    def __init__(self, build: Any, context: Any) -> None:
        self.graph = built(build, Puppet())
        self._is_async = needs_async(self.graph)

        async def run(attempt: Attempt, target: Target | None) -> None:
            self._carry_out(attempt, context)
            if target is None or target.subagent:  # An error here is in the learner's wiring.
                _raise_if_failed(attempt)

        survey = Survey(self.graph, PERMISSION, run)
        step_through(survey.carry_out())
        self.agents = [agent for agent in survey.agents.values() if not agent.place.form]
        if missed := survey.closed.keys() - {agent.name for agent in self.agents}:
            raise RuntimeError(_("It could not get into {agent}").format(agent=min(missed)))

    @property
    def main(self) -> Agent:
        return self.agents[0]

    def subagent(self, name: str) -> Agent:
        found = [agent for agent in self.agents if agent.name == name]
        assert found, _("There is no subagent named {name!r}. List it in subagents=[...].").format(
            name=name
        )
        return found[0]

    def attempt(
        self, agent: Agent, context: Any, calls: Sequence[Call] = (), approve: bool = True
    ) -> Attempt:
        """Delegate to this agent, whose model makes these calls in one reply.

        An error in the run is kept in the result, and not raised. Each interrupt is approved,
        except that `approve=False` rejects the interrupts for these calls.
        """
        plan = {**agent.way_in, agent.moment: calls} if calls else agent.way_in

        def rerun(context: Any) -> Run:
            return Run(self._attempt(context, plan, approve))

        made = self._attempt(context, plan, approve)
        rules.apply(Run(made), context, rerun)
        return made

    def ask(self, agent: Agent, context: Any) -> Run:
        """Delegate to this agent, whose model calls no tool."""
        return Run(_raise_if_failed(self.attempt(agent, context)))

    def use_tool(self, agent: Agent, context: Any, tool: str, /, **args: Any) -> str:
        """What this agent's model is told when it calls the tool."""
        return _raise_if_failed(self.attempt(agent, context, [call(tool, **args)])).tested[0].told

    def _attempt(self, context: Any, plan: Plan, approve: bool) -> Attempt:
        made = Attempt(self.graph, PERMISSION, plan, reject=not approve)
        self._carry_out(made, context)
        return made

    def _carry_out(self, attempt: Attempt, context: Any) -> None:
        # The learner's own checkpointer is left as it is.
        attempt.agent = attempt.agent.copy({"checkpointer": None})
        carry_out(attempt, as_theirs(context, self.graph.context_schema), CONFIG, self._is_async)


def _raise_if_failed(made: Attempt) -> Attempt:
    if made.error:
        raise Raised(made.error, causes(Run(made)))
    return made
