"""The checks for lesson 07."""

from dataclasses import dataclass, replace
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, InterruptOnConfig
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver

from helpers.exercises import cast
from helpers.exercises.contexts import as_theirs
from helpers.exercises.errors import Raised
from helpers.exercises.registry import exercise
from helpers.exercises.running import call, causes, use_tool
from helpers.exercises.shapes import schema_of
from helpers.language import N_, _
from helpers.waiting import wait_for
from modelsaw import scripted_model, watch


@dataclass
class Account:
    user_id: str


@dataclass
class Login:
    user_id: str
    role: str


def _after_approval(answer: Any, asker: Login, approver: Login) -> tuple[list[str], bool]:
    """Run the learner's approval. Return whose accounts were closed, and if it is still paused."""
    closed = []

    @tool
    def close_account(runtime: ToolRuntime[Any]) -> str:
        """Close the user's account."""
        closed.append(runtime.context.user_id)
        return "Closed."

    yes_or_no = InterruptOnConfig(allowed_decisions=["approve", "reject"])
    agent: Any = create_agent(
        scripted_model(call("close_account"), "Done."),
        [close_account],
        middleware=[HumanInTheLoopMiddleware({"close_account": yes_or_no})],
        checkpointer=InMemorySaver(),
    )
    thread = {"configurable": {"thread_id": "check"}}
    with watch() as run:
        agent.invoke({"messages": "Close my account."}, thread, context=as_theirs(asker))
        try:
            answer(agent, thread, as_theirs(asker), as_theirs(approver))
        except PermissionError:  # Raising this is a valid way to refuse.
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
    for role in "support", "viewer":  # The user's role may have changed since they asked.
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
