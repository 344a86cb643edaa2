"""A web app under uvicorn, in a thread, so that it ends with the kernel."""

import collections
import contextlib
import logging
import threading
from typing import Any

import uvicorn

from helpers.language import _
from helpers.servers.server import HOST, Server, listening, stop, wait_until_up


class Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: collections.deque[str] = collections.deque(maxlen=200)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(self.format(record))


def serve(app: Any, name: str = "web") -> Server:
    """Run an ASGI app, such as FastAPI's, on a free port. It replaces the last one of its name."""
    if not callable(app):
        raise TypeError(_("serve() takes a web app, such as FastAPI() or mcp.http_app()."))
    stop(name)
    print(_("Starting the server ..."), flush=True)
    log, port = Log(), listening()
    logger = logging.getLogger("uvicorn")
    logger.addHandler(log)  # With a handler of its own, it prints nothing under other cells.
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    running = uvicorn.Server(config)

    def run() -> None:
        with port, contextlib.suppress(SystemExit):  # How uvicorn fails. Its log has the reason.
            running.run([port])

    def end() -> None:
        running.should_exit = True
        thread.join(10)
        logger.removeHandler(log)

    server = Server(f"http://{HOST}:{port.getsockname()[1]}", end, lambda: "\n".join(log.lines))
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return wait_until_up(name, server, lambda: running.started, thread.is_alive)
