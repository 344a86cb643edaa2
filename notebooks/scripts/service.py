"""A support desk as a web service, in one file that you can copy.

    .venv/bin/python notebooks/scripts/service.py

It prints its address. Open /docs there, click Authorize, and type a token from LOGINS.
Replace LOGINS, ORDERS, `pay_back` and `get_model` with your own, and keep test_shipping.py passing.
Run it as one process: the list of busy threads is in memory.
"""

import argparse
import asyncio
import json
import logging
import socket
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import uvicorn
from deepagents import SubAgent, create_deep_agent
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from langchain.messages import AIMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.exceptions import ModelError
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore
from langgraph.types import Command
from pydantic import BaseModel, Field, StrictBool

from helpers import get_model

Event = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    """The runtime context. Only the login decides it."""

    tenant_id: str
    user_id: str
    role: Literal["employee", "manager"]
    payment_key: str = field(repr=False)


LOGINS = {
    "login-alice": Caller("acme", "alice@acme.example", "employee", "pay-7c41e9d2"),
    "login-carol": Caller("acme", "carol@acme.example", "manager", "pay-7c41e9d2"),
    "login-bob": Caller("globex", "bob@globex.example", "manager", "pay-20d5b3f8"),
}
ORDERS = [(1, "acme", "desk lamp"), (2, "acme", "kettle"), (3, "globex", "lava lamp")]
TABLES = """BEGIN;
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, tenant_id, item, refunded);
CREATE TABLE IF NOT EXISTS approvals (id PRIMARY KEY, tenant_id, user_id, thread, actions);
"""


class Database:
    def __init__(self, path: Path, orders: list[tuple[int, str, str]]) -> None:
        self.path = path
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(TABLES)
            connection.executemany("INSERT OR IGNORE INTO orders VALUES (?, ?, ?, 0)", orders)

    def query(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(sql, values)]


def pay_back(order_id: int, payment_key: str) -> None:
    """Call your payment provider here, with the order's id as the idempotency key."""


def notes_of(caller: Caller) -> tuple[str, ...]:
    # A namespace may not hold a dot, as an email address does. Hex can hold any id.
    return (caller.user_id.encode().hex(), caller.tenant_id.encode().hex(), "notes")


def config_of(caller: Caller, thread: str) -> Any:
    thread_id = json.dumps([caller.tenant_id, caller.user_id, thread])
    return {"configurable": {"thread_id": thread_id}, "recursion_limit": 100}


def build_agent(model: Any, database: Database, checkpointer: Any, store: Any) -> Any:
    @tool
    def search_orders(text: str, runtime: ToolRuntime[Caller]) -> str:
        """Search the orders for an item."""
        sql = "SELECT id, item, refunded FROM orders WHERE tenant_id = ? AND item LIKE ? LIMIT 50"
        return str(database.query(sql, runtime.context.tenant_id, f"%{text}%"))

    @tool
    def refund(
        order_id: Annotated[int, Field(ge=1, le=10**12)], runtime: ToolRuntime[Caller]
    ) -> str:
        """Refund an order."""
        caller = runtime.context
        sql = "UPDATE orders SET refunded = 1 WHERE id = ? AND tenant_id = ? AND NOT refunded"
        if not database.query(f"{sql} RETURNING id", order_id, caller.tenant_id):
            return "There is no such order, or it is already refunded."
        try:
            pay_back(order_id, caller.payment_key)
        except Exception:  # The error's text may quote the key, so the model does not get it.
            logging.exception("The payment failed.")
            database.query("UPDATE orders SET refunded = 0 WHERE id = ?", order_id)
            return "The payment failed."
        return f"Refunded order {order_id}."

    @tool
    async def remember(fact: str, runtime: ToolRuntime[Caller]) -> str:
        """Remember a fact about the user."""
        await store.aput(notes_of(runtime.context), fact, {"text": fact})
        return "Saved."

    @tool
    async def get_notes(runtime: ToolRuntime[Caller]) -> str:
        """Get the saved notes."""
        notes = await store.asearch(notes_of(runtime.context), limit=100)
        return str(sorted(note.key for note in notes))

    clerk: SubAgent = {
        "name": "order-clerk",
        "description": "Searches and refunds orders.",
        "system_prompt": "Use your tools, and report briefly what they said.",
        "tools": [search_orders, refund],
    }
    return create_deep_agent(
        model,
        system_prompt="You are a support desk. Leave orders to the order-clerk.",
        tools=[remember, get_notes],
        subagents=[clerk],
        interrupt_on={"refund": True},  # Unlike middleware, this reaches the subagents.
        context_schema=Caller,
        checkpointer=checkpointer,
        store=store,
    )


