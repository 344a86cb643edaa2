"""What a learner gets to work on, in `my-lessons` or on the site."""

from pathlib import Path

from nbformat import NotebookNode

from helpers.commands.answers import has_tag
from helpers.language import _, speaking


def files_to_give(source: Path) -> dict[str, Path]:
    """Each file that a learner gets, by its name in their folder.

    What an instructor added is not translated, so the Chinese edition gets it as it is.
    """
    files = {}
    for path in sorted(source.rglob("*")):
        relative = path.relative_to(source)
        if path.is_file() and not any(part.startswith((".", "__")) for part in relative.parts):
            files[relative.as_posix()] = path
    if (source / "zh").is_dir():
        for name, path in list(files.items()):
            if not name.startswith(("zh/", "scripts/")):
                files.setdefault(f"zh/{name}", path)
    return files


def language_of(name: str) -> str:
    return "zh" if name.startswith("zh/") else "en"


def hide_answers(notebook: NotebookNode, language: str, can_run: bool) -> None:
    """Fold the prose that answers a prediction, and clear the outputs of a lesson that can run."""
    with speaking(language):
        summary = _("Answer")
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and has_tag(cell, "answer"):
            cell.source = f"<details><summary>{summary}</summary>\n\n{cell.source}\n\n</details>"
        elif cell.cell_type == "code" and can_run:
            cell.outputs, cell.execution_count = [], None
