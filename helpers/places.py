"""Where the course's files are, and what every command needs in order to use them."""

import os
import re
import sys
import uuid
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# The root of the git clone. It is None in an installed package, which has the lessons inside it.
CHECKOUT = None if (PACKAGE / "lessons").is_dir() else PACKAGE.parent
LESSONS = CHECKOUT / "notebooks" if CHECKOUT else PACKAGE / "lessons"
LANGUAGES = {"en": LESSONS, "zh": LESSONS / "zh"}
ASSETS = PACKAGE / "commands" / "assets"
LESSON_NAME = re.compile(r"[0-9]{2}[a-z]?_.*\.ipynb")
# The course's own lessons. Any other was added by an instructor, whatever its number is.
OUR_LESSONS = (
    "00_start_here",
    "01_what_context_is",
    "02_prompt_only",
    "03_tool_read",
    "04_subagent_propagation",
    "05_context_state_store",
    "06_permissions",
    "07_one_call_long",
    "08_debugging_clinic",
    "09_support_desk",
    "10_web_server",
    "11_agent_server",
    "12_mcp",
    "13_files_and_retrieval",
    "14_secrets",
    "15_two_users",
    "16_choosing_the_model",
    "17_your_own_graph",
)


class CommandError(Exception):
    """A problem that is shown as its message alone, with no traceback."""


def lessons(folder: Path = LESSONS) -> list[Path]:
    """The lessons in order. A number may end in a letter: `09b_travel.ipynb` follows lesson 09."""
    named = (path for path in folder.glob("*.ipynb") if LESSON_NAME.fullmatch(path.name))
    return sorted(named, key=lambda path: path.name.split("_"))


def jupyter_environment() -> dict[str, str]:
    """Variables that make Jupyter use this environment's `python3` kernel, and not another one."""
    paths = [str(Path(sys.prefix, "share", "jupyter")), os.environ.get("JUPYTER_PATH")]
    return {"JUPYTER_PATH": os.pathsep.join(filter(None, paths))}


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that it is never left half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A unique name, in case two processes write at once.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
