"""What went wrong with a request to a real model, explained for a learner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from json import JSONDecodeError
from typing import Any
from urllib.parse import urlsplit

import httpx
import httpx2
from langchain_core import exceptions as typed
from langchain_core.messages import BaseMessage
from pydantic import SecretStr

from helpers.language import N_, _
from helpers.models import errors as e

Problem = tuple[type[e.ModelError], str]

STATUSES: dict[int, Problem] = {
    400: (
        e.BadRequest,
        N_("could not use the request. Check the model's name and any options that you passed."),
    ),
    401: (e.KeyRefused, N_("refused the key. Check {key}, or create a new key.")),
    402: (
        e.NotAllowed,
        N_("says that the account has no balance. Top it up, or set COURSE_MODEL=offline."),
    ),
    403: (
        e.NotAllowed,
        N_(
            "does not allow this request, although the key may be valid. A proxy or a gateway may "
            "have blocked it, the service may not be available in your region, or the account may "
            "not be allowed to use this model. Check those first, and then {key}."
        ),
    ),
    404: (e.NotFound, N_("has no such model or address. Check both in your settings.")),
    422: (e.BadRequest, N_("refused a parameter. Check the options that you passed to the model.")),
    429: (
        e.TooManyRequests,
        N_("is getting too many requests from you. Wait a minute, then try again."),
    ),
    500: (e.ServerFault, N_("had an internal error. Wait a moment, then try again.")),
    503: (e.ServerFault, N_("is overloaded. Wait a few minutes, then try again.")),
}
TOO_LONG = (
    e.TooLong,
    N_("was sent more than fits in its context window. Send less, or start a new thread."),
)
TOO_SLOW = (
    e.TooSlow,
    N_(
        "did not finish its reply within {seconds:g} s. "
        "Try again, or allow longer with COURSE_TIMEOUT=300 in .env."
    ),
)
UNREACHABLE = (
    e.Unreachable,
    N_(
        "could not be reached. Check your network and the address; a local server must be running. "
        "To work without it, set COURSE_MODEL=offline."
    ),
)
EMPTY = e.ServerFault, N_("sent an empty reply, as a busy server may. Try again.")
CUT_OFF = e.CutOff, N_("sent a reply that was cut off. Try again.")
NOT_JSON = (
    e.ServerFault,
    N_("sent a reply that is not JSON. Check the address, and any proxy or Wi-Fi login page."),
)
BAD_CALL = e.ServerFault, N_("sent a tool call that is not JSON. Try again, or use a larger model.")
WITHHELD = (
    e.Withheld,
    N_("refused to answer, or its content filter removed the reply. Reword the request."),
)
ODD_KEY = (
    e.KeyRefused,
    N_("cannot be sent a key that holds a non-ASCII character. Paste {key} again."),
)
UNKNOWN = (
    e.ModelError,
    N_("gave a reply that could not be used. Check the address and the model's name."),
)
FINISHES: dict[str | None, Problem] = {
    "length": (
        e.ModelError,
        N_("sent a reply cut off at the length limit. Ask for less, or raise max_tokens."),
    ),
    "insufficient_system_resource": CUT_OFF,
    "aborted": CUT_OFF,
    "content_filter": WITHHELD,
    "refusal": WITHHELD,
    "context_exceeded": TOO_LONG,
}
# The first row that matches the error or one of its causes is used. Some providers' SDKs use httpx
# and others httpx2, so both are listed.
KINDS: list[tuple[tuple[type, ...], Problem]] = [
    ((TimeoutError, typed.ModelTimeoutError, httpx.TimeoutException), TOO_SLOW),
    ((httpx.RemoteProtocolError, httpx2.RemoteProtocolError), CUT_OFF),
    ((httpx.ReadError, httpx2.ReadError, typed.IncompleteStreamError), CUT_OFF),
    ((typed.ModelConnectionError, ConnectionError, httpx.ConnectError), UNREACHABLE),
    ((typed.ModelRefusalError,), WITHHELD),
]
KEY_PARTS = re.compile(r"(?<![A-Za-z])sk-[\w*-]+|\*{3,}\w+|(?<=://)[^/\s]+(?=@)", re.ASCII)


@dataclass(frozen=True)
class Service:
    """The server that a real model's requests go to, and the limits on those requests."""

    name: str
    address: str | None
    key_origin: str
    secrets: tuple[SecretStr, ...]  # Keys and header values, which an error must not show.
    seconds: float
    max_requests: int

    @property
    def host(self) -> str:
        return urlsplit(self.address or "").netloc.rpartition("@")[2]

    def error(self, problem: Problem, said: object = "", status: int | None = None) -> e.ModelError:
        kind, words = problem
        who = (
            _("{name} at {host}").format(name=self.name, host=self.host) if self.host else self.name
        )
        text = _(words).format(key=self.key_origin, seconds=self.seconds)
        text = f"{who} ({status}) {text}" if status else f"{who} {text}"
        if issubclass(kind, e.KeyRefused | e.NotAllowed | e.NotFound | e.TooSlow | e.Unreachable):
            text += _(" A change to .env takes effect when you run the lesson again from the top.")
        details = _(" The details: {said}").format(said=self.scrub(str(said))[:300])
        return kind(text + details if said else text)

    def scrub(self, text: str) -> str:
        """Mask keys and header values, since a server's error may quote them, whole or in part."""
        secrets = {secret.get_secret_value() for secret in self.secrets}
        secrets.add(urlsplit(self.address or "").password or "")
        # Longest first, because one secret may contain another.
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "[key]")
        return KEY_PARTS.sub("[key]", text)

    def explain(self, error: Exception, response: Any = None) -> e.ModelError:
        """Turn a client's error into one that explains. `response` is the last one received."""
        if isinstance(error, e.ModelError):
            return error
        if isinstance(error, typed.ContextOverflowError):
            return self.error(TOO_LONG, error)
        if isinstance(error, httpx.HTTPStatusError):  # From a request that the course itself made.
            code = error.response.status_code
            return self.error(_problem_of(code), error.response.text, code)
        causes = _causes(error)
        for cause in causes:
            status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
            if isinstance(status, int) and status >= 400:
                body = getattr(cause, "body", None)
                said = body.get("message") if isinstance(body, dict) else None
                return self.error(_problem_of(status), said or cause, status)
        if isinstance(error, TimeoutError) and response is not None and response.is_error:
            # The deadline passed while the client was waiting to retry.
            return self.error(_problem_of(response.status_code), status=response.status_code)
        for kinds, problem in KINDS:
            if any(isinstance(cause, kinds) for cause in causes):
                return self.error(problem)
        if isinstance(error, UnicodeEncodeError) and error.encoding == "ascii":
            return self.error(ODD_KEY)
        if response is not None and not _is_for_a_program(response):
            return self.error(NOT_JSON)
        if isinstance(error, EOFError):
            return self.error(EMPTY)
        for cause in causes:
            if isinstance(cause, JSONDecodeError):
                return self.error(NOT_JSON if cause.doc.strip() else EMPTY)
        return self.error(UNKNOWN, repr(error))

    def check(self, reply: BaseMessage | None, finish: str | None) -> None:
        """Raise for an empty or unfinished reply, which an agent would take for a final answer."""
        if finish in FINISHES:
            raise self.error(FINISHES[finish])
        if getattr(reply, "invalid_tool_calls", None):
            raise self.error(BAD_CALL)
        if reply is None or not (getattr(reply, "tool_calls", None) or str(reply.content).strip()):
            raise self.error(EMPTY)


def header_secrets(values: Iterable[object]) -> list[SecretStr]:
    """Each custom header's value, and also its last word: the token of `Bearer token`."""
    whole = [value.strip() for value in values if isinstance(value, str)]
    last_words = [value.rpartition(" ")[2] for value in whole]
    return [SecretStr(text) for text in whole + last_words]


def _problem_of(status: int) -> Problem:
    return STATUSES.get(status) or STATUSES[500 if status >= 500 else 400]


def _is_for_a_program(response: Any) -> bool:
    """Whether a response says that it is JSON or a stream of events, and not, say, a web page."""
    content_type = response.headers.get("content-type", "")
    return "json" in content_type or "event-stream" in content_type


def _causes(error: BaseException | None) -> list[BaseException]:
    found: list[BaseException] = []
    while error is not None and error not in found:
        found.append(error)
        error = error.__cause__ or error.__context__
    return found
