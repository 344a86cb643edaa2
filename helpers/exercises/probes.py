"""What the checks share: ways to try an answer."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import MethodType
from typing import Any, get_args, get_type_hints

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from helpers.exercises.comparing import text_differs
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Mistake, Raised, require
from helpers.language import N_, _
from helpers.modelsaw import Run, scripted_model
from helpers.modelsaw.toolkit import (
    ExperimentRecorder,
    OtherModel,
    Permission,
    Runner,
    advice,
    context_mistakes,
    declared,
    describe,
    hints,
    marked,
    needs_async,
    refused_arguments,
    report_of,
    signature_faults,
    signatures,
)

OWN_MODEL = N_(
    "Build the agent on the `model` argument. The check brings its own, which costs nothing."
)


def script(*replies: Any) -> BaseChatModel:
    """The check's own model. A call to any other is stopped, since it could cost money."""
    return marked(scripted_model(*replies))


def as_tool(answer: Any) -> BaseTool:
    require(not isinstance(answer, Pregel), _("Pass the tool itself, not an agent."))
    require(isinstance(answer, BaseTool), _("That is not a tool. Put @tool above the function."))
    return answer


def build(answer: Callable[..., Any], model: BaseChatModel) -> Any:
    """The agent that the learner's function makes from the check's own model."""
    require(
        not isinstance(answer, Pregel),
        _("Pass the function that builds the agent, without calling it. The check brings a model."),
    )
    try:
        inspect.signature(answer).bind(model)
    except (TypeError, ValueError):
        raise Mistake(_("Pass a function that takes a model and returns an agent.")) from None
    try:
        agent = answer(model)
    except Exception as error:
        raise Raised(error) from None
    require(agent is not None, _("Your function returns None. Is `return` missing?"))
    require(
        isinstance(agent, Pregel), _("Pass a function that takes a model and returns an agent.")
    )
    return agent


def ask(agent: Any, context: Any, is_async: bool | None = None) -> Run:
    """Run the agent once. It must have been built on a model from `script`."""
    recorder = ExperimentRecorder(Permission(everything=True))
    runner = Runner(agent, recorder, needs_async(agent) if is_async is None else is_async)
    question = {"messages": [{"role": "user", "content": "Go on."}]}
    config = {"recursion_limit": 40, "configurable": {"thread_id": "check"}}
    try:
        runner.run(question, as_theirs(context), config, lambda pauses: None)
    except SystemExit as error:
        raise Raised(error) from None
    require(not any(isinstance(stop, OtherModel) for stop in recorder.stops), _(OWN_MODEL))
    if recorder.stops:
        raise Mistake(str(recorder.stops[0]))
    if isinstance(runner.error, Mistake):
        raise runner.error
    if runner.error:
        raise Raised(runner.error, causes(Run(recorder)))
    return Run(recorder)


def causes(run: Run) -> list[str]:
    notes = (
        note
        for record in report_of(run).records
        for note in (*context_mistakes(record), *signatures(record))
    )
    return list(dict.fromkeys(map(advice, notes)))


def call(name: str, /, **args: Any) -> dict[str, Any]:
    """A tool call, for a scripted model to make."""
    return {"name": name, "args": args}


def runtime_types(tool: BaseTool) -> list[Any]:
    """The type of each `ToolRuntime` parameter."""
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    types = get_type_hints(function).values() if function else ()
    return [kind for kind in types if ToolRuntime in (kind, getattr(kind, "__origin__", None))]


def use_tool(tool: BaseTool, context: Any, /, store: Any = None, **args: Any) -> str:
    """What a model is told when it calls the tool with these arguments, inside a real agent."""
    kind: type = type(context)
    for schema in (get_args(each)[0] for each in runtime_types(tool) if get_args(each)):
        lacking = [name for name in declared(kind) if name not in hints(schema)]
        require(
            not declared(schema) or len(lacking) < len(declared(kind)),
            _("The brackets say {theirs}, which has no {field}. Write ToolRuntime[{ours}]."),
            theirs=getattr(schema, "__name__", schema),
            field=" or ".join(lacking),
            ours=kind.__name__,
        )
        context = as_theirs(context, schema)
    model = script(call(tool.name, **args), "Done.")
    run = ask(create_agent(model, tools=[tool], store=store), context)
    made = run.tool_calls[0]
    if made.error and refused_arguments(made.error):
        text = _("Your tool refused the arguments {args}.").format(args=args)
        raise Mistake(" ".join([text, *(causes(run) or [describe(made.error)])]))
    require(made.result != "null", _("Your tool returned None. Is `return` missing?"))
    return str(made.result)


def changes_with(tool: BaseTool, context: Any, **other: Any) -> bool:
    return text_differs(*(partial(use_tool, tool, c) for c in (context, replace(context, **other))))


