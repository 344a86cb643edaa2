import gc
import os
import socket
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from helpers import set_language
from helpers.servers.server import stop_all
from tests.support.clone import installed_course
from tests.support.server import serve

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Each full garbage collection would otherwise walk through every imported module.
    gc.set_threshold(50_000)  # Building an agent makes so many objects that collections add up.


@pytest.fixture(autouse=True)
def in_english():
    set_language("en")


@pytest.fixture
def course(tmp_path):
    return installed_course(tmp_path / "my course 课程")


@pytest.fixture
def server():
    with serve() as running:
        yield running


@pytest.fixture(scope="session")
def closed_port():
    """A port of our own at which nothing answers."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


@pytest.fixture
def env_file(tmp_path, monkeypatch, closed_port):
    """An empty `.env` in the working directory, and nothing in the environment to outrank it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COURSE_MODEL")
    for name in "COURSE_TIMEOUT", "COURSE_MAX_REQUESTS":
        monkeypatch.delenv(name, raising=False)
    # No .env above the temporary folder counts, and DeepSeek's own address is never a default.
    within = lambda start: [f for f in (start, *start.parents) if f.is_relative_to(tmp_path)]  # noqa: E731
    monkeypatch.setattr("helpers.models.envfile.folders", within)
    monkeypatch.setattr("helpers.models.deepseek.ADDRESS", f"http://127.0.0.1:{closed_port}/v1")
    (tmp_path / ".env").touch()
    return tmp_path / ".env"


@pytest.fixture
def shell(closed_port):
    """Sets these proxy variables and no others. Nothing answers at the proxy's address."""

    def set_up(variables):
        for name in list(os.environ):
            if name.lower().endswith("_proxy"):
                del os.environ[name]
        for name, value in variables.items():
            os.environ[name] = value.format(proxy=f"127.0.0.1:{closed_port}")

    with patch.dict(os.environ):
        yield set_up
        stop_all()
