"""Trying an answer that is a context class."""

from typing import Any

from langchain.agents import create_agent

from helpers.exercises.errors import Raised
from helpers.exercises.running import ask
from helpers.language import _
from modelsaw.secrets import describe
from modelsaw.walk import declared


def fields_of(answer: Any) -> list[str]:
    is_class = isinstance(answer, type)
    assert is_class, _("Pass the class itself, with no parentheses after its name.")
    assert not issubclass(answer, dict), _("A TypedDict has no defaults and checks nothing.")
    assert declared(answer), _(
        "LangChain makes a dict into a dataclass or a Pydantic model, with typed fields, and "
        "this class is neither. Put @dataclass above it, or base it on BaseModel."
    )
    is_both = hasattr(answer, "model_fields") and "__dataclass_fields__" in vars(answer)
    assert not is_both, _("Remove @dataclass: a Pydantic model does not use it.")
    return list(declared(answer))


def received(schema: type, values: dict[str, Any]) -> Any:
    """The context that an agent's model call gets when the caller passes this dict."""
    run = ask(lambda model: create_agent(model, context_schema=schema), values)
    return run.model_calls[0].context


def accepted(schema: type, values: dict[str, Any]) -> Any:
    try:
        return received(schema, values)
    except Raised as raised:
        text = _("A caller who gave {values} was refused, with {error}.")
        raise AssertionError(
            text.format(values=values, error=describe(raised.error).rstrip("."))
        ) from None


def refuses(schema: type, values: dict[str, Any]) -> bool:
    try:
        received(schema, values)
    except Raised:
        return True
    return False
