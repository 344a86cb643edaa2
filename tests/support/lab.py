"""The real JupyterLab, started by course.py and used through its own controls."""

import json
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.clone import environment

PATIENCE = 120_000


@contextmanager
def jupyterlab(course, *options, command=(sys.executable, "course.py"), env=None):
    """Yield the server's description: its url, token and so on."""
    runtime, log = course / ".user" / "data" / "runtime", course / "lab.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "lab", "--no-browser", "--ip=127.0.0.1", *options],
            cwd=course,
            env=env or environment(course),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    info = None
    try:
        for _ in range(600):
            assert server.poll() is None, log.read_text(errors="replace")
            if "is running at" in log.read_text(errors="replace"):
                break
            time.sleep(0.2)
        info = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        yield info
    finally:
        try:
            stop = f"{info['url']}api/shutdown?token={info['token']}"
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(stop, b"")
            server.wait(30)
        except Exception:
            server.kill()


def open_lesson(page, server, name):
    page.goto(f"{server['url']}lab/tree/{name}?token={server['token']}&reset")
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=PATIENCE)


def menu(page, title, item):
    page.get_by_role("menuitem", name=title, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def run_all(page):
    menu(page, "Run", "Run All Cells")
    expect(page.locator(".jp-OutputArea .widget-button").first).to_be_attached(timeout=PATIENCE)
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0, timeout=PATIENCE)


def click(page, button):
    page.locator(".jp-OutputArea").get_by_role("button", name=button, exact=True).click()


def answer(page):
    return page.locator(".widget-html .form-now .run-answer")
