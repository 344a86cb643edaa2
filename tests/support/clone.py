"""A second copy of the course, so that a test never touches anybody's own lessons."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES = ["course.py", "conftest.py", "pyproject.toml", "requirements.txt", "README.md"]
FILES += ["LICENSE", "requirements-dev.txt", "requirements-site.txt"]
NOT_COPIED = shutil.ignore_patterns(".*", "__pyc*", "*.egg-info", "tests")


def copy_course(target):
    target.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        shutil.copy(ROOT / name, target)
    # The bytecode is copied too, so that the copy need not compile it again.
    for name in ["helpers", "modelsaw", "tools", "notebooks", "translations", "docs"]:
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns(".*"))
    return target.resolve()


def borrowing_environment(home, *paths):
    """A new environment that sees these paths and this one's libraries, but not its `helpers`."""
    venv.create(home, symlinks=os.name != "nt")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    borrowed = [*map(str, paths), sysconfig.get_path("purelib")]
    (packages / "borrowed.pth").write_text(f"import sys; sys.path += {borrowed!a}\n")
    return Path(sysconfig.get_path("scripts", "venv", {"base": str(home)}))


def installed_course(target):
    """A copy whose .venv borrows this environment's packages, in place of a slow install."""
    course = copy_course(target)
    home = course / ".venv"
    borrowing_environment(home, course, course / "modelsaw" / "src")
    (home / "course-created").write_bytes(os.fsencode(course))
    pins = hashlib.sha256((course / "requirements.txt").read_bytes()).hexdigest()
    (home / "course-installed").write_text(pins)
    return course


def environment(course, **more):
    """Jupyter's own files come from this environment, and its per-user files from the copy."""
    share = Path(sys.prefix, "share", "jupyter")
    return {
        **os.environ,
        "JUPYTERLAB_DIR": str(share / "lab"),
        "JUPYTER_PATH": str(share),
        "JUPYTER_CONFIG_PATH": str(Path(sys.prefix, "etc", "jupyter")),
        "JUPYTER_CONFIG_DIR": str(course / ".user" / "config"),
        "JUPYTER_DATA_DIR": str(course / ".user" / "data"),
        "PYTHONUTF8": "1",
        **more,
    }


def course_py(course, *arguments, **env):
    return subprocess.run(
        [sys.executable, "course.py", *arguments],
        cwd=course,
        env=environment(course, **env),
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
