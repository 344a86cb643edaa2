"""The benchmark of the site's start, against a JupyterLite that has only its kernel."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, sync_playwright

from helpers.commands.browser import find_browser
from helpers.places import CommandError, write_whole
from tools import site
from tools.bench.timing import Ratio, interleaved
from tools.site import downloads, lessons, lite, packages
from tools.site.visit import NOTEBOOK, PATIENCE, serving

# As an eager learner does: run each cell, without waiting for Python, until one has a result.
RUN_TO_FIRST_RESULT = f"""async () => {{
    const panel = {NOTEBOOK};
    for (const cell of panel.content.widgets) {{
        await jupyterapp.commands.execute("notebook:run-cell-and-select-next");
        if (cell.model.outputs?.length) return cell.model.outputs.get(0).type;
    }}
}}"""


def build_bare(out: Path, work: Path) -> None:
    downloads.unpack_pyodide(downloads.pyodide_package(), work / "pyodide")
    kernel = packages.kernel(downloads.wheels(work / "pyodide"))
    packages.write(kernel, work / "pyodide")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1")])
    notebook.metadata.kernelspec = lessons.KERNEL
    write_whole(work / "contents" / "sum.ipynb", nbformat.writes(notebook).encode())
    lite.build(work / "contents", out)
    lite.configure(out, work / "pyodide", sorted(kernel), "pyodide.mjs")


def first_result(browser: Browser, address: str) -> float:
    """Seconds, in a browser that has nothing in its cache."""
    with browser.new_context() as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(address)
        has_a_kernel = f"{NOTEBOOK}?.sessionContext?.session?.kernel"
        page.wait_for_function(f"!!{has_a_kernel}", timeout=PATIENCE, polling=100)
        if page.evaluate(RUN_TO_FIRST_RESULT) not in ("stream", "execute_result", "display_data"):
            raise CommandError(f"{address} gave no result.")
        return time.perf_counter() - start


def first_page(browser: Browser, address: str) -> float:
    """Seconds until the book's first page has loaded and is drawn, with nothing in the cache."""
    with browser.new_context() as context:
        page, start = context.new_page(), time.perf_counter()
        page.goto(address)
        page.locator("article h1").wait_for()
        return time.perf_counter() - start


def starting() -> Iterator[Ratio]:
    if not (program := find_browser()):
        raise CommandError("The site's benchmark needs Chromium, Chrome or Edge. Install one.")
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary)
        with redirect_stdout(StringIO()):
            site.build(folder / "course")
        build_bare(folder / "bare", folder / "work")
        with serving(folder) as served:
            browser = playwright.chromium.launch(executable_path=program)
            root = f"http://127.0.0.1:{served.port}"
            book = partial(first_page, browser, f"{root}/course/")
            lesson = partial(first_result, browser, f"{root}/course/lab/?path=00_start_here.ipynb")
            bare = partial(first_result, browser, f"{root}/bare/lab/?path=sum.ipynb")
            megabytes = []
            for visit in book, lesson:
                served.sizes.clear()
                visit()
                megabytes.append(sum(served.sizes) / 1e6)
            read, run, against = interleaved(3, book, lesson, bare, warm_up=0)
    yield Ratio("The book: its first page", read, against, 0.1, "s ")
    yield Ratio("The book: fetched by then", megabytes[0], 1, 1, "MB")
    yield Ratio("A lesson on the site: its first result", run, against, 1.8, "s ")
    yield Ratio("A lesson on the site: fetched by then", megabytes[1], 40, 1, "MB")
