"""The check for lesson 12. It looks at each request as it leaves the client."""

from dataclasses import dataclass, field
from typing import Any

import httpx2
from langchain.tools import tool

from helpers.exercises.errors import Raised, require
from helpers.exercises.probes import use_tool
from helpers.language import _


@dataclass(frozen=True)
class Customer:
    user_id: str
    bank_token: str = field(repr=False)


CUSTOMERS = Customer("ines", "key-60d1"), Customer("kofi", "key-b47e"), Customer("ines", "key-new9")


def header_auth(answer: Any) -> str:
    require(not isinstance(answer, type), _("Pass an instance: put () after the class's name."))
    require(isinstance(answer, httpx2.Auth), _("Pass an object of a class based on httpx2.Auth."))
    sent: list[httpx2.Request] = []

    def receive(request: httpx2.Request) -> httpx2.Response:
        sent.append(request)
        return httpx2.Response(200)

    def call_the_bank() -> str:
        """Make one request, which goes no further than `receive`."""
        with httpx2.Client(auth=answer, transport=httpx2.MockTransport(receive)) as client:
            client.post("http://bank.invalid/mcp")
        return sent[-1].headers.get("X-Api-Key", "")

    for customer in CUSTOMERS:
        key = use_tool(tool(call_the_bank), customer)
        require(
            key == customer.bank_token,
            _("The caller's token was {token}, and X-Api-Key held {key!r}."),
            token=customer.bank_token,
            key=key,
        )
        require(key not in str(sent[-1].url), _("The token is in the URL too, which errors quote."))
    try:
        key = call_the_bank()
    except Exception as error:
        raise Raised(
            error, [_("That was outside any call, as when the tools are listed.")]
        ) from None
    require(not key, _("A request outside any call went with the key {key!r}."), key=key)
    return _("Three calls in turn each sent their own token, and a request outside any sent none.")


CHECKS = {"header_auth": header_auth}
