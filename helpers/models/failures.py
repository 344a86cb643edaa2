"""What went wrong with a request to a real model, explained for a learner from one table."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from langchain_core.exceptions import (
    ContextOverflowError,
    IncompleteStreamError,
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelInvalidRequestError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
    ModelRateLimitError,
    ModelRefusalError,
    ModelTimeoutError,
)
from langchain_core.exceptions import ModelError as LangChainError
from pydantic import SecretStr

from helpers.language import N_, _
from helpers.models.clients import Attempts
from helpers.models.errors import ModelError

# Each row has the signs of a failure, the kind of error, and what to say after the server's name.
# The first row with a sign that was seen is used. A sign is an HTTP status, the reason why a reply
# ended, a phrase of our own, or the name of a class of the client's error or of one of its causes.
# Classes go by name because httpx and httpx2, which the clients use, each have their own.
FAILURES = [
    (
        {"ContextOverflowError", "context_exceeded"},
        ContextOverflowError,
        N_("was sent more than fits in its context window. Send less, or start a new thread."),
    ),
    (
        {"401"},
        ModelAuthenticationError,
        N_(
            "refused the key. Check {key}, or create a new key. Then run the lesson again from the "
            "top."
        ),
    ),
    (
        {"402"},
        ModelPermissionDeniedError,
        N_(
            "says that the account has no balance. Top it up, or set COURSE_MODEL=offline and run "
            "the lesson again from the top."
        ),
    ),
    (
        {"403"},
        ModelPermissionDeniedError,
        N_(
            "does not allow this request, although the key may be valid. A proxy or a gateway may "
            "have blocked it, the service may not be available in your region, or the account may "
            "not be allowed to use this model. Check those first, and then {key}."
        ),
    ),
    (
        {"404"},
        ModelNotFoundError,
        N_(
            "has no such model or address. Check both in your settings, and run the lesson again "
            "from the top."
        ),
    ),
    (
        {"407", "ProxyError"},
        ModelPermissionDeniedError,
        N_(
            "was not reached, because your proxy asks you to sign in or did not pass the request "
            "on. Check the proxy's address, user name and password, as in "
            "https_proxy=http://user:password@host:port."
        ),
    ),
    (
        {"429"},
        ModelRateLimitError,
        N_("is getting too many requests from you. Wait a minute, then try again."),
    ),
    (
        {"4xx"},
        ModelInvalidRequestError,
        N_("could not use the request. Check the model's name and any options that you passed."),
    ),
    ({"503"}, ModelAPIError, N_("is overloaded. Wait a few minutes, then try again.")),
    (
        {"511"},
        ModelPermissionDeniedError,
        N_(
            "was not reached, because the network asks you to sign in. Open any web page in your "
            "browser, sign in on the Wi-Fi login page that appears, then try again."
        ),
    ),
    ({"5xx"}, ModelAPIError, N_("had an internal error. Wait a moment, then try again.")),
    (
        {"TimeoutError", "ModelTimeoutError", "TimeoutException"},
        ModelTimeoutError,
        N_(
            "did not finish its reply within {seconds:g} s. Try again, or allow longer with "
            "COURSE_TIMEOUT in .env, and run the lesson again from the top."
        ),
    ),
    (
        {
            "RemoteProtocolError",
            "ReadError",
            "IncompleteStreamError",
            "insufficient_system_resource",
            "aborted",
        },
        IncompleteStreamError,
        N_("sent a reply that was cut off. Try again."),
    ),
    (
        {"UnicodeEncodeError", "LocalProtocolError"},
        ModelInvalidRequestError,
        N_(
            "was not sent the request, because it holds a character that cannot be sent. That is "
            "usually in a key or a custom header. Paste {key} again."
        ),
    ),
    (
        {"ModelConnectionError", "ConnectionError", "ConnectError"},
        ModelConnectionError,
        N_(
            "could not be reached. Check your network and the address; a local server must be "
            "running. To work without it, set COURSE_MODEL=offline, and run the lesson again from "
            "the top."
        ),
    ),
    (
        {"ModelRefusalError", "content_filter", "refusal"},
        ModelRefusalError,
        N_("refused to answer, or its content filter removed the reply. Reword the request."),
    ),
    (
        {"length"},
        LangChainError,
        N_("sent a reply cut off at the length limit. Ask for less, or raise max_tokens."),
    ),
    (
        {"invalid tool call"},
        ModelAPIError,
        N_("sent a tool call that is not JSON. Try again, or use a larger model."),
    ),
    (
        {"not JSON"},
        ModelAPIError,
        N_("sent a reply that is not JSON. Check the address, and any proxy or Wi-Fi login page."),
    ),
    (
        {"empty", "EOFError", "JSONDecodeError"},
        ModelAPIError,
        N_(
            "sent an empty reply or a garbled one, as a busy server may. Try again. If it "
            "happens again, check the address."
        ),
    ),
    (
        {"Exception"},
        LangChainError,
        N_("gave a reply that could not be used. Check the address and the model's name."),
    ),
]
# How llama.cpp, DeepSeek and Ollama say that a request does not fit. LangChain knows none of these.
TOO_LONG = re.compile(
    "exceeds the available context size|maximum context length|exceeds the context length"
)
KEY_PARTS = re.compile(r"(?<![A-Za-z])sk-[\w*-]+|\*{3,}\w+|(?<=://)[^/\s]+(?=@)", re.ASCII)


@dataclass(frozen=True)
class Service:
    """The server that a real model's requests go to, and the limits on those requests."""

    name: str
    address: str
    key_origin: str
    secrets: list[SecretStr]  # Keys and header values, which an error must not show.
    seconds: float
    max_requests: int

    @property
    def host(self) -> str:
        return urlsplit(self.address).netloc.rpartition("@")[2]

    def failure(self, signs: set[str], said: str = "", status: int | None = None) -> Any:
        """The error for the first row that has one of these signs, or None if no row has."""
        rows = [row for row in FAILURES if row[0] & signs]
        if not rows:
            return None
        _signs, kind, words = rows[0]
        text = self.name
        if self.host:
            text = _("{name} at {host}").format(name=self.name, host=self.host)
        if status:
            text += f" ({status})"
        text += " " + _(words).format(key=self.key_origin, seconds=self.seconds)
        if said and (status or kind is LangChainError):
            password = SecretStr(urlsplit(self.address).password or "")
            details = masked(said, [*self.secrets, password])
            text += _(" The details: {said}").format(said=details)
        # It is our error, and also LangChain's, by which its middleware knows whether to retry.
        error = type(kind.__name__, (ModelError, kind), {})(text)
        if kind is ModelTimeoutError:
            error.is_retryable = False  # The request may still be running, and would be billed.
        error.status_code = status  # A deep agent reads it, as it does on a provider's own error.
        return error

    def explain(self, error: BaseException, attempts: Attempts) -> Any:
        """Turn a client's error into one that explains."""
        signs: set[str] = set()
        said, status = str(error), None
        if response := attempts.last_response:
            if response.is_error:  # The deadline may have passed while the client waited to retry.
                status = response.status_code
            if not re.search("json|event-stream", response.headers.get("content-type", "")):
                signs.add("not JSON")
        for cause in _causes(error):
            signs.update(kind.__name__ for kind in type(cause).__mro__)
            code = getattr(cause, "status_code", None) or getattr(cause, "code", None)
            if code in range(400, 600):
                status = code
            # The server's own sentence. In the repr of its JSON, a key might be escaped and so
            # not be masked.
            body = getattr(cause, "body", None)
            if isinstance(body, dict):
                said = str(body.get("message") or said)
        if status:
            signs |= {str(status), f"{status // 100}xx"}
        if TOO_LONG.search(said):
            signs.add("ContextOverflowError")
        return self.failure(signs, said, status)


def masked(text: str, secrets: list[SecretStr]) -> str:
    """The start of an error's text, with no key or header value in it, whole or in part."""
    values = [secret.get_secret_value().strip() for secret in secrets]
    values += [value.rpartition(" ")[2] for value in values]  # The token of `Bearer token`.
    # Longest first, because one secret may contain another.
    for value in sorted(filter(None, values), key=len, reverse=True):
        text = text.replace(value, "[key]")
    return KEY_PARTS.sub("[key]", text)[:400]


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    while (cause := found[-1].__cause__) and cause not in found:
        found.append(cause)
    return found
