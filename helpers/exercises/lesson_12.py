"""The check for lesson 12. It looks at each request as it leaves the client."""

from dataclasses import dataclass, field
from typing import Any

import httpx2
from langchain.tools import tool

from helpers.exercises import cast
from helpers.exercises.errors import Raised
from helpers.exercises.registry import exercise
from helpers.exercises.running import use_tool
from helpers.language import N_, _
from helpers.waiting import wait_for


@dataclass(frozen=True)
class Customer:
    user_id: str
    bank_token: str = field(repr=False)


CUSTOMERS = (
    cast.RAVI.as_a(Customer, bank_token="key-60d1"),
    cast.SOFIA.as_a(Customer, bank_token="key-b47e"),
    cast.RAVI.as_a(Customer, bank_token="key-new9"),
)


@exercise(
    N_("Three calls in turn each sent their own token, and a request outside any sent none."),
    fields=["user_id", "bank_token"],
)
def header_auth(answer: Any) -> None:
    assert not isinstance(answer, type), _("Pass an instance: put () after the class's name.")
    assert isinstance(answer, httpx2.Auth), _("Pass an object of a class based on httpx2.Auth.")
    sent: list[httpx2.Request] = []

    def receive(request: httpx2.Request) -> httpx2.Response:
        sent.append(request)
        return httpx2.Response(200)

    async def call_the_bank() -> str:
        """Make one request with the MCP client's own HTTP client. It stops at `receive`."""
        sent.clear()
        async with httpx2.AsyncClient(
            auth=answer, transport=httpx2.MockTransport(receive)
        ) as client:
            await client.post("http://bank.invalid/mcp")
        return "Sent."

    for customer in CUSTOMERS:
        use_tool(tool(call_the_bank), customer)
        key = sent[-1].headers.get("X-Api-Key", "")
        assert key == customer.bank_token, _(
            "The caller's token was {token}, and X-Api-Key held {key!r}. Set that header from the "
            "context for each request, in auth_flow or async_auth_flow: the MCP client is async."
        ).format(token=customer.bank_token, key=key)
        assert key not in str(sent[-1].url), _("The token is in the URL too, which errors quote.")
    try:
        wait_for(call_the_bank())
    except Exception as error:
        cause = _("That was outside any call, as when the tools are listed.")
        raise Raised(error, [cause]) from None
    key = sent[-1].headers.get("X-Api-Key", "")
    assert not key, _("A request outside any call went with the key {key!r}.").format(key=key)
