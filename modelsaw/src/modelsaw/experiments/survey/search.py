"""Finding every agent and tool, nearest first, and trying each once."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from modelsaw import conventions, graphs
from modelsaw.experiments.recorder import ToolStart
from modelsaw.experiments.stops import TooManySteps
from modelsaw.experiments.survey.attempts import Attempt, Ending, Setting, attempt
from modelsaw.experiments.survey.caller import Plan, Request, Script
from modelsaw.experiments.survey.coverage import Coverage
from modelsaw.experiments.survey.locations import Location
from modelsaw.experiments.survey.targets import (
    Agent,
    Arguments,
    Target,
    new_targets,
    require_known_arguments,
    schema_of,
)
from modelsaw.fields import Field
from modelsaw.language import _
from modelsaw.record import MAIN

__tracebackhide__ = True

MAX_WAY = 10  # The most calls that may lead to an agent, as when subagents delegate in turn.
MAX_AGENTS = 100


@dataclass(frozen=True)
class Result:
    """How one tool ended for one agent. No text here has been masked yet."""

    ending: Ending
    target: Target | None = None  # None for a tool that no model asked for, or that was not tried.
    told: str = ""
    detail: str = ""
    needs: tuple[str, ...] = ()  # The tools that the run stopped before.


@dataclass
class Survey:
    agents: dict[Location, Agent] = field(default_factory=dict)
    results: dict[tuple[str, str], Result] = field(default_factory=dict)  # By agent and tool.
    tried: list[tuple[Target, Ending]] = field(default_factory=list)
    # Each agent, node or tool that the survey could not look inside, with the reason.
    closed: dict[str, str] = field(default_factory=dict)
    not_permitted: dict[str, None] = field(default_factory=dict)  # An ordered set of tools.
    tools_known: set[str] = field(default_factory=set)
    secret_fields: set[Field] = field(default_factory=set)

    @property
    def skipped(self) -> set[str]:
        """The built-in tools that touch only the run's own state."""
        held = {name: tool for each in self.agents.values() for name, tool in each.held.items()}
        harmless = {name for name, t in held.items() if graphs.touches_only_the_run(t)}
        return harmless - {tool for _agent, tool in self.results} - {conventions.TASK}


