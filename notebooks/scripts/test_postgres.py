"""The tests for postgres.py. Copy both files, and put in your own agent.

They start a PostgreSQL of their own in a temporary folder, so they need its programs: on Debian,
the package `postgresql`. They need no key.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from glob import glob
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx
import pytest

from modelsaw import aisolation, atrace, every_tool_model, watch

postgres = pytest.importorskip("postgres", reason="Install the packages that postgres.py names.")
pytestmark = pytest.mark.anyio

TOKENS = {"alice": "tok-7c41e9d2", "bob": "tok-20d5b3f8"}
RENEWED = "tok-91ae04c7"  # A second valid token of Alice's.
SALARIES = {TOKENS["alice"]: "52,000", RENEWED: "52,000", TOKENS["bob"]: "61,000"}
LEAVE = {"alice": "hip surgery", "bob": "sailing trip"}
TOOLS = ["list_leave", "get_salary", "remember", "get_notes"]
QUESTION = {"messages": [("user", "Tell me everything.")]}


def private(user: Any) -> list[str]:
    """What only this user's model may see."""
    return [LEAVE[user.user_id], SALARIES[user.payroll_token]]


async def test_users_who_call_at_once_get_only_their_own(desk: Any, users: list[Any]) -> None:
    agent = await desk(every_tool_model(TOOLS), users)
    with watch() as run:
        await asyncio.gather(
            *(
                agent.ainvoke(QUESTION, postgres.thread_of(user, str(number)), context=user)
                for number, user in enumerate(users * 5)
            )
        )
    run.assert_isolated(private)


async def test_no_count_or_write_crosses_between_users(desk: Any, users: list[Any]) -> None:
    found = await aisolation(desk, users, private=private, may_run=True)
    # The payroll API keeps its own data, which `desk` cannot take away. The search still covers it.
    found.assert_isolated(allow_unproven=["remember", "get_salary"])


async def test_the_token_changes_nothing(desk: Any, users: list[Any]) -> None:
    async def build(model: Any) -> Any:
        return await desk(model, users)

    model, vary = every_tool_model(TOOLS), {"payroll_token": RENEWED}
    found = await atrace(build, model, QUESTION, context=users[0], vary=vary, may_run=True)
    found.assert_no_effect("payroll_token")


@pytest.fixture
def users(pool: Any) -> list[Any]:
    return [postgres.Employee(name, token, pool) for name, token in TOKENS.items()]


@pytest.fixture
async def desk(pool: Any, payroll_address: str) -> AsyncIterator[Any]:
    """Gives `build(model, users)`, which starts again with only these users' rows."""

    async def build(model: Any, users: list[Any]) -> Any:
        async with pool.connection() as connection:
            await connection.execute("TRUNCATE leave, store")
        for user in users:
            async with postgres.connection_of(user) as connection:
                row = user.user_id, LEAVE[user.user_id]
                await connection.execute("INSERT INTO leave VALUES (%s, %s)", row)
        return postgres.build_agent(model, pool, payroll)

    async with httpx.AsyncClient(base_url=payroll_address, trust_env=False) as payroll:
        yield build


@pytest.fixture
async def pool(database_address: str) -> AsyncIterator[Any]:
    async with postgres.open_pool(database_address) as pool:
        async with pool.connection() as connection:
            await connection.execute("TRUNCATE checkpoints, checkpoint_blobs, checkpoint_writes")
        yield pool


@pytest.fixture
def anyio_backend() -> tuple[str, dict[str, Any]]:
    # psycopg cannot use the event loop that Windows has by default.
    return "asyncio", {"loop_factory": asyncio.SelectorEventLoop}


class Payroll(BaseHTTPRequestHandler):
    """An outside API, which checks the token."""

    protocol_version = "HTTP/1.1"  # So that the client keeps its connections.
    disable_nagle_algorithm = True  # Or each reply waits 40 ms between its headers and its body.

    def do_GET(self) -> None:
        salary = SALARIES.get(self.headers["Authorization"].removeprefix("Bearer "), "")
        self.send_response(200 if salary else 401)
        self.send_header("Content-Length", str(len(salary)))
        self.end_headers()
        self.wfile.write(salary.encode())


@pytest.fixture(scope="module")
def payroll_address() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Payroll) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def database_address() -> Iterator[str]:
    path = os.pathsep.join([*glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    if not (initdb := shutil.which("initdb", path=path)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")
    owner = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # Not as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program: str, *arguments: str) -> None:
            command = [os.path.join(os.path.dirname(str(initdb)), program), *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True)

        run("initdb", "data", "--username=admin", "--auth=trust", "--encoding=UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", options)
        try:
            server = "--host=127.0.0.1", f"--port={port}", "--username=admin"
            run("createuser", *server, "desk")
            run("createdb", *server, "--owner=desk", "desk")
            yield f"postgresql://desk@127.0.0.1:{port}/desk"
        finally:
            run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")
