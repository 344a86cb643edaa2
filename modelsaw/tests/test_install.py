"""The library alone, installed as its README says, in a project with a `helpers.py` of its own."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.support.clone import NOT_COPIED, ROOT, borrowing_environment

LIBRARY = ROOT / "modelsaw"
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps"]
# The environment borrows the course's packages, so those that langchain does not bring are barred.
BARRED = """
import sys
sys.modules.update(dict.fromkeys(["deepagents", "IPython", "ipywidgets", "dotenv", "openai"]))
"""


def test_it_needs_only_what_langchain_brings_and_has_the_courses_licence():
    project = tomllib.loads((LIBRARY / "pyproject.toml").read_text("utf-8"))["project"]
    assert [re.match(r"[\w-]+", name)[0] for name in project["dependencies"]] == [
        "langchain",
        "langgraph",
    ]
    assert (LIBRARY / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("route", ["git", "wheel"])
def test_the_documented_tests_pass_in_another_project(tmp_path, route):
    clone, project = tmp_path / "clone", tmp_path / "project"
    shutil.copytree(LIBRARY, clone / "modelsaw", ignore=NOT_COPIED)
    python = shutil.which("python", path=borrowing_environment(project / "env"))

    def run(*command, cwd=clone):
        subprocess.run(command, cwd=cwd, check=True)

    if route == "git":
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]:
            run("git", *step)
        source = f"git+{clone.as_uri()}#subdirectory=modelsaw"
    else:
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "./modelsaw")
        (source,) = clone.glob("*.whl")
        shipped = set(zipfile.ZipFile(source).namelist())
        assert {"modelsaw/py.typed", "modelsaw-0.3.0.dist-info/licenses/LICENSE"} <= shipped
        assert all(name.startswith("modelsaw") for name in shipped)
    run(python, "-m", "pip", "install", *OFFLINE, source)

    (project / "helpers.py").write_text("MINE = True")
    (project / "conftest.py").write_text(f"{BARRED}import helpers\nassert helpers.MINE")
    pages = LIBRARY / "README.md", ROOT / "docs" / "watch.md", ROOT / "docs" / "experiments.md"
    text = "".join(page.read_text("utf-8") for page in pages)
    examples = re.findall(r"```python\n(.*?)```", text, re.S)
    (project / "test_agent.py").write_text("\n".join(examples), "utf-8")
    run(python, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_agent.py", cwd=project)
