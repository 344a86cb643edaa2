"""Finds the nodes and subgraphs of an agent that no attempt entered."""

from collections.abc import Iterator
from typing import Any

from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from modelsaw import conventions, graphs
from modelsaw.experiments.survey.caller import ScriptedCaller
from modelsaw.experiments.survey.locations import GraphId
from modelsaw.record import MAIN


class Coverage:
    def __init__(self) -> None:
        # Each graph that was entered, with its holder: the node, tool or subagent that contains it.
        self.graphs: dict[GraphId, tuple[str, Any]] = {}
        # Each graph found inside an entered one, with its holder.
        self._inner: dict[GraphId, str] = {}
        self._nodes_done: set[tuple[GraphId, str]] = set()

    def add(self, caller: ScriptedCaller) -> None:
        for run in caller.map.runs.values():
            if run.id not in self.graphs:
                self.graphs[run.id] = run.holder or MAIN, run.graph
                for holder, inner in graphs.graphs_inside(run.graph):
                    self._inner.setdefault(caller.map.id_of(inner), holder)
        for event in caller.events.values():
            around = caller.map.runs.get(event.parent) if event.parent else None
            if around and event.name == conventions.node_name(event.metadata):
                node = graphs.nodes_of(around.graph).get(event.name)
                # A node that failed halfway does not count, since the rest of its code never ran. A
                # ToolNode or a subgraph does count, because its contents are tracked separately.
                if event.has_ended or isinstance(node, ToolNode | Pregel):
                    self._nodes_done.add((around.id, event.name))

    def not_entered(self) -> Iterator[str]:
        """The name of each missed node, and of the holder of each missed graph."""
        yield from (holder for graph, holder in self._inner.items() if graph not in self.graphs)
        for graph_id, (holder, graph) in self.graphs.items():
            nodes = graphs.nodes_of(graph)
            # An agent from `create_agent` counts as entered once its model node has run. Its tools
            # are tracked separately.
            models = [name for name, node in nodes.items() if graphs.is_model_node(node)]
            missed = [name for name in nodes if (graph_id, name) not in self._nodes_done]
            if not models:
                yield from missed
            elif models[0] in missed:
                yield holder

    def remote_subagents(self) -> Iterator[str]:
        for _holder, graph in self.graphs.values():
            for tool in graphs.tools_of(graph).values():
                yield from graphs.remote_subagents_of(tool)
