"""Runs an answer in a real agent with a scripted model, and tests each run against the `rules`."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from helpers.exercises import cast, rules
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised
from helpers.exercises.shapes import as_middleware, as_tool, assert_parameters, built, schema_of
from helpers.language import _
from helpers.waiting import wait_for
from modelsaw import Run, scripted_model
from modelsaw.contexts import fresh
from modelsaw.engine import step_through
from modelsaw.graphs import needs_async
from modelsaw.models import example_input
from modelsaw.notes import read_wrongly, signatures
from modelsaw.permission import Permission
from modelsaw.run import records_of
from modelsaw.secrets import describe
from modelsaw.trial import OtherModel, Trial, marked
from modelsaw.upstream import refused_arguments

FIXED_PROMPT = "Keep to two sentences."
# This names a different user from the context, so an answer that reads `configurable` gets the
# wrong one.
CONFIGURABLE = {"thread_id": "check", **vars(cast.IMPOSTOR)}


def call(name: str, /, **args: Any) -> dict[str, Any]:
    """A tool call, for a scripted model to make."""
    return {"name": name, "args": args}


def ask(
    build: Callable[[Any], Any],
    context: Any,
    replies: Sequence[Any] = (),
    *,
    fixed_prompt: str | None = None,
    is_async: bool | None = None,
    schema: Any = None,
) -> Run:
    """Run the agent from `build(model)` once. The model gives `replies`, and then says "Done."

    `fixed_prompt` is the `system_prompt` that `build` gives its agent. `schema` is the learner's
    context class. By default, the notebook's class with the same name as `context`'s is used.
    """

    def run_with(context: Any) -> Run:
        agent = built(build, marked(scripted_model(*replies, *["Done."] * 4)))
        trial = Trial(agent, Permission(may_run=True))
        config = {"recursion_limit": 40, "configurable": dict(CONFIGURABLE)}
        carry_out(trial, as_theirs(context, schema), config, is_async)
        if trial.error:
            raise Raised(trial.error, causes(Run(trial)))
        return Run(trial)

    run = run_with(context)
    rules.apply(run, context, run_with, fixed_prompt)
    return run


def carry_out(trial: Trial, context: Any, config: Any, is_async: bool | None = None) -> None:
    """Fail if the run is stopped, as it is if it loops or calls a model that could cost money."""
    is_async = needs_async(trial.agent) if is_async is None else is_async
    work = trial.run(example_input(trial.agent), fresh(context), config, is_async)
    if is_async:
        wait_for(work)
    else:
        step_through(work)
    assert not isinstance(trial.obstacle, OtherModel), _(
        "Build the agent on the `model` argument. The check brings its own, which costs nothing."
    )
    assert not trial.obstacle, str(trial.obstacle)


def causes(run: Run) -> list[str]:
    """Advice on each mistake that the record of a failed run shows."""
    records = records_of(run)
    notes = (note for each in records for note in (*read_wrongly(each), *signatures(each)))
    return list(dict.fromkeys(note.advice for note in notes))


def use_tool(answer: Any, context: Any, /, store: Any = None, **args: Any) -> str:
    """The result that a model gets from this tool. The tool must take `args` and nothing else."""
    tool = as_tool(answer)
    assert_parameters(tool, type(context), args)
    # The learner may have declared a numeric argument as `str`.
    texts = [name for name, about in tool.args.items() if about.get("type") == "string"]
    args = {name: str(value) if name in texts else value for name, value in args.items()}

    def build(model: Any) -> Any:
        return create_agent(model, [tool], store=store or InMemoryStore())

    run = ask(build, context, [call(tool.name, **args)], schema=schema_of(tool))
    made = run.tool_calls[0]
    if made.error and refused_arguments(made.error):
        text = _("Your tool refused the arguments {args}.").format(args=args)
        raise AssertionError(" ".join([text, *(causes(run) or [describe(made.error)])]))
    return str(made.result)


def use_middleware(
    answer: Any,
    context: Any,
    tools: Sequence[Any] = (),
    *,
    fixed_prompt: str | None = FIXED_PROMPT,
    is_async: bool | None = None,
    decorator: str = "wrap_model_call",
) -> Run:
    """One run of an agent that has this middleware. The model calls no tool."""
    middleware = [as_middleware(answer, decorator)]

    def build(model: Any) -> Any:
        return create_agent(model, tools, system_prompt=fixed_prompt, middleware=middleware)

    run = ask(build, context, fixed_prompt=fixed_prompt, is_async=is_async)
    assert run.model_calls, _("The model was not called. Pass the request to handler.")
    return run


def prompt_from(answer: Any, context: Any, fixed_prompt: str | None = FIXED_PROMPT) -> str:
    """The system prompt that reaches a model through the learner's dynamic prompt."""
    run = use_middleware(answer, context, fixed_prompt=fixed_prompt, decorator="dynamic_prompt")
    messages = [message for step in run.model_calls for message in step.messages]
    prompt = "\n".join(message.text for message in messages if message.type == "system")
    assert "additional_kwargs=" not in prompt, _(
        "The prompt holds a whole message object. Its text is request.system_prompt."
    )
    return prompt


def assert_works_with_no_fixed_prompt(answer: Any, context: Any) -> None:
    """Call this after the answer has passed with a fixed prompt, so a failure has one cause."""
    fix = _("Write request.system_prompt or '', since it is None on an agent with no fixed prompt.")
    try:
        prompt = prompt_from(answer, context, fixed_prompt=None)
    except Raised as raised:
        raise Raised(raised.error, [fix]) from None
    assert "None" not in prompt, _("The prompt was {prompt!r}. ").format(prompt=prompt) + fix
