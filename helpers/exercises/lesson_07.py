"""The checks for lesson 07."""

from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises import cast
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised, learners_line
from helpers.exercises.registry import exercise
from helpers.exercises.running import (
    call,
    causes,
    use_middleware,
    use_tool,
)
from helpers.exercises.schemas import accepted, fields_of
from helpers.exercises.shapes import schema_of
from helpers.language import N_, _
from helpers.modelsaw import scripted_model, watch
from helpers.modelsaw.toolkit import wait_for


@dataclass
class Account:
    user_id: str


@exercise(
    N_("Given a list, it held nothing that can grow, and assigning to each field was refused.")
)
def frozen_context(answer: Any) -> None:
    names = fields_of(answer)
    assert {"user_id", "regions"} <= set(names), _("Keep user_id and regions.")
    for user, regions in (cast.RAVI.user_id, ["emea", "apac"]), (cast.SOFIA.user_id, ["latam"]):
        accepted(answer, {"user_id": user, "regions": regions})
        grant = answer(user_id=user, regions=regions)
        assert grant.user_id == user and set(grant.regions) == set(regions), _(
            "The context did not keep the values that the caller gave."
        )
        for name in names:
            before = getattr(grant, name)
            assert not isinstance(before, MutableSequence | MutableSet | MutableMapping), _(
                "A tool could still add to {name}, which arrived as a {kind}. Freezing a class "
                "does not freeze that. Pydantic turns a list into a tuple if you declare one."
            ).format(name=name, kind=type(before).__name__)
            with suppress(Exception):  # Any refusal will do.
                setattr(
                    grant, name, before[:1] * 2 if isinstance(before, str | tuple) else frozenset()
                )
            assert getattr(grant, name) is before, _(
                "A tool could assign to {name}. Freeze the whole class."
            ).format(name=name)


@exercise(
    N_("For two users, the model was sent the same under invoke and ainvoke, with the user in it."),
    fields=["user_id"],
)
def async_middleware(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        user = person.as_a(Account)
        sent = {}
        for way, hook in (
            ("ainvoke", "async def awrap_model_call"),
            ("invoke", "def wrap_model_call"),
        ):
            try:
                # The exercise's own method replaces the prompt, so this agent has no fixed one.
                run = use_middleware(answer, user, fixed_prompt=None, is_async=way == "ainvoke")
            except Raised as raised:
                is_missing = isinstance(raised.error, NotImplementedError)
                assert not is_missing or learners_line(raised.error), _(
                    "It raises under {way}, because it has no method `{hook}`."
                ).format(way=way, hook=hook)
                raise
            assert run.model_saw(user.user_id), _(
                "Under {way} the model was not told of {user}. Give handler the changed request."
            ).format(way=way, user=user.user_id)
            sent[way] = [message.text for step in run.model_calls for message in step.messages]
        assert sent["ainvoke"] == sent["invoke"], _(
            "Under invoke the model was sent {invoke}, and under ainvoke {ainvoke}. "
            "Make them alike."
        ).format(**sent)


@dataclass
class Login:
    user_id: str
    role: str


def _after_approval(answer: Any, asker: Login, approver: Login) -> tuple[list[str], bool]:
    """Whose accounts were closed, and whether the job is still paused."""
    closed = []

    @tool
    def close_account(runtime: ToolRuntime[Any]) -> str:
        """Close the user's account."""
        closed.append(runtime.context.user_id)
        return "Closed."

    agent: Any = create_agent(
        scripted_model(call("close_account"), "Done."),
        [close_account],
        middleware=[HumanInTheLoopMiddleware({"close_account": True})],
        checkpointer=InMemorySaver(),
    )
    thread = {"configurable": {"thread_id": "check"}}
    with watch() as run:
        agent.invoke({"messages": "Close my account."}, thread, context=as_theirs(asker))
        try:
            answer(agent, thread, as_theirs(asker), as_theirs(approver))
        except PermissionError:  # That is a refusal too.
            pass
        except Exception as error:
            raise Raised(error, causes(run)) from None
    return closed, bool(agent.get_state(thread).interrupts)


@exercise(
    N_(
        "An approval by support closed the account of the user who asked. Other roles, and "
        "approving one's own request, left the job paused."
    )
)
def safe_resume(answer: Any) -> None:
    support = Login(cast.RAVI.user_id, "support")
    for asker in Login(cast.SECOND_RAVI.user_id, "viewer"), Login(cast.SOFIA.user_id, "support"):
        closed, _is_paused = _after_approval(answer, asker, support)
        assert closed == [asker.user_id], _(
            "{approver}, from support, approved a request by {asker}. The accounts closed were "
            "{closed}. Resume the job with the asker's context."
        ).format(approver=support.user_id, asker=asker.user_id, closed=closed)
    asker = Login(cast.SOFIA.user_id, "viewer")
    for role in "manager", "ex-support", "sup", *cast.NOT_MANAGERS[:2]:
        assert _after_approval(answer, asker, replace(support, role=role)) == ([], True), _(
            'A user whose role is {role!r} ended the pause. Only "support" may do that.'
        ).format(role=role)
    for role in "support", "viewer":  # The user may have joined support since asking.
        assert _after_approval(answer, replace(support, role=role), support) == ([], True), _(
            "{user} approved their own request. Compare the two users' ids."
        ).format(user=support.user_id)


@exercise(N_("Two users' links reached the application, and the model was sent neither."))
def private_link(answer: Any) -> None:
    for person in cast.COLLEAGUES:
        user, link = person.as_a(Account), f"/downloads/{person.user_id}.zip"
        assert link not in use_tool(answer, user), _(
            "The tool's result holds the link, so the model sees it. Return only that it is ready."
        )
        agent: Any = create_agent(scripted_model(call(answer.name), "Done."), [answer])
        context = as_theirs(user, schema_of(answer))
        streamed = wait_for(_custom_stream(agent, context))
        assert link in str(streamed), _(
            "Your application received {streamed}. Send it the link with runtime.stream_writer."
        ).format(streamed=streamed)


async def _custom_stream(agent: Any, context: Any) -> list[Any]:
    stream = agent.astream({"messages": "Export."}, context=context, stream_mode="custom")
    return [each async for each in stream]
