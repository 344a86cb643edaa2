"""The wheel, installed outside the checkout. Its libraries are borrowed, to need no network."""

import shutil
import subprocess
import sys
import zipfile

from tests.support.clone import borrowing_environment, copy_course, environment
from tests.support.lab import answer, jupyterlab
from tools.jupyterlab import open_lesson, run_all


def test_the_installed_command_opens_the_lessons_and_prints(tmp_path, page):
    source, home = copy_course(tmp_path / "source"), tmp_path / "my work 课程"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "."], cwd=source, check=True)
    wheel = shutil.move(next(source.glob("*.whl")), tmp_path)
    shipped = {name.removeprefix("helpers/lessons/") for name in zipfile.ZipFile(wheel).namelist()}
    for folder, base in [
        (source / "notebooks", source / "notebooks"),
        (source / "helpers", source),
        (source / "modelsaw/src/modelsaw", source / "modelsaw/src"),
    ]:
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert {p.relative_to(base).as_posix() for p in files if p.suffix != ".pyc"} <= shipped
    assert any(name.endswith("licenses/LICENSE") for name in shipped)
    assert not any(name.startswith("tools/") for name in shipped)
    shutil.rmtree(source)

    scripts = borrowing_environment(home / "env")
    python = shutil.which("python", path=scripts)
    subprocess.run([python, *pip[1:], "install", *offline, "--ignore-installed", wheel], check=True)
    command = [shutil.which("context-course", path=scripts)]
    with jupyterlab(home, command=command) as server:
        open_lesson(page, server, "00_start_here.ipynb")
        run_all(page)
        assert "Oslo" in answer(page).inner_text()
        assert "SmolLM3-3B, recorded" in page.locator(".widget-html .form-now").inner_text()
        page.goto("about:blank")

    def run(*arguments):
        return subprocess.run(
            [*command, *arguments], cwd=home, env=environment(home), capture_output=True
        )

    assert run("handouts", "--html-only").returncode == 0
    assert "@page" in (home / "handouts" / "part-1-learner.html").read_text("utf-8")
    assert b"needs a clone of the course" in run("refresh").stderr
