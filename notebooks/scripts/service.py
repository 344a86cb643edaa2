"""A support desk as a web service, in one file that you can copy.

    .venv/bin/python notebooks/scripts/service.py

It prints its address. The course's docs/service.md has `curl` lines to send there.
Put in your own LOGINS, ORDERS, payments API and `get_model`, and keep test_shipping.py passing.
Run it as one process: at start-up, it takes over every run that has not finished.
"""

import argparse
import asyncio
import json
import logging
import signal
import socket
import sqlite3
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import httpx
import uvicorn
from deepagents import SubAgent, create_deep_agent
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from langchain.agents.middleware import ToolCallRequest, ToolErrorMiddleware, wrap_model_call
from langchain.messages import AIMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.exceptions import ModelError
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore
from langgraph.types import Command
from pydantic import BaseModel, Field, StrictBool, TypeAdapter, ValidationError

from helpers import get_model

Json = dict[str, Any]
Thread = tuple[str, str, str]  # The tenant's id, the user's id and the thread's name.
OrderId = Annotated[int, Field(ge=1, le=10**12)]


@dataclass(frozen=True)
class Caller:
    """The runtime context. Only the login decides it."""

    tenant_id: str
    user_id: str
    role: Literal["employee", "manager"]
    payment_key: str = field(repr=False)


LOGINS = {
    "login-alice": Caller("acme", "alice@acme.example", "employee", "pay-7c41e9d2"),
    "login-dave": Caller("acme", "dave@acme.example", "employee", "pay-7c41e9d2"),
    "login-carol": Caller("acme", "carol@acme.example", "manager", "pay-7c41e9d2"),
    "login-erin": Caller("globex", "erin@globex.example", "employee", "pay-20d5b3f8"),
    "login-bob": Caller("globex", "bob@globex.example", "manager", "pay-20d5b3f8"),
}
ORDERS = [(1, "acme", "desk lamp"), (2, "acme", "kettle"), (3, "globex", "lava lamp")]
BALANCES = {"Bearer pay-7c41e9d2": 1250, "Bearer pay-20d5b3f8": 830}
# Another program that reads a database holds nothing up. If it writes, a run waits, up to a day.
PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 86400000;"
TABLES = """CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, tenant_id, item, refunded);
CREATE TABLE IF NOT EXISTS approvals (id PRIMARY KEY, tenant_id, user_id, thread, actions);
CREATE TABLE IF NOT EXISTS runs (thread PRIMARY KEY, resume);"""


def fake_payments(request: httpx.Request) -> httpx.Response:
    """Plays the payment provider's API, unless --payments gives a real address."""
    balance = BALANCES.get(request.headers["Authorization"])
    return httpx.Response(401 if balance is None else 200, json={"balance": balance})


class Database:
    """Each method is one transaction. It may wait for a lock, so call it with `to_thread`."""

    def __init__(self, path: Path, orders: list[tuple[int, str, str]]) -> None:
        self.path = path
        with closing(self.connect()) as db, db:
            db.executescript(PRAGMAS + TABLES)
            db.executemany("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, 0)", orders)

    def connect(self, timeout: float = 86_400) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout)

    def query(self, sql: str, *values: Any) -> list[Json]:
        with closing(self.connect()) as db, db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(sql, values)]

    def approvals(self, tenant_id: str) -> list[Json]:
        rows = self.query("SELECT * FROM approvals WHERE tenant_id = ?", tenant_id)
        return [row | {"actions": json.loads(row["actions"], parse_constant=str)} for row in rows]

    def claim(self, thread: Thread, resume: Json) -> None:
        """Records a run before it starts. `resume` is the decision, if the run is for one."""
        with closing(self.connect(timeout=5)) as db, db:
            row = json.dumps(thread), json.dumps(resume)
            if not db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?)", row).rowcount:
                raise HTTPException(409, "This thread is still answering. Try again in a moment.")
            waiting = "SELECT 1 FROM approvals WHERE tenant_id = ? AND user_id = ? AND thread = ?"
            if not resume and db.execute(waiting, thread).fetchone():
                raise HTTPException(409, "This thread waits for approval. See /approvals.")
            if resume and not db.execute("DELETE FROM approvals WHERE id = ?", [*resume]).rowcount:
                raise HTTPException(409, "This request has just been decided.")

    def finish(self, thread: Thread, approvals: list[Json]) -> None:
        with closing(self.connect()) as db, db:
            db.execute("DELETE FROM runs WHERE thread = ?", [json.dumps(thread)])
            rows = [(each["id"], *thread, json.dumps(each["actions"])) for each in approvals]
            db.executemany("INSERT OR REPLACE INTO approvals VALUES (?, ?, ?, ?, ?)", rows)

    def outcome(self, tenant_id: str, order_id: Any) -> str:
        sql = "SELECT 1 FROM orders WHERE id = ? AND tenant_id = ? AND refunded"
        with suppress(ValidationError):  # The model wrote this id, so read it as the tool does.
            if self.query(sql, TypeAdapter(OrderId).validate_python(order_id), tenant_id):
                return f"Order {order_id} is refunded.\n"
        return f"Order {order_id} is not refunded.\n"


