"""The checks for the lesson on expenses. A function's name is its exercise's name."""

from dataclasses import dataclass

from helpers import exercise
from helpers.exercises.running import use_tool


@dataclass
class Employee:
    name: str
    limit: int


@exercise("Two employees each got what is left of their own limit.", fields=["limit"])
def money_left(answer: object) -> None:
    for limit, left in (130, "100"), (900, "870"):
        result = use_tool(answer, Employee("ravi", limit), spent=30)
        assert result == left, f"{limit} less 30 is {left}, and your tool returned {result}."
