#!/usr/bin/env python3
"""Install the course into .venv if need be, then run one of its commands.

    python3 course.py          open the lessons in JupyterLab
    python3 course.py --help   list the other commands

This file uses the standard library only, and syntax that an old Python 3 can still read.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
REQUIREMENTS = ROOT / "requirements.txt"
WHEELHOUSE = ROOT / "wheelhouse"
# Each mark is filled in after its step has succeeded, so a step that was cut short is done again.
# The first also says whose .venv this is: without it, nothing is removed.
CREATED = VENV / "course-created"
INSTALLED = VENV / "course-installed"


def marked(mark: Path, text: str) -> bool:
    return mark.is_file() and mark.read_bytes() == os.fsencode(text)


def running_in_venv() -> bool:
    return Path(sys.prefix).resolve() == VENV.resolve()


def pins() -> str:
    return hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()


def is_someone_elses() -> bool:
    return not CREATED.exists() and (VENV.is_file() or any(VENV.glob("*")))


def is_sound() -> bool:
    # An environment holds absolute paths, so a course that was moved needs a new one.
    return PYTHON.exists() and (is_someone_elses() or marked(CREATED, str(ROOT)))


def create_environment() -> None:
    print("Creating .venv, the course's own Python environment ...", flush=True)
    if not running_in_venv():
        shutil.rmtree(str(VENV), ignore_errors=True)
    VENV.mkdir(exist_ok=True)
    CREATED.write_bytes(b"")
    made = subprocess.run(
        [getattr(sys, "_base_executable", sys.executable), "-m", "venv", str(VENV)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if made.returncode == 0:
        return
    said = made.stdout.decode(errors="replace").strip()
    if "ensurepip" in said or "No module named" in said:
        sys.exit(
            "This Python has no working venv module. On Debian or Ubuntu, run\n"
            "    sudo apt install python{}.{}-venv\n"
            "Elsewhere, install Python from python.org. Then run this command again.".format(
                *sys.version_info[:2]
            )
        )
    sys.exit(
        "Could not create {}:\n{}\n"
        "Check that you can write to this folder, then run this command again.".format(VENV, said)
    )


def install_packages() -> None:
    print("Installing the course's packages. This takes a few minutes, once.", flush=True)
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check"]
    advice = "Check your network connection and free disk space"
    if WHEELHOUSE.is_dir():
        print("Using the wheelhouse folder, and no network.", flush=True)
        command += ["--no-index", "--find-links", WHEELHOUSE.name]
        advice = (
            "The wheelhouse folder may be for another system or Python version. "
            "Replace it, or delete it to install from the network"
        )
    if subprocess.call(command + ["-r", REQUIREMENTS.name], cwd=str(ROOT)):
        sys.exit(
            "\nThe install did not finish; pip's reason is above.\n"
            "{}, then run this command again. Your work is untouched.".format(advice)
        )


def prepare() -> None:
    if is_sound() and marked(INSTALLED, pins()):
        return
    if is_someone_elses() and not running_in_venv():
        sys.exit(
            "{} was not made by course.py, so it is left as it is.\n"
            "Move it away, and run this command again. Or, to install the course's packages "
            "into it, run\n    {} course.py".format(VENV, PYTHON.relative_to(ROOT))
        )
    if not is_sound():
        create_environment()
        INSTALLED.unlink(missing_ok=True)
        CREATED.write_bytes(os.fsencode(str(ROOT)))
    INSTALLED.write_bytes(b"")
    install_packages()
    INSTALLED.write_bytes(os.fsencode(pins()))


def main() -> None:
    if sys.version_info < (3, 11):
        sys.exit(
            "The course needs Python 3.11 or later, and this is Python {}.{}.\n"
            "Install a newer one from python.org, then run this command with it.".format(
                *sys.version_info[:2]
            )
        )
    arguments = sys.argv[1:]
    wants_help = arguments[:1] == ["help"] or "-h" in arguments or "--help" in arguments
    try:
        if wants_help and not (is_sound() and marked(INSTALLED, pins())):
            from helpers.commands import main as run  # It needs no package to list the commands.

            sys.exit(run(["--help"], ROOT))
        prepare()
    except KeyboardInterrupt:
        sys.exit("\nThe install was stopped. Run this command again to finish it.")
    except OSError as error:
        sys.exit("Could not set up the course: {}\nMend that, then try again.".format(error))
    # -P: a folder named helpers in the working directory must not stand in for the course's.
    command = [str(PYTHON), "-P", "-m", "helpers.commands"] + arguments
    if os.name != "nt":
        os.execv(command[0], command)
    # Windows has no exec. Ctrl+C reaches the child as well, which decides what it means.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