class Surveyor:
    """Carries out a survey. It calls `build` for a new agent after any application code has run."""

    def __init__(
        self,
        agent: Any,
        build: Callable[[], Any],
        setting: Setting,
        args: Arguments,
        count_run: Callable[[], None] = lambda: None,
    ) -> None:
        self._agent, self._build, self._count_run = agent, build, count_run
        self.setting, self.args = setting, args
        self.found, self.coverage = Survey(), Coverage()
        self._waiting: deque[Target] = deque()
        self._has_own_code = any(graphs.own_code_in(agent))

    def survey(self) -> Survey:
        for graph in graphs.all_graphs(self._agent):
            for name, tool in graphs.tools_of(graph).items():
                self.found.tools_known.add(name)
                if name in self.args:
                    require_known_arguments(name, schema_of(tool), self.args)
        first = self._attempt((), MAIN)
        if not first.caller.model_calls or isinstance(first.obstacle, TooManySteps):
            _raise_if_failed(first)
        while self._waiting:
            self._try(self._waiting.popleft())
        self._note_what_was_missed()
        return self.found

    def retry_pauses_among_other_calls(self) -> None:
        """Call each tool that paused again, this time between two other calls in the same reply.

        This finds an approval check that looks only at the first or the last call.
        """
        ran = [target for target, ending in self.found.tried if ending is Ending.RAN]
        for target, ending in self.found.tried:
            others = [
                each for each in ran if each.agent is target.agent and each.tool != target.tool
            ]
            if ending is not Ending.PAUSED or not target.is_a_tool or not others:
                continue
            made = self._run(Script(target.plan(), self.args, companion=others[0].call()))
            ending = made.ending(is_left_to_own_nodes=False)
            if ending in (Ending.RAN, Ending.RAISED, Ending.WOULD_RUN):
                detail = _("It did not pause when called together with {tool}.")
                detail = detail.format(tool=others[0].tool)
                result = Result(ending, target, made.told(), detail, tuple(made.blocked_tools))
                self._keep(target.agent.name, target.tool, result)

    def _run(self, script: Script) -> Attempt:
        self._count_run()
        if self._agent is None:
            self._agent = self._build()
        made = attempt(self._agent, self.setting, script)
        if self._has_own_code or any(map(_ran_user_code, made.caller.tool_starts)):
            self._agent = None
        return made

    def _attempt(self, plan: Plan, agent_name: str) -> Attempt:
        """Follow a plan, and note each agent and tool that turns up on the way."""
        made = self._run(Script(plan, self.args))
        self.coverage.add(made.caller)
        self.found.tools_known |= made.caller.tools_seen
        for record in made.caller.invocations():
            self.found.secret_fields.update(record.secret_fields)
        for request in made.caller.requests:
            self._note_request(request, plan)
        for start in made.caller.unasked_starts:
            self._note_unasked(start, agent_name)
        for tool in made.blocked_tools:
            self._note_not_permitted(tool, made)
        if not plan and made.obstacle:
            self.found.closed.setdefault(MAIN, made.problem)
        return made

    def _note_request(self, request: Request, way: Plan) -> None:
        location, agents = request.location, self.found.agents
        if location not in agents:
            if len(agents) >= MAX_AGENTS or len(way) > MAX_WAY:
                reason = _("it is past the limit of {agents} agents, or of {calls} calls deep")
                self.found.closed[request.agent] = reason.format(agents=MAX_AGENTS, calls=MAX_WAY)
                return
            graph = request.run.graph if request.run else None
            agents[location] = Agent(self._name_for(request), location, way, graph)
        self._waiting += new_targets(agents[location], request, way, self.args)

    def _name_for(self, request: Request) -> str:
        """A name that no other agent has: its own, its holder's or node's, or a numbered one."""
        here = request.location
        taken = {
            agent.name
            for there, agent in self.found.agents.items()
            if agent.tools and not there.form
            if (there.graph, there.node, there.tools) != (here.graph, here.node, here.tools)
        }
        is_prebuilt = request.run and not any(graphs.own_code_in(request.run.graph))
        names = [request.agent, here.holder if is_prebuilt else here.node]
        names += [f"{request.agent} {number}" for number in range(2, len(taken) + 3)]
        return next(name for name in names if name and name not in taken)

    def _note_unasked(self, start: ToolStart, agent_name: str) -> None:
        if not start.permitted:
            self._keep(agent_name, start.name, Result(Ending.WOULD_RUN, needs=(start.name,)))
        elif _ran_user_code(start):
            detail = _("Your own code started it, and no model asked for it.")
            self._keep(agent_name, start.name, Result(Ending.RAN, detail=detail))

    def _note_not_permitted(self, name: str, made: Attempt) -> None:
        held = (graphs.tools_of(run.graph).get(name) for run in made.caller.map.runs.values())
        if any(self.setting.permission.lacks_arguments(name, tool) for tool in held):
            reason = _(
                "it reaches a shell or a server, so it runs only if both may_run and args name it"
            )
            self.found.closed.setdefault(name, reason)
        else:
            self.found.not_permitted[name] = None

    def _try(self, target: Target) -> None:
        agent, made = target.agent, self._attempt(target.plan(), target.agent.name)
        if made.caller.last_calls[0].is_response:
            return
        is_held = target.tool in agent.held
        is_left_to_own_nodes = not is_held and any(graphs.own_code_in(agent.graph))
        ending = made.ending(is_left_to_own_nodes)
        self.found.tried.append((target, ending))
        if ending is Ending.PAUSED and made.runner.paused and target.is_a_tool:
            self._note_not_permitted(target.tool, made)
        if made.obstacle:
            self.found.closed.setdefault(target.subagent or target.tool, made.problem)
        elif target.subagent and (made.error or made.runner.paused):
            self.found.closed.setdefault(target.subagent, made.problem or _("it paused"))
        is_hidden_and_ignored = ending is Ending.NOT_REACHED and target.tool not in agent.offered
        if target.is_a_tool and not is_hidden_and_ignored:
            error = made.error_of()
            detail = made.problem if error or ending is Ending.NOT_REACHED else ""
            told = "" if ending is Ending.PAUSED else made.told()
            result = Result(ending, target, told, detail, tuple(made.blocked_tools))
            self._keep(agent.name, target.tool, result)

    def _keep(self, agent: str, tool: str, result: Result) -> None:
        """Keep the least protected result of all the attempts at this agent and tool."""
        earlier = self.found.results.setdefault((agent, tool), result)
        if result.ending.value < earlier.ending.value:
            self.found.results[agent, tool] = result

    def _note_what_was_missed(self) -> None:
        found = self.found
        for name in self.coverage.remote_subagents():
            found.closed[name] = _("it runs on another server")
        for name in self.coverage.not_entered():
            if name not in found.not_permitted:
                found.closed.setdefault(name, _("no run got through it"))
        for graph_id, (holder, graph) in self.coverage.graphs.items():
            names = [a.name for a in found.agents.values() if a.location.graph == graph_id]
            if not names and holder in found.closed:
                continue
            for name, tool in graphs.tools_of(graph).items():
                was_tried = any((agent, name) in found.results for agent in names)
                if not (was_tried or graphs.touches_only_the_run(tool)):
                    self._keep([*names, holder][0], name, Result(Ending.NOT_REACHED))


def _ran_user_code(start: ToolStart) -> bool:
    tool = start.event.tool if start.event else None
    return start.permitted and not graphs.touches_only_the_run(tool)


def _raise_if_failed(first: Attempt) -> None:
    if first.obstacle:
        raise ValueError(str(first.obstacle))
    if first.error:
        raise first.error
