"""A `Report` joins a record to its findings and views. A `Run` gets its answers from one."""

from enum import Enum
from functools import cached_property
from typing import Any

from modelsaw.finder import Finder, searchable
from modelsaw.language import _
from modelsaw.notes import Code, Note, advice, notes, sentence
from modelsaw.outline import LINE, Outline, outline
from modelsaw.record import Invocation, ModelStep, ToolStep
from modelsaw.recorder import Gap, Recorder
from modelsaw.request import RequestPart
from modelsaw.search import Requests, Search, find, searches_of
from modelsaw.secrets import Secrets, describe
from modelsaw.values import text_of
from modelsaw.walk import SECRET_TYPES

__tracebackhide__ = True  # pytest would print the value that is searched for.

GAPS = {Gap.OTHER_THREAD: Code.CALL_IN_OTHER_THREAD, Gap.TOO_DEEP: Code.TOO_DEEP}


class Report:
    """A recorder's top-level calls so far.

    `records` are the calls to report on: all of them, or just `only`. `everyone` is always all of
    them, because some findings compare one call with the others.
    """

    def __init__(self, recorder: Recorder, only: Invocation | None = None) -> None:
        self.everyone = recorder.invocations()
        self.records = [only] if only else self.everyone
        self.gaps: list[Note] = [(code, {}) for gap, code in GAPS.items() if gap in recorder.gaps]

    @property
    def model_calls(self) -> list[ModelStep]:
        return [call for record in self.records for call in record.model_calls]

    @property
    def tool_calls(self) -> list[ToolStep]:
        return [call for record in self.records for call in record.tool_calls]

    @cached_property
    def secrets(self) -> Secrets:
        """The secrets of every call in the block. A shared thread can pass one to another call."""
        return Secrets.of(field for record in self.everyone for field in record.secret_fields)

    @cached_property
    def requests(self) -> Requests:
        return Requests(self.records)

    @cached_property
    def searches(self) -> list[Search]:
        return searches_of(self.records, self.requests)

    def notes(self, secrets: Secrets) -> list[str]:
        found = list(self.gaps)
        try:
            found.extend(notes(self.records, self.everyone, self.requests))
        except Exception as error:  # A fault in a note must not stop the run from being drawn.
            found.append((Code.NOTES_FAILED, {"error": describe(error)}))
        return [secrets.mask(text, 2 * LINE) for text in dict.fromkeys(map(sentence, found))]

    def outline(self, more: Secrets | None = None) -> Outline:
        """The content of a view. `more` adds secrets to mask, as from a form's earlier runs."""
        secrets = more | self.secrets if more else self.secrets
        return outline(self.searches, secrets, self.notes(secrets), is_whole=not self.gaps)

    def why_incomplete(self) -> str:
        return " ".join(map(advice, self.gaps))

    def why_nothing_to_search(self, agent: str | None = None) -> str:
        agents = list(dict.fromkeys(call.agent for call in self.model_calls))
        if not agents:
            return self.why_incomplete() or _(
                "No model call was recorded, so there is nothing to search. "
                "Call the agent inside the `with watch()` block, and look at run.error."
            )
        if agent is not None and agent not in agents:
            return _(
                "No model call was recorded for the agent {agent!r}, only for {agents}. "
                "Check the name. If it is a subagent, the model did not delegate to it: "
                "name it in the request."
            ).format(agent=agent, agents=agents)
        return ""

    def first_sight(self, value: Any, agent: str | None) -> tuple[ModelStep, RequestPart] | None:
        """The first request that held the value, and in which part. `agent` narrows the search."""
        calls = [c for c in self.model_calls if agent in (None, c.agent, c.middleware_of)]
        return next(find(self.finder_for(value), self.requests, calls), None)

    def finder_for(self, value: Any) -> Finder:
        texts = texts_of(value)
        return Finder(secrets=texts) if self.is_secret(value) else Finder(texts)

    def is_secret(self, value: Any) -> bool:
        return type(value) in SECRET_TYPES or texts_of(value)[0] in self.secrets.texts


def texts_of(value: Any) -> list[str]:
    """What to search for. An enum may be written by its value or by its name."""
    if type(value) in SECRET_TYPES:
        value = value.get_secret_value()
    text = None if value is None or isinstance(value, bool) else text_of(value)
    if not (text and text.strip()):
        raise ValueError(_('The search needs some text to look for, as in model_saw("green").'))
    if isinstance(value, Enum) and searchable(value.name):
        return [text, value.name]
    return [text]
