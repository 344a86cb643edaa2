"""The login and every hook that an agent needs on LangChain's Agent Server. Lesson 11 begins it.

Copy it beside your agent, put your own login in `authenticate`, and name it in langgraph.json:

    "auth": {"path": "./agent_server_auth.py:auth", "disable_studio_auth": true}

A hook returns False to refuse. It can also return a filter, such as {"owner": "alice"}, and the
user then reaches only what has that label in its metadata. The server runs only the most specific
hook for an action.

A client answers an interrupt by its id, so that a yes cannot approve a later request:

    command={"resume": {interrupt_id: {"decisions": [...]}}}

Know these limits before you rely on it:

- The client writes a run's `metadata`, apart from `owner`. Trust only the context.
- `checkpoint_id` is dropped, so a run continues from the latest checkpoint. If you keep that key,
  a client can run an approved tool again.
- The server accepts a new message during a pause. The earlier tool call then has no result, and a
  real provider refuses the conversation. Have your page ask for the decision first.
- Renaming a thread and cancelling a run are updates, so `no_edits_to_state` refuses them.
- The store allows only namespaces that begin with the user. A team's files need a rule of yours.
- `RemoteGraph` sends the context, with its secrets, when you call it directly. As a node of a
  graph, it sends none.
"""

import re
from typing import Any

from langgraph_sdk import Auth

auth = Auth()
Login = Auth.types.AuthContext

LOGINS = {"Bearer login-alice": "alice", "Bearer login-bob": "bob"}
# Looked up by identity, because that is all that a scheduled run knows of its user. The server
# saves each run's context, so it must hold no secret.
CONTEXTS = {
    "alice": {"user_id": "alice", "role": "employee", "tenant_id": "acme"},
    "bob": {"user_id": "bob", "role": "manager", "tenant_id": "globex"},
}
# The server's own keys in configurable: the login, and the format of the stream.
SERVER_KEYS = {"langgraph_auth_user", "langgraph_auth_permissions", "__event_streaming_v2"}


@auth.authenticate
async def authenticate(authorization: str | None) -> dict[str, Any]:
    if authorization not in LOGINS:
        raise Auth.exceptions.HTTPException(401)
    return {"identity": LOGINS[authorization]}


@auth.on
async def own_things_only(ctx: Login, value: Any) -> Any:
    """Label what a user creates, and let her reach only what has her label."""
    value.setdefault("metadata", {})["owner"] = ctx.user.identity
    return {"owner": ctx.user.identity}


@auth.on.store
async def own_namespace_only(ctx: Login, value: Any) -> bool:
    """A namespace must begin with the user's id. It is in hex, because a dot is not allowed."""
    return tuple(value.get("namespace") or ())[:1] == (ctx.user.identity.encode().hex(),)


@auth.on.threads.update
async def no_edits_to_state(ctx: Login, value: Any) -> bool:
    """An edit could write a tool call that no model made, and so skip its approval."""
    return False


@auth.on(resources="assistants", actions=["create", "update"])
async def no_assistants_from_clients(ctx: Login, value: Any) -> bool:
    """An assistant is the agent with a stored context, which fills in any key that a run lacks."""
    return False


def is_from_a_user(message: Any) -> bool:
    match message:
        case {"role": "user", **others} | {"type": "human", **others}:
            return others.keys() <= {"content", "id"}
    return False


def names_its_interrupts(resume: Any) -> bool:
    """An interrupt's id is 32 hex digits. Any other resume would answer whatever is waiting."""
    return isinstance(resume, dict) and all(re.fullmatch("[0-9a-f]{32}", key) for key in resume)


def is_only_talk(run: dict[str, Any]) -> bool:
    """A client may send user messages, or answer an interrupt by its id, and nothing else.

    Any other `Command` could jump straight to the tools, past an approval. And a webhook would
    have the server send a request to an address that the client chose.
    """
    command, input = run.get("command") or {}, run.get("input") or {"messages": []}
    if run.get("webhook") or any(value for key, value in command.items() if key != "resume"):
        return False
    if command and not names_its_interrupts(command.get("resume")):
        return False
    match input:
        case {"messages": list(messages), **others} if not others:
            return all(is_from_a_user(message) for message in messages)
    return False


@auth.on.threads.create_run
async def set_context(ctx: Login, value: Any) -> Any:
    run = value["kwargs"]
    if not is_only_talk(run):
        return False
    run["context"] = dict(CONTEXTS[ctx.user.identity])
    # The server has copied the client's context into configurable, so replace that too.
    kept = {key: item for key, item in run["config"]["configurable"].items() if key in SERVER_KEYS}
    run["config"]["configurable"] = kept | run["context"]
    return await own_things_only(ctx, value)
