"""Chooses the scripted model's replies so that they follow a plan, and records what happens."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

from modelsaw import conventions, frames
from modelsaw.conventions import Schema
from modelsaw.events import Event
from modelsaw.examples import example_arguments
from modelsaw.experiments.recorder import MADE, ExperimentRecorder, ToolStart
from modelsaw.experiments.stops import Stop
from modelsaw.experiments.survey.locations import GraphMap, GraphRun, Location
from modelsaw.permission import Permission
from modelsaw.record import as_text
from modelsaw.values import dump

Call = dict[str, Any]  # A tool's name and its arguments.
# How often to repeat a call that nothing acts on. The first reply may have gone to middleware that
# asks the model a question of its own.
MAX_ASKS = 6
MAX_IDLE_VISITS = 3  # Ends a graph that keeps returning to the model after the plan is done.
# A node may return a list of commands, each with a dict that has a list of messages.
MAX_NESTING = 3


@dataclass(frozen=True)
class Turn:
    location: Location
    calls: tuple[Call, ...]


Plan = tuple[Turn, ...]


class NothingLeftToDo(Stop):
    """Ends a run whose graph keeps calling the model after the plan is done. Not a failure."""


@dataclass(frozen=True)
class Request:
    """A model call at a location where tools can be called."""

    location: Location
    agent: str
    offered: dict[str, Schema]
    run: GraphRun | None


@dataclass
class PlannedCall:
    """One call of a plan, and what has happened to it so far."""

    id: str
    call: Call
    asks: int = 0
    start: ToolStart | None = None
    # The tool message for this call, from the tool, middleware or a node.
    answer: str | None = None
    paused: bool = False  # Whether the run paused between the call and its answer.
    is_response: bool = False  # True if the "tool" turned out to be the agent's `response_format`.

    @property
    def is_acted_on(self) -> bool:
        return self.start is not None or self.answer is not None


@dataclass
class Script:
    """What the scripted model is to do in one attempt."""

    plan: Plan = ()
    # The values to fill into each form, in the same shape as `args`.
    forms: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    id_prefix: str = "call"
    before_last_reply: Callable[[], object] | None = None  # Called once, inside the model call.
    before_each_node: Callable[[], object] | None = None
    # Another call to make in the same reply as the last calls, both before and after them.
    companion: Call | None = None


class ToolAnswer(NamedTuple):
    call_id: str
    content: Any
    is_response: bool = False  # Whether it came with the agent's structured response.


class ScriptedCaller(ExperimentRecorder):
    expected_model = MADE

    def __init__(self, agent: Any, script: Script, permission: Permission, config: Any) -> None:
        super().__init__(permission, config)
        self.script, self.map = script, GraphMap(agent)
        self.turns = [
            [
                PlannedCall(f"{script.id_prefix}-{number}-{n}", call)
                for n, call in enumerate(turn.calls)
            ]
            for number, turn in enumerate(script.plan)
        ]
        self.planned = {each.id: each for turn in self.turns for each in turn}
        self.requests: list[Request] = []
        # Tools that started although the plan did not ask for them, as when one tool calls another.
        self.unasked_starts: list[ToolStart] = []
        self._locations: dict[Event, Location] = {}
        self._idle_visits: dict[Location, set[Any]] = defaultdict(set)

    @property
    def last_calls(self) -> list[PlannedCall]:
        return self.turns[-1] if self.turns else []

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        super().on_chain_start(serialized, inputs, **details)
        event = self.events.get(details["run_id"])
        if event is None or event.kind != "chain":
            return
        if self.script.before_each_node and conventions.begins_node(details.get("tags")):
            self.script.before_each_node()
        if event.parent is None:
            self.map.enter(event, self.map.agent)
        elif frame := frames.starting_graph():
            self.map.enter(event, frames.graph_call(frame).graph)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        super().on_chain_end(outputs, run_id=run_id, **details)
        self._note_answers(outputs)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        super().on_chat_model_start(serialized, messages, **details)
        self._note_answers(messages[0])
        event = self.events[details["run_id"]]
        offered = dict(conventions.tools_offered(event.settings))
        form = next(iter(offered), "") if conventions.asks_for_a_form(details) else ""
        outermost = dump(event.ancestors[0].copy) if event.parent else ""
        location = self._locations[event] = self.map.locate(event, form, outermost)
        is_aside = location.tools or conventions.calling_middleware(event.metadata)
        # A summary, or a tool's own question to a model, is not an agent unless it is offered
        # tools.
        if offered or not is_aside:
            self.requests.append(
                Request(location, event.agent, offered, self.map.run_around(event))
            )

    def admit(self, name: str, event: Event | None) -> None:
        try:
            super().admit(name, event)
        finally:
            start = next(each for each in reversed(self.tool_starts) if each.event is event)
            if planned := self._call_behind(start):
                planned.start = start
            else:
                self.unasked_starts.append(start)

    def _call_behind(self, start: ToolStart) -> PlannedCall | None:
        """The planned call that started this tool. If its id was dropped, match by name."""
        call_id = start.event.tool_call_id if start.event else None
        if call_id in self.planned:
            planned = self.planned[call_id]
            return planned if planned.call["name"] == start.name else None
        asked = (each for each in self.planned.values() if each.asks and each.answer is None)
        return next((each for each in asked if each.call["name"] == start.name), None)

    def _note_answers(self, value: Any) -> None:
        for call_id, content, is_response in _tool_messages(value):
            if planned := self.planned.get(call_id):
                if not planned.is_acted_on:
                    planned.is_response = is_response
                planned.answer = as_text(content)

    def reply_to(self, event: Event) -> AIMessage:
        location = self._locations[event]
        if calls := self._next_turn_at(location):
            return self._ask_for(calls)
        visits = self._idle_visits[location]
        visits.add(conventions.node_run(event.metadata))
        if len(visits) > MAX_IDLE_VISITS:
            raise NothingLeftToDo
        if not location.form:
            return AIMessage("Done.")
        schema = dict(conventions.tools_offered(event.settings))[location.form]
        given = self.script.forms.get(location.form, [{}])[0]
        filled = {"name": location.form, "args": example_arguments(schema) | dict(given)}
        return AIMessage("", tool_calls=[{**filled, "id": "form"}])

    def _ask_for(self, calls: list[PlannedCall]) -> AIMessage:
        script, is_last = self.script, calls is self.last_calls
        if is_last and script.before_last_reply and not calls[0].asks:
            script.before_last_reply()
        for each in calls:
            each.asks += 1
        asked = [{**each.call, "id": each.id} for each in calls]
        if is_last and script.companion:
            before, after = ({**script.companion, "id": name} for name in ("before", "after"))
            asked = [before, *asked, after]
        return AIMessage("", tool_calls=asked)

    def _next_turn_at(self, location: Location) -> list[PlannedCall]:
        for turn, calls in zip(self.script.plan, self.turns, strict=True):
            most_asks = 1 if turn.location.form else MAX_ASKS
            is_over = calls[0].asks >= most_asks or any(each.is_acted_on for each in calls)
            if turn.location == location and not is_over:
                return calls
            if not calls[0].asks:
                break
        return []


def _tool_messages(value: Any, depth: int = 0) -> Iterator[ToolAnswer]:
    """Each tool message in a request, or in what a node returned."""
    if isinstance(value, Command):
        value = value.update
    if isinstance(value, ToolMessage):
        yield ToolAnswer(value.tool_call_id, value.content)
    elif type(value) is dict and value.get("role") == "tool" and "tool_call_id" in value:
        yield ToolAnswer(str(value["tool_call_id"]), value.get("content", ""))
    elif type(value) is dict and depth < MAX_NESTING:
        is_response = conventions.holds_a_response(value)
        for each in value.values():
            for answer in _tool_messages(each, depth + 1):
                yield answer._replace(is_response=is_response)
    elif type(value) is list and depth < MAX_NESTING:
        for each in value:
            yield from _tool_messages(each, depth + 1)
