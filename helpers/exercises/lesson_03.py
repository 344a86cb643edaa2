"""The checks for lesson 03."""

import re
from dataclasses import dataclass
from typing import Any

from helpers.exercises.errors import require
from helpers.exercises.probes import as_tool, changes_with, require_arguments, use_tool
from helpers.language import _

AMOUNT = re.compile(r"(-?)[$£€¥]?(\d+(?:,\d{3})*(?:\.\d+)?)")


@dataclass
class ShopContext:
    customer_id: str
    discount_percent: int


def customer_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool)
    for customer in ShopContext("cust-7741", 15), ShopContext("cust-2096", 35):
        result = use_tool(tool, customer)
        require(
            customer.customer_id in result.lower(),
            _(
                "The context held {value}, and your tool returned {result!r}. "
                "Return the value from runtime.context."
            ),
            value=customer.customer_id,
            result=result,
        )
        require(
            not changes_with(tool, customer, discount_percent=0),
            _(
                "The result changes with the discount, so the model would learn of it. "
                "Return only the id."
            ),
        )
    return _("Two customers each got their own id, and the model had nothing to fill in.")


def discount_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "list_price")
    for price, discount in (240, 15), (80, 35), (1999.5, 12), (60, 0):
        result = use_tool(tool, ShopContext("cust-7741", discount), list_price=price)
        amounts = [float(sign + text.replace(",", "")) for sign, text in AMOUNT.findall(result)]
        due = price * (100 - discount) / 100
        require(
            any(abs(amount - due) < 0.011 for amount in amounts),
            _("{price} less {discount}% is {due:g}, and your tool returned {result!r}."),
            price=price,
            discount=discount,
            due=due,
            result=result,
        )
        require(
            not {discount, price - due} & set(map(abs, amounts)),
            _("The price is right, but the result shows the discount too. Return only the price."),
        )
    return _("Four prices came out right, each with the discount in its own context.")


CHECKS = {"customer_tool": customer_tool, "discount_tool": discount_tool}
