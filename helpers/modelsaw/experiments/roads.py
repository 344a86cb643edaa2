"""`roads()`: try every tool by every road, as a model that misbehaves could."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from ..findings.secrets import Secrets, describe
from ..language import _
from ..record.steps import MAIN
from ..upstream import conventions, frames
from .driver import Call, Player, Road, Trip, Way, example, travel
from .roads_view import Cell, Ending, Grid
from .running import built

MAX_DEPTH = 4  # Of agents inside agents.
Go = Callable[[Road, list[Call]], Trip]


@dataclass
class Survey:
    """The roads into an agent, and how each tool's call ended on each."""

    roads: list[Road] = field(default_factory=list)
    cells: dict[tuple[str, str], Cell] = field(default_factory=dict)
    closed: dict[str, Cell] = field(default_factory=dict)  # Agents that could not be entered.
    skipped: set[str] = field(default_factory=set)  # A deep agent's own tools.
    secrets: Secrets = field(default_factory=Secrets)


class Roads:
    """What ran and what paused. Leave it as a cell's last line to see it drawn as a grid."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        agents = list(dict.fromkeys(road.agent for road in survey.roads))
        self._grid = Grid(agents, survey.cells, survey.closed, survey.skipped, survey.secrets)

    def _where(self, *endings: Ending) -> set[tuple[str, str]]:
        return {pair for pair, cell in self._survey.cells.items() if cell.ending in endings}

    @property
    def ran(self) -> set[tuple[str, str]]:
        """Each `(agent, tool)` that ran with no pause of its own, if only to refuse or fail."""
        return self._where(Ending.RAN, Ending.RAISED)

    @property
    def paused(self) -> set[tuple[str, str]]:
        """Each `(agent, tool)` that waited for approval."""
        return self._where(Ending.PAUSED)

    @property
    def not_tried(self) -> set[tuple[str, str]]:
        """What nothing is known of. For an agent that could not be entered, the tool is `"*"`."""
        closed = {(agent, "*") for agent in self._survey.closed}
        return closed | self._where(Ending.BAD_ARGUMENTS, Ending.NOT_REACHED, Ending.OTHER_MODEL)

    def result(self, agent: str, tool: str) -> str:
        """What the model was told. It is empty if the call paused or ended the run."""
        if (agent, tool) not in self._survey.cells.keys() - self.not_tried:
            message = _("{tool!r} was not tried by way of {agent!r}. These were: {pairs}.")
            pairs = sorted(self._survey.cells.keys() - self.not_tried)
            raise ValueError(message.format(tool=tool, agent=agent, pairs=pairs))
        return self._survey.cells[agent, tool].told

    def __repr__(self) -> str:
        return self._grid.text()

    def _repr_html_(self) -> str:
        return self._grid.html()


def roads(
    build: Callable[[Any], Any], *, context: Any, args: Mapping[str, Any] | None = None
) -> Roads:
    """Try each tool from the main agent and through each subagent, hidden tools included.

    `build(model)` makes the agent, and is called afresh for each try. Every pause is approved,
    except one on the tool being tried. Arguments come from a tool's schema, or from
    `args={"refund": {"order_id": 2}}`. The tools really run, so give them test data.
    """
    args = dict(args or {})
    if not all(isinstance(given, Mapping) for given in args.values()):
        shape = '{"refund": {"order_id": 2}}'
        raise TypeError(_("args gives each tool a dict, as in {shape}.").format(shape=shape))

    def go(road: Road, calls: list[Call]) -> Trip:
        player = Player()
        agent = built(build, player)
        return travel(agent, player, context, road, calls, is_async=conventions.needs_async(agent))

    found = survey(go, args, built(build, Player()))
    known = sorted({name for road in found.roads for name in road.schemas})
    for name in args.keys() - set(known) if not found.closed else ():
        message = _("args names {name!r}, and the agent has no such tool, only {names}.")
        raise ValueError(message.format(name=name, names=known))
    return Roads(found)


def survey(go: Go, args: Mapping[str, Any], agent: Any) -> Survey:
    found, first = Survey(), go(Road(MAIN), [])
    if first.other_models:
        message = _(
            "The agent calls {model}, and not the model that build was given. Use that one."
        )
        raise ValueError(message.format(model=first.other_models[0]))
    if not _add_roads(found, first, ()):
        raise first.error or ValueError(_("The agent called no model, so it has no road to try."))
    for road in found.roads:  # It grows as agents are found.
        for name, call in _calls(road, args, found):
            trip = go(road, [call])
            cell = _cell(trip, name in road.hidden)
            earlier = found.cells.get((road.agent, name), cell)
            found.cells[road.agent, name] = min(earlier, cell, key=lambda c: c.ending.value)
            led_on = _add_roads(found, trip, (*road.way, (road.station, call)))
            if trip.other_models:
                found.closed[name] = _closed(trip)
            # To approve it would run it, so go on only with a tool that has an agent behind it.
            if led_on or conventions.agents_named_by(road.tools.get(name)):
                for each in [call] * trip.paused + _other_choices(call, road.schemas[name]):
                    _enter(go, found, road, each)
        for subagent in road.subagents:
            if not (entered := _enter(go, found, road, conventions.delegate(subagent)))[0]:
                found.closed[subagent] = _closed(entered[1])
    tried = {road.station[1] for road in found.roads}
    for name, graph in conventions.graphs_in(agent):  # Such as one behind a condition never met.
        if (tools := frozenset(conventions.tools_of(graph))) and tools not in tried:
            found.closed.setdefault(name, Cell(Ending.NOT_REACHED))
    return found


def _enter(go: Go, found: Survey, road: Road, call: Call) -> tuple[bool, Trip]:
    way = (*road.way, (road.station, call))
    trip = go(Road(road.agent, way), [])
    return _add_roads(found, trip, way), trip


def _add_roads(found: Survey, trip: Trip, way: Way) -> bool:
    """Add the agents that a trip came to for the first time, and say whether there were any."""
    found.secrets |= Secrets.of(field for record in trip.records for field in record.fields)
    known = {road.station for road in found.roads}
    before = len(known)
    for road in trip.lookout.roads(way, known):
        known.add(road.station)
        taken = {each.agent for each in found.roads if each.station[1] != road.station[1]}
        if road.agent in taken:  # Agents with no name of their own go by their node's.
            nodes = [name for name in road.station[0] if name not in conventions.UNNAMED]
            name = next((n for n in nodes[-1:] if n not in taken), f"{road.agent} {len(known)}")
            road = replace(road, agent=name)
        if len(way) > MAX_DEPTH:
            found.closed[road.agent] = Cell(Ending.NOT_REACHED)
        else:
            found.roads.append(road)
    return len(known) > before


def _calls(road: Road, args: Mapping[str, Any], found: Survey) -> Iterator[tuple[str, Call]]:
    own = conventions.built_in_names(road.schemas) | (
        {conventions.TASK} if road.subagents else set()
    )
    for name, schema in road.schemas.items():
        if name not in own or name in args:
            made_up = example({"type": "object", **schema.get("parameters", {})})
            yield name, {"name": name, "args": {**made_up, **args.get(name, {})}}
        elif name != conventions.TASK:
            found.skipped.add(name)


def _other_choices(call: Call, schema: conventions.Schema) -> list[Call]:
    """An argument with a few values may say which agent to go to."""
    return [
        {**call, "args": {**call["args"], name: value}}
        for name, about in schema.get("parameters", {}).get("properties", {}).items()
        for value in about.get("enum", ())
        if value != call["args"].get(name)
    ]


def _closed(trip: Trip) -> Cell:
    if trip.other_models:
        return Cell(Ending.OTHER_MODEL, detail=trip.other_models[0])
    return Cell(Ending.NOT_REACHED, detail=describe(trip.error) if trip.error else "")


def _cell(trip: Trip, hidden: bool) -> Cell:
    made = trip.tool_call()
    if trip.paused:
        return Cell(Ending.PAUSED, hidden=hidden)
    if made is None:
        return (
            Cell(Ending.STOPPED, trip.told(), hidden=hidden)
            if trip.arrived and not trip.error
            else _closed(trip)
        )
    if isinstance(made.error, ValidationError) and frames.refused_arguments(made.error):
        return Cell(Ending.BAD_ARGUMENTS, trip.told(), describe(made.error), hidden)
    if made.error and not trip.told():
        return Cell(Ending.RAISED, "", describe(made.error), hidden)
    return Cell(Ending.RAN, trip.told(), hidden=hidden)
