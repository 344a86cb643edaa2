"""What the two kinds of server share: a free port, no proxy, and one running server per name."""

import atexit
import os
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

from helpers.language import _
from helpers.models.proxies import proxy_variables

HOST = "127.0.0.1"
START_TIMEOUT = 120  # Seconds.
# Each of these turns off a use of the network: analytics, a check for updates, or tracing.
QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
}


class ServerError(RuntimeError):
    """A server did not start. The message says why, or quotes the end of the server's log."""

    def _render_traceback_(self) -> list[str]:
        """Make a notebook show only the message, with no traceback."""
        return [f"{type(self).__name__}: {self}"]


@dataclass(frozen=True, repr=False)
class Server:
    """A running server. `url` is its address, and `stop()` ends it."""

    url: str
    stop: Callable[[], None]
    log: Callable[[], str]

    def __repr__(self) -> str:
        return _("A server on this machine. Its address is in .url")


_running: dict[str, Server] = {}
_ports: dict[str, int] = {}


def stop(name: str) -> None:
    if server := _running.pop(name, None):
        server.stop()


@atexit.register
def stop_all() -> None:
    for name in list(_running):
        stop(name)


def make_way(name: str) -> None:
    """Stop any server of this name, and keep the proxy out of the way of the next one."""
    stop(name)
    os.environ.update(proxy_variables())


def listening(name: str) -> socket.socket:
    """A listening socket. It reuses this server's last port if it can, so old clients work."""
    try:
        ours = socket.create_server((HOST, _ports.get(name, 0)))
    except OSError:
        ours = socket.create_server((HOST, 0))
    _ports[name] = ours.getsockname()[1]
    return ours


def wait_until_up(
    name: str, server: Server, is_up: Callable[[], bool], is_alive: Callable[[], bool]
) -> Server:
    # Register it first, so that it is stopped even if the wait is interrupted.
    _running[name] = server
    deadline = time.monotonic() + START_TIMEOUT
    while not is_up():
        if not is_alive() or time.monotonic() > deadline:
            lines = "\n".join(server.log().strip().splitlines()[-15:])
            stop(name)
            raise ServerError(_("The server did not start. Its log ends:\n{log}").format(log=lines))
        time.sleep(0.05)
    return server
