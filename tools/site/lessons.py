"""The lessons as the site serves them: the same notebooks, with a note where it helps."""

import hashlib
from pathlib import Path

import nbformat

from helpers.commands.lesson_files import read
from helpers.language import N_, _, get_language, set_language
from helpers.places import LANGUAGES, LESSONS, lessons, write_whole

KERNEL = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
# On a code cell, this tag says that the lesson cannot run in a browser. On prose, it marks a
# passage about the local install, which the site leaves out.
LOCAL = "needs-install"

NEEDS_INSTALL = N_(
    "> **You can read this lesson here, but running it needs the local install.** It starts a "
    "server, and a browser cannot do that. The outputs below are from a run on a computer. To "
    "install the course, get a copy of it and run `python3 course.py`."
)
IN_A_BROWSER = N_(
    "### You are running this in a browser\n\n"
    "Only recorded replies and the stand-in answer here. Never type an API key into this page. To "
    "use a live model, get a copy of the course and run `python3 course.py` on your own "
    "computer.\n\n"
    "Your edits are saved in this browser, and are sent nowhere. Clearing the browser's data for "
    "this site removes them, and so does closing a private window. **Download** gives you a file "
    "to keep, and **Reset** gives you the original lesson again.\n\n"
    "LangChain, LangGraph and deepagents are the real ones. A browser lacks three things that they "
    "use, so each has a small substitute:\n\n"
    "| Missing | In its place |\n|:--|:--|\n"
    "| Threads | Work that is handed to a thread pool runs at once, so tools that are called "
    "together run one after the other |\n"
    "| `ormsgpack`, which writes checkpoints | The same format, written in pure Python |\n"
    "| `meteorjson`, which LangGraph imports | An empty module, because no lesson here uses it |"
)


def runs_in_a_browser(notebook: nbformat.NotebookNode) -> bool:
    return not any(cell.cell_type == "code" and _is_local(cell) for cell in notebook.cells)


def _is_local(cell: nbformat.NotebookNode) -> bool:
    return LOCAL in cell.metadata.get("tags", [])


def for_the_site(path: Path, is_first: bool) -> bytes:
    notebook = read(path)
    if not runs_in_a_browser(notebook):
        notebook.cells.insert(0, _note(_(NEEDS_INSTALL)))
    local = [cell for cell in notebook.cells if cell.cell_type == "markdown" and _is_local(cell)]
    if is_first and local:
        notebook.cells.insert(notebook.cells.index(local[0]), _note(_(IN_A_BROWSER)))
    notebook.cells = [cell for cell in notebook.cells if cell not in local]
    notebook.metadata.kernelspec = KERNEL
    # A learner's edited copy keeps this, so the page can tell that the site has a newer lesson.
    sources = "\0".join(cell.source for cell in notebook.cells)
    notebook.metadata.course_version = hashlib.sha256(sources.encode()).hexdigest()[:12]
    return nbformat.writes(notebook).encode()


def _note(text: str) -> nbformat.NotebookNode:
    return nbformat.v4.new_markdown_cell(text, id="site-note")


def write(folder: Path) -> None:
    before = get_language()
    for language, edition in LANGUAGES.items():
        set_language(language)
        for number, path in enumerate(lessons(edition)):
            write_whole(folder / path.relative_to(LESSONS), for_the_site(path, number == 0))
    set_language(before)
    for path in LESSONS.glob("**/figures/*.svg"):  # JupyterLite can draw only a Latin-1 file.
        text = path.read_text("utf-8")
        write_whole(folder / path.relative_to(LESSONS), text.encode("ascii", "xmlcharrefreplace"))
    for path in LESSONS.glob("scripts/*.py"):
        write_whole(folder / path.relative_to(LESSONS), path.read_bytes())
