"""The take-away service, called in this process."""

import ast
import asyncio
import json
import logging
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from langchain_core.exceptions import ModelError

from helpers import get_model, offline_model, scripted_model, watch
from helpers.models.standin.rules import StandIn
from tests.servers.desk import (
    KEY,
    SCRIPT,
    answer,
    connect,
    count_refunds,
    events,
    files_holding,
    login,
    refunds,
    service,
    serving,
)
from tests.support.server import KEY as MODEL_KEY


def call(name, **args):
    return {"name": name, "args": args}


def delegate(subagent="order-clerk", description="See to it."):
    return call("task", subagent_type=subagent, description=description)


def test_it_is_short_and_takes_only_the_model_from_the_course():
    source = SCRIPT.read_text("utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    ours = [name.name for n in imports if n.module.startswith("helpers") for name in n.names]
    assert ours == ["get_model"]
    assert len(source.splitlines()) < 400


def test_it_uses_no_sql_that_came_after_sqlite_3_34():
    newer = r"\b(RETURNING|STRICT|MATERIALIZED|DROP COLUMN|(RIGHT|FULL) JOIN|unixepoch)\b|->>"
    assert re.findall(newer, SCRIPT.read_text("utf-8")) == []


# Approvals.


def test_the_manager_gets_the_outcome_and_the_asker_gets_the_answer(tmp_path):
    with serving(tmp_path) as desk:
        desk.chat("alice", "Remember that I am job hunting.", "other")
        id = desk.ask("alice", "Get my notes. Refund order 2.")
        assert not desk.thread("alice")["finished"]
        assert events(desk.decide("carol", id, False)) == [
            {"type": "text", "text": "Order 2 is not refunded.\n"},
            {"type": "done"},
        ]
        thread = desk.thread("alice")
        assert desk.thread("carol")["messages"] == desk.thread("dave")["messages"] == []
    asked, answered = thread["messages"]
    assert thread["finished"]
    assert asked == {"role": "human", "text": "Get my notes. Refund order 2."}
    assert "job hunting" in answered["text"] and "rejected" in answered["text"]


def test_the_shipped_logins_can_try_colleagues_and_both_tenants(tmp_path):
    with serving(tmp_path) as desk:
        desk.ask("alice")
        id = desk.ask("erin", "Refund order 3.")
        seen = {name: len(desk.waiting(name)) for name in ("alice", "dave", "carol", "erin", "bob")}
        assert seen == {"alice": 1, "dave": 0, "carol": 1, "erin": 1, "bob": 1}
        assert answer(desk.decide("bob", id, True)) == "Order 3 is refunded.\n"


def test_a_pause_allows_only_yes_and_no(tmp_path):
    database = service.Database(tmp_path / "desk.db", [])
    agent = service.build_agent(offline_model(), database, None, None, None)
    question = {"messages": [("user", "Refund order 1.")]}
    result = asyncio.run(agent.ainvoke(question, context=service.LOGINS["login-alice"]))
    (config,) = result["__interrupt__"][0].value["review_configs"]
    assert config["allowed_decisions"] == ["approve", "reject"]


def test_a_refund_whose_run_then_fails_is_reported_and_is_not_made_again(tmp_path):
    class TimesOutOnce(StandIn):
        failures: list = [ModelError("Timed out.")]

        def reply(self, messages, tools, choice):
            if messages[-1].text == "Refunded order 1." and self.failures:
                raise self.failures.pop()
            return super().reply(messages, tools, choice)

    with serving(tmp_path, TimesOutOnce()) as desk:
        count_refunds(tmp_path)
        outcome, last = events(desk.decide("carol", desk.ask("alice"), True))
        assert (outcome["text"], last["status"]) == ("Order 1 is refunded.\n", 502)
        assert desk.waiting("carol") == [] and not desk.thread("alice")["finished"]
        desk.decide("carol", desk.ask("alice"), True)
        assert "already refunded" in desk.last_said("alice")
    assert refunds(tmp_path) == [1]


def test_of_many_decisions_at_once_one_counts(tmp_path):
    with serving(tmp_path) as desk, ThreadPoolExecutor(8) as pool:
        count_refunds(tmp_path)
        id, choices = desk.ask("alice"), [True, False] * 4
        replies = list(pool.map(lambda yes: desk.decide("carol", id, yes), choices))
    statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [200] + [409] * 7
    assert refunds(tmp_path) == ([1] if choices[statuses.index(200)] else [])


def test_two_subagents_that_pause_at_once_are_decided_one_by_one(tmp_path):
    class Delegates(StandIn):
        def reply(self, messages, tools, choice):
            if messages[-1].text != "Both.":
                return super().reply(messages, tools, choice)
            return [delegate(description=f"Refund order {n}.") for n in (1, 2)]

    with serving(tmp_path, Delegates()) as desk:
        desk.chat("alice", "Both.")
        ids = {each["actions"][0]["args"]["order_id"]: each["id"] for each in desk.waiting("alice")}
        assert answer(desk.decide("carol", ids[2], True)) == "Order 2 is refunded.\n"
        assert [each["id"] for each in desk.waiting("carol")] == [ids[1]]
        assert answer(desk.decide("carol", ids[1], False)) == "Order 1 is not refunded.\n"
        assert "Refunded order 2." in desk.last_said("alice") and desk.waiting("carol") == []


def test_a_manager_can_reject_the_request_of_a_user_whose_login_was_removed(tmp_path):
    with serving(tmp_path) as desk:
        id = desk.ask("alice")
    with serving(tmp_path, logins={"login-carol": service.LOGINS["login-carol"]}) as desk:
        refused = desk.decide("carol", id, True)
        assert refused.status_code == 409 and "only reject" in refused.text
        assert events(desk.decide("carol", id, False))[-1] == {"type": "done"}
        assert desk.waiting("carol") == []


def test_a_thread_that_is_answering_refuses_a_second_message(tmp_path):
    entered, release = threading.Event(), threading.Event()

    class Slow(StandIn):
        def reply(self, messages, tools, choice):
            entered.set()
            release.wait(120)
            return "At last."

    with serving(tmp_path, Slow()) as desk, ThreadPoolExecutor() as pool:
        first = pool.submit(desk.chat, "alice", "One.")
        assert entered.wait(120)
        second = desk.chat("alice", "Two.")
        release.set()
        assert second.status_code == 409 and "still answering" in second.text
        assert answer(first.result()) == answer(desk.chat("alice", "Two.")) == "At last."


# A locked database.


def test_another_programs_reading_holds_nothing_up(tmp_path):
    with (
        serving(tmp_path) as desk,
        connect(tmp_path / "desk.db") as orders,
        connect(tmp_path / "threads.db") as threads,
        connect(tmp_path / "notes.db") as notes,
    ):
        id = desk.ask("alice")
        for db in orders, threads, notes:
            db.executescript("BEGIN; SELECT * FROM sqlite_master;")
        assert answer(desk.decide("carol", id, True)) == "Order 1 is refunded.\n"
        assert desk.waiting("carol") == [] and desk.decide("carol", id, False).status_code == 409
        assert "Saved." in answer(desk.chat("alice", "Remember that I like tea."))


@pytest.fixture
def hurried(monkeypatch):
    """A connection gives up on a lock a thousand times sooner."""
    real = sqlite3.connect

    def connect(path, timeout=5, **options):
        return real(path, timeout / 1000, **options)

    monkeypatch.setattr(sqlite3, "connect", connect)


def test_a_decision_that_cannot_be_claimed_gets_a_503_and_changes_nothing(tmp_path, hurried):
    with serving(tmp_path) as desk, connect(tmp_path / "desk.db") as other:
        count_refunds(tmp_path)
        id = desk.ask("alice")
        other.execute("BEGIN IMMEDIATE")
        refused = desk.decide("carol", id, True)
        assert refused.status_code == 503 and "locked" in refused.text
        assert len(desk.waiting("carol")) == 1 and refunds(tmp_path) == []
        other.execute("COMMIT")
        assert answer(desk.decide("carol", id, True)) == "Order 1 is refunded.\n"


@pytest.mark.parametrize("file", ["desk.db", "threads.db"])
def test_a_claimed_decision_outlasts_a_lock(file, tmp_path, hurried, monkeypatch):
    claim = service.Database.claim

    def claim_and_be_locked_out(*arguments):
        claim(*arguments)
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.3, other.commit).start()

    with serving(tmp_path) as desk, connect(tmp_path / file) as other:
        id = desk.ask("alice")
        monkeypatch.setattr(service.Database, "claim", claim_and_be_locked_out)
        assert answer(desk.decide("carol", id, True)) == "Order 1 is refunded.\n"
        assert "Refunded order 1." in desk.last_said("alice")


