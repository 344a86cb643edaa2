"""`lab`: give the learner a copy of the lessons, and open it in JupyterLab."""

import argparse
import hashlib
import itertools
import json
import os
from pathlib import Path

from helpers.language import _, get_language, set_language
from helpers.places import (
    ASSETS,
    CHECKOUT,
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


def digest_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.exists() else None


def read_record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}  # With no record, every file that differs is treated as edited.


def copy_lessons(source: Path, folder: Path) -> list[str]:
    """Copy missing lessons and update unedited ones. Return the messages to show the learner."""
    given, news = read_record(folder), []
    has_record = bool(given)
    for path in sorted(source.rglob("*")):
        relative = path.relative_to(source)
        if path.is_dir() or any(part.startswith((".", "__")) for part in relative.parts):
            continue
        name, data, target = relative.as_posix(), path.read_bytes(), folder / relative
        ours, theirs = digest(data), digest_of(target)
        if theirs in (None, given.get(name), ours):
            if theirs != ours:
                write_whole(target, data)
                if name in given:
                    text = _("Updated {name}.") if theirs else _("Restored {name}.")
                    news.append(text.format(name=name))
        elif given.get(name) != ours:
            beside = put_beside(folder, relative, data, given)
            if name in given:
                text = _(
                    "Kept your {name}. The course has a newer version, "
                    "which is now beside yours as {beside}."
                )
            else:
                text = _("Kept your {name}. The course's version differs, and is in {beside}.")
            news.append(text.format(name=name, beside=beside))
        given[name] = ours
    if news and not has_record:
        reason = _(
            "{record} is missing or damaged, so the course cannot tell which files you have "
            "edited. It has kept every file that differs from its own, and made a new record."
        )
        news.insert(0, reason.format(record=RECORD))
    if given != read_record(folder):
        write_whole(folder / RECORD, json.dumps(given, indent=1).encode())
    return news


def put_beside(folder: Path, relative: Path, data: bytes, given: dict[str, str]) -> str:
    """Write the course's version as NAME.latest, or NAME.latest2 if the learner edited that."""
    for number in itertools.count(1):
        ending = f".latest{number if number > 1 else ''}{relative.suffix}"
        name = relative.with_suffix(ending).as_posix()
        if digest_of(folder / name) in (None, given.get(name), digest(data)):
            break
    write_whole(folder / name, data)
    given[name] = digest(data)
    return name


def lessons_folder(home: Path) -> Path:
    """The learner's `my-lessons` folder. If `home` is already inside one, that one is used."""
    inside = (folder for folder in (home, *home.parents) if folder.name == "my-lessons")
    return next((f for f in inside if lessons(f) and home != CHECKOUT), home / "my-lessons")


def run(arguments: list[str], home: Path) -> int:
    others = _(
        "Any other option is passed to JupyterLab. For example, --port=9000 chooses the port, and "
        "--no-browser prints the address without opening a browser."
    )
    parser = argparse.ArgumentParser(prog="lab", allow_abbrev=False, epilog=others)
    parser.add_argument(
        "--lang", choices=LANGUAGES, default=get_language(), help=_("which edition to open")
    )
    options, for_jupyter = parser.parse_known_args(arguments)
    set_language(options.lang)
    folder = lessons_folder(home)
    try:
        news = copy_lessons(LESSONS, folder)
    except OSError as error:
        if not lessons(folder):
            message = _(
                "Could not copy the lessons to {folder}: {error}\n"
                "Check that it is a folder you can write to. Nothing of yours was changed."
            )
            raise CommandError(message.format(folder=folder, error=error)) from None
        message = _("The lessons open as they are, since they could not be updated: {error}")
        news = [message.format(error=error)]
    print(*news, _("Your lessons are in {folder}").format(folder=folder), sep="\n")
    print(_("If no browser opens, use the address below. To stop, press Ctrl+C twice."))
    os.chdir(folder)
    os.environ.update(jupyter_environment())
    os.environ.pop("COURSE_LANG", None)  # Each lesson sets its own language.

    from jupyterlab.labapp import LabApp

    from helpers.commands.lab_server import ServerApp

    first = lessons(LANGUAGES[options.lang])[0].relative_to(LESSONS)
    defaults = {
        "--ServerApp.root_dir": str(folder),  # The learner's own Jupyter settings may name another.
        "--LabApp.default_url": f"/lab/tree/{first.as_posix()}",
        # The overrides.json there wraps long lines, and turns off JupyterLab's news, which would
        # use the network.
        "--LabApp.app_settings_dir": str(ASSETS / "zh" if options.lang == "zh" else ASSETS),
        "--ServerApp.contents_manager_class": "helpers.commands.stored_forms.StoredForms",
        "--ServerApp.allow_root": "True",  # In a container, root may be the only user.
    }
    given = {option.partition("=")[0] for option in for_jupyter}
    if "--notebook-dir" in given:  # Another name for the same option.
        given.add("--ServerApp.root_dir")
    ours = [f"{name}={value}" for name, value in defaults.items() if name not in given]
    LabApp.serverapp_class = ServerApp
    LabApp.launch_instance(argv=[*ours, *for_jupyter])
    return 0
