"""Choosing lessons by their numbers, and reading one."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from helpers.language import _
from helpers.places import LANGUAGES, OUR_LESSONS, CommandError, lessons


def number_of(path: Path) -> str:
    """A lesson's number, such as "03" or "09b"."""
    return path.name.partition("_")[0]


def is_added(path: Path) -> bool:
    """Whether an instructor added this lesson."""
    return path.stem not in OUR_LESSONS


def chosen(numbers: list[str], language: str = "en") -> list[Path]:
    """The lessons with these numbers, or all of them, in the course's order.

    An instructor's lesson may share its number with one of ours, and that number then means both.
    """
    known = dict.fromkeys(map(number_of, lessons()))
    wanted = set()
    for typed in numbers:
        number = typed if typed in known else f"0{typed}"
        if number not in known:
            message = _("There is no lesson {number}. The lessons are {numbers}.")
            raise CommandError(message.format(number=typed, numbers=" ".join(known)))
        wanted.add(number)
    found = []
    for path in lessons():
        if number_of(path) in wanted or not numbers:
            translated = LANGUAGES[language] / path.name
            found.append(translated if translated.exists() else path)
    return found


def read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
        nbformat.validate(notebook)
    except Exception as error:  # nbformat raises a different kind for each sort of damage.
        reason = (str(error) or type(error).__name__).splitlines()[0][:120]
        raise CommandError(
            _(
                "{path} cannot be read as a notebook: {reason}\nRestore it with `git restore`, "
                "or install the course again."
            ).format(path=path, reason=reason)
        ) from None
    return notebook
