"""The command line. Each command is the module of its name, with a `run(arguments, home)`."""

import difflib
import importlib
import io
import sys
from pathlib import Path

from helpers.commands.places import CHECKOUT, CommandError

COMMANDS = {
    "lab": "open your copy of the lessons in JupyterLab (the default); takes JupyterLab's options",
    "doctor": "check the install and the model settings",
    "handouts": "write handouts to print, as HTML and PDF",
}
MAINTAINERS = {
    "test": "run every test on the stand-in; takes pytest's options, or --live for a real model",
    "refresh": "run the notebooks and store their outputs; generate the Chinese edition",
    "bench": "measure what the helpers cost",
}


def main(arguments: list[str] | None = None, home: Path | None = None) -> int:
    """Run a command. `home` is the folder that holds `my-lessons`: by default, this one."""
    arguments = sys.argv[1:] if arguments is None else arguments
    program = "python3 course.py" if home else "context-course"
    commands = COMMANDS | (MAINTAINERS if CHECKOUT else {})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A path may not fit the terminal's encoding.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    if arguments[:1] in (["-h"], ["--help"], ["help"]):
        print(f"Usage: {program} [command]\n")
        print("\n".join(f"  {name:<9} {about}" for name, about in commands.items()))
        return 0
    name, *rest = arguments if arguments and arguments[0][:1] != "-" else ["lab", *arguments]
    try:
        if name in MAINTAINERS and not CHECKOUT:
            raise CommandError(f"`{name}` needs a clone of the course: python3 course.py {name}")
        if name not in commands:
            near = "".join(
                f" Did you mean `{n}`?" for n in difflib.get_close_matches(name, commands, 1)
            )
            raise CommandError(f"There is no command `{name}`.{near} See `{program} --help`.")
        return importlib.import_module(f"helpers.commands.{name}").run(rest, home or Path.cwd())
    except CommandError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        return 130
