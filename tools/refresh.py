"""`refresh`: run the lessons with no key, and store what they print. It generates `zh` too."""

import argparse
import sys
import tempfile
from pathlib import Path

from nbclient.exceptions import DeadKernelError

from helpers.commands.lesson_files import chosen, is_added, read
from helpers.exercises.checker import STARTERS, fingerprint
from helpers.models.journal import replies_in
from helpers.places import LANGUAGES, LESSONS, CommandError, lessons
from tools import translate
from tools.notebooks import NO_TRACING, execute, failures, store, stored_form

TEMPLATE = LESSONS.parent / "template"
NO_KEY = {"COURSE_MODEL": "recorded", "COURSE_LANG": "en", **NO_TRACING}


def refresh(path: Path) -> list[str]:
    """Run a lesson and store its outputs. If it fails, store nothing and return the reasons."""
    name = path.relative_to(LESSONS.parent).as_posix()
    print(f"Running {name}")
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder, "journal")
        journal.touch()
        try:
            notebook = execute(path, {**NO_KEY, "COURSE_JOURNAL": str(journal)})
            failed = failures(notebook)
        except DeadKernelError:
            failed = ["Its kernel died."]
        replies = replies_in(journal)
    if missing := replies.count(None):
        print(f"  Requests that the stand-in answered: {missing} of {len(replies)}")
    if failed:
        return ["\n  ".join([f"{name} failed, and was left as it was:", *failed])]
    store(path, stored_form(notebook))
    return []


def starters() -> dict[Path, bytes]:
    """The files that let `check` tell an exercise which has not been touched."""
    found: dict[Path, set[str]] = {}
    for folder in *LANGUAGES.values(), TEMPLATE:
        for path in lessons(folder):
            file = folder / STARTERS.name if is_added(path) else STARTERS
            cells = [c for c in read(path).cells if "exercise" in c.metadata.get("tags", [])]
            found.setdefault(file, set()).update(fingerprint(cell.source) for cell in cells)
    return {
        file: "".join(f"{each}\n" for each in sorted(given)).encode()
        for file, given in found.items()
    }


def untranslated(home: Path) -> str:
    """Generate the Chinese edition. If that cannot be done yet, return what it lacks."""
    try:
        translate.run([], home)
    except CommandError as lacking:
        return str(lacking)
    return ""


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="refresh", description=__doc__)
    parser.add_argument("lesson", nargs="*", help="a lesson's number, such as 03 (default: all)")
    numbers = parser.parse_args(arguments).lesson
    english = chosen(numbers) if numbers else [*chosen([]), *lessons(TEMPLATE)]
    lacking = untranslated(home)
    for file, data in starters().items():
        store(file, data)
    failed = []
    for path in english:
        failed += refresh(path)
        if is_added(path):
            print("  It is not one of the course's own lessons, so it is not translated.")
        elif not lacking:
            failed += refresh(LANGUAGES["zh"] / path.name)
    if lacking:
        print(f"\nOnly the English was run. {lacking}")
    for report in failed:
        print(f"\n{report}", file=sys.stderr)
    return 1 if failed else 0
