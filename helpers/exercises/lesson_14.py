"""The checks for lesson 14."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from io import StringIO
from typing import Any

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool

from helpers.exercises.attempt import expect, happened, trying
from helpers.exercises.cast import RAVI, SOFIA
from helpers.exercises.registry import requirement
from helpers.exercises.running import called, use_tool
from helpers.language import N_, _

TOKEN = "qzxjvkwq7zjx4kvq"  # No four characters of it turn up in ordinary text.
USER = replace(RAVI, api_token=TOKEN)
ERRORS = [
    ConnectionError(f"No reply from /parcels?token={TOKEN}"),
    ValueError(f"BAD TOKEN {TOKEN.upper()}"),
    KeyError(f"The token {TOKEN[:8]}... has expired"),
]
FETCH_RAISED = N_("The token was {token!r}, and fetch raised {error!r}.")


def holds_a_part(text: str) -> bool:
    return any(TOKEN[start : start + 4] in text.lower() for start in range(len(TOKEN) - 3))


@contextmanager
def everything_written() -> Iterator[StringIO]:
    """What is printed, warned of or logged, at any level."""
    written, level = StringIO(), logging.root.level
    handler = logging.StreamHandler(written)
    logging.root.addHandler(handler)
    logging.root.setLevel(logging.DEBUG)
    try:
        with (
            redirect_stdout(written),
            redirect_stderr(written),
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            yield written
        written.writelines(str(warning.message) for warning in caught)
    finally:
        logging.root.removeHandler(handler)
        logging.root.setLevel(level)


def on_failure(answer: Any, error: Exception) -> tuple[str, str]:
    """What the model is told, and what is written elsewhere, when `fetch` raises this."""

    def fetch(token: str) -> str:
        raise error

    with everything_written() as written:
        told = use_tool(called(answer, fetch), USER)
    return told, written.getvalue()


@requirement(
    "quiet_failure",
    N_("When `fetch` works, the tool returns what it gives for the caller's token."),
)
def returns_the_result(answer: Any) -> None:
    results = {TOKEN: "3 parcels, at depot 412", "key-f5e927": "1 parcel, at depot 958"}
    for user in USER, replace(SOFIA, api_token="key-f5e927"):
        with everything_written():
            told = use_tool(called(answer, lambda token: results[token]), user)
        assert results[user.api_token] in told, _("For that token, fetch gives {result!r}.").format(
            result=results[user.api_token]
        )


@requirement(
    "quiet_failure",
    N_("When `fetch` raises any exception, the tool returns some text with no part of the token."),
)
def tells_the_model_nothing(answer: Any) -> None:
    for error in ERRORS:
        told, _written = on_failure(answer, error)
        assert told not in ("", "null") and not holds_a_part(told), _(FETCH_RAISED).format(
            token=TOKEN, error=error
        )


@requirement("quiet_failure", N_("No part of the token is printed, logged or put in a warning."))
def writes_nothing(answer: Any) -> None:
    for error in ERRORS:
        _told, written = on_failure(answer, error)
        lines = [line for line in written.splitlines() if holds_a_part(line)]
        happened(_(FETCH_RAISED).format(token=TOKEN, error=error))
        assert not lines, _("This was written: {line!r}").format(line=lines[0])


def passes(test: Any, build: Any, about: str) -> bool:
    """Whether the learner's test passes. `about` says what the agent's tool does."""
    expect(test, Callable, _("a function"))
    with trying(about):
        try:
            test(build)
        except AssertionError as failure:
            happened(_("Your test failed. It said: {message}").format(message=failure))
            return False
    happened(_("Your test passed."))
    return True


def passes_if_it_returns(test: Any, template: str) -> bool:
    @tool
    def get_parcels(runtime: ToolRuntime[Any]) -> str:
        """Get the user's parcels."""
        token = runtime.context.api_token
        digest = hashlib.sha256(f"request {token}".encode()).hexdigest()
        return template.format(
            user_id=runtime.context.user_id, token=token, hash=digest, end=token[-4:]
        )

    about = _("The tool returned {template!r}.").format(template=template)
    return passes(test, lambda model: create_agent(model, [get_parcels]), about)


@requirement(
    "secret_test", N_("Your test passes if the tool's result does not depend on the token.")
)
def passes_when_safe(answer: Any) -> None:
    assert passes_if_it_returns(answer, "2 parcels for {user_id}")
    assert passes_if_it_returns(answer, "The courier is unavailable.")


@requirement("secret_test", N_("It fails if the tool returns the token."))
def finds_the_token(answer: Any) -> None:
    assert not passes_if_it_returns(answer, "Failed: {token}")


@requirement(
    "secret_test", N_("It fails if the tool returns only the token's end, or any hash of it.")
)
def finds_a_changed_token(answer: Any) -> None:
    assert not passes_if_it_returns(answer, "The key ends in {end}")
    assert not passes_if_it_returns(answer, "Request {hash}")
