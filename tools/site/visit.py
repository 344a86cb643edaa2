"""Serving a built site on loopback, and using it in a browser. For the tests and the benchmark."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from tools.site.serve import Handler, Server

PATIENCE = 180_000  # Milliseconds.
NOTEBOOK = "window.jupyterapp?.shell.currentWidget"


@dataclass
class Served:
    port: int = 0
    sizes: list[int] = field(default_factory=list)  # Of each file that was sent.


@contextmanager
def serving(folder: Path) -> Iterator[Served]:
    """As `site --serve` does: with no compression, and no advice on caching."""
    served = Served()

    class Counting(Handler):
        def send_header(self, keyword: str, value: str) -> None:
            if keyword == "Content-Length":
                served.sizes.append(int(value))
            super().send_header(keyword, value)

    with Server(folder, "127.0.0.1", 0, Counting) as server:
        served.port = server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield served
        finally:
            server.shutdown()


def wait_for_kernel(page: Page) -> None:
    status = f"{NOTEBOOK}?.sessionContext?.session?.kernel?.status"
    failure = "document.querySelector('.course-failure')"
    page.wait_for_function(f"{status} === 'idle' || {failure}", timeout=PATIENCE, polling=100)
    if page.evaluate(failure):
        raise RuntimeError("Python did not start in the browser.")


def command(page: Page, name: str) -> None:
    """Do what a menu's item does, and wait until it is done."""
    page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)


def notebook(page: Page) -> Any:
    return page.evaluate(f"{NOTEBOOK}.context.model.toJSON()")
