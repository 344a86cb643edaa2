"""Asserts that an answer is the right kind of thing: a tool, middleware or a function."""

import copy
import inspect
from collections.abc import Collection
from types import MethodType
from typing import Any, get_args, get_type_hints

from langchain.agents.middleware import AgentMiddleware
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from helpers.exercises.errors import Raised
from helpers.language import _
from modelsaw.contexts import hints
from modelsaw.graphs import function_of
from modelsaw.notes import signature_faults
from modelsaw.walk import declared


def called(answer: Any, *arguments: Any) -> Any:
    """What the learner's function returns."""
    try:
        returned = answer(*arguments)
    except Raised:  # An inner call has already wrapped the exception.
        raise
    except Exception as error:
        raise Raised(error) from None
    assert returned is not None, _("Your function returns None. Is `return` missing?")
    return returned


def built(answer: Any, model: BaseChatModel) -> Any:
    """The agent that the learner's function makes from the check's own model."""
    assert not isinstance(answer, Pregel), _(
        "Pass the function that builds the agent, without calling it. The check brings a model."
    )
    hint = _("Pass a function that takes a model and returns an agent.")
    try:
        inspect.signature(answer).bind(model)
    except (TypeError, ValueError):
        raise AssertionError(hint) from None
    agent = called(answer, model)
    assert isinstance(agent, Pregel), hint
    return agent


def as_tool(answer: Any) -> BaseTool:
    assert not isinstance(answer, Pregel), _("Pass the tool itself, not an agent.")
    assert isinstance(answer, BaseTool), _("That is not a tool. Put @tool above the function.")
    return answer


def _runtime_types(tool: BaseTool) -> list[Any]:
    """The type of each `ToolRuntime` parameter."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    types = get_type_hints(function).values() if function else ()
    return [kind for kind in types if ToolRuntime in (kind, getattr(kind, "__origin__", None))]


def schema_of(tool: BaseTool) -> Any:
    """The class in the brackets of `ToolRuntime[...]`, if there is one."""
    return next((get_args(kind)[0] for kind in _runtime_types(tool) if get_args(kind)), None)


def assert_parameters(tool: BaseTool, schema: type, from_the_model: Collection[str]) -> None:
    """Assert that the model supplies only these arguments, and any runtime has the right type."""
    faults = list(signature_faults(tool, TypeError()))
    is_about_runtime = faults and "runtime" in inspect.signature(function_of(tool)).parameters
    assert _runtime_types(tool) or not is_about_runtime, _(
        "LangChain fills in `runtime` only if it has the right type. Write ToolRuntime[{schema}]."
    ).format(schema=schema.__name__)
    assert not faults, faults[0].advice
    for name in from_the_model:
        assert name in tool.args, _("Keep the `{name}` parameter: the model supplies that.").format(
            name=name
        )
    for name in tool.args:
        assert name in from_the_model, _(
            "`{name}` is an ordinary parameter, so the model chooses its value. "
            "Remove it, and read what you need from runtime.context."
        ).format(name=name)
    assert ToolRuntime not in _runtime_types(tool), _(
        "Add the context's type, as in ToolRuntime[YourContext]. "
        "Without it, a warning prints the whole context."
    )
    theirs = schema_of(tool)
    if theirs and declared(theirs):
        assert set(declared(schema)) & set(hints(theirs)), _(
            "The brackets say {theirs}, which has no {field}. Write ToolRuntime[{ours}]."
        ).format(theirs=theirs.__name__, field=" or ".join(declared(schema)), ours=schema.__name__)


def as_middleware(answer: Any, decorator: str = "wrap_model_call") -> AgentMiddleware:
    """Assert that the answer is middleware. Return a copy that checks what its hooks return."""
    assert not isinstance(answer, Pregel), _("Pass the middleware itself, not an agent.")
    is_class = isinstance(answer, type) and issubclass(answer, AgentMiddleware)
    assert not is_class, _("Pass an instance: put () after the class's name.")
    assert isinstance(answer, AgentMiddleware), _(
        "That is not middleware. Put @{decorator} above the function."
    ).format(decorator=decorator)

    def wrap(self: Any, request: Any, handler: Any) -> Any:
        return _response(answer.wrap_model_call(request, handler))

    async def awrap(self: Any, request: Any, handler: Any) -> Any:
        return _response(await answer.awrap_model_call(request, handler))

    noticing = copy.copy(answer)
    noticing.wrap_model_call = MethodType(wrap, noticing)  # type: ignore[method-assign]
    noticing.awrap_model_call = MethodType(awrap, noticing)  # type: ignore[method-assign]
    return noticing


def _response(returned: Any) -> Any:
    if inspect.iscoroutine(returned):
        returned.close()  # Otherwise Python warns that it was never awaited.
    assert not inspect.iscoroutine(returned), _(
        "Your middleware returned a coroutine. Put `await` before handler(...)."
    )
    assert returned is not None, _("Your middleware returned None. Return what handler gives.")
    return returned
