"""The benchmark of a playground's click, timed inside a real browser."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from nbformat import v4
from playwright.sync_api import Page, sync_playwright

from helpers.commands.browser import find_browser
from helpers.places import CHECKOUT, CommandError, write_whole
from tools.bench.agents import invoke, tool_agent
from tools.bench.timing import Ratio, interleaved, timed
from tools.jupyterlab import open_lesson, run_all, serving
from tools.notebooks import stored_form

CELLS = [
    """from ipywidgets import Button, Label, VBox
button, label = Button(description="Plain"), Label("0")
button.on_click(lambda _: setattr(label, "value", str(int(label.value) + 1)))
VBox([button, label])""",
    """from helpers import playground
from tools.bench.agents import QUESTION, Caller, tool_agent
playground(tool_agent(), Caller(), QUESTION)""",
]
# The wait for the next frame adds anything up to 17 ms to a sample, which is half of what is
# measured. So the median needs many samples to settle.
ROUNDS = 150
# From the click until the result has changed and the next frame has been drawn.
STOPWATCH = """(button, result) => new Promise(done => {
    const start = performance.now();
    const stop = () => setTimeout(() => done(performance.now() - start));
    new MutationObserver((_, self) => { self.disconnect(); requestAnimationFrame(stop); })
        .observe(document.querySelector(result), {childList: true, subtree: true});
    button.click();
})"""


def press(page: Page, name: str, result: str) -> float:
    page.wait_for_timeout(500)  # Any sooner, and it would count as half of a double click.
    button = page.locator(".jp-OutputArea").get_by_role("button", name=name, exact=True)
    return float(button.evaluate(STOPWATCH, result))


def click() -> Iterator[Ratio]:
    browser = find_browser()
    if not browser:
        raise CommandError("The click benchmark needs Chromium, Chrome or Edge. Install one.")
    notebook = v4.new_notebook(cells=[v4.new_code_cell(source) for source in CELLS])
    command = [sys.executable, "-c", "import helpers.commands as c; c.main()", "lab"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        write_whole(Path(folder, "my-lessons", "click.ipynb"), stored_form(notebook))
        config = str(Path(folder, "config"))
        env = {**os.environ, "JUPYTER_CONFIG_DIR": config, "PYTHONPATH": str(CHECKOUT)}
        with serving(command, Path(folder), env) as server, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=browser).new_page()
            page.set_viewport_size({"width": 1400, "height": 1200})
            open_lesson(page, server, "click.ipynb")
            run_all(page)
            bare = timed(partial(invoke, tool_agent()))

            def settled_invoke() -> float:
                page.wait_for_timeout(500)
                return bare()

            form, plain, alone = interleaved(
                ROUNDS,
                partial(press, page, "Run", ".widget-vbox > .widget-html"),
                partial(press, page, "Plain", ".widget-vbox > .widget-label"),
                settled_invoke,
                warm_up=3,
            )
    yield Ratio("Playground click to result", form, plain + alone, 1.5)