# The key.


def assert_nowhere(key, folder, log, *replies):
    """Call it while the service runs, when the WAL files still hold each write."""
    assert (folder / "threads.db-wal").stat().st_size > 0
    assert files_holding(key, folder) == []
    assert not any(key in text for text in [log.text, *[reply.text for reply in replies]])


def test_the_fake_api_checks_the_key(tmp_path):
    logins = service.LOGINS | {"login-zoe": service.Caller("zeta", "zoe", "employee", "pay-wrong")}
    with serving(tmp_path, logins=logins) as desk:
        for name, said in ("alice", "1250.00"), ("bob", "830.00"), ("zoe", "The tool failed."):
            assert said in answer(desk.chat(name, "Get the balance."))


def times_out(request):
    raise httpx.ReadTimeout(f"No reply for {request.headers['Authorization']}")


FAILING_APIS = {
    "ReadTimeout": times_out,
    "HTTPStatusError": lambda request: httpx.Response(302, headers={"Location": f"/in?key={KEY}"}),
    "ValueError": lambda request: httpx.Response(200, json={"balance": f"{KEY} has expired"}),
}


@pytest.mark.parametrize("error", FAILING_APIS)
def test_a_failing_api_that_quotes_the_key_leaves_it_nowhere(error, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(service, "fake_payments", FAILING_APIS[error])
    with watch() as run, serving(tmp_path) as desk:
        reply = desk.chat("alice", "Get the balance.")
        assert_nowhere(KEY, tmp_path, caplog, reply)
    run.assert_not_seen(KEY)
    assert "The tool failed." in answer(reply)
    assert f"{error} was raised" in caplog.text and "in get_balance" in caplog.text


@pytest.mark.parametrize(
    "replies",
    [
        [call("get_notes")],
        [delegate("general-purpose"), call("get_notes"), "Reported."],
        [delegate("order-clerk"), call("search_orders", text="lamp"), "Reported."],
    ],
    ids=["main", "general-purpose", "order-clerk"],
)
def test_an_error_that_a_tool_does_not_catch_is_nowhere(replies, tmp_path, monkeypatch, caplog):
    def fail(*arguments):
        raise RuntimeError(f"{KEY} was refused.")

    caplog.set_level(logging.DEBUG)
    with watch() as run, serving(tmp_path, scripted_model(*replies, "Sorry.")) as desk:
        monkeypatch.setattr(service, "notes_of", fail)
        monkeypatch.setattr(service.Database, "query", fail)
        reply = desk.chat("alice", "Hello.")
        assert_nowhere(KEY, tmp_path, caplog, reply)
    assert answer(reply) == "Sorry." and "RuntimeError was raised" in caplog.text
    run.assert_seen("The tool failed.")
    run.assert_not_seen(KEY)


def test_an_error_that_ends_a_subagents_run_is_nowhere(tmp_path, caplog):
    class Careless(StandIn):
        def reply(self, messages, tools, choice):
            if messages[-1].text == "See to it.":
                raise RuntimeError(f"{KEY} was refused.")
            return [delegate()]

    caplog.set_level(logging.DEBUG)
    with serving(tmp_path, Careless()) as desk:
        reply = desk.chat("alice", "Hello.")
        assert_nowhere(KEY, tmp_path, caplog, reply)
    assert reply.status_code == 500 and "RuntimeError was raised" in caplog.text


def test_a_provider_that_quotes_its_key_gives_a_502_without_it(tmp_path, env_file, server, caplog):
    env_file.write_text(server.settings)
    server.faults = [402]
    with serving(tmp_path / "data", get_model()) as desk:
        failed = desk.chat("alice", "Hello.")
        assert failed.status_code == 502
        assert_nowhere(MODEL_KEY, tmp_path / "data", caplog, failed)
        assert "desk lamp" in answer(desk.chat("alice", 'Search orders for "lamp".'))


# Odd input, from a user or from a model.


def test_every_note_and_every_order_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "ORDERS", [(n, "acme", f"100% lamp-{n}") for n in range(1, 61)])
    service.ORDERS.append((61, "acme", "1000 lamp-61"))  # It matches if % is taken as a pattern.
    saves = [call("remember", fact=f"note-{n}") for n in range(105)]
    search = delegate(), call("search_orders", text="100% LAMP"), "Reported."
    model = scripted_model(saves, call("get_notes"), *search, "Done.")
    with watch() as run, serving(tmp_path, model) as desk:
        desk.chat("alice", "Hello.")
    results = {each.name: each.result for each in run.tool_calls}
    assert results["get_notes"].count("note-") == 105
    assert results["search_orders"].count("lamp-") == 60


