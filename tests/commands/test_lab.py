import pytest

from helpers.commands import main
from helpers.commands.lab import RECORD, copy_lessons


@pytest.fixture
def folders(tmp_path):
    source, mine = tmp_path / "course", tmp_path / "mine"
    (source / "figures").mkdir(parents=True)
    for name in "a.ipynb", "b.ipynb", "figures/c.svg", ".hidden":
        (source / name).write_text("first")
    assert copy_lessons(source, mine) == []
    assert (mine / "figures" / "c.svg").exists() and not (mine / ".hidden").exists()
    return source, mine


def test_an_edit_is_kept_and_a_deleted_lesson_comes_back(folders):
    source, mine = folders
    (mine / "a.ipynb").write_text("mine")
    (mine / "b.ipynb").unlink()
    assert copy_lessons(source, mine) == ["Restored b.ipynb."]
    assert [(mine / name).read_text() for name in ("a.ipynb", "b.ipynb")] == ["mine", "first"]


def test_a_newer_lesson_replaces_only_an_untouched_one(folders):
    source, mine = folders
    (mine / "a.ipynb").write_text("mine")
    for name in "a.ipynb", "b.ipynb":
        (source / name).write_text("second")
    kept, updated = copy_lessons(source, mine)
    assert "Kept your a.ipynb, but the course has a newer one" in kept
    assert updated == "Updated b.ipynb."
    assert [(mine / name).read_text() for name in ("a.ipynb", "b.ipynb")] == ["mine", "second"]
    assert copy_lessons(source, mine) == [kept]


@pytest.mark.parametrize("damage", [b"", b"[1]", b"\xff", b"null"])
def test_a_damaged_record_costs_no_edit(folders, damage):
    source, mine = folders
    (mine / "a.ipynb").write_text("mine")
    (mine / RECORD).write_bytes(damage)
    copy_lessons(source, mine)
    assert (mine / "a.ipynb").read_text() == "mine"


def test_a_folder_that_cannot_be_made_is_named(tmp_path, capsys):
    (tmp_path / "my-lessons").write_text("a file")
    assert main(["lab"], tmp_path) == 1
    assert f"Could not copy the lessons to {tmp_path / 'my-lessons'}" in capsys.readouterr().err
