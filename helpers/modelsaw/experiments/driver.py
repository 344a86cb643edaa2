"""Playing a model that goes down one road into an agent, and makes the calls that it is told to."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ..record.events import Event
from ..record.recorder import recording
from ..record.snapshots import snapshot
from ..record.steps import Invocation, ModelStep, ToolStep, as_text
from ..upstream import conventions, frames
from .replay import AnotherModel, Guided, Witness
from .running import invoke

Call = dict[str, Any]  # A tool's name and its arguments.
# Where a model is called: the names of the nodes and tools around it, and its graph's tools.
Station = tuple[tuple[str, ...], frozenset[str]]
Way = tuple[tuple[Station, Call], ...]
MAX_PAUSES, MAX_STEPS = 40, 100


class Player(Guided):
    """Makes the calls of its plan, each at its station, and otherwise only says that it is done."""

    model_name: str = "scripted"
    plan: list[Any] = []
    played: int = 0

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        event, reply = self.witness.events[run_manager.run_id], AIMessage("Done.")
        if conventions.calling_middleware(event.metadata):
            for name, schema in conventions.tools_offered(kwargs)[:1]:  # It wants a form filled in.
                asked = {"name": name, "args": example(schema["parameters"]), "id": "form"}
                reply = AIMessage("", tool_calls=[asked])
        elif self.plan[self.played :] and self.plan[self.played][0] == self.witness.station(event):
            calls = enumerate(self.plan[self.played][1])
            reply = AIMessage("", tool_calls=[{**c, "id": _id(self.played, n)} for n, c in calls])
            self.played += 1
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _id(level: int, number: int | str) -> str:
    return f"road-{level}-{number}"


@dataclass(frozen=True)
class Road:
    """The calls that lead to an agent, and what it has there."""

    agent: str
    way: Way = ()
    station: Station = ((), frozenset())
    schemas: dict[str, conventions.Schema] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()
    subagents: tuple[str, ...] = ()
    tools: dict[str, Any] = field(default_factory=dict)


class Lookout(Witness):
    """Also keeps each graph's own tools, since middleware may hide one from the model."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.tools: dict[UUID, dict[str, Any]] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        super().on_chain_start(serialized, inputs, **details)
        if frame := frames.starting_graph():
            self.tools[details["run_id"]] = conventions.tools_of(frames.graph_call(frame).graph)

    def _around(self, event: Event) -> list[Event]:
        return [*self._around(event.parent), event.parent] if event.parent else []

    def _held(self, event: Event) -> dict[str, Any]:
        graphs = [self.tools[each.id] for each in self._around(event) if each.id in self.tools]
        return graphs[-1] if graphs else {}

    def station(self, event: Event) -> Station:
        return tuple(each.name for each in self._around(event)), frozenset(self._held(event))

    def roads(self, way: Way, known: Collection[Station]) -> Iterator[Road]:
        """Each agent whose model was called, and that is not yet known."""
        made = (call for record in self.invocations() for call in record.model_calls)
        calls = {id(call.messages): call for call in made if not call.middleware_of}
        for event in self.events.values():
            if (call := calls.get(id(event.input))) and self.station(event) not in known:
                held = self._held(event)
                hidden = {name: tool for name, tool in held.items() if name not in call.tools}
                schemas = {n: convert_to_openai_tool(t)["function"] for n, t in hidden.items()}
                schemas = call.tools | schemas
                task = schemas.get(conventions.TASK)
                names = [*(conventions.subagents(task) if task else ())]
                names += conventions.subagents_held(held.get(conventions.TASK))
                inside = tuple(dict.fromkeys(names))
                yield Road(
                    call.agent, way, self.station(event), schemas, frozenset(hidden), inside, held
                )


@dataclass(frozen=True)
class Trip:
    """What happened on one road."""

    lookout: Lookout
    level: int
    arrived: bool  # Whether the calls at the end of the road were asked for.
    paused: bool  # Whether one of them had a pause of its own.
    error: BaseException | None

    @property
    def records(self) -> list[Invocation]:
        return self.lookout.invocations()

    @property
    def other_models(self) -> list[str]:
        return self.lookout.others

    @property
    def model_calls(self) -> list[ModelStep]:
        return [call for record in self.records for call in record.model_calls]

    def tool_call(self, number: int = 0) -> ToolStep | None:
        made = [call for record in self.records for call in record.tool_calls]
        return next((c for c in reversed(made) if c.id == _id(self.level, number)), None)

    def told(self, number: int = 0) -> str:
        for message in (message for call in self.model_calls for message in call.messages):
            if isinstance(message, ToolMessage) and message.tool_call_id == _id(self.level, number):
                return as_text(message.content)
        made = self.tool_call(number)  # A tool with return_direct ends the run.
        return as_text(made.result) if made and made.result is not None else ""


def travel(
    agent: Any,
    player: Player,
    context: Any,
    road: Road,
    calls: list[Call],
    answer: bool | None = None,
    is_async: bool = False,
) -> Trip:
    """Approves each pause on the way. `answer` is for the calls' own: None leaves it open."""
    lookout, level = Lookout(player), len(road.way)
    player.witness, player.played = lookout, 0
    player.plan = [(station, [call]) for station, call in road.way]
    player.plan += [(road.station, calls)] if calls else []
    agent = agent.copy({"checkpointer": InMemorySaver()})  # A pause needs one, to be resumed.
    config = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": MAX_STEPS}
    config["max_concurrency"] = 1  # So that calls made together run in their order.
    request: Any = {"messages": [{"role": "user", "content": "Go on."}]}
    context, paused, error = snapshot(context), False, None
    with recording(lookout):
        for _ in range(MAX_PAUSES + len(calls)):
            try:
                result = invoke(agent, is_async, request, config, context=context)
            except (Exception, AnotherModel) as raised:
                error = raised
                break
            records = lookout.invocations()
            if not records[-1].interrupted:
                break
            ended = [c for record in records for c in record.tool_calls if not c.paused]
            done = sum(str(call.id).startswith(_id(level, "")) for call in ended)
            own = player.played > level and done < len(calls)
            paused = paused or own
            pauses = result.get("__interrupt__", ()) if isinstance(result, dict) else ()
            if own and not answer and (answer is None or not pauses):
                break
            replies = {p.id: conventions.decision(p.value, bool(answer) or not own) for p in pauses}
            request = Command(resume=replies) if replies else None
    return Trip(lookout, level, player.played == len(player.plan), paused, error)


def example(schema: conventions.Schema) -> Any:
    """A value that fits a JSON schema. Of an object, it has the required parts only."""
    for key in "const", "default":
        if schema.get(key) is not None:
            return schema[key]
    if listed := schema.get("enum") or schema.get("examples"):
        return listed[0]
    if either := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(either[0])
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        parts = schema.get("properties", {})
        return {name: example(parts.get(name, {})) for name in schema.get("required", ())}
    if kind == "array":
        return [example(schema.get("items", {}))] * max(1, schema.get("minItems", 1))
    if kind in ("integer", "number"):
        least = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
        return min(max(least, 1), schema.get("maximum", max(least, 1)))
    if kind == "string":
        text = FORMATS.get(schema.get("format", ""), "test")
        return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
    return True if kind == "boolean" else None


FORMATS = {
    "date": "2030-01-02",
    "date-time": "2030-01-02T03:04:05Z",
    "time": "03:04:05",
    "email": "test@example.invalid",
    "uri": "https://example.invalid",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
