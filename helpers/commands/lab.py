"""`lab`: give the learner a copy of the lessons, and open it in JupyterLab."""

import argparse
import hashlib
import json
import os
from pathlib import Path

from helpers.commands.places import (
    ASSETS,
    LANGUAGES,
    LESSONS,
    CommandError,
    jupyter_environment,
    lessons,
    write_whole,
)

# A JSON object: for each file, the SHA-256 of the version that the course last gave the learner.
RECORD = ".course-files.json"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}  # Without it, every file that differs counts as the learner's.


def copy_lessons(source: Path, folder: Path) -> list[str]:
    """Add what is missing and update what is untouched. Return what the learner should know."""
    given, news = read_record(folder), []
    for path in sorted(source.rglob("*")):
        relative = path.relative_to(source)
        if path.is_dir() or any(part.startswith((".", "__")) for part in relative.parts):
            continue
        name, data, target = relative.as_posix(), path.read_bytes(), folder / relative
        ours = digest(data)
        theirs = digest(target.read_bytes()) if target.exists() else None
        if theirs in (None, given.get(name), ours):
            if theirs != ours:
                write_whole(target, data)
                if name in given:
                    news.append(f"{'Updated' if theirs else 'Restored'} {name}.")
            given[name] = ours
        elif given.get(name) != ours:
            news.append(
                f"Kept your {name}, but the course has a newer one. "
                "To get it, rename or delete yours and run this command again."
            )
    write_whole(folder / RECORD, json.dumps(given, indent=1).encode())
    return news


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(
        prog="lab", allow_abbrev=False, epilog="Any other option is passed to JupyterLab."
    )
    parser.add_argument("--lang", choices=LANGUAGES, default="en", help="which edition to open")
    options, for_jupyter = parser.parse_known_args(arguments)
    folder = home / "my-lessons"
    try:
        news = copy_lessons(LESSONS, folder)
    except OSError as error:
        raise CommandError(
            f"Could not copy the lessons to {folder}: {error}\n"
            "Check that it is a folder you can write to. Nothing of yours was changed."
        ) from None
    print(*news, f"Your lessons are in {folder}", sep="\n")
    print("If no browser opens, use the address below. To stop, press Ctrl+C twice.")
    os.chdir(folder)
    os.environ.update(jupyter_environment())

    from jupyterlab.labapp import LabApp

    first = lessons(LANGUAGES[options.lang])[0].relative_to(LESSONS)
    defaults = {
        "--LabApp.default_url": f"/lab/tree/{first.as_posix()}",
        # Its overrides.json wraps long lines, and turns off the news, which would use the network.
        "--LabApp.app_settings_dir": str(ASSETS),
        "--ServerApp.allow_root": "True",  # In a container there may be no other user.
    }
    given = {option.partition("=")[0] for option in for_jupyter}
    ours = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    LabApp.launch_instance(argv=[*ours, *for_jupyter])
    return 0
