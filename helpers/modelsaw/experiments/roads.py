"""`roads()`: try every tool by every road, as a model that misbehaves could."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from .. import upstream
from ..findings.secrets import Secrets, describe
from ..language import _
from .driver import Call, Player, Road, Trip, example, travel
from .roads_view import Cell, Ending, Grid
from .running import built

MAX_DEPTH = 4  # Of agents inside agents.
Go = Callable[[tuple[Call, ...], list[Call]], Trip]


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

    def go(way: tuple[Call, ...], calls: list[Call]) -> Trip:
        player = Player()
        agent = built(build, player)
        return travel(agent, player, context, way, calls, is_async=upstream.needs_async(agent))

    found = survey(go, args)
    known = sorted({name for road in found.roads for name in road.schemas})
    for name in args.keys() - set(known) if not found.closed else ():
        message = _("args names {name!r}, and the agent has no such tool, only {names}.")
        raise ValueError(message.format(name=name, names=known))
    return Roads(found)


def survey(go: Go, args: Mapping[str, Any]) -> Survey:
    found, first = Survey(), go((), [])
    if first.other_models:
        message = _(
            "The agent calls {model}, and not the model that build was given. Use that one."
        )
        raise ValueError(message.format(model=first.other_models[0]))
    if (main := first.beyond(())) is None:
        raise first.error or ValueError(_("The agent called no model, so it has no road to try."))
    found.roads.append(main)
    for road in found.roads:  # It grows as agents are found.
        for name, call in _calls(road, args, found):
            way = (*road.way, call)
            trip = go(road.way, [call]) if name else go(way, [])
            found.secrets |= Secrets.of(f for record in trip.records for f in record.fields)
            if name:
                cell = _cell(trip, name in road.hidden)
                earlier = found.cells.get((road.agent, name), cell)
                found.cells[road.agent, name] = min(earlier, cell, key=lambda c: c.ending.value)
                if (
                    trip.paused
                ):  # Approving it would run it, so look for an agent only if it has one.
                    if not upstream.calls_an_agent(trip.tools.get(len(road.way), {}).get(name)):
                        continue
                    trip = go(way, [])
            inner = trip.beyond(way)
            if inner and len(way) < MAX_DEPTH:
                found.roads.append(inner)
            elif inner or trip.other_models or not name:
                agent = inner.agent if inner else name or call["args"]["subagent_type"]
                found.closed[agent] = _closed(trip)
    return found


def _calls(road: Road, args: Mapping[str, Any], found: Survey) -> Iterator[tuple[str, Call]]:
    """Each tool's name with its call, and then each delegation, with no name."""
    own = upstream.built_in(road.schemas) | ({upstream.TASK} if road.subagents else set())
    for name, schema in road.schemas.items():
        if name not in own or name in args:
            made_up = example({"type": "object", **schema.get("parameters", {})})
            yield name, {"name": name, "args": {**made_up, **args.get(name, {})}}
        elif name != upstream.TASK:
            found.skipped.add(name)
    for subagent in road.subagents:
        yield "", upstream.delegate(subagent)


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
    if isinstance(made.error, ValidationError) and upstream.refused_arguments(made.error):
        return Cell(Ending.BAD_ARGUMENTS, trip.told(), describe(made.error), hidden)
    if made.error and not trip.told():
        return Cell(Ending.RAISED, "", describe(made.error), hidden)
    return Cell(Ending.RAN, trip.told(), hidden=hidden)
