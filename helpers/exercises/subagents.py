"""Runs an answer through any one of its subagents, and tests each run against the `rules`."""

from collections.abc import Sequence
from typing import Any

from helpers.exercises import rules
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised
from helpers.exercises.running import CONFIGURABLE, assert_not_stopped, call, causes
from helpers.exercises.shapes import built
from helpers.language import _
from modelsaw import Run
from modelsaw.examples import example_input
from modelsaw.experiments.model import ExperimentModel
from modelsaw.experiments.survey.attempts import Attempt, Setting, attempt
from modelsaw.experiments.survey.caller import Call, Script, Turn
from modelsaw.experiments.survey.search import Surveyor
from modelsaw.experiments.survey.targets import Agent
from modelsaw.graphs import needs_async
from modelsaw.permission import Permission

# With max_concurrency=1, parallel tool calls run one after another, always in the same order.
CONFIG = {"max_concurrency": 1, "recursion_limit": 5000, "configurable": CONFIGURABLE}


class Team:
    """The agent that `build(model)` makes, with every subagent that a model can reach from it."""

    def __init__(self, build: Any, context: Any) -> None:
        self.graph = built(build, ExperimentModel())
        self._is_async = needs_async(self.graph)
        _raise_if_failed(self._attempt(context, Script()))
        survey = Surveyor(self.graph, lambda: self.graph, self._setting(context), {}).survey()
        self.agents = [agent for agent in survey.agents.values() if not agent.location.form]
        for target, _ending in survey.tried:
            if target.subagent in survey.closed:
                # The survey could not get through this subagent. If the learner's code raised
                # there, report that error.
                _raise_if_failed(self._attempt(context, Script(target.plan())))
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
        plan = (*agent.way_in, Turn(agent.location, tuple(calls))) if calls else agent.way_in

        def rerun(context: Any) -> Run:
            return Run(self._attempt(context, Script(plan), approve).caller)

        made = self._attempt(context, Script(plan), approve)
        rules.apply(Run(made.caller), context, rerun)
        return made

    def ask(self, agent: Agent, context: Any) -> Run:
        """Delegate to this agent, whose model calls no tool."""
        return Run(_raise_if_failed(self.attempt(agent, context)).caller)

    def use_tool(self, agent: Agent, context: Any, tool: str, /, **args: Any) -> str:
        """What this agent's model is told when it calls the tool."""
        return _raise_if_failed(self.attempt(agent, context, [call(tool, **args)])).told()

    def _setting(self, context: Any) -> Setting:
        context = as_theirs(context, self.graph.context_schema)
        permission = Permission(everything=True, outside_tools=())
        return Setting(context, example_input(self.graph), permission, self._is_async, CONFIG)

    def _attempt(self, context: Any, script: Script, approve: bool = True) -> Attempt:
        made = attempt(self.graph, self._setting(context), script, approve)
        assert_not_stopped(made.caller)
        return made


def _raise_if_failed(made: Attempt) -> Attempt:
    if made.error:
        raise Raised(made.error, causes(Run(made.caller)))
    return made
