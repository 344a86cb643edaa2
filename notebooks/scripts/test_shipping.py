"""The tests to run before you ship, for service.py. Copy both files, and put in your own agent.

None needs a key.
"""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import httpx
import pytest
import service
from fastapi.testclient import TestClient
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from service import Caller

from modelsaw import every_tool_model, isolation, roads, scripted_model, trace, watch

# Users who are easy to confuse: colleagues, and one id in two tenants.
LOGINS = {
    "login-alice": Caller("acme", "alice@example.com", "employee", "pay-7c41e9d2"),
    "login-dave": Caller("acme", "dave@example.com", "employee", "pay-7c41e9d2"),
    "login-carol": Caller("acme", "carol@example.com", "manager", "pay-7c41e9d2"),
    "login-namesake": Caller("globex", "alice@example.com", "manager", "pay-20d5b3f8"),
}
ALICE, NAMESAKE = LOGINS["login-alice"], LOGINS["login-namesake"]
TOOLS = ["search_orders", "refund", "get_balance", "remember", "get_notes"]


def call(name: str, **args: Any) -> dict[str, Any]:
    return {"name": name, "args": args}


ASK_CLERK = call("task", subagent_type="order-clerk", description="See to it.")
REFUND: list[Any] = [ASK_CLERK, call("refund", order_id=1), "The clerk's report.", "It is done."]


def private(user: Caller) -> list[str]:
    """What only this user's tenant may see: an order, and its balance."""
    return {"acme": ["desk lamp", "1250.00"], "globex": ["lava lamp", "830.00"]}[user.tenant_id]


def builder(folder: Path, api: Any = None) -> Any:
    """The tools really run in these tests, so each agent gets a new database and a fake API."""

    def build(model: Any, users: Any = (ALICE,)) -> Any:
        tenants = {user.tenant_id for user in users}
        orders = [order for order in service.ORDERS if order[1] in tenants]
        database = service.Database(Path(mkdtemp(dir=folder), "desk.db"), orders)
        keys = {f"Bearer {user.payment_key}" for user in users}

        def accounts(request: httpx.Request) -> httpx.Response:  # Only these users have one.
            has_account = request.headers["Authorization"] in keys
            return service.fake_payments(request) if has_account else httpx.Response(401)

        transport = httpx.MockTransport(api or accounts)
        payments = httpx.AsyncClient(base_url="http://fake", transport=transport)
        return service.build_agent(model, database, InMemorySaver(), InMemoryStore(), payments)

    return build


# The agent.


def test_two_tenants_share_nothing(tmp_path: Path) -> None:
    found = isolation(
        builder(tmp_path),
        [ALICE, NAMESAKE],
        private=private,
        may_run=TOOLS,
        args={"search_orders": {"text": "lamp"}, "refund": [{"order_id": 1}, {"order_id": 3}]},
    )
    found.assert_isolated(allow_unproven=["remember"])  # It only ever says "Saved."


def test_a_refund_waits_for_approval_in_every_agent(tmp_path: Path) -> None:
    roads(builder(tmp_path), context=ALICE, may_run=TOOLS).assert_needs_approval("refund")


def test_the_payment_key_reaches_nothing_even_when_the_api_fails(
    tmp_path: Path, caplog: pytest.LogCaptureFixture
) -> None:
    def accept(request: httpx.Request) -> httpx.Response:  # Any key, as trace() makes one up.
        return httpx.Response(200, json={"balance": 10})

    def fail(request: httpx.Request) -> httpx.Response:
        raise httpx.ConnectError(f"No reply for {request.headers['Authorization']}.")

    caplog.set_level("DEBUG")
    for api in accept, fail:
        found = trace(
            builder(tmp_path, api),
            scripted_model(call("get_balance"), "Done."),
            {"messages": [("user", "What is our balance?")]},
            context=ALICE,
            fields=["payment_key"],
            may_run=["get_balance"],
        )
        found.assert_no_effect("payment_key")
    is_logged = ALICE.payment_key in caplog.text
    assert not is_logged


# The endpoints. TestClient calls the app in this process, so watch() can see the agent.


@contextmanager
def serving(folder: Path, *replies: Any) -> Iterator[Any]:
    """Gives `send(user, path, **body)`, for a service whose model gives these replies."""
    with TestClient(service.create_app(scripted_model(*replies), folder, LOGINS)) as client:

        def send(user: str, path: str, **body: Any) -> Any:
            headers = {"Authorization": f"Bearer login-{user}"}
            if body:
                return client.post(path, json=body, headers=headers)
            return client.get(path, headers=headers)

        yield send


def events(response: Any, kind: str) -> list[dict[str, Any]]:
    assert response.status_code == 200, response.text
    return [event for event in map(json.loads, response.iter_lines()) if event["type"] == kind]


def text_of(response: Any) -> str:
    return "".join(event["text"] for event in events(response, "text"))


def ask_for_approval(send: Any, user: str) -> str:
    """The path at which the request is decided."""
    (approval,) = events(send(user, "/chat", text="Refund it."), "approval")
    return f"/approvals/{approval['id']}"


