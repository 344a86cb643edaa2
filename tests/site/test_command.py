"""`site`, as far as it can be tested with no build."""

import io
import json
import mimetypes
import socket
import tarfile
from http.client import HTTPConnection

import nbformat
import pytest

from helpers.places import LANGUAGES, LESSONS, CommandError, lessons
from tools import site
from tools.site import downloads
from tools.site.serve import Server

SERVE = ["--serve", "--host", "127.0.0.1", "--port"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    site.lessons.write(folder)
    return folder


@pytest.mark.parametrize("edition", LANGUAGES)
def test_the_site_has_each_lessons_code_and_outputs_only_where_it_cannot_run(served, edition):
    for path in lessons(LANGUAGES[edition]):
        ours, theirs = (nbformat.read(p, 4) for p in (path, served / path.relative_to(LESSONS)))
        code = [[cell for cell in nb.cells if cell.cell_type == "code"] for nb in (ours, theirs)]
        assert [cell.source for cell in code[0]] == [cell.source for cell in code[1]]
        says_so = "python3 course.py" in theirs.cells[0].source
        assert code[0] == code[1] if says_so else not any(cell.outputs for cell in code[1])
        assert says_so == (path.name[:2] in ("10", "11", "12")), path


@pytest.mark.parametrize("first", ["00_start_here.ipynb", "zh/00_start_here.ipynb"])
def test_the_first_lesson_names_the_substitutes_and_asks_for_no_key(served, first):
    text = (served / first).read_text("utf-8")
    assert "ormsgpack" in text and "meteorjson" in text
    assert "DEEPSEEK_API_KEY" not in text and "api_keys" not in text
    assert "**Reset**" in text or "**重置**" in text


def test_serve_gives_a_script_its_type_whatever_the_system_says(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(mimetypes.types_map, ".mjs", "text/plain")  # As some Windows machines do.
    (tmp_path / site.MARK).touch()
    (tmp_path / "loader.mjs").write_text("// Ours.")

    def serve_a_class(server):
        # They all connect before the server has accepted one.
        waiting = [HTTPConnection(*server.server_address, timeout=5) for _ in range(40)]
        for connection in waiting:
            connection.request("GET", "/loader.mjs")
        for connection in waiting:
            server.handle_request()
            reply = connection.getresponse()
            assert reply.read() == b"// Ours." and "javascript" in reply.headers["Content-Type"]
            connection.close()

    monkeypatch.setattr(Server, "serve_forever", serve_a_class)
    assert site.run([*SERVE, "0", "--out", str(tmp_path)], tmp_path) == 0
    assert "Give the learners http://127.0.0.1:" in capsys.readouterr().out


def test_a_port_that_is_taken_is_named(tmp_path):
    (tmp_path / site.MARK).touch()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        port = str(ours.getsockname()[1])
        with pytest.raises(CommandError, match=f"port {port}.*another --port"):
            site.run([*SERVE, port, "--out", str(tmp_path)], tmp_path)


def test_a_folder_that_is_not_a_site_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("Mine.")
    with pytest.raises(CommandError, match="left as it is"):
        site.run(["--out", str(tmp_path)], tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine."]


def another_pyodide(path):
    with tarfile.open(path, "w:gz") as archive:
        for name in ["package.json", downloads.LOCK, *downloads.RUNTIME]:
            data, entry = (
                json.dumps({"version": "0.1"}).encode(),
                tarfile.TarInfo(f"package/{name}"),
            )
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: None, "Could not read"),
        (lambda path: path.write_text("<html>Sign in</html>"), "Could not read"),
        (another_pyodide, "holds Pyodide 0.1"),
    ],
)
def test_a_wrong_pyodide_file_is_named_and_the_earlier_site_stays(tmp_path, make, said):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / site.MARK).write_text("Earlier.")
    make(tmp_path / "pyodide.tgz")
    with pytest.raises(CommandError, match=f"(?s){said}.*--pyodide FILE"):
        site.run(["--pyodide", str(tmp_path / "pyodide.tgz")], tmp_path)
    assert (tmp_path / "site" / site.MARK).read_text() == "Earlier."
    assert not list(tmp_path.glob(".site-*"))


def test_with_no_npm_it_says_which_file_to_get(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "CACHE", tmp_path / "empty")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CommandError, match=r"npm, and there is none. Get pyodide-[\d.]+tgz"):
        site.run([], tmp_path)
