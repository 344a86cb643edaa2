"""An async agent on PostgreSQL, in one file that you can copy. test_postgres.py runs it.

    pip install langchain httpx "psycopg[binary,pool]" langgraph-checkpoint-postgres

The context holds the user, their token and the pool. The database itself hides other users' rows,
so a query that forgets its filter leaks nothing. Connect as a role that is not a superuser, because
row-level security does not apply to one.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

TABLES = [
    "CREATE TABLE IF NOT EXISTS leave (user_id text NOT NULL, reason text NOT NULL)",
    # Without FORCE, the policy would not apply to the role that owns the table.
    "ALTER TABLE leave ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    "DROP POLICY IF EXISTS own_rows ON leave",
    "CREATE POLICY own_rows ON leave USING (user_id = current_setting('app.user_id', true))",
]


@dataclass(frozen=True)
class Employee:
    """The runtime context. Build it from your login, for each call."""

    user_id: str
    payroll_token: str = field(repr=False)
    pool: AsyncConnectionPool[Any]


@asynccontextmanager
async def connection_of(user: Employee) -> AsyncIterator[Any]:
    """A transaction that can reach only this user's rows."""
    async with user.pool.connection() as connection, connection.transaction():
        # With `true`, the setting ends with the transaction, before another user gets the
        # connection from the pool.
        await connection.execute("SELECT set_config('app.user_id', %s, true)", [user.user_id])
        yield connection


@asynccontextmanager
async def open_pool(address: str) -> AsyncIterator[AsyncConnectionPool[Any]]:
    """Open it once, when your application starts."""
    options = {"autocommit": True, "row_factory": dict_row}  # LangGraph needs both.
    async with AsyncConnectionPool[Any](address, kwargs=options, open=False) as pool:
        async with pool.connection() as connection, connection.transaction():
            for statement in TABLES:
                await connection.execute(statement)
        await AsyncPostgresSaver(pool).setup()
        await AsyncPostgresStore(pool).setup()
        yield pool


def thread_of(user: Employee, name: str) -> Any:
    return {"configurable": {"thread_id": json.dumps([user.user_id, name])}}


def notes_of(user: Employee) -> tuple[str, ...]:
    return (user.user_id.encode().hex(), "notes")  # A namespace may not hold a dot.


def build_agent(model: Any, pool: AsyncConnectionPool[Any], payroll: httpx.AsyncClient) -> Any:
    store = AsyncPostgresStore(pool)

    @tool
    async def list_leave(runtime: ToolRuntime[Employee]) -> str:
        """List the user's leave."""
        async with connection_of(runtime.context) as connection:
            rows = await connection.execute("SELECT reason FROM leave ORDER BY reason")
            return str([row["reason"] async for row in rows])

    @tool
    async def get_salary(runtime: ToolRuntime[Employee]) -> str:
        """Get the user's salary from the payroll API."""
        # All users share the client, so the token goes on this one request.
        headers = {"Authorization": f"Bearer {runtime.context.payroll_token}"}
        try:
            response = await payroll.get("/salary", headers=headers)
            return response.raise_for_status().text
        except httpx.HTTPError:  # Its text may quote the token.
            return "The payroll API did not give a salary."

    @tool
    async def remember(fact: str, runtime: ToolRuntime[Employee]) -> str:
        """Remember a fact about the user."""
        await store.aput(notes_of(runtime.context), fact, {})
        return "Saved."

    @tool
    async def get_notes(runtime: ToolRuntime[Employee]) -> str:
        """Get the saved notes."""
        notes = await store.asearch(notes_of(runtime.context), limit=10**6)  # By default, 10.
        return str(sorted(note.key for note in notes))

    return create_agent(
        model,
        [list_leave, get_salary, remember, get_notes],
        context_schema=Employee,
        checkpointer=AsyncPostgresSaver(pool),
        store=store,
    )
