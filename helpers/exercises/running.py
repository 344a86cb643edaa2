"""Runs an answer in a real agent with a scripted model, and notes what was tried and happened."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from helpers.exercises.attempt import current, expect, happened, trying
from helpers.language import N_, _
from helpers.waiting import finish, wait_for
from modelsaw import Run, atrace, scripted_model, watch
from modelsaw.graphs import needs_async

FIXED_PROMPT = "Keep to two sentences."
QUESTION = {"messages": [{"role": "user", "content": "Go on."}]}
APPROVE: Command[Any] = Command(resume={"decisions": [{"type": "approve"}]})
ENDINGS = ["Done."] * 6
KEEPS_THE_FIXED_PROMPT = N_("The agent's fixed prompt is kept.")


def call(name: str, /, **args: Any) -> dict[str, Any]:
    """A tool call, for a scripted model to make."""
    return {"name": name, "args": args}


def way_to(agent: str) -> list[dict[str, Any]]:
    """The replies after which this agent's model is the next to be called."""
    return [] if agent == "main" else [call("task", subagent_type=agent, description="Go on.")]


def written(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in args.items())})"


def as_theirs(context: Any) -> Any:
    """The same values in the notebook's class of that name, which may have methods of its own."""
    theirs: Any = current.get().names.get(type(context).__name__)
    if not (dataclasses.is_dataclass(context) and dataclasses.is_dataclass(theirs)):
        return context
    names = vars(context).keys() & {field.name for field in dataclasses.fields(theirs)}
    try:
        return theirs(**{name: getattr(context, name) for name in names})  # type: ignore[operator]
    except (TypeError, ValueError):  # Theirs needs another field, or refuses one of these values.
        return context


def called(answer: Any, *arguments: Any) -> Any:
    """What the learner's function returns."""
    expect(answer, Callable, _("a function"))
    with trying():
        return answer(*arguments)


class OnlyScripted(BaseCallbackHandler):
    """Stops a call to any other model, which might cost money."""

    raise_error = run_inline = True

    def on_chat_model_start(self, *arguments: Any, **details: Any) -> None:
        if details["metadata"].get("ls_model_name") != "scripted":
            raise RuntimeError(_("The agent called a model that the check did not give it"))


class Driver:
    """The agent that `build(model)` makes, with the check in the place of its model."""

    def __init__(self, build: Callable[[Any], Any]) -> None:
        self.model: Any = scripted_model()
        self.agent = called(build, self.model)
        expect(self.agent, Pregel, _("a function that returns an agent or a compiled graph"))

    def ask(
        self,
        context: Any,
        replies: Sequence[Any] = (),
        *,
        doing: str = "",
        configurable: dict[str, Any] | None = None,
        is_async: bool | None = None,
    ) -> Run:
        """One call on a new thread. The model gives `replies`, and then says "Done."

        If the call pauses, it is approved.
        """
        self.model.replies[:] = [*replies, *ENDINGS]
        context = as_theirs(context)
        config = {
            "configurable": {"thread_id": str(uuid4()), **(configurable or {})},
            "callbacks": [OnlyScripted()],
            "recursion_limit": 60,
        }

        def send(input: Any) -> Any:
            if is_async or (is_async is None and needs_async(self.agent)):
                return wait_for(self.agent.ainvoke(input, config, context=context))
            return self.agent.invoke(input, config, context=context)

        tried = _("The context was {context}.").format(context=context)
        with trying(f"{tried} {doing}".rstrip()), watch() as run:
            if "__interrupt__" in send(QUESTION):
                send(APPROVE)
        return run

    def prompt(self, context: Any) -> str:
        """The system prompt that the main agent's model is sent."""
        return system_prompt_in(self.ask(context))

    def use(self, context: Any, name: str, /, agent: str = "main", **args: Any) -> str:
        """What this agent's model is told when it calls the tool."""
        replies = [*way_to(agent), call(name, **args)]
        doing = _("The model called {call}.").format(call=written(name, args))
        if agent != "main":
            doing = _("The model of {agent} called {call}.").format(
                agent=agent, call=written(name, args)
            )
        return result_in(self.ask(context, replies, doing=doing), agent)

    def offered(self, context: Any, agent: str = "main") -> dict[str, list[str]]:
        """Each tool that this agent's model is offered, with the arguments that it may fill in."""
        return tools_in(self.ask(context, way_to(agent)), agent)


