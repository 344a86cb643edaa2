"""The service as docs/service.md has people use it: its command, `curl` and Ctrl+C."""

import json
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess

import httpx
import pytest
from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse

from helpers import serve
from tests.servers.desk import KEY, SCRIPT, Desk, answer, files_holding, started
from tests.support.clone import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.skipif(os.name == "nt" or not shutil.which("curl"), reason="It needs sh and curl.")
@pytest.mark.thorough
def test_the_docs_curl_lines_do_the_whole_example_and_ctrl_c_stops_it_quietly(tmp_path):
    page = (ROOT / "docs" / "service.md").read_text("utf-8")
    (lines,) = [block for block in re.findall(r"```sh\n(.*?)```", page, re.S) if "curl" in block]
    with started(tmp_path) as (process, url):
        settings = os.environ | {"URL": url}
        printed = subprocess.check_output(["sh", "-ec", lines], env=settings, timeout=120).decode()
        process.send_signal(signal.SIGINT)
        process.wait(120)
    *replies, thread = map(json.loads, printed.splitlines())
    assert {"type": "text", "text": "Order 1 is refunded.\n"} in replies
    assert thread["finished"] and "Refunded order 1." in thread["messages"][-1]["text"]
    assert "1250.00" in "".join(reply.get("text", "") for reply in replies)
    log = (tmp_path / "log").read_text("utf-8")
    assert "shutdown complete" in log and "Traceback" not in log


def test_the_payments_api_is_read_over_one_connection_and_its_failure_leaks_nothing(tmp_path):
    api, ports = FastAPI(), set()

    @api.get("/v1/balance")
    def balance(request: Request):
        ports.add(request.client.port)
        key = request.headers["Authorization"].removeprefix("Bearer ")
        return RedirectResponse(f"/expired?key={key}") if key == KEY else {"balance": 77}

    address = serve(api).url + "/v1"
    with (
        started(tmp_path, "--payments", address, "--data", "my data") as (_process, url),
        httpx.Client(base_url=url, timeout=120) as client,
    ):
        assert "The tool failed." in answer(Desk(client).chat("alice", "Get the balance."))
        assert "77.00" in answer(Desk(client).chat("bob", "Get the balance."))
    assert len(ports) == 1
    assert "HTTPStatusError" in (tmp_path / "log").read_text("utf-8")
    assert (tmp_path / "my data" / "threads.db-wal").exists() and not files_holding(KEY, tmp_path)


def test_a_port_in_use_gets_a_plain_message(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        monkeypatch.setattr("sys.argv", ["service.py", "--port", str(taken.getsockname()[1])])
        runpy.run_path(str(SCRIPT), run_name="__main__")
    assert "Choose another --port" in capsys.readouterr().err