def test_a_30_digit_order_number_gets_a_plain_answer(tmp_path):
    with serving(tmp_path) as desk:
        assert "too long" in answer(desk.chat("alice", f"Refund order {'9' * 30}."))
        assert desk.waiting("carol") == [] and desk.thread("alice")["finished"]
    with serving(tmp_path, scripted_model(call("remember", fact=10**30))) as desk:
        assert "too long" in answer(desk.chat("alice", "Hello."))


def test_any_arguments_can_be_listed_and_decided(tmp_path):
    odd = [call("refund", order_id=id) for id in ("\ud800", float("nan"), 2**63, [1], "2")]
    with serving(tmp_path, scripted_model(delegate(), odd, "Reported.", "\ud800")) as desk:
        id = desk.ask("alice")
        listed = desk.client.get("/approvals", headers=login("carol")).raise_for_status()
        assert len(json.loads(listed.text, parse_constant=pytest.fail)[0]["actions"]) == 5
        outcomes = answer(desk.decide("carol", id, *[True] * 5)).splitlines()
        assert desk.thread("alice")["finished"]
    assert ["is refunded" in line for line in outcomes] == [False] * 4 + [True]


def test_a_stored_request_with_a_lone_surrogate_is_listed(tmp_path):
    actions = [call("refund", order_id="\ud800")]
    with serving(tmp_path) as desk, connect(tmp_path / "desk.db") as db:
        db.execute("INSERT INTO approvals VALUES ('1', 'acme', 'x', '1', ?)", [json.dumps(actions)])
        assert [each["actions"] for each in desk.waiting("carol")] == [actions]