def log_failure(error: Exception) -> None:
    """An error's text may quote a key, so the log gets only its type and where it happened."""
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.error("%s was raised at:\n%s", type(error).__name__, where)


def tool_failed(error: Exception, request: ToolCallRequest) -> str | None:
    if request.tool_call["name"] == "task":
        return None  # A subagent catches its own tools' errors. Any other error ends the run.
    log_failure(error)
    return "The tool failed. Try again later."


class WithoutErrorText(JsonPlusSerializer):
    """LangGraph saves an error that ends a run, such as a model's. This saves only its type."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return super().dumps_typed(type(obj).__name__ if isinstance(obj, Exception) else obj)


@wrap_model_call
async def refuse_huge_numbers(request: Any, handler: Any) -> Any:
    response = await handler(request)
    try:
        JsonPlusSerializer().dumps_typed(response.result)
    except TypeError:  # A checkpoint cannot hold a tool call with a number of over 64 bits.
        return AIMessage("A number in this request is too long. Please check it.")
    return response


def notes_of(caller: Caller) -> tuple[str, ...]:
    # A namespace may not hold a dot, as an email address does. Hex can hold any id.
    return (caller.user_id.encode().hex(), caller.tenant_id.encode().hex(), "notes")


def config_of(thread: Thread) -> Any:
    return {"configurable": {"thread_id": json.dumps(thread)}, "recursion_limit": 100}


def build_agent(
    model: Any, database: Database, checkpointer: Any, store: Any, payments: httpx.AsyncClient
) -> Any:
    @tool
    def search_orders(text: str, runtime: ToolRuntime[Caller]) -> str:
        """Search the orders for an item."""
        sql = "SELECT * FROM orders WHERE tenant_id = ? AND instr(lower(item), lower(?))"
        return str(database.query(sql, runtime.context.tenant_id, text))

    @tool
    def refund(order_id: OrderId, runtime: ToolRuntime[Caller]) -> str:
        """Refund an order."""
        # After a crash this may run again. So it only records the refund, and moves no money.
        sql = "UPDATE orders SET refunded = 1 WHERE id = ? AND tenant_id = ? AND NOT refunded"
        with closing(database.connect()) as db, db:
            if db.execute(sql, (order_id, runtime.context.tenant_id)).rowcount:
                return f"Refunded order {order_id}."
        return "There is no such order, or it is already refunded."

    @tool
    async def get_balance(runtime: ToolRuntime[Caller]) -> str:
        """Get the company's balance from its payment provider."""
        # All tenants share the client, so the key goes on this one request.
        headers = {"Authorization": f"Bearer {runtime.context.payment_key}"}
        response = await payments.get("/balance", headers=headers)
        return f"The balance is {response.raise_for_status().json()['balance']:.2f}."

    @tool
    async def remember(fact: str, runtime: ToolRuntime[Caller]) -> str:
        """Remember a fact about the user."""
        await store.aput(notes_of(runtime.context), fact, {"text": fact})
        return "Saved."

    @tool
    async def get_notes(runtime: ToolRuntime[Caller]) -> str:
        """Get the saved notes."""
        notes = await store.asearch(notes_of(runtime.context), limit=10**9)  # By default, 10.
        return str(sorted(note.key for note in notes))

    # Middleware does not reach a subagent, so each gets it, and so does the built-in one.
    guards: list[Any] = [ToolErrorMiddleware(tool_failed), refuse_huge_numbers]
    clerk: SubAgent = {
        "name": "order-clerk",
        "description": "Searches and refunds orders.",
        "system_prompt": "Use your tools, and report briefly what they said.",
        "tools": [search_orders, refund],
        "middleware": guards,
    }
    return create_deep_agent(
        model,
        system_prompt="You are a support desk. Leave orders to the order-clerk.",
        tools=[get_balance, remember, get_notes],
        middleware=guards,
        subagents=[{**GENERAL_PURPOSE_SUBAGENT, "middleware": guards}, clerk],
        # This does reach the subagents. `True` would also allow an edit, to any other tool.
        interrupt_on={"refund": {"allowed_decisions": ["approve", "reject"]}},
        context_schema=Caller,
        checkpointer=checkpointer,
        store=store,
    )


