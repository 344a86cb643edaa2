"""The check for lesson 00."""

from dataclasses import dataclass
from typing import Any

from helpers.exercises.registry import requirement
from helpers.exercises.running import use_tool
from helpers.language import N_


@dataclass
class Visitor:
    home_city: str
    email_address: str


VISITORS = Visitor("Quito", "ravi@example.org"), Visitor("Hobart", "sofia@example.org")


@requirement("email_tool", N_("The tool returns the visitor's own `email_address`."))
def returns_the_address(answer: Any) -> None:
    for visitor in VISITORS:
        assert visitor.email_address in use_tool(answer, visitor)


@requirement("email_tool", N_("It does not return their `home_city`."))
def leaves_out_the_city(answer: Any) -> None:
    assert VISITORS[0].home_city not in use_tool(answer, VISITORS[0])
