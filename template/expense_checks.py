"""The requirements of the exercise on expenses. The lesson lists the same sentences."""

from dataclasses import dataclass

from helpers import requirement
from helpers.exercises.running import arguments_of, use_tool


@dataclass
class Employee:
    name: str
    limit: int


@requirement("money_left", "The tool returns the context's `limit`, less what was spent.")
def uses_the_limit(answer: object) -> None:
    assert use_tool(answer, Employee("ravi", limit=130), spent=30) == "100"
    assert use_tool(answer, Employee("sofia", limit=900), spent=25) == "875"


@requirement("money_left", "The model fills in only `spent`.")
def takes_only_spent(answer: object) -> None:
    assert arguments_of(answer, Employee("ravi", limit=130)) == ["spent"]
