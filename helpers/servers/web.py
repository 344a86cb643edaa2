"""A web app under uvicorn, in a Python thread, so that it ends with the kernel."""

import collections
import contextlib
import logging
import threading
from typing import Any

import uvicorn

from helpers.language import _
from helpers.servers.server import HOST, Server, listening, make_way, wait_until_up


class Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: collections.deque[str] = collections.deque(maxlen=200)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(self.format(record))


def logging_first(app: Any) -> Any:
    """Wrap an app so that a 500 response is sent only after its error has been logged.

    A form reads the log as soon as the response arrives, to show the learner the error.
    """

    async def wrapped(scope: Any, receive: Any, send: Any) -> None:
        held: list[Any] = []

        async def hold_a_500(message: Any) -> None:
            if held or message.get("status") == 500:
                held.append(message)
            else:
                await send(message)

        try:
            await app(scope, receive, hold_a_500)
        except Exception:
            if not held:
                raise
            logging.getLogger("uvicorn.error").exception("The app raised an error.")
        for message in held:
            await send(message)

    return wrapped


def serve(app: Any, name: str = "web") -> Server:
    """Run an ASGI app, such as FastAPI's, on a free port. It replaces any server of this name."""
    if not callable(app):
        raise TypeError(_("serve() takes a web app, such as FastAPI() or mcp.http_app()."))
    make_way(name)
    log, port = Log(), listening(name)
    logger = logging.getLogger("uvicorn")
    # Without a handler, uvicorn's log would be printed under whichever cell is running.
    logger.addHandler(log)
    config = uvicorn.Config(
        logging_first(app),
        interface="asgi3",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    running = uvicorn.Server(config)

    def run() -> None:
        with port, contextlib.suppress(SystemExit):  # uvicorn exits if it cannot start.
            running.run([port])

    def end() -> None:
        running.should_exit = True
        thread.join(10)
        logger.removeHandler(log)

    server = Server(f"http://{HOST}:{port.getsockname()[1]}", end, lambda: "\n".join(log.lines))
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return wait_until_up(name, server, lambda: running.started, thread.is_alive)
