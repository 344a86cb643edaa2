"""LangChain's Agent Server, `langgraph dev`, as a child process in a temporary folder."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import httpx

from helpers.language import _, get_language
from helpers.servers.server import (
    HOST,
    QUIET,
    Server,
    ServerError,
    listening,
    make_way,
    wait_until_up,
)
from modelsaw.run import notebook_kernel

KEEPER = Path(__file__).with_name("keeper.py")


def serve_agent(files: Mapping[str, str], name: str = "agent") -> Server:
    """Run `langgraph dev` on these files, given as {name: text}. One must be langgraph.json."""
    if importlib.util.find_spec("langgraph_api") is None:
        message = _(
            "This lesson needs LangChain's Agent Server, which is not installed. The README says "
            "which systems and Pythons it is available for. If yours is one of them, run\n"
            '    "{python}" -m pip install "langgraph-cli[inmem]" "langgraph-api>=0.16.7"\n'
            "It is under the Elastic License 2.0. Without it, you can still read this lesson's "
            "stored outputs, and run every other lesson."
        )
        raise ServerError(message.format(python=sys.executable))
    if "langgraph.json" not in files or any(Path(each).name != each for each in files):
        raise ValueError(
            _(
                "serve_agent() takes a dict from plain file names to their text. "
                "One of the files must be langgraph.json."
            )
        )
    make_way(name)
    folder = Path(tempfile.mkdtemp(prefix="agent-server-"))
    for each, text in files.items():
        (folder / each).write_text(text, "utf-8")
    with listening(name) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload"]
    command += ["--host", HOST, "--port", str(port)]
    # Leave out LangSmith's variables, because with a key the server would upload its runs.
    ours = {n: v for n, v in os.environ.items() if not n.startswith(("LANGSMITH_", "LANGCHAIN_"))}
    keeper = subprocess.Popen(
        [sys.executable, "-P", str(KEEPER), str(folder), *command],
        env={
            **ours,
            **QUIET,
            "COURSE_LANG": get_language(),
            "PYTHONUTF8": "1",
            "NO_COLOR": "1",
            "LOG_COLOR": "false",
        },
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # In a process group of its own, so that interrupting a cell does not end the server.
        start_new_session=os.name != "nt",
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    url = f"http://{HOST}:{port}"

    def log() -> str:
        return (folder / "server.log").read_text("utf-8", "replace")

    def is_up() -> bool:
        try:
            return httpx.get(f"{url}/ok", trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False

    def end() -> None:
        keeper.communicate(timeout=60)

    server = Server(url, end, log)
    with _showing(_("Starting the Agent Server, which takes some seconds ...")):
        return wait_until_up(name, server, is_up, lambda: not (folder / "ended").exists())


@contextmanager
def _showing(text: str) -> Iterator[None]:
    """Show a line during the block. A notebook removes it afterwards, so it is never stored."""
    if notebook_kernel() is None:
        print(text, flush=True)
        yield
        return
    line = sys.modules["IPython"].display.display({}, raw=True, display_id=True)
    line.update({"text/plain": text}, raw=True)
    try:
        yield
    finally:
        line.update({}, raw=True)
