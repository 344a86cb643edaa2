"""A form in which the learner plays a server's client."""

from collections.abc import Callable
from html import escape
from typing import Any

from helpers.forms.form import Form, Request
from helpers.language import _
from helpers.modelsaw import Run, watch
from helpers.modelsaw.toolkit.drawing import BLOCK, SHADE, SMALL, card, labelled, tag
from helpers.modelsaw.toolkit.records import describe


class ClientForm(Form):
    def _send(self, request: Request) -> tuple[Run, str, list[str], str, Any]:
        with watch() as run:  # It stays empty, since the agent runs in the server.
            try:
                label, reply = (
                    _("Reply"),
                    self.conversation.agent(request.context, request.question),
                )
            except Exception as error:
                label, reply = _("Error"), describe(error)
        reply = self.secrets.mask(str(reply), BLOCK)
        about = tag("div", SMALL, _("What the server returned. watch() cannot see into it."))
        html = card(
            about, labelled(label, escape(reply), SHADE, role="run-answer"), role="course-run"
        )
        return run, f"send({request.written}, {request.question!r})", [], html, f"{label}: {reply}"


def client_form(send: Callable[[Any, str], Any], request: dict[str, Any], question: str) -> Form:
    """A form that calls `send(request, question)` with the values on show, and shows the reply."""
    if not (callable(send) and isinstance(request, dict) and isinstance(question, str)):
        raise TypeError(
            _("client_form() takes a function, a dict of what it sends, and a question.")
        )
    return ClientForm(send, request, question)
