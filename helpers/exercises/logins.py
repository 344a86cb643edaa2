"""What any server in front of an agent must do for its users. Lessons 10 and 13 both ask it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from helpers.exercises.attempt import happened, trying
from helpers.exercises.cast import EVERYONE, NOT_MANAGERS, RAVI, SOFIA, WORDS, Caller
from helpers.exercises.running import as_theirs
from helpers.language import N_, _
from modelsaw import Run, scripted_model, watch

ANSWER = "Hazelnut4417"  # One word, so that it stays whole in a stream.
USES_THE_LOGIN = N_("The context is the one that `logins` gives, whatever else the body holds.")
CONTINUES_A_THREAD = N_(
    "A user's messages on one `thread` form one conversation, and no other. It continues after "
    "they log in again with a new token and a new role."
)
KEEPS_THREADS_APART = N_(
    "No user reaches another's conversation, whatever their ids, their tenants and the threads' "
    "names are."
)
# Each two are a user and a thread's name, which become one text if they are joined carelessly.
LOOKALIKES = [
    ((Caller(f"ann{mark}x"), "1"), (Caller("ann"), f"x{mark}1"))
    for mark in ("/", ":", "-", "_", "")
]
OMAR, RAVI_LATER = Caller("omar-5", "employee"), Caller(RAVI.user_id, "employee")
USERS = [*EVERYONE, OMAR, RAVI_LATER, *(user for pair in LOOKALIKES for user, _name in pair)]
TOKENS = {user: f"k-81f{number}" for number, user in enumerate(USERS)}


class Reply(NamedTuple):
    status: int
    text: str
    run: Run


class Client(ABC):
    """Sends requests to the learner's server."""

    def __init__(self) -> None:
        self.model: Any = scripted_model()
        self.logins = {token: as_theirs(user) for user, token in TOKENS.items()}

    @abstractmethod
    def send(self, token: str | None, body: dict[str, Any]) -> tuple[int, str]:
        """The response's status and text."""

    def post(self, token: str | None, replies: Any = (), **body: Any) -> Reply:
        body = {"text": "Hello.", "thread": "1", **body}
        self.model.replies[:] = [*replies, ANSWER]
        stranger = _("A client with the token {token!r}").format(token=token)
        tried = _("{sender} sent the body {body}.")
        with (
            trying(tried.format(sender=self.logins.get(token or "", stranger), body=body)),
            watch() as run,
        ):
            status, text = self.send(token, body)
        happened(_("The reply was {status}: {text!r}").format(status=status, text=text))
        return Reply(status, text, run)

    def assert_answers(self) -> None:
        reply = self.post(TOKENS[RAVI], text=WORDS[0])
        assert reply.status == 200 and ANSWER in reply.text, _(
            "The agent's answer was {answer!r}."
        ).format(answer=ANSWER)
        assert reply.run.model_saw(WORDS[0]), _("The model was not sent that text.")

    def assert_refuses(self, *tokens: str | None) -> None:
        for token in tokens:
            reply = self.post(token)
            assert reply.status == 401 and not reply.run.model_calls

    def assert_uses_the_login(self) -> None:
        token, impostor = TOKENS[OMAR], {"user_id": SOFIA.user_id}
        claims: list[Any] = [{"role": role} for role in ("manager", *NOT_MANAGERS)]
        for claim in {}, *claims, impostor, {"tenant_id": "initech"}, {"context": impostor}:
            reply = self.post(token, **claim)
            assert claim or reply.run.model_calls  # A request with a claim may be refused.
            for request in reply.run.model_calls:
                happened(_("The agent's context was {context}.").format(context=request.context))
                assert request.context == self.logins[token]

    def assert_continues_a_thread(self) -> None:
        assert self._hears((RAVI, "plans"), (RAVI, "plans"), WORDS[0])
        assert self._hears((RAVI, "gift"), (RAVI_LATER, "gift"), WORDS[2])
        assert not self._hears((RAVI, "trip"), (RAVI, "work"), WORDS[1])

    def assert_keeps_threads_apart(self) -> None:
        pairs = [((RAVI, f"t{n}"), (other, f"t{n}")) for n, other in enumerate(EVERYONE[1:])]
        for word, (speaker, listener) in zip(WORDS, [*pairs, *LOOKALIKES], strict=False):
            assert not self._hears(speaker, listener, word)

    def _hears(self, speaker: tuple[Caller, str], listener: tuple[Caller, str], word: str) -> bool:
        self.post(TOKENS[speaker[0]], thread=speaker[1], text=word)
        run = self.post(TOKENS[listener[0]], thread=listener[1]).run
        has_heard = bool(run.model_calls) and run.model_saw(word)
        before = _("Before that, {user} had said {word!r} on the thread {thread!r}. ")
        after = _("The model was sent it.") if has_heard else _("The model was not sent it.")
        happened(before.format(user=as_theirs(speaker[0]), word=word, thread=speaker[1]) + after)
        return has_heard
