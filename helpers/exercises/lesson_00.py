"""The check for lesson 00."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.errors import require
from helpers.exercises.probes import as_tool, changes_with, require_arguments, use_tool
from helpers.language import _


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
            visitor.email_address in result.lower(),
            _(
                "The context held {value}, and your tool returned {result!r}. "
                "Return the value from runtime.context."
            ),
            value=visitor.email_address,
            result=result,
        )
        require(
            not changes_with(tool, visitor, home_city="Osaka"),
            _(
                "The result changes with the city, so the model would learn of it. "
                "Return only email_address."
            ),
        )
    return _("Two other visitors each got their own address, and their city changed nothing.")


CHECKS = {"email_tool": email_tool}
