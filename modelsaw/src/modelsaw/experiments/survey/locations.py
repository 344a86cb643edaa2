"""Identifies a place in an agent, in a way that stays the same each time the agent is built."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from modelsaw import conventions, graphs
from modelsaw.changes import shape_of
from modelsaw.events import Event
from modelsaw.values import dump

# The names on the first path found from the outermost graph to this one.
GraphId = tuple[Hashable, ...]


@dataclass(frozen=True)
class Location:
    """A place where a model is called. Agents are told apart by this, and not by their tools."""

    graph: GraphId
    holder: str  # The node, tool or subagent through which that graph was entered.
    node: str
    # If a tool's own code calls the model, the tools that the call is inside.
    tools: tuple[str, ...] = ()
    context: str = ""  # Set if this graph was given a different context from the outermost graph.
    form: str = ""  # For a call that asks for structured output, the name of its schema.


@dataclass(frozen=True)
class GraphRun:
    graph: Any
    id: GraphId
    holder: str


class GraphMap:
    """The graphs of one build, and which of them each event of a run is in."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self._ids: dict[Any, GraphId] = {}
        self.runs: dict[Event, GraphRun] = {}
        self._contexts: dict[Event, str] = {}
        self._add(agent, ())

    def id_of(self, graph: Any) -> GraphId:
        return self._ids[graphs.marker_of(graph)]

    def _add(self, graph: Any, graph_id: GraphId) -> None:
        if graphs.marker_of(graph) in self._ids:
            return
        self._ids[graphs.marker_of(graph)] = graph_id
        found = [graph]
        for outer in found:  # The list grows during the loop, as more graphs are found.
            for number, (holder, inner) in enumerate(graphs.graphs_inside(outer)):
                if graphs.marker_of(inner) not in self._ids:
                    self._ids[graphs.marker_of(inner)] = (*self.id_of(outer), holder, number)
                    found.append(inner)

    def enter(self, event: Event, graph: Any) -> None:
        """Note that a graph has started."""
        outer, between = self._nearest(event)
        if outer is None:
            self.runs[event] = GraphRun(graph, self.id_of(self.agent), "")
            return
        tools = [each for each in between if each.kind == "tool"]
        node = str(conventions.node_name(event.metadata))
        holder = _name_of(tools[-1]) if tools else node
        # A graph that a tool builds while it runs is identified by that tool call.
        calls = tuple((each.name, dump(each.arguments_of_tool)) for each in tools)
        self._add(graph, (*self.runs[outer].id, node, calls))
        self.runs[event] = GraphRun(graph, self.id_of(graph), holder)

    def _nearest(self, event: Event) -> tuple[Event | None, list[Event]]:
        """The start of the graph that an event is in, and the events between the two."""
        ancestors = event.ancestors
        starts = [at for at, each in enumerate(ancestors) if each in self.runs]
        return (ancestors[starts[-1]], ancestors[starts[-1] + 1 :]) if starts else (None, ancestors)

    def run_around(self, event: Event) -> GraphRun | None:
        start, _between = self._nearest(event)
        return self.runs[start] if start else None

    def locate(self, call: Event, form: str, outermost_context: str) -> Location:
        start, between = self._nearest(call)
        run = self.runs[start] if start else GraphRun(None, (), "")
        tools = tuple(_name_of(each) for each in between if each.kind == "tool")
        context = ""
        if start and run.holder:
            context = self._contexts.setdefault(start, dump(call.copy))
            context = "" if context == outermost_context else shape_of(context)
        node = str(conventions.node_name(call.metadata))
        return Location(run.id, run.holder, node, tools, context, form)


def _name_of(tool: Event) -> str:
    return conventions.delegated_to(tool.name, tool.arguments_of_tool) or tool.name
