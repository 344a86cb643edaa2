"""A JupyterLab of our own on loopback, for the click benchmark and the browser tests."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect

from helpers.places import CommandError

PATIENCE = 120_000  # Milliseconds.


def refuses(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@contextmanager
def serving(command: Sequence[str], folder: Path, env: dict[str, str]) -> Iterator[dict[str, Any]]:
    """Run a `lab` command, and yield the server's description: its url, token and so on."""
    runtime, log = folder / ".runtime", folder / "lab.log"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--no-browser", "--ip=127.0.0.1", f"--port={port}"],
            cwd=folder,
            env={**env, "JUPYTER_RUNTIME_DIR": str(runtime)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        # It says that it is running a moment before it listens.
        while "is running at" not in (said := log.read_text(errors="replace")) or refuses(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise CommandError(f"JupyterLab did not start:\n{said}")
            time.sleep(0.2)
        about = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        try:
            yield about
        finally:  # Asked, and not killed, it stops its kernels too.
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{about['url']}api/shutdown?token={about['token']}", b"").close()
            server.wait(60)
    finally:
        server.kill()


def open_lesson(page: Page, server: dict[str, Any], name: str) -> None:
    page.goto(f"{server['url']}lab/tree/{name}?token={server['token']}&reset")
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=PATIENCE)


def menu(page: Page, title: str, item: str) -> None:
    page.get_by_role("menuitem", name=title, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def run_all(page: Page) -> None:
    menu(page, "Run", "Run All Cells")
    expect(page.locator(".jp-OutputArea .widget-button").first).to_be_attached(timeout=PATIENCE)
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0, timeout=PATIENCE)
