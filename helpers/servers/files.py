"""The cell magic `%%server_file name.py`, which keeps a cell's text as a file for a server.

Unlike code in a string, such a cell is highlighted as Python.
"""

import sys
from pathlib import Path

from helpers.language import _
from modelsaw.run import notebook_kernel

_files: dict[str, str] = {}


def keep_file(name: str, text: str) -> None:
    name = name.strip()
    if Path(name).name != name or not name.endswith(".py"):
        raise ValueError(_("Give the file a plain name, as in %%server_file agent.py"))
    compile(text, name, "exec")  # Report a syntax error in the cell, and not in the server's log.
    _files[name] = text


def server_files() -> dict[str, str]:
    """Turn on `%%server_file`. The dict holds each such cell's text, by its file's name."""
    if notebook_kernel():
        shell = sys.modules["IPython"].get_ipython()
        shell.register_magic_function(keep_file, "cell", "server_file")
    return _files
