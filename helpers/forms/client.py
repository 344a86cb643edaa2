"""A form in which the learner plays a server's client."""

import dataclasses
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from logging.handlers import BufferingHandler
from typing import Any

import httpx

from helpers.forms.form import DECISIONS, Action, Form, Request
from helpers.language import _
from modelsaw import Run, watch
from modelsaw.outline import BLOCK
from modelsaw.secrets import describe
from modelsaw.views import SHADE, SMALL, card, labelled, tag

Send = Callable[[Any, str], Any]
Decide = Callable[[Any, bool], Any]


@contextmanager
def server_log() -> Iterator[list[Any]]:
    """Collect what a web server in this process logs. Of an error, its client sees only "500"."""
    log, logger = BufferingHandler(sys.maxsize), logging.getLogger("uvicorn.error")
    logger.addHandler(log)
    try:
        yield log.buffer
    finally:
        logger.removeHandler(log)


def explained(error: Exception) -> str:
    is_bad_header = isinstance(error, httpx.LocalProtocolError) and "header" in str(error)
    if is_bad_header or (isinstance(error, UnicodeEncodeError) and error.encoding == "ascii"):
        return _(
            "The request was not sent. A login goes in an HTTP header, so it can hold only ASCII "
            "characters, and cannot end with a space."
        )
    return describe(error)


class ClientForm(Form):
    def __init__(
        self, send: Send, request: Any, question: str, decide: Decide | None, names: dict[str, Any]
    ) -> None:
        self.send, self.decide = send, decide
        super().__init__(send, request, question, names)

    def _actions(self) -> list[Action]:
        return [Action.RUN, *DECISIONS] if self.decide else [Action.RUN]

    def _is_live(self, action: Action) -> bool:
        """Every button always works: a client can send anything, and the server must refuse it."""
        return True

    def _send(self, request: Request) -> tuple[Run, str, list[str], str, Any]:
        function: Callable[[Any, Any], Any] = self.send
        argument: str | bool = request.question
        name = "send"
        if self.decide and request.action is not Action.RUN:
            function, name, argument = self.decide, "decide", request.action is Action.APPROVE
        # The run stays empty, since the agent is in the server.
        with watch() as run, server_log() as log:
            try:
                rows = [(_("Reply"), str(function(request.context, argument)))]
            except Exception as error:
                rows = [(_("Error"), explained(error))]
        rows += [(_("In its log"), describe(each.exc_info[1])) for each in log if each.exc_info]
        rows = [(label, self.secrets.mask(text, BLOCK)) for label, text in rows]
        about = tag("div", SMALL, _("What the server returned. watch() cannot see into it."))
        shown = [labelled(label, escape(text), SHADE, role="run-answer") for label, text in rows]
        plain = "\n".join(f"{label}: {text}" for label, text in rows)
        code = f"{self._name_of(function, name)}({request.written}, {argument!r})"
        return run, code, [], card(about, *shown, role="course-run"), plain


def client_form(send: Send, request: Any, question: str, decide: Decide | None = None) -> Form:
    """A form that calls `send(request, question)` with the values on show, and shows the reply.

    The request is a dict or a dataclass. With `decide`, the form also has Approve and Reject,
    which call `decide(request, True)` and `decide(request, False)`.
    """
    is_record = dataclasses.is_dataclass(request) and not isinstance(request, type)
    functions = [send] if decide is None else [send, decide]
    if not (
        all(map(callable, functions))
        and (is_record or isinstance(request, dict))
        and isinstance(question, str)
    ):
        raise TypeError(
            _(
                "client_form() takes a function, a dict or a dataclass of what it sends, and a "
                "question."
            )
        )
    return ClientForm(send, request, question, decide, sys._getframe(1).f_globals)
