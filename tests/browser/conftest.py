import json

import pytest

from tests.support.clone import installed_course
from tests.support.lab import jupyterlab


@pytest.fixture(scope="module")
def shared_course(tmp_path_factory):
    """A course whose user also has a broken `python3` kernel, left by another environment."""
    course = installed_course(tmp_path_factory.mktemp("lab") / "my course 课程")
    stale = course / ".user" / "data" / "kernels" / "python3"
    stale.mkdir(parents=True)
    spec = {"argv": ["no-such-python"], "display_name": "Stale", "language": "python"}
    (stale / "kernel.json").write_text(json.dumps(spec))
    return course


@pytest.fixture(scope="module")
def lab(shared_course, browser_path):
    """One JupyterLab for a file's tests. Each test opens notebooks that no other one runs."""
    with jupyterlab(shared_course) as server:
        yield server
