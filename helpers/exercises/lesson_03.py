"""The checks for lesson 03."""

import re
from dataclasses import dataclass
from typing import Any

from helpers.exercises.registry import requirement
from helpers.exercises.running import arguments_of, use_tool
from helpers.language import N_, _


@dataclass
class ShopContext:
    customer_id: str = "cust-7741"
    discount_percent: int = 15


@requirement("customer_tool", N_("The tool returns the context's `customer_id`."))
def returns_the_id(answer: Any) -> None:
    for customer_id in "cust-7741", "cust-2096":
        assert customer_id in use_tool(answer, ShopContext(customer_id))


@requirement("customer_tool", N_("The model has no argument to fill in."))
def takes_no_argument(answer: Any) -> None:
    assert arguments_of(answer, ShopContext()) == []


@requirement(
    "discount_tool",
    N_("The tool returns the price after the context's discount, and no other number."),
)
def returns_the_price(answer: Any) -> None:
    for price, discount, due in (240, 15, 204), (80, 35, 52), (62.5, 12, 55), (60, 0, 60):
        told = use_tool(answer, ShopContext(discount_percent=discount), list_price=price)
        numbers = [round(float(text), 2) for text in re.findall(r"-?\d+(?:\.\d+)?", told)]
        assert numbers == [due], _("The price after the discount is {due}.").format(due=due)


@requirement("discount_tool", N_("The model fills in only `list_price`."))
def takes_only_the_price(answer: Any) -> None:
    assert arguments_of(answer, ShopContext()) == ["list_price"]
