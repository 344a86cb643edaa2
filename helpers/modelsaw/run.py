"""`watch()`, and the `Run` that it yields: a record, joined to its findings and views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .findings.search import Finder, searchable
from .findings.secrets import Secrets
from .record.calls import Invocation, ModelCall, ToolCall
from .record.recorder import Recorder, recording
from .views.html import to_html
from .views.outline import outline, worded_notes
from .views.text import to_text


class Run:
    """What happened inside a `watch()` block. Leave it as a cell's last line to see it drawn."""

    def __init__(self, recorder: Recorder, only: Invocation | None = None) -> None:
        self._recorder, self._only = recorder, only

    @property
    def records(self) -> list[Invocation]:
        """The raw record of each top-level call."""
        return [self._only] if self._only else self._recorder.invocations()

    @property
    def secrets(self) -> Secrets:
        """Those of the whole block, since a shared thread can show one call's to another."""
        return Secrets.of(f for record in self._recorder.invocations() for f in record.fields)

    @property
    def invocations(self) -> "list[Run]":
        """A `Run` for each top-level call in the block."""
        return [Run(self._recorder, record) for record in self.records]

    @property
    def model_calls(self) -> list[ModelCall]:
        """Every request to a model, a subagent's included."""
        return [call for record in self.records for call in record.model_calls]

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool that ran. One that was asked for and never ran is not here."""
        return [call for record in self.records for call in record.tool_calls]

    @property
    def answer(self) -> str | None:
        """The text that the last top-level call ended with, if it ended normally."""
        return self.records[-1].answer if self.records else None

    @property
    def error(self) -> BaseException | None:
        """The exception that the last top-level call raised, if any."""
        return self.records[-1].error if self.records else None

    @property
    def interrupted(self) -> bool:
        """Whether the last top-level call paused, and waits to be resumed."""
        return bool(self.records) and self.records[-1].interrupted

    @property
    def notes(self) -> list[str]:
        """Mistakes that the record shows, each with its fix. A sound agent has none."""
        return worded_notes(self.records, self.secrets)

    def model_saw(self, text: str, agent: str | None = None) -> bool:
        """Whether the text was in a model's messages: any model's, or one agent's.

        Case is ignored, and a match never begins or ends inside a Latin word or a number.
        With no model call to search it raises, so that `assert not` cannot pass by accident.
        """
        if not isinstance(text, str) or not text.strip():
            raise ValueError('model_saw() needs some text to look for, as in model_saw("green").')
        calls = self.model_calls
        if not calls:
            raise ValueError(
                "No model call was recorded, so there is nothing to search. "
                "Call the agent inside the `with watch()` block, and look at run.error."
            )
        agents = list(dict.fromkeys(call.agent for call in calls))
        if agent is not None and agent not in agents:
            raise ValueError(
                f"No model call was recorded for the agent {agent!r}, only for {agents}. "
                "Check the name. If it is a subagent, the model did not delegate to it: "
                "name it in the request."
            )
        finder = Finder([text])
        return any(
            finder.found_in(searchable(message))
            for call in calls
            if agent in (None, call.agent)
            for message in call.messages
        )

    def __repr__(self) -> str:
        return to_text(outline(self.records, self.secrets))

    def _repr_html_(self) -> str:
        return to_html(outline(self.records, self.secrets))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        plan = outline(self.records, self.secrets)
        return {"text/plain": to_text(plan), "text/html": to_html(plan)}


@contextmanager
def watch() -> Iterator[Run]:
    """Record every model call and tool call made inside the block.

        with watch() as run:
            agent.invoke(question, context=context)

    If the block raises, the exception passes through and `run` keeps what happened before it.
    Work handed to a plain thread, and a stream read after the block, are not recorded.
    """
    with recording() as recorder:
        yield Run(recorder)
