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
    await jupyterapp.commands.execute("notebook:clear-all-cell-outputs");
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


def starting() -> Iterator[Ratio]:
    if not (program := find_browser()):
        raise CommandError("The site's benchmark needs Chromium, Chrome or Edge. Install one.")
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder = Path(temporary)
        with redirect_stdout(StringIO()):
            site.build(folder / "course")
        build_bare(folder / "bare", folder / "work")
        with serving(folder) as served:
            visit = partial(first_result, playwright.chromium.launch(executable_path=program))
            course = partial(visit, f"http://127.0.0.1:{served.port}/course/")
            bare = partial(visit, f"http://127.0.0.1:{served.port}/bare/lab/?path=sum.ipynb")
            course()
            megabytes = sum(served.sizes) / 1e6
            measured, against = interleaved(3, course, bare, warm_up=0)
    yield Ratio("The site: from the link to the first result", measured, against, 1.8, "s ")
    yield Ratio("The site: fetched by then", megabytes, 40, 1, "MB")
