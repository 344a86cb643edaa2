"""The checks for lesson 03."""

import re
from dataclasses import dataclass
from typing import Any

from helpers.exercises.probes import as_tool, require, require_arguments, use_tool


@dataclass
class ShopContext:
    customer_id: str
    discount_percent: int


CUSTOMERS = (ShopContext("cust-7741", 15), ShopContext("cust-2096", 35))


def customer_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool)
    for customer in CUSTOMERS:
        result = use_tool(tool, customer)
        require(
            customer.customer_id in result,
            f"The context held {customer.customer_id}, and your tool returned {result!r}. "
            "Return the value from runtime.context.",
        )
        require(
            str(customer.discount_percent) not in result,
            "The discount would reach the model too. Return one field, not the whole context.",
        )
    return "Two customers each got their own id, and the model had nothing to fill in."


def discount_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool, "list_price")
    for customer, price in zip(CUSTOMERS, (240, 80), strict=True):
        result = use_tool(tool, customer, list_price=price)
        numbers = [round(float(number), 2) for number in re.findall(r"\d+(?:\.\d+)?", result)]
        due = price * (100 - customer.discount_percent) / 100
        require(
            due in numbers or price - due not in numbers,
            "That is the amount taken off. Return what is left to pay.",
        )
        require(
            due in numbers,
            f"{price} less {customer.discount_percent}% is {due:g}, and your tool returned "
            f"{result!r}. Take the percentage from runtime.context.",
        )
        require(
            customer.discount_percent not in numbers,
            "The price is right, but the result shows the discount too. Return only the price.",
        )
    return "The model chose the price, and the context chose the discount."


CHECKS = {"customer_tool": customer_tool, "discount_tool": discount_tool}
