"""The Chinese edition, generated from the English lessons and `translations/zh`.

A lesson's Markdown file holds its Chinese prose. Each passage comes after a mark,
`<!-- cell-id 0123abcd -->`, which names a cell and the hash of the English that was translated.
The code is copied, with its strings and comments from `code.json`. `refresh` runs it for outputs.
A lesson that an instructor has added is left as it was written.
"""

import argparse
import hashlib
import json
import re
from html import escape, unescape
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from helpers.commands.lesson_files import is_added, read
from helpers.places import LESSONS, CommandError, lessons
from tools.catalogues import catalogues
from tools.lesson_words import SET_LANGUAGE, Words
from tools.notebooks import store, stored_form
from tools.reference import reference_pages

MARK = re.compile(r"^<!-- ([\w-]+) ([0-9a-f]{8}) -->\n", re.M)
LABEL = re.compile(r'(<(?:title|text)\b(?![^>]*class="code")[^>]*>)([^<]+)')
SOLUTION = "<summary>Solution</summary>", "<summary>参考答案</summary>"


def fingerprint(cell: NotebookNode) -> str:
    return hashlib.sha256(cell.source.encode()).hexdigest()[:8]


def lesson(english: Path, prose: Path, words: Words, problems: list[str]) -> bytes:
    parts = MARK.split(prose.read_text("utf-8") if prose.exists() else "")[1:]
    passages = {parts[n]: (parts[n + 1], parts[n + 2].strip()) for n in range(0, len(parts), 3)}
    notebook = read(english)
    chinese = english.parent / "zh" / english.name
    stored = {cell.id: cell for cell in read(chinese).cells} if chinese.exists() else {}
    opening = SET_LANGUAGE
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.source, opening = opening + words.code(cell.source), ""
            cell.outputs = stored.get(cell.id, {}).get("outputs", [])
        elif "solution" in cell.metadata.get("tags", []):
            before, solution, after = cell.source.replace(*SOLUTION).split("```")
            cell.source = "```".join([before, words.code(solution), after])
        else:
            made_from, text = passages.pop(cell.id, (None, ""))
            if made_from != fingerprint(cell) or not text:
                what = "has changed in English" if text else "has no translation"
                problems.append(
                    f"{prose.name}: cell {cell.id} {what}. Translate it, "
                    f"under the mark <!-- {cell.id} {fingerprint(cell)} -->"
                )
            cell.source = words.prose(text)
    problems += [f"{prose.name}: cell {id} is not in the English. Delete it." for id in passages]
    return stored_form(notebook)


def figure(english: Path, labels: dict[str, str], problems: list[str]) -> bytes:
    def translated(match: re.Match[str]) -> str:
        label = unescape(match[2])
        if label not in labels:
            problems.append(
                f"figures.json: the label {label!r} of {english.name} has no translation."
            )
        return match[1] + escape(labels.get(label, ""), quote=False)

    return LABEL.sub(translated, english.read_text("utf-8")).encode()


def table(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CommandError(f"{path} cannot be read as JSON: {error}") from None


def chinese_edition(checkout: Path) -> dict[Path, bytes]:
    """Every file of `notebooks/zh` as it should be, or an error that lists what has drifted."""
    english, sources = checkout / "notebooks", checkout / "translations" / "zh"
    labels, words = table(sources / "figures.json"), Words(table(sources / "code.json"))
    problems: list[str] = []
    ours = [path for path in lessons(english) if not is_added(path)]
    files = {
        english / "zh" / path.name: lesson(path, sources / f"{path.stem}.md", words, problems)
        for path in ours
    }
    text = "".join(path.read_text("utf-8") for path in ours)
    for path in sorted(english.glob("figures/*.svg")):
        if f"figures/{path.name}" in text:
            files[english / "zh" / "figures" / path.name] = figure(path, labels, problems)
    problems += [f"code.json: {text!r} has no translation." for text in words.missing]
    problems += [
        f"code.json: {text!r} is in no lesson." for text in words.table.keys() - words.used
    ]
    if problems:
        heading = "notebooks/zh was left as it was, because translations/zh is behind the English:"
        raise CommandError("\n  ".join([heading, *problems]))
    return files


def run(arguments: list[str], home: Path) -> int:
    argparse.ArgumentParser(prog="translate", description=__doc__).parse_args(arguments)
    problems: list[str] = []
    for path, data in catalogues(LESSONS.parent, problems).items():
        store(path, data)
    if problems:
        raise CommandError("\n  ".join(["Fill these in, and run this again:", *problems]))
    for path, data in chinese_edition(LESSONS.parent).items():
        store(path, data)
    for path, data in reference_pages().items():
        store(path, data)
    return 0