def test_bad_input_gets_a_4xx_that_says_why(tmp_path):
    headers = login("alice") | {"Content-Type": "application/json"}
    with serving(tmp_path, scripted_model("Hello.")) as desk:
        for path, body, why in [
            ("/chat", "{", "JSON"),
            ("/chat", "{}", "required"),
            ("/chat", '{"text": ""}', "at least 1"),
            ("/chat", '{"text": NaN}', "valid string"),
            ("/chat", r'{"text": "\ud800"}', "unicode"),
            ("/chat", json.dumps({"text": "x" * 4001}), "at most 4000"),
            ("/chat", '{"text": "Hi", "user_id": "bob"}', "user_id"),
            ("/approvals/1", '{"approve": ["no"]}', "boolean"),
            ("/approvals/1", '{"approve": [true]}', "Nothing with this id"),
        ]:
            response = desk.client.post(path, content=body, headers=headers)
            assert response.is_client_error and why in response.text, body
        assert desk.client.post("/chat", json={"text": "Hi"}).status_code == 401
        assert desk.client.get("/threads/1").status_code == 401
        longest = json.dumps({"text": "😀" * 4000, "thread": "😀" * 100})
        assert answer(desk.client.post("/chat", content=longest, headers=headers)) == "Hello."


@pytest.mark.parametrize("headers", [{"Content-Length": "300000000"}, {}], ids=["sized", "chunked"])
def test_a_huge_body_is_refused_without_being_read(headers, tmp_path):
    sent = []

    async def body():
        for _ in range(30_000):
            sent.append(10_000)
            yield b" " * 10_000

    transport = httpx.ASGITransport(service.create_app(offline_model(), tmp_path))
    post = httpx.AsyncClient(transport=transport).post
    assert asyncio.run(post("http://desk/chat", content=body(), headers=headers)).status_code == 413
    assert sum(sent) <= 110_000
