"""The checks for lesson 03."""

import re
from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.registry import exercise
from helpers.exercises.running import (
    use_tool,
)
from helpers.language import N_, _

AMOUNT = re.compile(r"(-?)[$£€¥]?(\d+(?:,\d{3})*(?:\.\d+)?)")


@dataclass
class ShopContext:
    customer_id: str
    discount_percent: int


@exercise(
    N_("Two customers each got their own id, and the model had nothing to fill in."),
    fields=["customer_id"],
)
def customer_tool(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        customer = ShopContext(person.user_id, 15)
        result = use_tool(answer, customer)
        assert customer.customer_id in result.lower(), _(
            "The context held {value}, and your tool returned {result!r}. "
            "Return the value from runtime.context."
        ).format(value=customer.customer_id, result=result)


@exercise(
    N_("Four prices came out right, each with the discount in its own context."),
    fields=["discount_percent"],
)
def discount_tool(answer: Any) -> None:
    for price, discount in (240, 15), (80, 35), (1999.5, 12), (60, 0):
        result = use_tool(answer, ShopContext(cast.RAVI.user_id, discount), list_price=price)
        amounts = [float(sign + text.replace(",", "")) for sign, text in AMOUNT.findall(result)]
        due = price * (100 - discount) / 100
        assert any(abs(amount - due) < 0.011 for amount in amounts), _(
            "{price} less {discount}% is {due:g}, and your tool returned {result!r}."
        ).format(price=price, discount=discount, due=due, result=result)
        assert not {discount, price - due} & set(map(abs, amounts)), _(
            "The price is right, but the result shows the discount too. Return only the price."
        )
