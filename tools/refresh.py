"""`refresh`: generate `zh`, run both editions on the stand-in, and store what they print."""

import argparse
from pathlib import Path

from helpers.commands.handouts.pages import read
from helpers.exercises.checker import STARTERS, fingerprint
from helpers.places import LANGUAGES, LESSONS, CommandError, lessons
from tools import translate
from tools.notebooks import execute, failures, store, stored_form

OFFLINE = {
    "COURSE_MODEL": "offline",
    "COURSE_LANG": "en",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
}


def refresh(path: Path) -> None:
    print(f"Running {path.relative_to(LESSONS).as_posix()}")
    notebook = execute(path, OFFLINE)
    if failed := failures(notebook):
        raise CommandError("\n  ".join([f"{path.name} failed, and was left as it was:", *failed]))
    store(path, stored_form(notebook))


def starters() -> bytes:
    """What lets `check` tell an exercise that has not been touched."""
    cells = (
        cell for folder in LANGUAGES.values() for p in lessons(folder) for cell in read(p).cells
    )
    given = {fingerprint(c.source) for c in cells if "exercise" in c.metadata.get("tags", [])}
    return "".join(f"{each}\n" for each in sorted(given)).encode()


def chosen(numbers: list[str]) -> list[Path]:
    """The lessons with these numbers, or all of them."""
    by_number = {path.name[:2]: path for path in lessons()}
    for number in numbers:
        if number.zfill(2) not in by_number:
            raise CommandError(f"{LESSONS} has no lesson {number}. Try {', '.join(by_number)}.")
    return [by_number[number.zfill(2)] for number in numbers] or lessons()


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="refresh", description=__doc__)
    parser.add_argument("lesson", nargs="*", help="a lesson's number, such as 03 (default: all)")
    english = chosen(parser.parse_args(arguments).lesson)
    translate.run([], home)
    store(STARTERS, starters())
    for path in english:
        refresh(path)
        refresh(LANGUAGES["zh"] / path.name)
    return translate.run([], home)
