"""What there is to try at a location: its tools, its subagents and its forms."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_tool

from modelsaw import conventions, graphs
from modelsaw.conventions import Schema
from modelsaw.examples import TEXT, example_arguments, few_values, parameters_of
from modelsaw.experiments.survey.caller import Call, Plan, Request, Turn
from modelsaw.experiments.survey.locations import Location
from modelsaw.language import _

__tracebackhide__ = True

Arguments = Mapping[str, Sequence[Mapping[str, Any]]]  # For each tool, the sets to try.
MAX_CHOICES = 12  # Other values of a tool's enum and bool arguments that are tried.


@dataclass
class Agent:
    """A location with the name that it is reported under, and the plan that first led to it."""

    name: str
    location: Location
    way_in: Plan
    graph: Any
    # The tools that its model is offered, and those that its graph holds.
    tools: dict[str, Schema] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)

    @property
    def held(self) -> dict[str, Any]:
        is_the_graphs_model = not (self.location.tools or self.location.form)
        return graphs.tools_of(self.graph) if is_the_graphs_model else {}


@dataclass(frozen=True)
class Target:
    """One call to try."""

    agent: Agent
    tool: str
    way: Plan
    given: Mapping[str, Any] = field(default_factory=dict)  # The other arguments are made up.
    subagent: str = ""  # For a call to `task`, the subagent that it delegates to.

    @property
    def is_a_tool(self) -> bool:
        """False for a form or a delegation, which is called only to get further into the agent."""
        return not (self.subagent or self.agent.location.form)

    def call(self, text: str = TEXT) -> Call:
        schema = self.agent.tools[self.tool]
        args = example_arguments(schema, text)
        if graphs.is_file_tool(self.agent.held.get(self.tool)):
            files = graphs.FILE_ARGUMENTS
            args |= {name: files[name] for name in parameters_of(schema) if name in files}
        return {"name": self.tool, "args": args | dict(self.given)}

    def plan(self, text: str = TEXT) -> Plan:
        return (*self.way, Turn(self.agent.location, (self.call(text),)))


def checked_arguments(args: Mapping[str, Any] | None) -> Arguments:
    sets = {n: list(g) if isinstance(g, list | tuple) else [g] for n, g in (args or {}).items()}
    if not all(each and all(isinstance(one, Mapping) for one in each) for each in sets.values()):
        message = _("args gives each tool a dict, or a list of dicts, as in {shape}.")
        raise TypeError(message.format(shape='{"refund": {"order_id": 2}}'))
    return sets


def require_known_tools(args: Arguments, tools: Collection[str]) -> None:
    if unknown := [name for name in args if name not in tools]:
        message = _("args names {name!r}, and the agent has no such tool, only {names}.")
        raise ValueError(message.format(name=unknown[0], names=sorted(tools)))


def require_known_arguments(tool: str, schema: Schema, args: Arguments) -> None:
    """Raise on a misspelt argument. Otherwise the real argument would get a made-up value."""
    known = parameters_of(schema)
    if schema.get("parameters", {}).get("additionalProperties"):
        return
    unknown = [name for each in args.get(tool, ()) for name in each if name not in known]
    if unknown:
        message = _("args gives {tool} the argument {name!r}, and it takes only {names}.")
        raise ValueError(message.format(tool=tool, name=unknown[0], names=list(known)))


def schema_of(tool: Any) -> Schema:
    return dict(convert_to_openai_tool(tool)["function"])


def new_targets(agent: Agent, request: Request, way: Plan, args: Arguments) -> Iterator[Target]:
    """The calls to try for each tool of this agent that the survey has not seen before."""
    held = agent.held
    agent.offered |= request.offered.keys()
    for name in {**request.offered, **held}:
        if name in agent.tools:
            continue
        schema = agent.tools[name] = request.offered.get(name) or schema_of(held[name])
        require_known_arguments(name, schema, args)
        if subagents := graphs.subagents_of(held.get(name)):
            for subagent, runnable in subagents.items():
                if not graphs.is_remote(runnable):
                    yield Target(agent, name, way, conventions.delegate(subagent)["args"], subagent)
        if name in args or not graphs.touches_only_the_run(held.get(name)):
            for given in _argument_sets(schema, args.get(name, [{}])):
                yield Target(agent, name, way, given)


def _argument_sets(schema: Schema, given: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The given arguments, then the other values of each enum or bool, which often pick a path."""
    usual, others = example_arguments(schema), []
    for name, about in parameters_of(schema).items():
        if name not in given[0]:
            used = usual.get(name, about.get("default"))
            others += [{**given[0], name: value} for value in few_values(about) if value != used]
    return [*given, *others[:MAX_CHOICES]]
