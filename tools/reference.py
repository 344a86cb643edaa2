"""The reference pages, which take from the lessons what those already hold.

A mark such as `<!-- from 06 guarded_refund -->` comes before each such piece. Before a block of
Python it names a function of that lesson, and before a table it names a cell.
"""

import re
from pathlib import Path

from helpers.commands.lesson_files import chosen, read
from helpers.places import LESSONS, CommandError

PAGES = ["how-to", "errors", "glossary"]
MARK = r"<!-- from (?P<lesson>\d\d) (?P<name>\w+) -->\n"
IMPORTS = r"(?:from .*\n|import .*\n|\n)*"  # These are the page's own.
CODE = re.compile(rf"(?P<kept>{MARK}```python\n{IMPORTS})[^`]*")
TABLE = re.compile(rf"(?P<kept>{MARK})(?:\|.*\n)+")


def page_of(name: str, language: str) -> Path:
    docs = LESSONS.parent / "docs"
    return (docs if language == "en" else docs / language) / f"{name}.md"


def brought_up_to_date(page: Path, language: str) -> bytes:
    def copy(mark: re.Match[str], pattern: str, sources: list[str]) -> str:
        for source in sources:
            if found := re.search(pattern, source + "\n", re.M):
                return mark["kept"] + found[0]
        raise CommandError(f"{page}: lesson {mark['lesson']} has no {mark['name']}. Mend the mark.")

    def function(mark: re.Match[str]) -> str:
        cells = read(chosen([mark["lesson"]], language)[0]).cells
        definition = rf"^(@.*\n)*(async )?def {mark['name']}\(.*\n( .*\n)+"
        return copy(mark, definition, [cell.source for cell in cells if cell.cell_type == "code"])

    def table(mark: re.Match[str]) -> str:
        cells = read(chosen([mark["lesson"]], language)[0]).cells
        return copy(mark, r"(^\|.*\n)+", [cell.source for cell in cells if cell.id == mark["name"]])

    return TABLE.sub(table, CODE.sub(function, page.read_text("utf-8"))).encode()


def reference_pages() -> dict[Path, bytes]:
    """Each page as it should be."""
    pages = {page_of(name, language): language for name in PAGES for language in ("en", "zh")}
    return {page: brought_up_to_date(page, language) for page, language in pages.items()}
