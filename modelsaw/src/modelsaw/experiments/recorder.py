"""Records an experiment's run. Unlike `watch()`, it stops a tool or model that is not allowed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage

from modelsaw import conventions, graphs
from modelsaw.events import Event
from modelsaw.experiments.stops import (
    MAX_STEPS,
    NotPermitted,
    OtherModel,
    OtherThread,
    StepLimit,
    Stop,
)
from modelsaw.permission import Permission
from modelsaw.record import ModelStep
from modelsaw.recorder import Recorder

# MARK is a key in a model's metadata. Its value is GIVEN for the model that the caller passed in,
# and MADE for a model that the experiment made.
MARK, GIVEN, MADE = "modelsaw_experiment", "given", "made"


def marked(model: BaseChatModel) -> BaseChatModel:
    return model.model_copy(update={"metadata": {**(model.metadata or {}), MARK: GIVEN}})


@dataclass(frozen=True)
class ToolStart:
    name: str
    event: Event | None  # None if the tool started in a plain Python thread.
    permitted: bool


class ExperimentRecorder(Recorder):
    raise_error = True
    expected_model = GIVEN  # A call to a model without this mark ends the run.

    def __init__(self, permission: Permission, config: Any = None) -> None:
        super().__init__()
        # Hide these runs from any `watch()` around the experiment, which would take them for real
        # calls.
        self.outer = []
        self.permission = permission
        self.steps = StepLimit(max(MAX_STEPS, (config or {}).get("recursion_limit", 0)))
        self.tool_starts: list[ToolStart] = []
        # Each `Stop` is noted here, in case the application catches it.
        self.stops: list[Stop] = []

    @property
    def model_calls(self) -> list[ModelStep]:
        return [call for record in self.invocations() for call in record.model_calls]

    @property
    def tools_seen(self) -> set[str]:
        """Each tool that was offered to a model, or that started."""
        offered = {name for call in self.model_calls for name in call.tools}
        return offered | {start.name for start in self.tool_starts}

    @contextmanager
    def noting_stops(self) -> Iterator[None]:
        try:
            yield
        except Stop as stop:
            self.stops.append(stop)
            raise

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        super().on_chain_start(serialized, inputs, **details)
        with self.noting_stops():
            self.steps.on_chain_start(serialized, inputs, **details)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        metadata = details.get("metadata") or {}
        with self.noting_stops():
            if metadata.get(MARK) != self.expected_model:
                name = details.get("name") or (serialized or {}).get("name")
                raise OtherModel(str(conventions.model_name(metadata) or name))
            self.steps.count()
        super().on_chat_model_start(serialized, messages, **details)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        super().on_tool_start(serialized, input_str, **details)
        event = self.events.get(details["run_id"])
        self.admit(str((serialized or {}).get("name")), event)

    def missed(self, kind: str, name: str) -> None:
        if kind == "tool":
            self.admit(name, None)
        else:
            with self.noting_stops():
                raise OtherThread

    def admit(self, name: str, event: Event | None) -> None:
        """Let a tool start, or end the run."""
        permitted = self.permission.allows(name, event.tool if event else None)
        self.tool_starts.append(ToolStart(name, event, permitted))
        if not permitted:
            with self.noting_stops():
                raise NotPermitted(name)

    def tools_waiting(self, pauses: list[Any]) -> list[str]:
        """The tools that would run if these pauses were approved."""
        named = [conventions.approvals(pause.value) for pause in pauses]
        if named and all(named):
            return [action["name"] for actions in named for action in actions]
        calls = self.model_calls
        sent = (message for call in calls for message in call.messages)
        done: set[str | None] = {m.tool_call_id for m in sent if isinstance(m, ToolMessage)}
        done |= {e.tool_call_id for e in self.events.values() if e.output is not None}
        asked = (each for call in calls if call.reply for each in call.reply.tool_calls)
        return [each["name"] for each in asked if each["id"] not in done]

    def may_approve(self, agent: Any, pauses: list[Any]) -> bool:
        waiting = self.tools_waiting(pauses)
        if not waiting:
            return self.permission.everything
        return not self.not_permitted(agent, waiting)

    def not_permitted(self, agent: Any, names: list[str]) -> list[str]:
        held = [graphs.tools_of(graph) for graph in graphs.all_graphs(agent)]

        def allowed(name: str) -> bool:
            tools: list[Any] = [each[name] for each in held if name in each] or [None]
            return all(self.permission.allows(name, tool) for tool in tools)

        return [name for name in names if not allowed(name)]
