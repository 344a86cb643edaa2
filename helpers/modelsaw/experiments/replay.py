"""One run of an experiment: on the real model, or on the replies that it once gave."""

import sys
import traceback
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import UUID

from langchain_core.language_models import BaseChatModel, BaseLanguageModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable

from ..findings.changes import Piece, Pieces, Tokens, requests
from ..record.recorder import Recorder, copy_message, recording
from ..record.snapshots import snapshot
from ..record.steps import Invocation, ModelStep
from ..record.writing import dump
from ..upstream import conventions
from .running import wait_for
from .scripted import OfflineModel, Reply


class AnotherModel(BaseException):
    """Stops a replay that is about to call, and pay for, a model. Retry middleware lets it pass."""


class Guided(OfflineModel):
    """A model that goes by where in the run it is called, which its witness knows."""

    witness: Any = None
    disable_streaming: bool | Literal["tool_calling"] = True

    def reply(self, messages: list[BaseMessage], tools: Any, forced: bool) -> Reply:
        return ""


class Witness(Recorder):
    """A recorder that also notes any model but the expected one."""

    raise_error = True

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.inner_states: dict[tuple[str, ...], Any] = {}  # Of the agents inside tools.
        self.model, self.others = model, list[str]()

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        super().on_chain_end(outputs, run_id=run_id, **details)
        event = self.events.get(run_id)
        if event and event.parent and event.parent.kind == "tool" and isinstance(outputs, dict):
            self.inner_states[event.path] = outputs

    def must_stop(self) -> bool:
        """Whether a call to another model is stopped, or only noted."""
        return isinstance(self.model, Guided)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(sys._getframe()))
        called = next((each for each in callers if isinstance(each, BaseLanguageModel)), None)
        if called is not self.model and not isinstance(called, Guided):
            name = conventions.model_name(details.get("metadata") or {}) or type(called).__name__
            self.others.append(name)
            if self.must_stop():
                raise AnotherModel
        super().on_chat_model_start(serialized, messages, **details)


class Replay(Guided):
    """Gives the reply that was given at the same point of the first run."""

    original: Any
    replies: dict[tuple[str, ...], list[Any]]

    @classmethod
    def of(cls, model: BaseChatModel, calls: list[ModelStep]) -> "Replay":
        replies: dict[tuple[str, ...], list[Any]] = {}
        for call in calls:
            replies.setdefault(call.path, []).append(call)
        name = getattr(model, "model_name", None) or (calls[0].model if calls else "replay")
        return cls(
            original=model,
            replies=replies,
            model_name=name,
            profile=model.profile,
        )

    @property
    def _llm_type(self) -> str:
        return self.original._llm_type

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        waiting = self.replies.get(self.witness.events[run_manager.run_id].path)
        if not waiting:  # The first run made no such call. That this one does is a finding.
            return super()._generate(messages)
        # Calls that one tool makes at once arrive in any order, so prefer the one with this input.
        alike = [call for call in waiting if call.messages[-1].content == messages[-1].content]
        call = (alike or waiting)[0]
        waiting[:] = [other for other in waiting if other is not call]
        if call.error:
            raise call.error
        reply = copy_message(call.reply) if call.reply else AIMessage("")
        return ChatResult(generations=[ChatGeneration(message=reply)])


@dataclass
class Outcome:
    """All that one run sent or left behind, by where it went."""

    record: Invocation | None = None
    parts: dict[str, Pieces] = field(default_factory=dict)
    error: BaseException | None = None
    others: list[str] = field(default_factory=list)
    found: tuple[int, str] = (0, "")  # What its thread and its store held before it began.


def run_once(
    agent: Runnable[Any, Any], model: Any, input: Any, context: Any, config: Any, is_async: bool
) -> Outcome:
    witness, outcome = Witness(model), Outcome()
    witness.outer = []  # A `watch()` around the experiment would take its runs for real callers.
    if isinstance(model, Replay):
        model.witness = witness
    store, saver = getattr(agent, "store", None), getattr(agent, "checkpointer", None)
    # LangGraph gives ids to the messages that it is passed, and a tool may change the context.
    input, context = snapshot(input), snapshot(context)
    states, written, stored = list[Any](), list[Any](), list[Any]()
    options: Any = {
        "config": conventions.with_custom_stream(config, store, written.append),
        "context": context,
    }

    async def run_async() -> None:
        history = saver and await saver.aget_tuple(config)
        outcome.found = bool(history), dump(await _items(store))
        states.extend([s async for s in agent.astream(input, stream_mode="values", **options)])
        stored.extend(await _items(store))

    try:
        with recording(witness):
            if is_async:
                wait_for(run_async())
            else:
                outcome.found = bool(saver and saver.get_tuple(config)), dump(_sync_items(store))
                states.extend(agent.stream(input, stream_mode="values", **options))
                stored.extend(_sync_items(store))
    except (Exception, AnotherModel) as error:
        outcome.error = error
    records = witness.invocations()
    outcome.record, outcome.others = next(iter(records), None), witness.others
    outcome.parts = {"model": requests([call for r in records for call in r.model_calls])}
    outcome.parts |= {"state": _state(states), "store": _set(stored), "stream": _set(written)}
    for road, state in witness.inner_states.items():  # A checkpointer saves these too.
        outcome.parts["state"] |= {(road, key): part for key, part in _state([state]).items()}
    return outcome


def _sync_items(store: Any) -> list[Any]:
    found = store.search((), limit=10**6) if store else []
    return [(item.namespace, item.key, item.value) for item in found]


async def _items(store: Any) -> list[Any]:
    found = await store.asearch((), limit=10**6) if store else []
    return [(item.namespace, item.key, item.value) for item in found]


def _state(states: list[Any]) -> Pieces:
    held: dict[str, dict[str, None]] = {}
    dumped: dict[int, str] = {}  # Each state holds the messages of the one before.
    for state in states:  # Each is saved, so a value that was written and then erased counts.
        for name, value in (state if isinstance(state, dict) else {"state": state}).items():
            if name == "messages" and isinstance(value, list):
                dumped |= {id(each): dump(each) for each in value if id(each) not in dumped}
                texts = [dumped[id(each)] for each in value]
            else:
                texts = [f"{name}={dump(value)}"]
            held.setdefault(name, {}).update(dict.fromkeys(texts))
    return {(name, n): Piece(text) for name, texts in held.items() for n, text in enumerate(texts)}


def _set(values: list[Any]) -> Pieces:
    """Tools that run at once write in any order, so sort, by all but the ids and numbers first."""
    texts = sorted(map(dump, values), key=lambda text: (Tokens(text).shapes, text))
    return {n: Piece(text) for n, text in enumerate(texts)}
