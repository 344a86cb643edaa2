"""The check for lesson 11. It calls the hook as the Agent Server would, so it needs no server."""

import inspect
from typing import Any

from langchain.agents import create_agent
from langgraph_sdk import Auth

from helpers.exercises import cast
from helpers.exercises.errors import Raised
from helpers.exercises.registry import exercise
from helpers.exercises.running import ask
from helpers.language import N_, _
from helpers.waiting import wait_for

# The forged context that is saved in the assistant.
CLAIMS = {"user_id": cast.IMPOSTOR.user_id, "role": cast.IMPOSTOR.role}
# The hook may allow only some languages, so it passes if it keeps any two of these.
LANGUAGES = ("en", "zh", "es", "fr", "de", "English", "Chinese", "Spanish", "French", "German")


class User(dict[str, Any]):
    """Like the Agent Server's user object, on which a key can also be read as an attribute.

    The real class is not imported, because some systems cannot install the Agent Server.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@exercise(
    N_(
        "For two logins, the user and the role came from ctx, whatever the run or the assistant "
        "claimed. The language was kept, and another key of the run's was dropped."
    )
)
def context_hook(answer: Any) -> None:
    assert inspect.iscoroutinefunction(answer), _("Pass the hook itself, written with `async def`.")
    for person in cast.NADIA, cast.SOFIA:
        for sent in None, {"language": "en"}, {**CLAIMS, "language": "en"}:
            got = _context_of_the_run(answer, person, sent)
            assert (got["user_id"], got["role"]) == (person.user_id, person.role), _(
                "{name}, a {role}, sent {sent}, and their assistant holds {claims}. "
                "The tool got {got}. Set both keys from ctx."
            ).format(name=person.user_id, role=person.role, sent=sent, claims=CLAIMS, got=got)
    for key in "tenant_id", "discount":
        got = _context_of_the_run(answer, cast.NADIA, {"language": "en", key: "forged"})
        assert got.get(key) != "forged", _(
            "The client's {key} got through. Copy only the keys that you allow, and drop the rest."
        ).format(key=key)
    kept = [language for language in LANGUAGES if _keeps(answer, language)]
    assert len(kept) >= 2, _(
        "The client chose each of the languages {languages}, and the tool got only {kept} of them. "
        "Keep the client's language."
    ).format(languages=list(LANGUAGES), kept=kept)


def _keeps(hook: Any, language: str) -> bool:
    try:
        got = _context_of_the_run(hook, cast.NADIA, {"language": language})
    except Raised as raised:
        if isinstance(raised.error, Auth.exceptions.HTTPException):  # The hook refused it.
            return False
        raise
    return got.get("language") == language


def _context_of_the_run(hook: Any, person: cast.Person, sent: dict[str, Any] | None) -> Any:
    """Do what the server does: call the hook, then merge the run's context over the assistant's."""
    name, permissions = person.user_id, [person.role]
    user: Any = User(
        identity=name, display_name=name, permissions=permissions, is_authenticated=True
    )
    ctx = Auth.types.AuthContext(permissions, user, resource="threads", action="create_run")
    value: Any = {
        "metadata": {"owner": CLAIMS["user_id"]},
        "kwargs": {"context": sent and dict(sent), "config": {"configurable": dict(sent or {})}},
    }
    try:
        owner_filter = wait_for(hook(ctx, value))
    except Exception as error:
        raise Raised(error, [_("The run had sent the context {sent}.").format(sent=sent)]) from None
    assert owner_filter in ({"owner": name}, {"owner": {"$eq": name}}), _(
        "The hook must still return the owner filter. Keep its return line."
    )
    assert value["metadata"].get("owner") == name, _(
        "Keep the line that writes the owner into the run's metadata."
    )
    written = value["kwargs"].get("context") or {}
    assert isinstance(written, dict), _(
        "The context must be a dict, since the server saves it as JSON."
    )
    return ask(create_agent, CLAIMS | written).model_calls[0].context
