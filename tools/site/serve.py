"""A web server for the built site, fit for a room of learners."""

import mimetypes
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # One connection then serves many files.
    # Python's own table. On Windows the registry outranks it, and may say that a script is text.
    extensions_map = mimetypes.MimeTypes().types_map[True]

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512  # With the usual 5, macOS resets connections when a class arrives.

    def __init__(
        self, folder: Path, host: str, port: int, handler: type[Handler] = Handler
    ) -> None:
        super().__init__((host, port), partial(handler, directory=str(folder)))

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A learner has closed their tab.
            super().handle_error(request, client_address)
