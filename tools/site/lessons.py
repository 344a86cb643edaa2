"""The lessons as the site serves them: a learner's copies, with a note where it helps."""

import hashlib
from pathlib import Path

import nbformat

from helpers.commands.answers import has_tag
from helpers.commands.copies import files_to_give, hide_answers, language_of
from helpers.commands.lesson_files import read
from helpers.language import N_, _, get_language, speaking
from helpers.places import LESSON_NAME, LESSONS, write_whole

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
    return not any(cell.cell_type == "code" and has_tag(cell, LOCAL) for cell in notebook.cells)


def for_the_site(path: Path) -> bytes:
    notebook = read(path)
    hide_answers(notebook, get_language(), can_run=runs_in_a_browser(notebook))
    if not runs_in_a_browser(notebook):
        notebook.cells.insert(0, _note(_(NEEDS_INSTALL)))
    local = [c for c in notebook.cells if c.cell_type == "markdown" and has_tag(c, LOCAL)]
    if local and path.name.startswith("00_"):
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
    for name, path in files_to_give(LESSONS).items():
        if LESSON_NAME.fullmatch(path.name):
            with speaking(language_of(name)):
                write_whole(folder / name, for_the_site(path))
        elif path.suffix == ".svg":  # JupyterLite can draw only a Latin-1 file.
            write_whole(folder / name, path.read_text("utf-8").encode("ascii", "xmlcharrefreplace"))
        elif name.startswith("scripts/"):
            write_whole(folder / name, path.read_bytes())
