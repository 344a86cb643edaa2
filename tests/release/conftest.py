import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def stored_by(tmp_path):
    """A `my-lessons` as a release made it, with a learner's edits and a file of notes.

    In e7767a5's, lesson 03 was run in JupyterLab and saved with its form. So was 6b1af01's, with
    its first exercise solved.
    """

    def unpack(release):
        with zipfile.ZipFile(Path(__file__).with_name(f"my-lessons-{release}.zip")) as archive:
            archive.extractall(tmp_path / "my-lessons")
        return tmp_path / "my-lessons"

    return unpack
