"""`Run`: the record that `watch()` yields."""

from collections.abc import Callable
from typing import Any

from helpers.runs.calls import Invocation, ModelCall, ToolCall
from helpers.runs.masking import Mask
from helpers.runs.notes import notes
from helpers.runs.search import Finder, searchable


class Run:
    """What happened inside a `watch()` block. Leave it as a cell's last line to see it drawn."""

    def __init__(self, source: Callable[[], list[Invocation]], whole: "Run | None" = None) -> None:
        self._source = source
        self._whole = whole

    @property
    def records(self) -> list[Invocation]:
        """The raw record of each top-level call, for the views."""
        return self._source()

    @property
    def invocations(self) -> "list[Run]":
        """A `Run` for each top-level call in the block."""
        return [Run([record].copy, self) for record in self.records]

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
        found = dict.fromkeys(note for record in self.records for note in notes(record))
        return list(map(Mask(self._secrets()), found)) if found else []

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

    def _secrets(self) -> set[str]:
        # One call's secret can turn up in another's messages, by way of a shared thread.
        if self._whole:
            return self._whole._secrets()
        return {
            text for record in self.records for field in record.fields for text in field.secrets
        }

    def __repr__(self) -> str:
        return self._repr_mimebundle_(include=["text/plain"])["text/plain"]

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_(include=["text/html"])["text/html"]

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        from helpers.views.show import draw  # Late, because the views import this module.

        return draw(self, include)