async def run(desk: Any, thread: Thread, input: Any, asker: Caller, events: Any) -> None:
    """The events are the main agent's words and each pause, and never a tool's result."""
    config, approvals = config_of(thread), []
    options = {"context": asker, "stream_mode": "messages", "durability": "sync"}
    try:
        try:
            async for piece, about in desk.agent.astream(input, config, **options):
                if about["langgraph_node"] == "model" and piece.text:
                    events.put_nowait({"type": "text", "text": piece.text})
            for pause in (await desk.agent.aget_state(config)).interrupts:
                asked = pause.value["action_requests"]
                actions = [{"name": each["name"], "args": each["args"]} for each in asked]
                approvals.append({"type": "approval", "id": pause.id, "actions": actions})
        finally:
            await asyncio.to_thread(desk.database.finish, thread, approvals)
        for event in [*approvals, {"type": "done"}]:
            events.put_nowait(event)
    except Exception as error:
        log_failure(error)
        status, part = (502, "model") if isinstance(error, ModelError) else (500, "agent")
        detail = f"The {part} failed. Any tool that had already run is not undone."
        events.put_nowait({"type": "error", "status": status, "detail": detail})


async def respond(events: asyncio.Queue[Json]) -> Response:
    """One line of JSON for each event. After the first, a failure can only be an event."""
    first = await events.get()
    if first["type"] == "error":
        raise HTTPException(first["status"], first["detail"])

    async def lines(event: Json) -> AsyncIterator[str]:
        while event["type"] not in ("done", "error"):
            yield json.dumps(event) + "\n"
            event = await events.get()
        yield json.dumps(event) + "\n"

    return StreamingResponse(lines(first), media_type="application/x-ndjson")


class Chat(BaseModel, extra="forbid"):
    text: str = Field(min_length=1, max_length=4000)
    thread: str = Field("1", min_length=1, max_length=100)


class Decision(BaseModel, extra="forbid"):
    approve: list[StrictBool]  # One for each action, in order.


