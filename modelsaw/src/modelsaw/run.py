"""`watch()`, and the `Run` that it yields."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from modelsaw import conventions
from modelsaw.assertions import why_different, why_not_seen, why_seen
from modelsaw.language import _
from modelsaw.record import Invocation, ModelCall, ToolCall
from modelsaw.recorder import Recorder, recording
from modelsaw.report import Report, texts_of
from modelsaw.views import to_html, to_text

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.


class Run:
    """What happened inside a `watch()` block. Leave it as a cell's last line to see it drawn."""

    def __init__(self, recorder: Recorder, only: Invocation | None = None) -> None:
        self._recorder, self._only = recorder, only

    @property
    def invocations(self) -> "list[Run]":
        """A `Run` for each top-level call in the block."""
        return [Run(self._recorder, record) for record in report_of(self).records]

    @property
    def model_calls(self) -> list[ModelCall]:
        """Every request to a model, a subagent's included."""
        return [call.public() for call in report_of(self).model_calls]

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool that ran. One that was asked for and never ran is not here."""
        return [call.public() for call in report_of(self).tool_calls]

    @property
    def _last(self) -> Invocation | None:
        records = report_of(self).records
        return records[-1] if records else None

    @property
    def answer(self) -> str | None:
        """The text that the last top-level call ended with, if it ended normally."""
        return self._last.answer if self._last else None

    @property
    def error(self) -> BaseException | None:
        """The exception that the last top-level call raised, if any."""
        return self._last.error if self._last else None

    @property
    def interrupted(self) -> bool:
        """Whether the last top-level call paused, and waits to be resumed."""
        return self._last.interrupted if self._last else False

    @property
    def notes(self) -> list[str]:
        """Mistakes that the record shows, each with its fix. An unsafe agent may get no note."""
        report = report_of(self)
        return report.notes(report.secrets)

    def model_saw(self, text: Any, agent: str | None = None) -> bool:
        """Whether the text was anywhere in a request to a model. `agent` limits this to one agent.

        The value can also be a number, a date or an enum, which is searched for in its ordinary
        spellings. Case is ignored. A value of fewer than 10 characters never matches part of a
        Latin word or of a number. If the record is empty or incomplete, this raises `ValueError`
        instead of returning False.
        """
        # This call raises `ValueError` if there is no text to look for.
        texts_of(text)
        report = report_of(self)
        if problem := report.why_nothing_to_search(agent):
            raise ValueError(problem)
        if report.first_sight(text, agent):
            return True
        if problem := report.why_incomplete():
            raise ValueError(problem)
        return False

    def assert_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail unless the value was in a request to a model. `agent` limits this to one agent."""
        _fail_with(why_not_seen(report_of(self), value, agent))

    def assert_not_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail if the value was in a request, or if the run is too incomplete to rule that out."""
        _fail_with(why_seen(report_of(self), value, agent))

    def assert_same_input(self, other: "Run") -> None:
        """Fail unless the models of both runs were sent the same requests, apart from ids."""
        if not isinstance(other, Run):
            raise TypeError(_("assert_same_input takes the Run of another watch() block."))
        _fail_with(why_different(report_of(self), report_of(other)))

    def __repr__(self) -> str:
        return to_text(report_of(self).outline())

    def _repr_html_(self) -> str:
        return to_html(report_of(self).outline())

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        outline = report_of(self).outline()
        return {"text/plain": to_text(outline), "text/html": to_html(outline)}


def _fail_with(message: str) -> None:
    if message:
        raise AssertionError(message)


def report_of(run: Run) -> Report:
    return Report(run._recorder, run._only)


@contextmanager
def watch(secrets: Iterable[str] = ()) -> Iterator[Run]:
    """Record every model call and tool call made inside the block.

        with watch() as run:
            agent.invoke(question, context=context)

    `secrets` names further fields to mask, as for a context that is a plain dict.
    If the block raises, the exception passes through and `run` keeps what happened before it.
    A model call in a plain Python thread is not recorded, and the run then says so.
    """
    recorder = Recorder([secrets] if isinstance(secrets, str) else secrets)
    with recording(recorder):
        yield Run(recorder)


def notebook_kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def invoke_and_pretty_print(agent: Any, input: Any, **kwargs: Any) -> Any:
    """Call `agent.invoke(input, **kwargs)`, show the run, and return the agent's result.

    In a notebook, write `result = invoke_and_pretty_print(...)`, or the result is shown too.
    If the agent raises, the run so far is shown, and then the exception passes on.
    """
    if isinstance(input, str) and conventions.takes_messages(agent):
        raise TypeError(
            _(
                'An agent takes a dict, not text: {"messages": [{"role": "user", "content": '
                '"..."}]}.'
            )
        )
    with watch() as run:
        try:
            return agent.invoke(input, **kwargs)
        finally:
            if notebook_kernel():
                sys.modules["IPython"].display.display(run)
            else:
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(repr(run).encode(encoding, "backslashreplace").decode(encoding))
