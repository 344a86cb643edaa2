"""Choosing lessons by their numbers, and reading one."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from helpers.language import _
from helpers.places import LANGUAGES, PACKAGE, CommandError, lessons


def number_of(path: Path) -> str:
    """A lesson's number, such as "03" or "09b"."""
    return path.name.partition("_")[0]


def is_added(path: Path) -> bool:
    """Whether an instructor added this lesson. The course's own have their checks in `helpers`."""
    return not (PACKAGE / "exercises" / f"lesson_{number_of(path)}.py").exists()


def chosen(numbers: list[str], language: str = "en") -> list[Path]:
    """The lessons with these numbers, or all of them, in the course's order."""
    by_number: dict[str, Path] = {}
    for path in lessons():
        number = number_of(path)
        if number in by_number:
            message = _("{one} and {other} have the same number. Put a letter after yours: {new}")
            names = {"one": by_number[number].name, "other": path.name}
            raise CommandError(message.format(**names, new=f"{number[:2]}b_name.ipynb"))
        translated = LANGUAGES[language] / path.name
        by_number[number] = translated if translated.exists() else path
    wanted = set()
    for typed in numbers:
        number = typed if typed in by_number else f"0{typed}"
        if number not in by_number:
            message = _("There is no lesson {number}. The lessons are {numbers}.")
            raise CommandError(message.format(number=typed, numbers=" ".join(by_number)))
        wanted.add(number)
    return [path for number, path in by_number.items() if number in wanted or not numbers]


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
