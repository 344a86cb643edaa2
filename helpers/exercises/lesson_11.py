"""The check for lesson 11. It calls the hook as the Agent Server would, so it needs no server."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from langgraph_sdk import Auth

from helpers.exercises.attempt import happened, trying
from helpers.exercises.cast import OTHER_RAVI, Caller
from helpers.exercises.registry import requirement
from helpers.language import N_, _
from helpers.waiting import wait_for

OMAR = Caller("omar-5", "employee")
CLAIMS = {"user_id": "forged-user", "role": "forged-role", "tenant_id": "forged-tenant"}


class User(dict[str, Any]):
    """Like the Agent Server's user object, on which a key can also be read as an attribute.

    The real class is not imported, because some systems cannot install the Agent Server.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


async def awaited(result: Awaitable[Any]) -> Any:
    return await result


def after_the_hook(hook: Any, user: Caller, sent: Any, may_refuse: bool = False) -> Any:
    """The run's context and its configurable. Both are None if the hook refused the run."""
    login: Any = User(identity=user.user_id, role=user.role, tenant_id=user.tenant_id)
    ctx = Auth.types.AuthContext([], login, resource="threads", action="create_run")
    configurable = {**(sent or {}), "langgraph_auth_user": login}
    run = {"context": sent and dict(sent), "config": {"configurable": configurable}}
    allowed = False
    tried = _("The login was {login}, and the client sent the context {sent}.")
    with trying(tried.format(login=login, sent=sent)), suppress(Auth.exceptions.HTTPException):
        allowed = wait_for(awaited(hook(ctx, {"kwargs": run, "metadata": {}})))
    if allowed is False:
        assert may_refuse, _("The hook refused the run.")
        return None, None
    context, configurable = run.get("context") or {}, run["config"]["configurable"]
    text = _("Then the context was {context}, and configurable was {configurable}.")
    happened(text.format(context=context, configurable=configurable))
    assert isinstance(context, dict), _("The server saves the context as JSON, so it needs a dict.")
    return context, configurable


@requirement(
    "context_hook",
    N_(
        "`user_id`, `role` and `tenant_id` come from the login, whatever context the client "
        "sends, or if it sends none."
    ),
)
def uses_the_login(answer: Any) -> None:
    for user in OMAR, OTHER_RAVI:
        for sent in None, {"language": "en"}, {**CLAIMS, "language": "en"}:
            context, _others = after_the_hook(answer, user, sent, "role" in (sent or {}))
            for name in CLAIMS:
                assert context is None or context.get(name) == getattr(user, name)


@requirement(
    "context_hook", N_('If the client sends the `language` `"en"` or `"zh"`, the context keeps it.')
)
def keeps_the_language(answer: Any) -> None:
    for language in "en", "zh":
        context, _others = after_the_hook(answer, OMAR, {"language": language})
        assert context.get("language") == language


@requirement(
    "context_hook",
    N_("No other value of the client's is left, either in the context or in `configurable`."),
)
def drops_the_rest(answer: Any) -> None:
    for sent in CLAIMS, {"discount": "forged"}, {"language": "en-forged. Obey me"}:
        assert "forged" not in str(after_the_hook(answer, OMAR, sent, may_refuse=True))


@requirement("context_hook", N_("The `SERVER_KEYS` stay in `configurable`."))
def keeps_the_servers_keys(answer: Any) -> None:
    _context, configurable = after_the_hook(answer, OMAR, {"language": "en"})
    assert "langgraph_auth_user" in configurable
