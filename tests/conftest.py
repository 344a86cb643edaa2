import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from helpers import set_language
from helpers.commands.browser import find_browser
from tests.support.clone import course_py, installed_course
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


@pytest.fixture(autouse=True)
def in_english():
    set_language("en")


@pytest.fixture
def course(tmp_path):
    return installed_course(tmp_path / "my course 课程")


@pytest.fixture(scope="session")
def browser_path():
    path = find_browser()
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium, Chrome or Edge found.")
    return path


@pytest.fixture(scope="session")
def handouts(tmp_path_factory, browser_path):
    """The folder of handouts, made once, by the real command."""
    course = installed_course(tmp_path_factory.mktemp("print") / "my course 课程")
    for language in "en", "zh":
        done = course_py(course, "handouts", "--lang", language)
        assert done.returncode == 0 and "[1/" in done.stdout, done.stderr
    return course / "handouts"


@pytest.fixture
def page(browser_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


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
