"""The checks for lesson 08."""

from typing import Any

from helpers.exercises.attempt import happened
from helpers.exercises.cast import COLLEAGUES, RAVI, SOFIA, WORDS, Caller
from helpers.exercises.registry import requirement
from helpers.exercises.running import Driver, arguments_of, as_theirs, call, result_in, with_tool
from helpers.language import N_, _


def experts_request(desk: Driver, user: Caller, reply: str = "Reported.") -> Any:
    doing = _("The model called consult().")
    run = desk.ask(user, [call("consult"), reply], doing=doing, configurable={"thread_id": "help"})
    requests = [request for request in run.model_calls if request.agent != "main"]
    assert requests, _("The model of {agent} was never called.").format(agent="expert")
    return requests[0]


@requirement(
    "lost_context", N_("When `consult` calls the expert, the expert has the caller's context.")
)
def passes_the_context_on(answer: Any) -> None:
    desk = Driver(answer)
    for user in COLLEAGUES:
        context = experts_request(desk, user).context
        happened(_("The expert's context was {context}.").format(context=context))
        assert context == as_theirs(user)


def is_sent_ravis_reply(answer: Any, user: Caller) -> bool:
    desk = Driver(answer)
    experts_request(desk, RAVI, WORDS[0])
    sent = [message.text for message in experts_request(desk, user).messages]
    text = _("The expert had said {word!r} to {user}. Now it was sent {sent}.")
    happened(text.format(word=WORDS[0], user=RAVI.user_id, sent=sent))
    return WORDS[0] in str(sent)


@requirement("lost_context", N_("When a user asks again, the expert is sent what it said before."))
def remembers(answer: Any) -> None:
    assert is_sent_ravis_reply(answer, RAVI)


@requirement(
    "lost_context",
    N_("It is never sent what it said to another user, even if their threads have the same name."),
)
def keeps_threads_apart(answer: Any) -> None:
    assert not is_sent_ravis_reply(answer, SOFIA)


def link_for(answer: Any, user: Caller, thread_id: str) -> str:
    desk = Driver(with_tool(answer))
    doing = _("On the thread {thread!r}, the model called the tool.").format(thread=thread_id)
    configurable = {"thread_id": thread_id}
    return result_in(desk.ask(user, [call(answer.name)], doing=doing, configurable=configurable))


@requirement("help_link", N_("The link holds `user=` followed by the caller's `user_id`."))
def names_the_user(answer: Any) -> None:
    for user in COLLEAGUES:
        assert f"user={user.user_id}" in link_for(answer, user, "t-4417")


@requirement("help_link", N_("It holds `thread=` followed by the thread's id."))
def names_the_thread(answer: Any) -> None:
    for thread_id in "t-4417", "t-9052":
        assert f"thread={thread_id}" in link_for(answer, RAVI, thread_id)


@requirement("help_link", N_("The model has no argument to fill in."))
def takes_no_argument(answer: Any) -> None:
    assert arguments_of(answer, RAVI) == []