def test_only_the_login_decides_the_context(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, "Hello.") as send:
        assert send("stranger", "/chat", text="Hello.").status_code == 401
        assert send("alice", "/chat", text="Hello.", role="manager").status_code == 422
        assert send("alice", "/chat", text="Hello.").status_code == 200
    assert [request.context for request in run.model_calls] == [ALICE]
    run.assert_not_seen("login-alice")


def test_two_tenants_who_call_at_once_get_only_their_own(tmp_path: Path) -> None:
    app = service.create_app(every_tool_model(["search_orders", "get_balance"]), tmp_path, LOGINS)

    async def ask(client: httpx.AsyncClient, user: str, thread: int) -> None:
        body, login = {"text": "lamp", "thread": str(thread)}, f"Bearer login-{user}"
        await client.post("/chat", json=body, headers={"Authorization": login})

    async def everyone() -> None:
        async with (
            app.router.lifespan_context(app),
            httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://desk") as client,
        ):
            users = enumerate(["alice", "namesake"] * 2)
            await asyncio.gather(*(ask(client, user, thread) for thread, user in users))

    with watch() as run:
        asyncio.run(everyone())
    run.assert_isolated(private)


def test_a_thread_and_the_notes_belong_to_one_user(tmp_path: Path) -> None:
    save, read = [call("remember", fact="walnuts"), "Saved."], [call("get_notes"), "Read."]
    with watch() as run, serving(tmp_path, *save, *read * 3) as send:
        send("alice", "/chat", text="I cannot eat walnuts.", thread="food")
        send("dave", "/chat", text="Get my notes.", thread="food")
        send("namesake", "/chat", text="Get my notes.", thread="food")
        send("alice", "/chat", text="Get my notes.", thread="new")
        assert "walnuts" in send("alice", "/threads/food").text
        assert "walnuts" not in send("carol", "/threads/food").text
    _, colleague, namesake, herself = run.invocations
    colleague.assert_not_seen("walnuts")
    namesake.assert_not_seen("walnuts")
    herself.assert_seen("walnuts")


def test_another_tenants_orders_are_out_of_reach(tmp_path: Path) -> None:
    search = call("search_orders", text="lamp")
    replies = ASK_CLERK, search, call("refund", order_id=3), "Reported.", "Done."
    with watch() as run, serving(tmp_path, *replies) as send:
        send("carol", ask_for_approval(send, "alice"), approve=[True])
    run.assert_seen("desk lamp")
    run.assert_not_seen("lava lamp")
    run.assert_seen("There is no such order")


def test_a_manager_approves_once_and_the_refund_runs_as_the_asker(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, *REFUND) as send:
        path = ask_for_approval(send, "alice")
        assert send("alice", "/chat", text="Make it order 2.").status_code == 409
        assert send("dave", path, approve=[True]).status_code == 403
        assert send("namesake", path, approve=[True]).status_code == 409
        assert send("carol", path, approve=[True]).status_code == 200
        assert send("carol", path, approve=[True]).status_code == 409
    refunds = [(each.context, each.result) for each in run.tool_calls if each.name == "refund"]
    assert refunds == [(ALICE, "Refunded order 1.")]


def test_the_manager_learns_only_the_outcome(tmp_path: Path) -> None:
    with serving(tmp_path, *REFUND) as send:
        approved = send("carol", ask_for_approval(send, "alice"), approve=[True])
        thread = send("alice", "/threads/1").json()
    assert text_of(approved) == "Order 1 is refunded.\n"
    assert [message["text"] for message in thread["messages"]] == ["Refund it.", "It is done."]


def test_nobody_approves_their_own_request(tmp_path: Path) -> None:
    with watch() as run, serving(tmp_path, *REFUND) as send:
        path = ask_for_approval(send, "carol")
        assert send("carol", path, approve=[True]).status_code == 403
        withdrawn = send("carol", path, approve=[False])
    run.assert_not_seen("Refunded order 1.")
    assert text_of(withdrawn) == "It is done."  # No tool's result, and no words of the subagent's.


def test_each_action_gets_its_own_decision(tmp_path: Path) -> None:
    both = [call("refund", order_id=1), call("refund", order_id=2)]
    with watch() as run, serving(tmp_path, ASK_CLERK, both, "Reported.", "Done.") as send:
        path = ask_for_approval(send, "alice")
        assert send("carol", path, approve=[True]).status_code == 422
        send("carol", path, approve=[False, True])
    assert [each.args for each in run.tool_calls if each.name == "refund"] == [{"order_id": 2}]


def test_a_models_failure_is_a_502_that_does_not_quote_it(tmp_path: Path) -> None:
    with serving(tmp_path) as send:  # A scripted model with no replies raises a ModelError.
        failed = send("alice", "/chat", text="Hello.")
    assert failed.status_code == 502 and "scripted" not in failed.text
    assert not any(b"scripted model" in file.read_bytes() for file in tmp_path.iterdir())
