"""How part three's servers start, fail and end. What they do is in test_lesson_*.py."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import httpx2
import psutil
import pytest
from fastapi import FastAPI

from helpers import serve, serve_agent, server_files
from helpers.servers.files import keep_file
from helpers.servers.server import ServerError, stop_all

GRAPH = """
from langgraph.graph import MessagesState, StateGraph
nodes = StateGraph(MessagesState).add_node("only", lambda state: {})
graph = nodes.set_entry_point("only").compile()
"""
SETTINGS = json.dumps({"dependencies": ["."], "graphs": {"only": "./graph.py:graph"}})
FILES = {"graph.py": GRAPH, "langgraph.json": SETTINGS}


@pytest.fixture(autouse=True)
def ended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    stop_all()
    assert list(tmp_path.iterdir()) == []


def saying(text):
    app = FastAPI()
    app.get("/")(lambda: text)
    return app


def test_a_server_replaces_the_last_of_its_name_and_no_other(capsys):
    first, other, second = serve(saying("1")), serve(saying("x"), "other"), serve(saying("2"))
    assert [httpx.get(each.url).json() for each in (other, second)] == ["x", "2"]
    assert second.url.startswith("http://127.0.0.1:") and not capsys.readouterr().out
    assert first.url == second.url != other.url


def test_a_port_that_something_else_has_taken_meanwhile_is_left_to_it():
    first = serve(saying("1"))
    stop_all()
    with socket.create_server(("127.0.0.1", httpx.URL(first.url).port)):
        assert httpx.get(serve(saying("2")).url).json() == "2"


def test_a_servers_file_needs_a_plain_name_and_valid_python():
    with pytest.raises(ValueError, match="plain name"):
        keep_file("../agent.py", "")
    with pytest.raises(SyntaxError, match="broken.py"):
        keep_file("broken.py", "def")
    assert "broken.py" not in server_files()


@pytest.mark.parametrize(("name", "scheme"), [("http_proxy", "http"), ("all_proxy", "socks5")])
@pytest.mark.parametrize("no_proxy", ["", "*", "127.0.0.10"])
@pytest.mark.thorough
def test_a_proxy_is_not_used_for_it(name, scheme, no_proxy, monkeypatch, closed_port):
    proxy = f"{scheme}://127.0.0.1:{closed_port}"
    monkeypatch.setattr("os.environ", {name: proxy, "no_proxy": no_proxy})
    url = serve(saying("direct")).url
    assert httpx.get(url).json() == httpx2.get(url).json() == "direct"
    assert (os.environ["no_proxy"] == "*") == (no_proxy == "*")


def test_a_web_app_that_cannot_start_gives_its_log():
    @asynccontextmanager
    async def broken(app):
        raise OSError("no database")
        yield

    with pytest.raises(ServerError, match="no database"):
        serve(FastAPI(lifespan=broken))


def test_a_missing_agent_server_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph_api", None)
    with pytest.raises(ServerError, match="(?s)pip install.*Elastic License"):
        serve_agent(FILES)


@pytest.mark.slow
@pytest.mark.agent_server
@pytest.mark.thorough
def test_an_agent_server_that_cannot_start_gives_its_log():
    with pytest.raises(ServerError, match="no_such_module"):
        serve_agent({**FILES, "graph.py": "import no_such_module"})


@pytest.mark.slow
@pytest.mark.agent_server
@pytest.mark.thorough
def test_two_run_at_once_on_loopback_and_end_with_a_killed_kernel():
    code = f"import helpers; print(helpers.serve_agent({FILES!r}).url, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as kernel:
        ours = serve_agent(FILES)
        url = next(line.strip() for line in kernel.stdout if line.startswith("http"))
        assert url != ours.url and httpx.get(f"{url}/ok").is_success
        assert httpx.post(f"{url}/threads", json={}).is_success  # Lesson 11: no auth, no login.
        family = psutil.Process(kernel.pid).children(recursive=True)
        folder, sockets = Path(family[-1].cwd()), family[-1].net_connections()
        assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {
            "127.0.0.1"
        }
        kernel.kill()
    patience = time.monotonic() + 120
    while folder.exists() and time.monotonic() < patience:
        time.sleep(0.05)
    assert not folder.exists() and not psutil.wait_procs(family[1:], timeout=60)[1]
