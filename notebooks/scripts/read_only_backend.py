"""A deep agent's backend for files that many users share, such as a handbook. See lesson 13.

Whoever can write to shared memory or skills can put instructions into everybody's prompt. A rule in
`permissions=` is not enough to stop that: the pattern `/handbook/**` skips any name that begins
with a dot. So give that folder a backend that has no way to write:

    backend = CompositeBackend(
        StoreBackend(namespace=own_files),
        {"/handbook/": ReadOnly(namespace=lambda runtime: ("handbook",))},
    )

The model is told that a write was refused, and the run goes on. Your own code can still fill the
handbook, by writing to the store.
"""

from collections.abc import Callable
from typing import Any

from deepagents.backends import StoreBackend
from deepagents.backends.protocol import BackendProtocol, EditResult, WriteResult

REFUSED = "permission denied: this folder is read-only"


class ReadOnly(BackendProtocol):
    def __init__(self, namespace: Callable[[Any], tuple[str, ...]]) -> None:
        files = StoreBackend(namespace=namespace)
        for name in "ls", "glob", "grep", "read", "download_files":  # Only the methods that read.
            setattr(self, name, getattr(files, name))

    def write(self, *args: Any, **kwargs: Any) -> WriteResult:
        return WriteResult(error=REFUSED)

    def edit(self, *args: Any, **kwargs: Any) -> EditResult:
        return EditResult(error=REFUSED)
