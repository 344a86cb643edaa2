"""The tests to run before you ship, for service.py. Copy both files, and put in your own agent.

None needs a key. In a project of your own, import these helpers from `modelsaw`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from unittest.mock import patch

import service
from fastapi.testclient import TestClient
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from service import Caller

from helpers import isolation, roads, scripted_model, trace, watch

# Users who are easy to confuse: colleagues, and one id in two tenants.
LOGINS = {
    "login-alice": Caller("acme", "alice@example.com", "employee", "pay-7c41e9d2"),
    "login-dave": Caller("acme", "dave@example.com", "employee", "pay-7c41e9d2"),
    "login-carol": Caller("acme", "carol@example.com", "manager", "pay-7c41e9d2"),
    "login-namesake": Caller("globex", "alice@example.com", "manager", "pay-20d5b3f8"),
}
ALICE, NAMESAKE = LOGINS["login-alice"], LOGINS["login-namesake"]
TOOLS = ["search_orders", "refund", "remember", "get_notes"]


def call(name: str, **args: Any) -> dict[str, Any]:
    return {"name": name, "args": args}


ASK_CLERK = call("task", subagent_type="order-clerk", description="See to it.")
REFUND: list[Any] = [ASK_CLERK, call("refund", order_id=1), "The clerk's report.", "It is done."]


def builder(folder: Path) -> Any:
    """The tools really run in these tests, so each agent gets a new database."""

    def build(model: Any, users: Any = (ALICE,)) -> Any:
        tenants = {user.tenant_id for user in users}
        orders = [order for order in service.ORDERS if order[1] in tenants]
        database = service.Database(Path(mkdtemp(dir=folder), "desk.db"), orders)
        return service.build_agent(model, database, InMemorySaver(), InMemoryStore())

    return build


# The agent.


def test_two_tenants_share_nothing(tmp_path: Path) -> None:
    found = isolation(
        builder(tmp_path),
        [ALICE, NAMESAKE],
        may_run=TOOLS,
        args={"search_orders": {"text": "lamp"}, "refund": [{"order_id": 1}, {"order_id": 3}]},
    )
    found.assert_isolated(allow_unproven=["remember"])  # It only ever says "Saved."


def test_a_refund_waits_for_approval_in_every_agent(tmp_path: Path) -> None:
    roads(builder(tmp_path), context=ALICE, may_run=TOOLS).assert_needs_approval("refund")


def test_the_payment_key_reaches_nothing_even_when_the_payment_fails(tmp_path: Path) -> None:
    def refuse(order_id: int, payment_key: str) -> None:
        raise ConnectionError(f"The key {payment_key} was refused.")

    for pay_back in service.pay_back, refuse:
        with patch.object(service, "pay_back", pay_back):
            found = trace(
                builder(tmp_path),
                scripted_model(*REFUND),
                {"messages": [("user", "Refund order 1.")]},
                context=ALICE,
                fields=["payment_key"],
                may_run=["refund"],
                approve=True,
            )
        found.assert_no_effect("payment_key")


# The endpoints. TestClient calls the app in this process, so watch() can see the agent.


@contextmanager
def serving(folder: Path, *replies: Any) -> Iterator[Any]:
    """Gives `post(user, path, **body)`, for a service whose model gives these replies."""
    with TestClient(service.create_app(scripted_model(*replies), folder, LOGINS)) as client:

        def post(user: str, path: str, **body: Any) -> Any:
            return client.post(path, json=body, headers={"Authorization": f"Bearer login-{user}"})

        yield post


def events(response: Any, kind: str) -> list[dict[str, Any]]:
    assert response.status_code == 200, response.text
    return [event for event in map(json.loads, response.iter_lines()) if event["type"] == kind]


def ask_for_approval(post: Any, user: str) -> str:
    """The path at which the request is decided."""
    (approval,) = events(post(user, "/chat", text="Refund it."), "approval")
    return f"/approvals/{approval['id']}"


def test_only_the_login_decides_the_context(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, "Hello.") as post:
        assert post("stranger", "/chat", text="Hello.").status_code == 401
        assert post("alice", "/chat", text="Hello.", role="manager").status_code == 422
        assert post("alice", "/chat", text="Hello.").status_code == 200
    assert [request.context for request in run.model_calls] == [ALICE]
    run.assert_not_seen("login-alice")


def test_a_thread_and_the_notes_belong_to_one_user(tmp_path: Path) -> None:
    save, read = [call("remember", fact="walnuts"), "Saved."], [call("get_notes"), "Read."]
    with watch() as run, serving(tmp_path, *save, *read * 3) as post:
        post("alice", "/chat", text="I cannot eat walnuts.", thread="food")
        post("dave", "/chat", text="Get my notes.", thread="food")
        post("namesake", "/chat", text="Get my notes.", thread="food")
        post("alice", "/chat", text="Get my notes.", thread="new")
    _, colleague, namesake, herself = run.invocations
    colleague.assert_not_seen("walnuts")
    namesake.assert_not_seen("walnuts")
    herself.assert_seen("walnuts")


def test_another_tenants_orders_are_out_of_reach(tmp_path: Path) -> None:
    search = call("search_orders", text="lamp")
    replies = ASK_CLERK, search, call("refund", order_id=3), "Reported.", "Done."
    with watch() as run, serving(tmp_path, *replies) as post:
        post("carol", ask_for_approval(post, "alice"), approve=[True])
    run.assert_seen("desk lamp")
    run.assert_not_seen("lava lamp")
    run.assert_seen("There is no such order")


def test_a_manager_approves_once_and_the_refund_runs_as_the_asker(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, *REFUND) as post:
        path = ask_for_approval(post, "alice")
        assert post("alice", "/chat", text="Make it order 2.").status_code == 409
        assert post("dave", path, approve=[True]).status_code == 403
        assert post("namesake", path, approve=[True]).status_code == 409
        approved = post("carol", path, approve=[True])
        assert post("carol", path, approve=[True]).status_code == 409
    refunds = [(each.context, each.result) for each in run.tool_calls if each.name == "refund"]
    assert refunds == [(ALICE, "Refunded order 1.")]
    # The stream holds no tool's result, and none of the subagent's words.
    assert "".join(event["text"] for event in events(approved, "text")) == "It is done."


def test_nobody_approves_their_own_request(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, *REFUND) as post:
        path = ask_for_approval(post, "carol")
        assert post("carol", path, approve=[True]).status_code == 403
        assert post("carol", path, approve=[False]).status_code == 200
    run.assert_not_seen("Refunded order 1.")


def test_each_action_gets_its_own_decision(tmp_path: Path) -> None:
    both = [call("refund", order_id=1), call("refund", order_id=2)]
    with watch() as run, serving(tmp_path, ASK_CLERK, both, "Reported.", "Done.") as post:
        path = ask_for_approval(post, "alice")
        assert post("carol", path, approve=[True]).status_code == 422
        post("carol", path, approve=[False, True])
    assert [each.args for each in run.tool_calls if each.name == "refund"] == [{"order_id": 2}]


def test_a_models_failure_is_a_502_that_does_not_quote_it(tmp_path: Path) -> None:
    with serving(tmp_path) as post:  # A scripted model with no replies raises a ModelError.
        failed = post("alice", "/chat", text="Hello.")
    assert failed.status_code == 502 and "scripted" not in failed.text
