"""Running and storing a notebook."""

import os
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from helpers.commands.lesson_files import read
from helpers.models.settings import TRACING
from helpers.places import LESSONS, jupyter_environment, write_whole

NO_TRACING = dict.fromkeys(TRACING, "false")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def execute(path: Path, environment: dict[str, str]) -> NotebookNode:
    """Run every cell in a fresh kernel. A cell's error is left in its outputs."""
    os.environ.update(jupyter_environment())
    client = NotebookClient(
        read(path),
        kernel_name="python3",
        allow_errors=True,
        coalesce_streams=True,
        record_timing=False,
        store_widget_state=False,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
        resources={"metadata": {"path": str(path.parent)}},
    )
    return client.execute(env={**os.environ, **environment})


def failures(notebook: NotebookNode) -> list[str]:
    return [
        f"cell {cell.id}: {output.ename}: {output.evalue}{failing_line(cell, output)}"
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.output_type == "error"
    ]


def failing_line(cell: NotebookNode, error: NotebookNode) -> str:
    """IPython's traceback begins at the cell that was run. A few errors have no traceback."""
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
    found = re.search(rf"Cell In\[{cell.execution_count}\], line (\d+)", uncoloured)
    if not found:
        return ""
    lines = cell.source.lstrip("\n").splitlines()  # IPython does not count blank lines at the top.
    return f"\n    line {found[1]}: {lines[int(found[1]) - 1].strip()}"


def stored_form(notebook: NotebookNode) -> bytes:
    """The notebook without what differs from one run, or one machine, to the next."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        if "outputs" in cell:  # A slow experiment's progress line leaves an empty output behind.
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
        for output in cell.get("outputs", []):
            # A widget dies with its kernel. The form's static HTML is what is stored.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return (nbformat.writes(notebook) + "\n").encode()


def store(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        write_whole(path, data)
        print(f"  updated {path.relative_to(LESSONS.parent).as_posix()}")
