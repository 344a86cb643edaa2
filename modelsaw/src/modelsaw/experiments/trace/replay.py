"""One run of `trace()`: on the caller's model, or on the replies that it once gave."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from modelsaw.changes import Piece, Pieces, pieces_of, shape_of
from modelsaw.events import Event
from modelsaw.experiments.model import ExperimentModel
from modelsaw.experiments.recorder import MADE, ExperimentRecorder
from modelsaw.experiments.running import (
    Runner,
    has_checkpointer,
    wait_for,
    with_new_checkpointer,
    with_thread,
)
from modelsaw.experiments.trace.effects import MODEL, STATE, STORE, STREAM
from modelsaw.permission import Permission
from modelsaw.record import ModelStep
from modelsaw.recorder import copy_message
from modelsaw.values import dump, members

__tracebackhide__ = True

MAX_STORED = 10**6  # Items that are read from a store.


class ReplayModel(ExperimentModel):
    """To the agent's own code, it looks as much like the caller's model as it can."""

    original: Any

    @classmethod
    def like(cls, model: BaseChatModel) -> "ReplayModel":
        name = model._get_ls_params().get("ls_model_name") or type(model).__name__
        return cls(original=model, model_name=name, profile=model.profile)

    @property
    def _llm_type(self) -> str:
        return self.original._llm_type

    def _get_ls_params(self, stop: Any = None, **kwargs: Any) -> Any:
        provider = self.original._get_ls_params().get("ls_provider")
        return {**super()._get_ls_params(stop, **kwargs), "ls_provider": provider}

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """Settings such as `model_copy(update={"temperature": 0})` adds are part of the request."""
        added = vars(self).keys() - type(self).model_fields.keys()
        return {name: getattr(self, name) for name in sorted(added) if not name.startswith("_")}


class ReplayRecorder(ExperimentRecorder):
    """Gives the reply that was given at the same point of the first run."""

    expected_model = MADE

    def __init__(self, permission: Permission, config: Any, calls: list[ModelStep]) -> None:
        super().__init__(permission, config)
        self.waiting: dict[tuple[str, ...], list[ModelStep]] = defaultdict(list)
        for call in calls:
            self.waiting[call.path].append(call)

    def reply_to(self, event: Event) -> AIMessage:
        waiting = self.waiting[event.path]
        if not waiting:  # The first run made no such call. That this one does is a finding.
            return AIMessage("")
        # Calls that one tool makes at once arrive in any order, so prefer the one with this input.
        alike = [call for call in waiting if _last_text(call.messages) == _last_text(event.input)]
        call = (alike or waiting)[0]
        waiting[:] = [other for other in waiting if other is not call]
        if call.error:
            raise call.error
        reply: Any = copy_message(call.reply) if call.reply else AIMessage("")
        return reply


def _last_text(messages: list[Any]) -> Any:
    return messages[-1].content if messages else None


class Writes:
    """What a run writes to state and to the custom stream, in any of its graphs."""

    def __init__(self) -> None:
        # Every state is saved, so a value that was written and later erased counts too.
        self.state: dict[Hashable, set[str]] = defaultdict(set)
        self.stream: list[str] = []
        # For each destination, the classes of the objects there that could not be read in full.
        self.unread: dict[str, set[str]] = defaultdict(set)
        self._messages_read: dict[int, Any] = {}  # Each state holds those of the one before.

    def __call__(self, chunk: Any) -> None:
        if chunk["type"] == "custom":
            self.stream.append(dump(chunk["data"], self.unread[STREAM]))
            return
        as_text = partial(dump, unread=self.unread[STATE])
        graph = tuple(part.partition(":")[0] for part in chunk["ns"])  # Without the tasks' ids.
        for pause in chunk["data"].get("interrupts", ()):  # It is saved with the state.
            self.state[graph, "__interrupt__"].add(f"interrupt={as_text(pause['value'])}")
        values = chunk["data"].get("result", chunk["data"].get("input"))
        named = [(each.name, each.value) for each in members(values) or ()] or [("state", values)]
        for name, value in named:
            if name == "messages" and isinstance(value, list):
                new = {id(each): each for each in value if id(each) not in self._messages_read}
                self._messages_read |= new
                self.state[graph, name].update(map(as_text, new.values()))
            else:
                self.state[graph, name].add(f"{name}={as_text(value)}")


def _sorted_pieces(groups: dict[Hashable, Any]) -> Pieces:
    """Tools that run at once write in any order, so sort, by all but the ids and numbers first."""
    pieces: Pieces = {}
    for group, texts in groups.items():
        for number, text in enumerate(sorted(texts, key=lambda text: (shape_of(text[:500]), text))):
            pieces[group, number] = Piece(text)
    return pieces


@dataclass
class Outcome:
    """All that one run sent or left behind."""

    runner: Runner
    writes: Writes
    stored_before: dict[Any, str]
    stored_after: dict[Any, str]

    @property
    def recorder(self) -> ExperimentRecorder:
        return self.runner.recorder

    @property
    def is_finished(self) -> bool:
        return not (self.runner.error or self.runner.paused or self.recorder.stops)

    @cached_property
    def pieces(self) -> dict[str, Pieces]:
        """By destination."""
        before, after = self.stored_before, self.stored_after
        changed = [text for key, text in after.items() if before.get(key) != text]
        removed = [f"removed {dump(key)}" for key in before.keys() - after.keys()]
        return {
            MODEL: pieces_of(self.recorder.model_calls),
            STATE: _sorted_pieces(self.writes.state),
            STORE: _sorted_pieces({"written": changed, "removed": removed}),
            STREAM: _sorted_pieces({"written": self.writes.stream}),
        }

    @property
    def test_data(self) -> Pieces:
        """What the store held when the run began."""
        return _sorted_pieces({"held": self.stored_before.values()})


@dataclass(frozen=True)
class Scenario:
    """What all the runs of one `trace()` have in common."""

    input: Any
    config: Any
    permission: Permission
    approve: bool
    is_async: bool

    def run(self, agent: Any, context: Any, first: Outcome | None = None) -> Outcome:
        """`first` has the replies to give, if the agent was built on a `ReplayModel`."""
        if self.approve and not has_checkpointer(agent):
            agent = with_new_checkpointer(agent)
        config = with_thread(self.config, "trace") if agent.checkpointer else self.config
        recorder, writes = ExperimentRecorder(self.permission, config), Writes()
        if first:
            recorder = ReplayRecorder(self.permission, config, first.recorder.model_calls)
        runner = Runner(agent, recorder, self.is_async, writes)

        def decide(pauses: list[Any]) -> bool | None:
            return True if self.approve and recorder.may_approve(agent, pauses) else None

        before = self._stored(agent.store)
        runner.run(self.input, context, config, decide)
        return Outcome(runner, writes, before, self._stored(agent.store, writes.unread[STORE]))

    def _stored(self, store: Any, unread: set[str] | None = None) -> dict[Any, str]:
        if store is None:
            return {}
        if self.is_async:
            items = wait_for(store.asearch((), limit=MAX_STORED))
        else:
            items = store.search((), limit=MAX_STORED)
        return {(i.namespace, i.key): dump([i.namespace, i.key, i.value], unread) for i in items}
