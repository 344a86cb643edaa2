"""What Ollama needs, so that its model really gets all that `watch()` shows."""

import json
import os
from typing import Any

import httpx

WINDOW = 16_384  # Tokens. Its own default is 4,096, and an empty deep agent takes 2,500 of those.


def refuse_to_truncate(request: httpx.Request) -> httpx.Request:
    """Ollama drops older messages without a word, and its Python client has no switch for that."""
    if not request.url.path.endswith("/api/chat"):
        return request
    body = {**json.loads(request.content), "truncate": False, "shift": False}
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return httpx.Request(
        "POST", request.url, json=body, headers=headers, extensions=request.extensions
    )


def options() -> dict[str, Any]:
    window = int(os.environ.get("OLLAMA_CONTEXT_LENGTH") or WINDOW)
    return {"num_ctx": window, "client_kwargs": {"auth": refuse_to_truncate}}
