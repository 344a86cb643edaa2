import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A `my-lessons` in format 1, as 5b7f826 made it, with three edits and a file of notes."""
    with zipfile.ZipFile(Path(__file__).with_name("my-lessons-1.zip")) as archive:
        archive.extractall(tmp_path / "my-lessons")
    return tmp_path / "my-lessons"
