"""The check for lesson 12. It looks at each request as it leaves the client."""

from dataclasses import replace
from typing import Any

import httpx2
from langchain.tools import tool

from helpers.exercises.attempt import expect, happened, trying
from helpers.exercises.cast import RAVI, SOFIA, Caller
from helpers.exercises.registry import requirement
from helpers.exercises.running import use_tool
from helpers.language import N_, _
from helpers.waiting import wait_for

CALLERS = [
    replace(RAVI, api_token="key-60d1"),
    replace(SOFIA, api_token="key-b47e"),
    replace(RAVI, api_token="key-new9"),
]


def key_sent(auth: Any, user: Caller | None) -> str:
    """Make one request with the MCP client's own HTTP client, which here stops at `echo`."""
    expect(auth, httpx2.Auth, _("an object of a class that is based on httpx2.Auth"))

    def echo(request: httpx2.Request) -> httpx2.Response:
        return httpx2.Response(200, text=request.headers.get("X-Api-Key", ""))

    async def call_the_server() -> str:
        """Send a request."""
        async with httpx2.AsyncClient(auth=auth, transport=httpx2.MockTransport(echo)) as client:
            return (await client.post("http://courier.invalid/mcp")).text

    if user:
        key = use_tool(tool(call_the_server), user)
    else:
        with trying(_("After a user's call had ended, a request was sent outside any call.")):
            key = wait_for(call_the_server())
    happened(_("X-Api-Key held {key!r}.").format(key=key))
    return key


@requirement("key_header", N_("Each request has its own caller's `api_token` in `X-Api-Key`."))
def sends_the_callers_token(answer: Any) -> None:
    for user in CALLERS:
        assert key_sent(answer, user) == user.api_token, _(
            "This caller's token is {token!r}."
        ).format(token=user.api_token)


@requirement("key_header", N_("A request outside any call is still sent, with no token."))
def sends_none_outside_a_call(answer: Any) -> None:
    key_sent(answer, CALLERS[0])
    assert key_sent(answer, None) == ""
