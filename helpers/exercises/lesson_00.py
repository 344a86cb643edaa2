"""The check for lesson 00."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises import cast
from helpers.exercises.registry import exercise
from helpers.exercises.running import (
    use_tool,
)
from helpers.language import N_, _


@dataclass
class Visitor:
    home_city: str
    email_address: str


@exercise(
    N_("Two other visitors each got their own address, and their city changed nothing."),
    fields=["email_address"],
)
def email_tool(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        visitor = Visitor("Quito", f"{person.user_id}@example.org")
        result = use_tool(answer, visitor)
        assert visitor.email_address in result.lower(), _(
            "The context held {value}, and your tool returned {result!r}. "
            "Return the value from runtime.context."
        ).format(value=visitor.email_address, result=result)
