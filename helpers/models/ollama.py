"""Settings for Ollama, so that the model really receives every message that `watch()` shows."""

import json
import os
from typing import Any

import httpx

# In tokens. On a small machine Ollama's own window is 4,096, and an empty deep agent takes 2,500.
SMALLEST_WINDOW = 16_384


def refuse_to_truncate(request: httpx.Request) -> httpx.Request:
    """Make Ollama return an error, instead of silently dropping old messages that do not fit.

    Its client has no such option, so this function is passed as httpx's `auth` hook, which can
    rewrite a request.
    """
    if not request.url.path.endswith("/api/chat"):
        return request
    body = {**json.loads(request.content), "truncate": False, "shift": False}
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return httpx.Request(
        "POST", request.url, json=body, headers=headers, extensions=request.extensions
    )


def options() -> dict[str, Any]:
    return {
        "num_ctx": os.getenv("OLLAMA_CONTEXT_LENGTH"),
        "client_kwargs": {"auth": refuse_to_truncate},
    }


def window_to_ask_for(client: Any, model: str) -> int | None:
    """Ollama's own context window for a model, raised if it is too small for the lessons.

    Ollama chooses the window by the machine's video memory, and shows it only for a loaded model.
    None means that the model does not run on that server, so its window is left alone.
    """
    window = _loaded_window(client, model)
    if window is None:  # A request with no prompt only loads the model.
        client.generate(model)
        window = _loaded_window(client, model)
    return None if window is None else max(window, SMALLEST_WINDOW)


def _loaded_window(client: Any, model: str) -> int | None:
    names = model.lower(), f"{model.lower()}:latest"
    for loaded in client.ps().models:
        if loaded.name.lower() in names:
            return loaded.context_length or 0
    return None
