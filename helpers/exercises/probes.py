"""What the checks share: ways to try an answer, and hints for the usual errors."""

import inspect
from collections.abc import Callable
from typing import Any, get_args

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel

from helpers.models.factory import offline_model
from helpers.modelsaw import Run, scripted_model, watch
from helpers.modelsaw.findings.secrets import describe
from helpers.modelsaw.record.values import declared

A_LIST = "Give a list of the objects themselves, in square brackets and with no quotes."
ONE_PART_EACH = (
    "A user with a similar id got in. A namespace is a tuple with one part for each field, "
    "as in (a, b) or (a,), and never one joined string."
)
# Part of an error's text, and the mistake that most often lies behind it.
USUAL_CAUSES = {
    "__pydantic_fields_set__": "Remove @dataclass: a Pydantic model does not use it.",
    "content.str: Input should be": "Return the prompt, as a string. Is `return` missing?",
    "'ColourContext' object": "That is the notebook's `context` variable. Use the runtime's.",
    "'function' object has no attribute 'name'": A_LIST,
    "The first argument must be a string or a callable": A_LIST,
    "object is not iterable": A_LIST,
    "'NoneType' object has no attribute": "runtime.context was None there. Was context= passed?",
    "'ModelRequest' object has no attribute 'context'": (
        "In middleware the context is request.runtime.context."
    ),
    "'ToolRuntime' object has no attribute": "The fields are on runtime.context, not on runtime.",
    "'Runtime' object has no attribute": "The fields are on runtime.context, not on runtime.",
    "type object": "Read the field from the runtime's context, not from the class.",
    "not subscriptable": "This context is an object, so write context.name, not context['name'].",
    "'dict' object has no attribute": "This is a dict, so write it as context['name'].",
    "object has no attribute": "Check the spelling against the fields of the context.",
    "is not defined": "Read a field from the runtime's context, and run the cells above.",
    "PermissionError": "Return the refusal as text. An exception ends the whole run.",
    "FrozenInstanceError": "The context is read-only. Keep what changes in state or in the store.",
}


class Mistake(Exception):
    """The answer is wrong, and the text is a hint for the learner."""


def require(holds: Any, hint: str) -> None:
    if not holds:
        raise Mistake(hint)


def explain(error: BaseException) -> str:
    if isinstance(error, GraphRecursionError):
        return "Your agent did not stop. Look for something that calls the model again each time."
    said = describe(error)
    cause = next((hint for sign, hint in USUAL_CAUSES.items() if sign in said), "")
    return f"Your code raised {said.rstrip('.')}. {cause}".strip()


def as_tool(answer: Any) -> BaseTool:
    require(not isinstance(answer, Pregel), "Pass the tool itself, not an agent.")
    require(isinstance(answer, BaseTool), "That is not a tool. Put @tool above the function.")
    return answer


def arguments(tool: BaseTool) -> list[str]:
    """The arguments that a model is asked to fill in."""
    return list(tool.args)


def build(answer: Callable[..., Any], model: BaseChatModel) -> Any:
    """The agent that the learner's function makes from the check's own model."""
    require(
        not isinstance(answer, Pregel),
        "Pass the function that builds the agent, without calling it. The check brings a model.",
    )
    require(
        inspect.isfunction(answer) and inspect.signature(answer).parameters,
        "Pass a function that takes a model and returns an agent.",
    )
    require(
        not {"get_model", "get_real_model", "deepseek_model"} & set(answer.__code__.co_names),
        "Build the agent on the `model` argument. The check brings its own, which costs nothing.",
    )
    agent = answer(model)
    require(isinstance(agent, Pregel), "Your function returns no agent. Is `return` missing?")
    return agent


def ask(agent: Any, question: Any, context: Any, thread: str | None = None) -> Run:
    """Run the agent once, on some text or on a `Command`."""
    config = {"recursion_limit": 40, "configurable": {"thread_id": thread} if thread else {}}
    if isinstance(question, str):
        question = {"messages": [{"role": "user", "content": question}]}
    with watch() as run:
        agent.invoke(question, config, context=context)
    return run


def call(name: str, /, **args: Any) -> dict[str, Any]:
    """A tool call, for a scripted model to make."""
    return {"name": name, "args": args}


def use_tool(tool: BaseTool, context: Any, /, store: Any = None, **args: Any) -> str:
    """What a model is told when it calls the tool with these arguments, inside a real agent."""
    hint = getattr(getattr(tool, "func", None), "__annotations__", {}).get("runtime")
    kind: type = type(context)
    for schema in get_args(hint)[:1]:
        require(
            set(declared(schema)) <= set(declared(kind)),
            f"The brackets say {getattr(schema, '__name__', schema)}, but this context is a "
            f"{kind.__name__}. Write ToolRuntime[{kind.__name__}].",
        )
    model = scripted_model(call(tool.name, **args), "Done.")
    run = ask(create_agent(model, tools=[tool], store=store), "Go on.", context)
    told = run.model_calls[-1].messages[-1].text
    require(told != "null", "Your tool returned None. Is `return` missing?")
    return told


def require_arguments(tool: BaseTool, *allowed: str) -> None:
    """The tool takes these from the model, and everything else from a typed runtime."""
    for name in allowed:
        require(name in arguments(tool), f"Keep the `{name}` parameter: the model supplies that.")
    for name in arguments(tool):
        require(
            name != "runtime",
            "The model is asked to fill in `runtime`. Give it the type ToolRuntime[YourContext].",
        )
        require(
            name in allowed,
            f"`{name}` is an ordinary parameter, so the model chooses its value. "
            "Remove it, and read the value from runtime.context.",
        )
    function = getattr(tool, "func", None)
    require(function, "Write the tool with `def`. The check does not call it with `await`.")
    require(
        ToolRuntime not in getattr(function, "__annotations__", {}).values(),
        "Add the context's type, as in ToolRuntime[YourContext]. "
        "Without it, a warning prints the whole context.",
    )


def as_middleware(answer: Any, decorator: str) -> AgentMiddleware:
    require(not isinstance(answer, Pregel), "Pass the middleware itself, not an agent.")
    require(
        isinstance(answer, AgentMiddleware),
        f"That is not middleware. Put @{decorator} above the function.",
    )
    return answer


def prompt_from(answer: Any, context: Any, fixed: str | None = None) -> str:
    """The system prompt that reaches a model through the learner's dynamic prompt."""
    middleware = [as_middleware(answer, "dynamic_prompt")]
    agent = create_agent(offline_model(), system_prompt=fixed, middleware=middleware)
    first = ask(agent, "Hello.", context).model_calls[0].messages[0]
    require(first.type == "system", "The model got no system prompt. Is `return` missing?")
    require(
        "additional_kwargs=" not in first.text,
        "request.system_message is a message object. Its text is request.system_prompt.",
    )
    return first.text


def fields_of(answer: Any) -> list[str]:
    require(isinstance(answer, type), "Pass the class itself, with no parentheses after its name.")
    require(not issubclass(answer, dict), "A TypedDict has no defaults and checks nothing.")
    require(
        declared(answer),
        "That class has no fields. Put @dataclass above it, and give each field a type.",
    )
    return list(declared(answer))


def received(schema: type, values: dict[str, Any]) -> Any:
    """The context that an agent has when it is passed this dict, or None if it refuses."""
    agent: Any = create_agent(offline_model(), context_schema=schema)
    try:
        return ask(agent, "Hello.", values).model_calls[0].context
    except (TypeError, ValueError, AssertionError):
        return None
