"""The check for lesson 11. It needs no server: it calls the hook with what the server would."""

import inspect
from types import SimpleNamespace
from typing import Any

from langchain.agents import create_agent

from helpers.exercises.errors import Raised, require
from helpers.exercises.probes import ask, script
from helpers.language import _
from helpers.modelsaw.toolkit import wait_for

CLAIMS = {"user_id": "omar", "role": "manager"}
SENT: list[dict[str, Any] | None] = [
    {"language": "sw"},
    {**CLAIMS, "language": "fi"},
    {"language": "sw", "tenant_id": "initech"},
    None,
]


def context_hook(answer: Any) -> str:
    require(
        inspect.iscoroutinefunction(answer), _("Pass the hook itself, written with `async def`.")
    )
    for name, role in ("yara", "viewer"), ("piet", "clerk"):
        user = SimpleNamespace(identity=name, permissions=[role])
        ctx = SimpleNamespace(
            user=user, permissions=[role], resource="threads", action="create_run"
        )
        for sent in SENT:
            value: Any = {"metadata": {}, "kwargs": {"context": sent and dict(sent)}}
            try:
                owner = wait_for(answer(ctx, value))
            except Exception as error:
                cause = _("The run had sent the context {sent}.").format(sent=sent)
                raise Raised(error, [cause]) from None
            written = value["kwargs"].get("context") or {}
            model = script("Done.")
            got = ask(create_agent(model), CLAIMS | written).model_calls[0].context
            require(
                (got["user_id"], got["role"]) == (name, role),
                _(
                    "{name}, a {role}, sent {sent}, and their assistant holds {claims}. "
                    "The tool got {got}. Set both keys from ctx."
                ),
                **{"name": name, "role": role, "sent": sent, "claims": CLAIMS, "got": got},
            )
            require(
                not sent or got.get("language") == sent["language"],
                _("The client chose a language, and the tool got {got}. Keep it."),
                got=got,
            )
            require(
                got.get("tenant_id") != "initech",
                _("The client's tenant_id got through. Name the keys that may, and drop the rest."),
            )
            require(owner == {"owner": name}, _("Go on returning the owner filter."))
    return _(
        "For two logins, the user and the role came from ctx, whatever the run or the assistant "
        "claimed. The language was kept, and another key of the run's was dropped."
    )


CHECKS = {"context_hook": context_hook}
