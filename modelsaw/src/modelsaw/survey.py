"""The survey finds every agent and tool, nearest first, and tries each. It ends by saying what it
could not get into. `roads` and `isolation` are built on it."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from modelsaw import graphs, upstream
from modelsaw.changes import shape_of
from modelsaw.graphs import GraphId
from modelsaw.language import _
from modelsaw.models import (
    TEXT,
    Call,
    example,
    example_arguments,
    few_values,
)
from modelsaw.permission import Permission
from modelsaw.record import MAIN, Event, ModelStep, ToolStep
from modelsaw.trial import Attempt, Ending, Moment, Plan, TooManySteps
from modelsaw.upstream import Schema, parameters_of
from modelsaw.values import dump

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

MAX_WAY = 10  # The most calls that may lead to an agent, as when subagents delegate in turn.
MAX_AGENTS = 100
MAX_CHOICES = 12  # How many other values of one tool's arguments are tried.


class Entered(NamedTuple):
    """A graph that a run went into."""

    graph: Any
    id: GraphId
    holder: str  # The node, tool or subagent through which it was entered.


class Place(NamedTuple):
    """Where a model is called. Agents are told apart by this, and not by their tools."""

    graph: GraphId
    node: str
    tools: tuple[str, ...]  # If a tool's own code calls the model, the tools that it is inside.
    holder: str
    context: str  # Set if this graph was given a different context from the outermost graph.
    form: str  # For a call to `with_structured_output`, the name of its schema.


@dataclass
class Agent:
    """A place, with the name that it is reported under, and its tools."""

    name: str
    place: Place
    graph: Any
    tools: dict[str, Schema] = field(default_factory=dict)  # Offered to its model, or hidden.
    offered: set[str] = field(default_factory=set)

    @property
    def held(self) -> dict[str, Any]:
        return {} if self.place.tools or self.place.form else graphs.tools_of(self.graph)


@dataclass(frozen=True, eq=False)
class Target:
    """One call to try."""

    agent: Agent
    tool: str
    way: Plan
    moment: Moment
    given: Mapping[str, Any]  # The other arguments are made up.
    subagent: str = ""  # For a call to `task`, the subagent that it delegates to.
    optional: str = ""  # An optional argument that is made up too.

    @property
    def is_a_tool(self) -> bool:
        """False for a form or a delegation, which is called only to get further into the agent."""
        return not (self.subagent or self.agent.place.form)

    @property
    def claim(self) -> tuple[str, str, str]:
        """What this call can prove: a tool of an agent, with or without an optional argument."""
        return self.agent.name, self.tool, self.optional

    def call(self, text: str = TEXT) -> Call:
        schema = self.agent.tools[self.tool]
        args, parameters = example_arguments(schema, text), parameters_of(schema)
        if self.optional:
            args[self.optional] = example(parameters[self.optional], text)
        if graphs.is_file_tool(self.agent.held.get(self.tool)):
            args |= {
                name: path for name, path in graphs.FILE_ARGUMENTS.items() if name in parameters
            }
        return {"name": self.tool, "args": args | dict(self.given)}

    def plan(self, *calls: Call) -> Plan:
        return {**self.way, self.moment: calls or [self.call()]}


class Finding(NamedTuple):
    """How one tool ended for one agent. No text here has been masked yet."""

    ending: Ending
    target: Target | None = None  # None for a tool that no model asked for, or that was not tried.
    told: str = ""
    detail: str = ""
    needs: tuple[str, ...] = ()  # The tools that the run stopped before.


class Scout(Attempt):
    """An attempt that also notes which graph each step is in."""

    def __init__(self, agent: Any, permission: Permission, plan: Plan) -> None:
        super().__init__(agent, permission, plan)
        self.entered: dict[Event, Entered] = {}
        self._ids: dict[Any, GraphId] = {}

    def id_of(self, graph: Any, new_id: GraphId = ()) -> GraphId:
        """A graph that is new gets `new_id`, and those in it get ids that begin with that."""
        if graphs.marker_of(graph) not in self._ids:
            for path, each in graphs.all_graphs(graph).items():
                self._ids.setdefault(graphs.marker_of(each), new_id + path)
        return self._ids[graphs.marker_of(graph)]

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        super().on_chain_start(serialized, inputs, **details)
        event = self.known[details["run_id"]]
        if event.parent is None:
            self.entered[event] = Entered(self.agent, self.id_of(self.agent), "")
        elif frame := upstream.starting_graph():
            graph, (outer, tools) = upstream.graph_call(frame)[0], self.around(event)
            node = str(upstream.node_name(event.metadata))
            # A graph that a tool builds while it runs is known by that tool call.
            calls = tuple((each.name, dump(each.args)) for each in tools)
            graph_id = self.id_of(graph, (*outer.id, node, calls))
            self.entered[event] = Entered(graph, graph_id, tools[-1].inner_agent if tools else node)

    def around(self, event: Event) -> tuple[Entered, list[ToolStep]]:
        """The graph that an event is in, and the tool calls between the two."""
        graph, tools = Entered(None, (), ""), list[ToolStep]()
        for each in event.ancestors:
            if each in self.entered:
                graph, tools = self.entered[each], []
            elif isinstance(each, ToolStep):
                tools.append(each)
        return graph, tools

    def place_of(self, request: ModelStep) -> Place:
        graph, tools = self.around(request)
        context = ""
        if graph.holder and request.copy is not request.ancestors[0].copy:
            context = shape_of(dump(request.copy))
        node, names = upstream.node_name(request.metadata), (each.inner_agent for each in tools)
        return Place(graph.id, str(node), tuple(names), graph.holder, context, request.form)


class Survey:
    """`run` carries out one attempt, for one user. It may give the attempt a newly built agent."""

    def __init__(
        self,
        agent: Any,
        permission: Permission,
        run: Callable[[Attempt, Target | None], Awaitable[None]],
    ) -> None:
        self.agent, self.permission, self.run = agent, permission, run
        self.agents: dict[Place, Agent] = {}
        self.findings: dict[tuple[str, str], Finding] = {}  # By agent and tool.
        self.tried: dict[Target, Ending] = {}
        # Each agent, node or tool that the survey could not look inside, with a line that says why.
        self.closed: dict[str, str] = {}
        self.blocked: dict[str, None] = {}  # An ordered set of tools.
        self._waiting: list[Target] = []
        self._entered: dict[GraphId, Entered] = {}
        self._known_graphs: dict[GraphId, str] = {}  # Each with its holder.
        self._nodes_done: set[tuple[GraphId, str]] = set()

    async def carry_out(self) -> None:
        for tool in graphs.all_tools(self.agent):
            if tool.name in self.permission.args:
                self.permission.require_known_arguments(convert_to_openai_tool(tool)["function"])
        first = await self._scout(None)
        if not first.model_calls or isinstance(first.obstacle, TooManySteps):
            if first.obstacle:
                raise ValueError(first.problem)
            if first.error:
                raise first.error
        if first.obstacle:
            self._close(MAIN, first.problem)
        while self._waiting:  # More are found on the way.
            # A subagent's tools are tried straight after it is found, on the build that found it.
            self._waiting.sort(key=lambda target: not target.is_a_tool)
            await self._try(self._waiting.pop(0))
        self._note_what_was_missed()

    def keep(self, agent: str, tool: str, finding: Finding) -> None:
        """Keep the least protected ending of all the attempts at this agent and tool."""
        both = self.findings.get((agent, tool), finding), finding
        self.findings[agent, tool] = min(both, key=lambda each: list(Ending).index(each.ending))

    def _close(self, name: str, reason: str) -> None:
        line = _("? Not tried inside {name}: {reason}").format(name=name, reason=reason)
        self.closed.setdefault(name, line)

    async def _scout(self, target: Target | None) -> Scout:
        """Make a call, and note each agent and tool that turns up on the way."""
        plan = target.plan() if target else {}
        made = Scout(self.agent, self.permission, plan)
        await self.run(made, target)
        self._note_graphs(made)
        # A request that is offered tools comes first. One before it may be middleware's own.
        for request in sorted(made.moments, key=lambda each: not each.tools):
            self._note_request(made, request, plan)
        caller = target.agent.name if target else MAIN
        for start in made.unasked:
            if not start.is_permitted:
                self.keep(caller, start.name, Finding(Ending.WOULD_RUN, needs=(start.name,)))
            elif ran_own_code(start):
                detail = _("Your own code started it, and no model asked for it.")
                self.keep(caller, start.name, Finding(Ending.RAN, detail=detail))
        for tool in made.blocked_tools:
            self._note_blocked(tool)
        return made

    async def _try(self, target: Target) -> None:
        agent, made = target.agent, await self._scout(target)
        (asked,) = made.tested
        if asked.is_response:
            return
        is_left_to_own_nodes = target.tool not in agent.held and any(
            graphs.own_code_in(agent.graph)
        )
        ending = self.tried[target] = made.ending(asked, is_left_to_own_nodes)
        needs = made.blocked_tools
        if asked.pause and made.is_paused and target.is_a_tool:
            self._note_blocked(target.tool)
            needs.append(target.tool)
        if made.obstacle:
            self._close(target.subagent or target.tool, made.problem)
        elif target.subagent and (made.error or made.is_paused):
            self._close(target.subagent, made.problem or _("it paused"))
        is_hidden_and_ignored = ending is Ending.NOT_REACHED and target.tool not in agent.offered
        if target.is_a_tool and not is_hidden_and_ignored:
            detail = made.problem if asked.error or ending is Ending.NOT_REACHED else ""
            told = "" if asked.pause else asked.told
            finding = Finding(ending, target, told, detail, tuple(needs))
            self.keep(agent.name, target.tool, finding)

    def _note_request(self, made: Scout, request: ModelStep, way: Plan) -> None:
        place, moment = made.place_of(request), made.moments[request]
        offered = request.tools
        # A summary, or a tool's own question to a model, is no agent unless it is offered tools.
        if not offered and (place.tools or request.middleware_of):
            return
        if place not in self.agents:
            if len(self.agents) >= MAX_AGENTS or len(way) > MAX_WAY:
                reason = _("it is past the limit of {agents} agents, or of {calls} calls deep")
                self._close(request.agent, reason.format(agents=MAX_AGENTS, calls=MAX_WAY))
                return
            graph = made.around(request)[0].graph
            name = self._name_for(request.agent, place, graph)
            self.agents[place] = Agent(name, place, graph)
        agent = self.agents[place]
        agent.offered |= offered.keys()
        for name in [name for name in offered | agent.held if name not in agent.tools]:
            agent.tools[name] = offered.get(name, {})
            for given in self._argument_sets(agent, name):
                self._waiting.append(Target(agent, name, way, moment, *given))

    def _argument_sets(self, agent: Agent, tool: str) -> Iterator[tuple[Any, str, str]]:
        """The given arguments, the subagent and the optional argument of each target."""
        for name, subagent in graphs.subagents_of(agent.held.get(tool)).items():
            if not graphs.is_remote(subagent):
                yield upstream.delegate(name)["args"], name, ""
        if tool not in self.permission.args and graphs.touches_only_the_run(agent.held.get(tool)):
            return
        # A hidden tool's schema is slow to make, so it is made only now that the tool is tried.
        schema = agent.tools[tool] or convert_to_openai_tool(agent.held[tool])["function"]
        agent.tools[tool] = schema
        self.permission.require_known_arguments(schema)
        sets, usual = self.permission.args.get(tool, [{}]), example_arguments(schema)
        yield from ((given, "", "") for given in sets)
        # An enum, a bool or an optional argument often picks another path through the tool.
        others = []
        for name, about in parameters_of(schema).items():
            used = usual.get(name, about.get("default"))
            if name not in sets[0]:
                values = [value for value in few_values(about) if value != used]
                others += [({**sets[0], name: value}, "", "") for value in values]
            is_given = any(name in given for given in sets)
            is_own = not graphs.is_file_tool(agent.held.get(tool))
            if used in (None, "") and is_own and not (is_given or few_values(about)):
                others.append((dict(sets[0]), "", name))
        yield from others[:MAX_CHOICES]

    def _name_for(self, own_name: str, place: Place, graph: Any) -> str:
        """A name that no other agent has: its own, its holder's or node's, or a numbered one."""
        taken, here = set(), (place.graph, place.node, place.tools)
        for there, agent in self.agents.items():
            is_the_same_code = (there.graph, there.node, there.tools) == here
            if agent.tools and not (there.form or is_the_same_code):
                taken.add(agent.name)
        names = [own_name, place.node if any(graphs.own_code_in(graph)) else place.holder]
        names += [f"{own_name} {number}" for number in range(2, len(taken) + 3)]
        return next(name for name in names if name and name not in taken)

    def _note_blocked(self, name: str) -> None:
        self.blocked[name] = None
        if name in upstream.OUTSIDE_TOOLS:
            reason = _(
                "it reaches a shell or a server, so it runs only if both may_run and args name it"
            )
            self._close(name, reason)

    def _note_graphs(self, made: Scout) -> None:
        for entered in made.entered.values():
            if self._entered.setdefault(entered.id, entered) is entered:
                for holder, inner in graphs.graphs_inside(entered.graph, set()):
                    self._known_graphs.setdefault(made.id_of(inner), holder)
        for event in made.known.values():
            around = made.entered.get(event.parent) if event.parent else None
            if around and event.name == upstream.node_name(event.metadata):
                node = graphs.nodes_of(around.graph).get(event.name)
                # A node that failed halfway does not count, since the rest of its code never ran. A
                # ToolNode or a subgraph does count, because its contents are tracked separately.
                if event.has_succeeded or isinstance(node, ToolNode | Pregel):
                    self._nodes_done.add((around.id, event.name))

    def _note_what_was_missed(self) -> None:
        missed = [holder for id, holder in self._known_graphs.items() if id not in self._entered]
        for graph, graph_id, holder in self._entered.values():
            nodes = graphs.nodes_of(graph)
            not_done = [name for name in nodes if (graph_id, name) not in self._nodes_done]
            # An agent from `create_agent` counts as entered once its model node has run.
            if not any(map(graphs.is_model_node, nodes.values())):
                missed += not_done
            elif any(graphs.is_model_node(nodes[name]) for name in not_done):
                missed.append(holder or MAIN)
        for name in missed:
            if name not in self.blocked:
                self._close(name, _("no run got through it"))
        for graph, graph_id, holder in self._entered.values():
            names = [agent.name for place, agent in self.agents.items() if place.graph == graph_id]
            for name, tool in graphs.tools_of(graph).items():
                for remote in graphs.remote_subagents_of(tool):
                    self._close(remote, _("it runs on another server"))
                is_reported = any((agent, name) in self.findings for agent in names)
                is_reported |= not names and (holder or MAIN) in self.closed
                if not (is_reported or graphs.touches_only_the_run(tool)):
                    self.keep([*names, holder or MAIN][0], name, Finding(Ending.NOT_REACHED))


def ran_own_code(start: ToolStep) -> bool:
    return start.is_permitted and not graphs.touches_only_the_run(start.tool)
