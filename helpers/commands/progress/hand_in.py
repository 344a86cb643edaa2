"""Finding the files in what a learner handed in: a folder, a zip file or one notebook."""

import zipfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from helpers.exercises.outcomes import LOG
from helpers.language import _

MAX_MEGABYTES = 50  # Of the notebooks in one zip file, once unpacked. The course's are under 2.


def files_in(hand_in: Path, problems: list[str]) -> Iterator[tuple[Path, bytes]]:
    """Each notebook and each log of checks, at any depth."""
    for path in hand_in, *sorted(hand_in.rglob("*")):
        name = str(path.relative_to(hand_in.parent))
        try:
            if _is_wanted(name, ".ipynb", LOG):
                yield path, path.read_bytes()
            elif _is_wanted(name, ".zip"):
                yield from _unpacked(path)
        except Exception as error:  # zipfile raises a different kind for each sort of damage.
            text = _("{path} is left out, since it cannot be read: {error}")
            problems.append(text.format(path=path, error=error))


def _is_wanted(name: str, *endings: str) -> bool:
    """What is hidden is an old checkpoint, a note by the system, or a Python environment."""
    parts = PureWindowsPath(name).parts  # A zip file from Windows may use backslashes.
    is_hidden = any(part.startswith(".") and part not in ("..", LOG) for part in parts)
    return name.endswith(endings) and not is_hidden


def _unpacked(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Nothing is written to the disk."""
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if _is_wanted(each.filename, ".ipynb", LOG)]
        if sum(each.file_size for each in members) > MAX_MEGABYTES * 1_000_000:
            raise ValueError(
                _("Its notebooks are over {size} MB. Unpack it first.").format(size=MAX_MEGABYTES)
            )
        for each in members:
            with archive.open(each) as member:  # The size that it states may be false.
                yield path / each.filename, member.read(each.file_size)
