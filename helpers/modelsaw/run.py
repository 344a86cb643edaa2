"""`watch()`, and the `Run` that it yields: a record, joined to its findings and views."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .findings.search import Search
from .findings.secrets import Secrets
from .language import _
from .record.calls import Invocation, ModelCall, ToolCall
from .record.recorder import Recorder, recording
from .record.values import text_of
from .views.html import to_html
from .views.outline import Outline, outline, worded_notes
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
        searches = [Search(record) for record in self.records]
        return worded_notes(searches, self._recorder.invocations(), self.secrets)

    def model_saw(self, text: Any, agent: str | None = None) -> bool:
        """Whether the text was anywhere in a request: any model's, or one agent's.

        It also takes a number, a date or an enum, and knows their ordinary spellings. Case is
        ignored, and a match never begins or ends inside a Latin word or a number.
        With no model call to search it raises, so that `assert not` cannot pass by accident.
        """
        wanted = None if text is None or isinstance(text, bool) else text_of(text)
        if not (wanted and wanted.strip()):
            raise ValueError(
                _('model_saw() needs some text to look for, as in model_saw("green").')
            )
        if not self.model_calls:
            raise ValueError(
                _(
                    "No model call was recorded, so there is nothing to search. "
                    "Call the agent inside the `with watch()` block, and look at run.error."
                )
            )
        agents = list(dict.fromkeys(call.agent for call in self.model_calls))
        if agent is not None and agent not in agents:
            message = _(
                "No model call was recorded for the agent {agent!r}, only for {agents}. "
                "Check the name. If it is a subagent, the model did not delegate to it: "
                "name it in the request."
            )
            raise ValueError(message.format(agent=agent, agents=agents))
        secrets = self.secrets.texts
        calls = (call for record in self.records for call in Search(record).saw(wanted, secrets))
        return any(agent in (None, call.agent) or agent == call.middleware_of for call in calls)

    def outline(self, more: Secrets | None = None) -> Outline:
        """What a view says. `more` are secrets from elsewhere, such as a form's earlier runs."""
        searches = [Search(record) for record in self.records]
        secrets = more | self.secrets if more else self.secrets
        notes = worded_notes(searches, self._recorder.invocations(), secrets)
        return outline(searches, secrets, notes)

    def __repr__(self) -> str:
        return to_text(self.outline())

    def _repr_html_(self) -> str:
        return to_html(self.outline())

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        plan = self.outline()
        return {"text/plain": to_text(plan), "text/html": to_html(plan)}


@contextmanager
def watch(secrets: Iterable[str] = ()) -> Iterator[Run]:
    """Record every model call and tool call made inside the block.

        with watch() as run:
            agent.invoke(question, context=context)

    `secrets` names further fields to mask, as for a context that is a plain dict.
    If the block raises, the exception passes through and `run` keeps what happened before it.
    Work handed to a plain thread, and a stream read after the block, are not recorded.
    """
    recorder = Recorder([secrets] if isinstance(secrets, str) else secrets)
    with recording(recorder):
        yield Run(recorder)