class Desk:
    """Runs the agent, and keeps the list of what is waiting for approval."""

    def __init__(self, agent: Any, database: Database) -> None:
        self.agent, self.database = agent, database
        self.running: dict[tuple[str, str, str], asyncio.Task[None]] = {}

    def approvals(self, tenant_id: str) -> list[dict[str, Any]]:
        rows = self.database.query("SELECT * FROM approvals WHERE tenant_id = ?", tenant_id)
        return [row | {"actions": json.loads(row["actions"])} for row in rows]

    async def events(self, input: Any, asker: Caller, thread: str) -> AsyncIterator[Event]:
        """What a client may see: the main agent's words, and each request for approval."""
        pauses = {}
        async for mode, data in self.agent.astream(
            input, config_of(asker, thread), context=asker, stream_mode=["messages", "updates"]
        ):
            if mode == "updates":
                pauses.update({pause.id: pause.value for pause in data.get("__interrupt__", ())})
                continue
            piece, about = data
            if isinstance(piece, AIMessage) and about["langgraph_node"] == "model" and piece.text:
                yield {"type": "text", "text": piece.text}
        for id, pause in pauses.items():
            actions = [{"name": a["name"], "args": a["args"]} for a in pause["action_requests"]]
            row = id, asker.tenant_id, asker.user_id, thread, json.dumps(actions)
            self.database.query("INSERT OR REPLACE INTO approvals VALUES (?, ?, ?, ?, ?)", *row)
            yield {"type": "approval", "id": id, "actions": actions}

    def start(self, input: Any, asker: Caller, thread: str) -> asyncio.Queue[Event]:
        """The run is a task of its own, so a client that hangs up cannot cut a refund short."""
        key = asker.tenant_id, asker.user_id, thread
        if key in self.running:
            raise HTTPException(409, "This thread is still answering. Try again in a moment.")
        queue: asyncio.Queue[Event] = asyncio.Queue()

        async def run() -> None:
            try:
                async for event in self.events(input, asker, thread):
                    queue.put_nowait(event)
                queue.put_nowait({"type": "done"})
            except Exception as error:  # Its text may hold a key, so only the log gets it.
                logging.exception("The run failed.")
                status, part = (502, "model") if isinstance(error, ModelError) else (500, "agent")
                detail = f"The {part} failed. Any tool that had already run is not undone."
                queue.put_nowait({"type": "error", "status": status, "detail": detail})
            finally:
                del self.running[key]

        self.running[key] = asyncio.create_task(run())
        return queue


async def respond(queue: asyncio.Queue[Event]) -> StreamingResponse:
    """One line of JSON for each event. After the first, a failure can only be an event."""
    first = await queue.get()
    if first["type"] == "error":
        raise HTTPException(first["status"], first["detail"])

    async def lines(event: Event) -> AsyncIterator[str]:
        while event["type"] not in ("done", "error"):
            yield json.dumps(event) + "\n"
            event = await queue.get()
        yield json.dumps(event) + "\n"

    return StreamingResponse(lines(first), media_type="application/x-ndjson")


class Chat(BaseModel, extra="forbid"):
    text: str = Field(min_length=1, max_length=4000)
    thread: str = Field("1", min_length=1, max_length=100)


class Decision(BaseModel, extra="forbid"):
    approve: list[StrictBool]  # One for each action, in order.


def create_app(model: Any, folder: Path, logins: dict[str, Caller] = LOGINS) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        folder.mkdir(parents=True, exist_ok=True)
        database = Database(folder / "desk.db", ORDERS)
        async with (
            AsyncSqliteSaver.from_conn_string(str(folder / "threads.db")) as checkpointer,
            AsyncSqliteStore.from_conn_string(str(folder / "notes.db")) as store,
        ):
            await store.setup()
            app.state.desk = Desk(build_agent(model, database, checkpointer, store), database)
            yield
            await asyncio.gather(*app.state.desk.running.values())

    app = FastAPI(title="Support desk", lifespan=lifespan)

    def logged_in(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> Caller:
        if bearer.credentials not in logins:
            raise HTTPException(401, "This token is not known.", {"WWW-Authenticate": "Bearer"})
        return logins[bearer.credentials]

    login = Depends(logged_in)

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own reply repeats the input, and fails on text that is not valid Unicode.
        problems = [f"{each['loc']}: {each['msg']}" for each in error.errors()]
        return JSONResponse({"detail": problems}, 422)

    # In the endpoints, no `await` comes between a check and the start of the run.
    # So two requests can never both pass the same check.
    @app.post("/chat")
    async def chat(body: Chat, caller: Caller = login) -> StreamingResponse:
        desk: Desk = app.state.desk
        for waiting in desk.approvals(caller.tenant_id):
            if (waiting["user_id"], waiting["thread"]) == (caller.user_id, body.thread):
                raise HTTPException(409, f"This thread waits for approval of {waiting['actions']}.")
        return await respond(desk.start({"messages": [("user", body.text)]}, caller, body.thread))

    @app.get("/approvals")
    async def approvals(caller: Caller = login) -> list[dict[str, Any]]:
        waiting = app.state.desk.approvals(caller.tenant_id)
        return [w for w in waiting if caller.role == "manager" or w["user_id"] == caller.user_id]

    @app.post("/approvals/{id}")
    async def decide(id: str, body: Decision, caller: Caller = login) -> StreamingResponse:
        desk: Desk = app.state.desk
        waiting = next((w for w in desk.approvals(caller.tenant_id) if w["id"] == id), None)
        if waiting is None:
            raise HTTPException(409, "Nothing with this id is waiting for approval.")
        is_own = waiting["user_id"] == caller.user_id
        if is_own and any(body.approve):
            raise HTTPException(403, "You can withdraw your own request, but not approve it.")
        if not is_own and caller.role != "manager":
            raise HTTPException(403, "Only a manager can decide another user's request.")
        if len(body.approve) != len(waiting["actions"]):
            raise HTTPException(422, f"Send one decision for each of {waiting['actions']}.")
        users = {(user.tenant_id, user.user_id): user for user in logins.values()}
        asker = users.get((waiting["tenant_id"], waiting["user_id"]))
        if asker is None:
            raise HTTPException(409, "The user who asked no longer has a login.")
        decisions = [{"type": "approve" if yes else "reject"} for yes in body.approve]
        queue = desk.start(Command(resume={id: {"decisions": decisions}}), asker, waiting["thread"])
        desk.database.query("DELETE FROM approvals WHERE id = ?", id)
        return await respond(queue)

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A support desk, on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--data", type=Path, default=Path("service-data"), help="its folder")
    options = parser.parse_args()
    service = uvicorn.Server(uvicorn.Config(create_app(get_model(), options.data)))
    with socket.create_server(("127.0.0.1", options.port)) as listener:
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/docs", flush=True)
        service.run([listener])
