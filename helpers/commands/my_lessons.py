"""Keeps a learner's `my-lessons` up to date, and never overwrites a file that they have changed."""

import hashlib
import itertools
import json
from importlib.util import find_spec
from pathlib import Path

import nbformat

from helpers.commands.copies import files_to_give, hide_answers, language_of
from helpers.commands.lesson_files import read
from helpers.language import _
from helpers.places import LESSON_NAME, CommandError, write_whole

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


def fresh_copy(name: str, path: Path) -> bytes:
    if not LESSON_NAME.fullmatch(path.name):
        return path.read_bytes()
    notebook = read(path)
    can_run = path.stem != "11_agent_server" or find_spec("langgraph_api") is not None
    hide_answers(notebook, language_of(name), can_run)
    return (nbformat.writes(notebook) + "\n").encode()


def give(name: str, data: bytes, folder: Path, given: dict[str, str]) -> str | None:
    """Bring one of the learner's files up to date, and say so if they should know."""
    ours, theirs, last = digest(data), digest_of(folder / name), given.get(name)
    if theirs == ours:
        return None
    if theirs in (None, last):
        write_whole(folder / name, data)
        text = _("Updated {name}.") if theirs else _("Restored {name}.")
        return text.format(name=name) if last else None
    if last == ours:
        return None
    if last:
        text = _(
            "Kept your {name}. The course has a newer version, "
            "which is now beside yours as {beside}."
        )
    else:
        text = _("Kept your {name}. The course's version differs, and is in {beside}.")
    return text.format(name=name, beside=put_beside(folder, Path(name), data, given))


def copy_lessons(source: Path, folder: Path) -> list[str]:
    """Copy missing lessons and update unedited ones. Return the messages to show the learner."""
    folder.mkdir(exist_ok=True)
    given, news, failures = read_record(folder), [], []
    has_record = bool(given)
    for name, path in files_to_give(source).items():
        try:
            data = fresh_copy(name, path)
            if message := give(name, data, folder, given):
                news.append(message)
            given[name] = digest(data)
        except (OSError, CommandError) as error:
            failures.append(
                _("{name} could not be updated: {error}").format(name=name, error=error)
            )
    if news and not has_record:
        reason = _(
            "{record} is missing or damaged, so the course cannot tell which files you have "
            "edited. It has kept every file that differs from its own, and made a new record."
        )
        news.insert(0, reason.format(record=RECORD))
    if given != read_record(folder):
        write_whole(folder / RECORD, json.dumps(given, indent=1).encode())
    return news + failures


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