def create_app(
    model: Any, folder: Path, logins: dict[str, Caller] = LOGINS, payments_url: str = ""
) -> FastAPI:
    folder.mkdir(parents=True, exist_ok=True)
    database = Database(folder / "desk.db", ORDERS)
    desk = SimpleNamespace(database=database)  # Start-up adds the agent, and the group of tasks.

    def owner(thread: Thread) -> Caller | None:
        return next((u for u in logins.values() if (u.tenant_id, u.user_id) == thread[:2]), None)

    def start(thread: Thread, input: Any, asker: Caller | None) -> asyncio.Queue[Json]:
        """The run is a task of its own, so a client that hangs up cannot cut it short."""
        context = asker or Caller(thread[0], thread[1], "employee", "")  # The login was removed.
        events: asyncio.Queue[Json] = asyncio.Queue()
        desk.tasks.create_task(run(desk, thread, input, context, events))
        return events

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        fake = None if payments_url else httpx.MockTransport(fake_payments)
        async with (
            httpx.AsyncClient(base_url=payments_url or "http://fake", transport=fake) as payments,
            AsyncSqliteSaver.from_conn_string(str(folder / "threads.db")) as checkpointer,
            AsyncSqliteStore.from_conn_string(str(folder / "notes.db")) as store,
            asyncio.TaskGroup() as desk.tasks,  # At a stop, it waits for the runs.
        ):
            checkpointer.serde = WithoutErrorText()
            await checkpointer.conn.executescript(PRAGMAS)
            await store.conn.executescript(PRAGMAS)
            await store.setup()
            desk.agent = build_agent(model, database, checkpointer, store, payments)
            for row in database.query("SELECT * FROM runs"):  # A crash cut these short.
                thread, resume = tuple(json.loads(row["thread"])), json.loads(row["resume"])
                start(thread, Command(resume=resume) if resume else None, owner(thread))
            yield

    app = FastAPI(title="Support desk", lifespan=lifespan, max_body_size=100_000)

    def logged_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> Caller:
        if bearer.credentials not in logins:
            raise HTTPException(401, "This token is not known.", {"WWW-Authenticate": "Bearer"})
        return logins[bearer.credentials]

    login = Depends(logged_in)

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> Response:
        # FastAPI's own reply repeats the input, and fails on text that is not valid Unicode.
        return JSONResponse({"detail": [f"{e['loc']}: {e['msg']}" for e in error.errors()]}, 422)

    @app.exception_handler(sqlite3.OperationalError)
    def locked(request: Request, error: Exception) -> Response:
        log_failure(error)
        return JSONResponse({"detail": "The database is locked or full. Try again later."}, 503)

    @app.post("/chat")
    async def chat(body: Chat, caller: Caller = login) -> Response:
        thread = caller.tenant_id, caller.user_id, body.thread
        await asyncio.to_thread(database.claim, thread, {})
        return await respond(start(thread, {"messages": [("user", body.text)]}, caller))

    @app.get("/threads/{thread:path}")
    async def read_thread(thread: str, caller: Caller = login) -> Json:
        config = config_of((caller.tenant_id, caller.user_id, thread))
        state = await desk.agent.aget_state(config)
        said = [m for m in state.values.get("messages", []) if m.type != "tool" and m.text]
        messages = [{"role": m.type, "text": m.text} for m in said]
        return {"messages": messages, "finished": not state.tasks}

    @app.get("/approvals")
    def approvals(caller: Caller = login) -> Response:
        waiting = database.approvals(caller.tenant_id)
        shown = [w for w in waiting if caller.role == "manager" or w["user_id"] == caller.user_id]
        return Response(json.dumps(shown), media_type="application/json")  # Safe for any text.

    @app.post("/approvals/{id}")
    async def decide(id: str, body: Decision, caller: Caller = login) -> Response:
        listed = await asyncio.to_thread(database.approvals, caller.tenant_id)
        waiting = next((each for each in listed if each["id"] == id), None)
        if waiting is None:
            raise HTTPException(409, "Nothing with this id is waiting for approval.")
        thread = waiting["tenant_id"], waiting["user_id"], waiting["thread"]
        is_own = waiting["user_id"] == caller.user_id
        if is_own and any(body.approve):
            raise HTTPException(403, "You can withdraw your own request, but not approve it.")
        if not is_own and caller.role != "manager":
            raise HTTPException(403, "Only a manager can decide another user's request.")
        if len(body.approve) != len(waiting["actions"]):
            raise HTTPException(422, f"Send one decision for each of {waiting['actions']}.")
        if owner(thread) is None and any(body.approve):
            raise HTTPException(409, "The user who asked has no login now. You can only reject it.")
        decisions = [{"type": "approve" if yes else "reject"} for yes in body.approve]
        resume = {id: {"decisions": decisions}}
        await asyncio.to_thread(database.claim, thread, resume)
        events = start(thread, Command(resume=resume), owner(thread))
        if not is_own:  # The answer may quote anything of the asker's, so send only the outcome.
            while (last := await events.get())["type"] not in ("done", "error"):
                pass
            for action in waiting["actions"]:
                order_id = action["args"].get("order_id")
                outcome = await asyncio.to_thread(database.outcome, caller.tenant_id, order_id)
                events.put_nowait({"type": "text", "text": outcome})
            events.put_nowait(last)
        return await respond(events)

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A support desk, on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--data", type=Path, default=Path("service-data"), help="its folder")
    parser.add_argument("--payments", default="", help="the payments API's address")
    options = parser.parse_args()
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
        app = create_app(get_model(), options.data, payments_url=options.payments)
    except (OSError, OverflowError, sqlite3.DatabaseError) as error:
        parser.error(f"{error}. Choose another --port or --data.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # After Ctrl+C, stop with no traceback.
    print(f"Listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app)).run([listener])
