"""`watch()`, and the `Run` that it yields."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from modelsaw import upstream
from modelsaw.language import _
from modelsaw.outline import LINE, Outline
from modelsaw.private import Private
from modelsaw.record import Invocation, ModelCall, ToolCall
from modelsaw.recorder import Recorder, recording
from modelsaw.report import Report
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
        return report_of(self).model_calls

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool that ran. One that was asked for and never ran is not here."""
        return report_of(self).tool_calls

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
        report = report_of(self)
        sight = report.first_sight(report.finder_for(text), agent)
        if problem := report.why_nothing_to_search(agent) or (
            "" if sight else " ".join(report.gaps)
        ):
            raise ValueError(problem)
        return bool(sight)

    def assert_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail unless the value was in a request to a model. `agent` limits this to one agent."""
        self._fail_with(report_of(self).why_not_seen(value, agent))

    def assert_not_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail if the value was in a request, or if the run is too incomplete to rule that out."""
        self._fail_with(report_of(self).why_seen(value, agent))

    def assert_same_input(self, other: "Run") -> None:
        """Fail unless the models of both runs were sent the same requests, apart from ids."""
        if not isinstance(other, Run):
            raise TypeError(_("assert_same_input takes the Run of another watch() block."))
        self._fail_with(report_of(self).why_different(report_of(other)))

    def assert_isolated(self, private: Private, in_turn: bool = False) -> None:
        """Fail if a request made for one user holds a value that only other users have.

        `private(context)` returns a value that only that user's model may see, or a list of them.
        It also fails if the calls could not have shown a leak: if a value never reached its own
        user, or if no two users' calls overlapped. `in_turn=True` waives the overlap.
        """
        self._fail_with(report_of(self).why_not_isolated(private, in_turn))

    def __repr__(self) -> str:
        return to_text(self._outline())

    def _repr_html_(self) -> str:
        return to_html(self._outline())

    def _outline(self) -> Outline:
        report = report_of(self)
        return report.outline(report.secrets)

    def _fail_with(self, message: str) -> None:
        if message:
            raise AssertionError(report_of(self).secrets.mask(message, 4 * LINE))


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


def require_dict_input(agent: Any, input: Any) -> None:
    if isinstance(input, str) and upstream.takes_messages(agent):
        shape = '{"messages": [{"role": "user", "content": "..."}]}'
        raise TypeError(_("An agent takes a dict, not text: {shape}.").format(shape=shape))


def invoke_and_pretty_print(agent: Any, input: Any, **kwargs: Any) -> Any:
    """Call `agent.invoke(input, **kwargs)`, show the run, and return the agent's result.

    In a notebook, write `result = invoke_and_pretty_print(...)`, or the result is shown too.
    If the agent raises, the run so far is shown, and then the exception passes on.
    """
    require_dict_input(agent, input)
    with watch() as run:
        try:
            return agent.invoke(input, **kwargs)
        finally:
            if notebook_kernel():
                sys.modules["IPython"].display.display(run)
            else:
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(repr(run).encode(encoding, "backslashreplace").decode(encoding))