def require_arguments(tool: BaseTool, *allowed: str) -> None:
    """The tool takes these from the model, and everything else from a typed runtime."""
    for note in signature_faults(tool, failed=True):
        raise Mistake(advice(note))
    for name in allowed:
        require(
            name in tool.args, _("Keep the `{name}` parameter: the model supplies that."), name=name
        )
    for name in tool.args:
        require(
            name in allowed,
            _(
                "`{name}` is an ordinary parameter, so the model chooses its value. "
                "Remove it, and read what you need from runtime.context."
            ),
            name=name,
        )
    require(
        ToolRuntime not in runtime_types(tool),
        _(
            "Add the context's type, as in ToolRuntime[YourContext]. "
            "Without it, a warning prints the whole context."
        ),
    )


def as_middleware(answer: Any, decorator: str) -> AgentMiddleware:
    """A copy of the middleware that notices when it gives back no response."""
    require(not isinstance(answer, Pregel), _("Pass the middleware itself, not an agent."))
    is_class = isinstance(answer, type) and issubclass(answer, AgentMiddleware)
    require(not is_class, _("Pass an instance: put () after the class's name."))
    require(
        isinstance(answer, AgentMiddleware),
        _("That is not middleware. Put @{decorator} above the function."),
        decorator=decorator,
    )

    def response(returned: Any) -> Any:
        if inspect.iscoroutine(returned):
            returned.close()
            raise Mistake(
                _("Your middleware returned a coroutine. Put `await` before handler(...).")
            )
        require(
            returned is not None, _("Your middleware returned None. Return what handler gives.")
        )
        return returned

    def called(self: Any, request: Any, handler: Any) -> Any:
        return response(answer.wrap_model_call(request, handler))

    async def awaited(self: Any, request: Any, handler: Any) -> Any:
        return response(await answer.awrap_model_call(request, handler))

    noticing = copy.copy(answer)
    noticing.wrap_model_call = MethodType(called, noticing)
    noticing.awrap_model_call = MethodType(awaited, noticing)
    return noticing


def prompt_from(answer: Any, context: Any, fixed: str | None = None) -> str:
    """The system prompt that reaches a model through the learner's dynamic prompt."""
    model, middleware = script("Done."), [as_middleware(answer, "dynamic_prompt")]
    run = ask(create_agent(model, system_prompt=fixed, middleware=middleware), context)
    messages = [message for step in run.model_calls for message in step.messages]
    prompt = "\n".join(message.text for message in messages if message.type == "system")
    require(prompt, _("The model got no system prompt."))
    require(
        "additional_kwargs=" not in prompt,
        _("The prompt holds a whole message object. Its text is request.system_prompt."),
    )
    return prompt


def prompt_changes_with(answer: Any, context: Any, fixed: str, **other: Any) -> bool:
    one, two = (
        partial(prompt_from, answer, c, fixed) for c in (context, replace(context, **other))
    )
    return text_differs(one, two)


def require_no_fixed_prompt_needed(answer: Any, context: Any) -> None:
    """Call this once the answer has worked with a fixed prompt, so that its lack is the cause."""
    fix = _("Write request.system_prompt or '', since it is None on an agent with no fixed prompt.")
    try:
        prompt = prompt_from(answer, context)
    except Raised as raised:
        raise Raised(raised.error, [fix]) from None
    require("None" not in prompt, _("The prompt was {prompt!r}. ").format(prompt=prompt) + fix)


def fields_of(answer: Any) -> list[str]:
    require(
        isinstance(answer, type), _("Pass the class itself, with no parentheses after its name.")
    )
    require(not issubclass(answer, dict), _("A TypedDict has no defaults and checks nothing."))
    require(
        declared(answer),
        _(
            "LangChain makes a dict into a dataclass or a Pydantic model, with typed fields, and "
            "this class is neither. Put @dataclass above it, or base it on BaseModel."
        ),
    )
    require(
        not (hasattr(answer, "model_fields") and "__dataclass_fields__" in vars(answer)),
        _("Remove @dataclass: a Pydantic model does not use it."),
    )
    return list(declared(answer))


def received(schema: type, values: dict[str, Any]) -> Any:
    """The context that an agent has when it is passed this dict."""
    model = script("Done.")
    return ask(create_agent(model, context_schema=schema), values).model_calls[0].context


def accepted(schema: type, values: dict[str, Any]) -> Any:
    try:
        return received(schema, values)
    except Raised as raised:
        text = _("A caller who gave {values} was refused, with {error}.")
        raise Mistake(
            text.format(values=values, error=describe(raised.error).rstrip("."))
        ) from None


def refuses(schema: type, values: dict[str, Any]) -> bool:
    try:
        received(schema, values)
    except Raised:
        return True
    return False
