"""The command line. Each command is a module of the same name, with a `run(arguments, home)`."""

import argparse
import difflib
import importlib
import io
import signal
import subprocess
import sys
from pathlib import Path

from helpers.language import N_, _, set_language
from helpers.places import CHECKOUT, LANGUAGES, CommandError

COMMANDS = {
    "lab": N_(
        "open your copy of the lessons in JupyterLab (the default); takes JupyterLab's options"
    ),
    "doctor": N_("check the install and the model settings"),
    "handouts": N_("write handouts to print, as HTML and PDF"),
    "progress": N_("show which exercises have passed, in your lessons or in learners' folders"),
}
MAINTAINERS = {
    "test": N_(
        "run the quick tests, or all with --all; takes pytest's options, or --live for a real model"
    ),
    "refresh": N_("run the notebooks and store their outputs; generate the Chinese edition"),
    "record": N_("run the notebooks on a real model, and keep its replies for those with no key"),
    "translate": N_("generate the Chinese edition, and run nothing"),
    "site": N_("build the course as a book, whose lessons run in a browser"),
    "bench": N_("measure what the helpers cost"),
}
# The texts that argparse adds to a command's help. Python has no translation of them, so they are
# marked here, and translated in the course's catalogue.
ARGPARSE_WORDS = (
    N_("usage: "),
    N_("positional arguments"),
    N_("options"),
    N_("show this help message and exit"),
)


def apply_language(arguments: list[str]) -> list[str]:
    """Apply `--lang` first, so that the help is translated too. Return the other arguments."""
    # Make argparse translate its own texts with the course's catalogue.
    argparse._ = _  # type: ignore[attr-defined]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", nargs="?")
    options, others = parser.parse_known_args(arguments)
    if options.lang in LANGUAGES:  # The command reports any other value as an error.
        set_language(options.lang)
    return others


def main(arguments: list[str] | None = None, home: Path | None = None) -> int:
    """Run a command. `home` is the folder that holds `my-lessons`, by default the current one."""
    arguments = sys.argv[1:] if arguments is None else arguments
    program = "python3 course.py" if home else "context-course"
    commands = COMMANDS | (MAINTAINERS if CHECKOUT else {})
    if apply_language(arguments)[:1] in (["-h"], ["--help"], ["help"]):
        print(_("Usage: {program} [command]").format(program=program) + "\n")
        print("\n".join(f"  {name:<9} {_(about)}" for name, about in commands.items()))
        return 0
    name, *rest = arguments if arguments and arguments[0][:1] != "-" else ["lab", *arguments]
    if name in COMMANDS:
        return run_module(f"helpers.commands.{name}", rest, home or Path.cwd())
    if name in commands:
        # A maintainer's command runs in a separate process, so that this package never imports
        # `tools`.
        with subprocess.Popen([sys.executable, "-m", "tools", name, *rest], cwd=CHECKOUT) as child:
            # The child gets Ctrl+C too, and handles it.
            signal.signal(signal.SIGINT, lambda *_: None)
        return child.returncode
    if name in MAINTAINERS:
        print(
            _("`{name}` needs a clone of the course: python3 course.py {name}").format(name=name),
            file=sys.stderr,
        )
        return 1
    near = "".join(
        _(" Did you mean `{n}`?").format(n=n) for n in difflib.get_close_matches(name, commands, 1)
    )
    print(
        _("There is no command `{name}`.{near} See `{program} --help`.").format(
            name=name, near=near, program=program
        ),
        file=sys.stderr,
    )
    return 1


def run_module(module: str, arguments: list[str], home: Path) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A path may have characters that the terminal cannot encode.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return importlib.import_module(module).run(arguments, home)
    except CommandError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\n" + _("Stopped."), file=sys.stderr)
        return 130
