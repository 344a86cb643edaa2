from pathlib import Path

import httpx
import pytest

from helpers.commands import main
from helpers.commands.lesson_files import read
from helpers.commands.my_lessons import RECORD, copy_lessons
from helpers.places import LESSONS, write_whole
from tests.support.clone import environment
from tests.support.lab import jupyterlab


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
    assert "Kept your a.ipynb" in kept and "beside yours as a.latest.ipynb" in kept
    assert updated == "Updated b.ipynb."
    assert [(mine / name).read_text() for name in ("a.ipynb", "b.ipynb")] == ["mine", "second"]
    assert (mine / "a.latest.ipynb").read_text() == "second" and copy_lessons(source, mine) == []

    (mine / "a.latest.ipynb").write_text("mine too")
    (source / "a.ipynb").write_text("third")
    assert "a.latest2.ipynb" in copy_lessons(source, mine)[0]
    texts = [path.read_text() for path in sorted(mine.glob("a.*"))]
    assert texts == ["mine", "mine too", "third"]


@pytest.mark.parametrize("damage", [b"", b"[1]", b"\xff", b"null"])
def test_a_damaged_record_costs_no_edit(folders, damage):
    source, mine = folders
    (mine / "a.ipynb").write_text("mine")
    (mine / RECORD).write_bytes(damage)
    reason, kept = copy_lessons(source, mine)
    assert reason.startswith(f"{RECORD} is missing or damaged") and "a.latest.ipynb" in kept
    assert "newer" not in kept and copy_lessons(source, mine) == []
    assert (mine / "a.ipynb").read_text() == "mine"


def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_updated(folders):
    source, mine = folders
    (mine / "a.ipynb").unlink()
    (mine / "a.ipynb").mkdir()
    (source / "b.ipynb").write_text("second")
    updated, failed = copy_lessons(source, mine)
    assert updated == "Updated b.ipynb." and failed.startswith("a.ipynb could not be updated")


@pytest.mark.parametrize("has_agent_server", [True, False])
def test_a_fresh_lesson_shows_no_answer(tmp_path, monkeypatch, has_agent_server):
    found = object() if has_agent_server else None
    monkeypatch.setattr("helpers.commands.my_lessons.find_spec", lambda name: found)
    assert copy_lessons(LESSONS, tmp_path) == []
    copies = {path.relative_to(tmp_path): read(path) for path in tmp_path.rglob("*.ipynb")}
    with_outputs = {n.name[:2] for n in copies if any(c.get("outputs") for c in copies[n].cells)}
    assert with_outputs == (set() if has_agent_server else {"11"})
    for folder, summary in (".", "Answer"), ("zh", "答案"):
        by_id = {cell.id: cell for cell in copies[Path(folder, "02_prompt_only.ipynb")].cells}
        assert by_id["after-1"].source.startswith(f"<details><summary>{summary}</summary>")


def test_what_an_instructor_added_is_in_the_chinese_edition_too(folders):
    source, mine = folders
    (source / "zh").mkdir()
    (source / "zh" / "a.ipynb").write_text("中文", "utf-8")
    copy_lessons(source, mine)
    texts = [(mine / "zh" / n).read_text("utf-8") for n in ("a.ipynb", "b.ipynb", "figures/c.svg")]
    assert texts == ["中文", "first", "first"]


def test_two_starts_can_write_one_file_at_once(tmp_path, monkeypatch):
    target, replace = tmp_path / "a.ipynb", Path.replace

    def after_another_writer(partial, path):
        monkeypatch.setattr(Path, "replace", replace)
        write_whole(target, b"second")
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", after_another_writer)
    write_whole(target, b"first")
    assert list(tmp_path.iterdir()) == [target] and target.read_bytes() == b"first"


@pytest.mark.thorough
def test_lesson_00_opens_whatever_folder_the_users_jupyter_settings_name(course, tmp_path):
    settings = Path(environment(course)["JUPYTER_CONFIG_DIR"])
    settings.mkdir(parents=True)
    for file, names in {
        "jupyter_server_config.py": ["ServerApp.root_dir", "ServerApp.notebook_dir"],
        "jupyter_lab_config.py": ["ServerApp.root_dir", "FileContentsManager.root_dir"],
        "jupyter_notebook_config.py": ["NotebookApp.notebook_dir"],
    }.items():
        (settings / file).write_text("".join(f"c.{name} = {str(tmp_path)!a}\n" for name in names))
    with jupyterlab(course) as server:
        url = f"{server['url']}api/contents/00_start_here.ipynb?content=0&token={server['token']}"
        assert httpx.get(url, trust_env=False).status_code == 200


def test_a_folder_that_cannot_be_made_is_named(tmp_path, capsys):
    (tmp_path / "my-lessons").write_text("a file")
    assert main(["lab"], tmp_path) == 1
    assert f"Could not copy the lessons to {tmp_path / 'my-lessons'}" in capsys.readouterr().err


@pytest.fixture
def opened(monkeypatch, tmp_path):
    folders = []
    monkeypatch.chdir(tmp_path)  # `lab` changes these two, and monkeypatch changes them back.
    monkeypatch.setenv("JUPYTER_PATH", "")
    launch = "jupyterlab.labapp.LabApp.launch_instance"
    monkeypatch.setattr(launch, lambda argv: folders.append(Path.cwd()))
    return folders


def test_started_from_inside_it_opens_the_same_lessons(tmp_path, opened):
    mine = tmp_path / "my-lessons"
    assert [main(["lab"], home) for home in (tmp_path, mine, mine / "zh")] == [0, 0, 0]
    assert opened == [mine.resolve()] * 3 and not list(mine.rglob("my-lessons"))


def test_a_read_only_folder_still_opens(tmp_path, opened, monkeypatch, capsys):
    def refuse(path, data):  # File modes do not stop root, who may be running the tests.
        raise PermissionError(path)

    main(["lab"], tmp_path)
    (tmp_path / "my-lessons" / "02_prompt_only.ipynb").unlink()
    monkeypatch.setattr("helpers.commands.my_lessons.write_whole", refuse)
    assert main(["lab"], tmp_path) == 0 and len(opened) == 2
    assert "could not be updated" in capsys.readouterr().out
