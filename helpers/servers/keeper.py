"""Runs a server until this process's stdin closes, then ends the server and removes its folder.

The notebook's kernel holds the other end of stdin, and the operating system closes it when the
kernel ends. So no server is left running, even if the kernel is killed.
"""

import contextlib
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil


def main(folder: Path, command: list[str]) -> None:
    # A kernel that shuts down sends SIGTERM to its children. Exit normally, so that the clean-up
    # below runs.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with (folder / "server.log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT
        )

    def note_its_end() -> None:
        server.wait()
        with contextlib.suppress(OSError):
            (folder / "ended").touch()

    waiting = threading.Thread(target=note_its_end)
    waiting.start()
    try:
        sys.stdin.read()
    finally:
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        waiting.join()
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
