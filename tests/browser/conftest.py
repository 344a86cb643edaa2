import json
import os

import pytest
from playwright.sync_api import sync_playwright

from helpers.commands.browser import find_browser
from tests.support.clone import installed_course
from tests.support.lab import jupyterlab


@pytest.fixture(scope="session")
def browser_path():
    path = find_browser()
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Chromium, Chrome or Edge found.")
    return path


@pytest.fixture(scope="package")
def browser(browser_path):
    """One Chromium for this folder's tests. It reaches only loopback, which is also `*.test`.

    It cannot last for the session: while Playwright runs, `asyncio.run` fails in this thread.
    """
    rules = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        # Without these two, Chromium imitates a graphics card on the processor, which is slow.
        no_gpu = ["--disable-gpu", "--disable-software-rasterizer"]
        yield playwright.chromium.launch(
            executable_path=browser_path, args=[rules, "--no-proxy-server", *no_gpu]
        )


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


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
