"""The check for lesson 00."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.probes import as_tool, require, require_arguments, use_tool


@dataclass
class Visitor:
    home_city: str
    email_address: str


def email_tool(answer: Any) -> str:
    tool = as_tool(answer)
    require_arguments(tool)
    for visitor in Visitor("Quito", "ines@example.org"), Visitor("Tromsø", "odd@example.net"):
        result = use_tool(tool, visitor)
        require(
            visitor.home_city not in result,
            "Your tool returns the city, so the model would see it. Return only email_address.",
        )
        require(
            visitor.email_address in result,
            f"The context held {visitor.email_address}, and your tool returned {result!r}. "
            "Read the address from runtime.context.",
        )
    return "Two other visitors each got their own address."


CHECKS = {"email_tool": email_tool}
