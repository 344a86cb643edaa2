"""The library alone, installed as its README says, in a project with a `helpers.py` of its own."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.support.clone import ROOT, borrowing_environment

LIBRARY = ROOT / "helpers" / "modelsaw"
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps"]
# The environment borrows the course's packages, so those that langchain does not bring are barred.
BARRED = """
import sys
sys.modules.update(dict.fromkeys(["deepagents", "IPython", "ipywidgets", "dotenv", "openai"]))
"""


def test_it_needs_langchain_alone_and_has_the_courses_licence():
    project = tomllib.loads((LIBRARY / "pyproject.toml").read_text("utf-8"))["project"]
    assert [re.match(r"[\w-]+", name)[0] for name in project["dependencies"]] == ["langchain"]
    assert (LIBRARY / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("route", ["git", "wheel"])
def test_the_readmes_test_passes_in_another_project(tmp_path, route):
    clone, project = tmp_path / "clone", tmp_path / "project"
    shutil.copytree(LIBRARY, clone / "helpers/modelsaw", ignore=shutil.ignore_patterns("__pyc*"))
    python = shutil.which("python", path=borrowing_environment(project / "env"))

    def run(*command, cwd=clone):
        subprocess.run(command, cwd=cwd, check=True)

    if route == "git":
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]:
            run("git", *step)
        source = f"git+{clone.as_uri()}#subdirectory=helpers/modelsaw"
    else:
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "./helpers/modelsaw")
        (source,) = clone.glob("*.whl")
        shipped = set(zipfile.ZipFile(source).namelist())
        assert {"modelsaw/py.typed", "modelsaw-0.1.0.dist-info/licenses/LICENSE"} <= shipped
        assert all(name.startswith("modelsaw") for name in shipped)
    run(python, "-m", "pip", "install", *OFFLINE, source)

    examples = re.findall(r"```python\n(.*?)```", (LIBRARY / "README.md").read_text("utf-8"), re.S)
    (project / "helpers.py").write_text("MINE = True")
    (project / "conftest.py").write_text(f"{BARRED}import helpers\nassert helpers.MINE")
    (project / "test_agent.py").write_text("\n".join(examples), "utf-8")
    run(python, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_agent.py", cwd=project)