def _first_request(run: Run, agent: str) -> Any:
    requests = [request for request in run.model_calls if request.agent == agent]
    assert requests, _("The model of {agent} was never called.").format(agent=agent)
    return requests[0]


def system_prompt_in(run: Run) -> str:
    messages = _first_request(run, "main").messages
    prompt = "\n".join(message.text for message in messages if message.type == "system")
    happened(_("The system prompt was {prompt!r}.").format(prompt=prompt))
    return prompt


def result_in(run: Run, agent: str = "main") -> str:
    _first_request(run, agent)
    last = [request for request in run.model_calls if request.agent == agent][-1]
    told = "\n".join(message.text for message in last.messages if message.type == "tool")
    happened(_("It was told {told!r}.").format(told=told))
    return told


def tools_in(run: Run, agent: str = "main") -> dict[str, list[str]]:
    schemas = _first_request(run, agent).tools
    tools = {name: list(each["parameters"].get("properties", {})) for name, each in schemas.items()}
    listed = ", ".join(f"{name}({', '.join(args)})" for name, args in tools.items())
    happened(
        _("The model of {agent} was offered: {tools}").format(agent=agent, tools=listed or "-")
    )
    return tools


def ask(build: Any, context: Any, replies: Sequence[Any] = (), **options: Any) -> Run:
    """Run the agent from `build(model)` once. The model gives `replies`, and then ends."""
    current.get().asked.append((build, context, replies))
    return Driver(build).ask(context, replies, **options)


def with_tool(answer: Any, store: Any = None) -> Callable[[Any], Any]:
    """A `build` function for an agent that has only this tool."""
    expect(answer, BaseTool, _("a tool"))
    return partial(create_agent, tools=[answer], store=store or InMemoryStore())


def use_tool(answer: Any, context: Any, /, store: Any = None, **args: Any) -> str:
    """What a model is told when it calls this tool with these arguments."""
    build = with_tool(answer, store)
    doing = _("The model called {call}.").format(call=written(answer.name, args))
    return result_in(ask(build, context, [call(answer.name, **args)], doing=doing))


def arguments_of(answer: Any, context: Any) -> list[str]:
    """The arguments of this tool that a model is asked to fill in."""
    return tools_in(ask(with_tool(answer), context))[answer.name]


def use_middleware(
    answer: Any,
    context: Any,
    tools: Sequence[Any] = (),
    *,
    fixed_prompt: str | None = FIXED_PROMPT,
    store: Any = None,
    **options: Any,
) -> Run:
    """One run of an agent that has this middleware. The model calls no tool."""
    expect(answer, AgentMiddleware, _("middleware"))
    parts: Any = {"tools": tools, "system_prompt": fixed_prompt, "middleware": [answer]}
    return ask(partial(create_agent, **parts, store=store), context, **options)


def prompt_from(
    answer: Any, context: Any, fixed_prompt: str | None = FIXED_PROMPT, store: Any = None
) -> str:
    """The system prompt that a model is sent through this dynamic prompt."""
    return system_prompt_in(use_middleware(answer, context, fixed_prompt=fixed_prompt, store=store))


def assert_keeps_the_fixed_prompt(answer: Any, context: Any, store: Any = None) -> None:
    assert FIXED_PROMPT in prompt_from(answer, context, store=store), _(
        "The agent was built with system_prompt={prompt!r}."
    ).format(prompt=FIXED_PROMPT)


def assert_only_these_fields_matter(fields: list[str]) -> None:
    """Repeat each run of this requirement so far, with another value in each other field."""
    for build, context, replies in current.get().asked:
        if dataclasses.is_dataclass(context):
            for name in [name for name in vars(context) if name not in fields]:
                _assert_changes_nothing(name, build, as_theirs(context), replies)


def _assert_changes_nothing(name: str, build: Any, context: Any, replies: Sequence[Any]) -> None:
    def experiment() -> Any:
        model = scripted_model(*replies, *ENDINGS)
        return atrace(build, model, QUESTION, context=context, fields=[name], may_run=True)

    with trying(_("The context was {context}.").format(context=context)):
        verdict = finish(experiment).verdict(name)
    assert verdict not in ("shown", "shaped"), _(
        "With another value in {name}, the model was sent something else."
    ).format(name=name)
