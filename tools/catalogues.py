"""The gettext catalogues of the course and of the library, kept in step with the source."""

import io
import string
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po


def sources(checkout: Path) -> dict[Path, list[Path]]:
    """Each catalogue, with the files whose words it holds."""
    package, library = checkout / "helpers", checkout / "modelsaw/src/modelsaw"
    course = sorted(package.rglob("*.py"))
    course += sorted(checkout.glob("tools/site/*.py"))  # Learners read what the site says.
    return {
        package / "locale/zh/LC_MESSAGES/course.po": [checkout / "course.py", *course],
        library / "locale/zh/LC_MESSAGES/modelsaw.po": sorted(library.rglob("*.py")),
    }


def blanks(text: str) -> set[tuple[str | None, ...]]:
    return {part[1:] for part in string.Formatter().parse(text) if part[1] is not None}


def catalogue(po: Path, files: list[Path], problems: list[str]) -> dict[Path, bytes]:
    """The `.po` and `.mo` as they should be. A new text is added, with its translation empty."""
    old = read_po(io.BytesIO(po.read_bytes()), locale="zh")
    new = Catalog(locale="zh", header_comment="# Model-written.", fuzzy=False, project=po.stem)
    new.creation_date, new.revision_date = old.creation_date, old.revision_date
    for file in files:
        for _line, text, *_rest in extract_from_file("python", file):
            known = old.get(text if isinstance(text, str) else text[0])
            new.add(text, known.string if known and not known.fuzzy else "")
    for message in list(new)[1:]:
        texts = message.id, message.string or ""
        english, chinese = (text if isinstance(text, str) else text[-1] for text in texts)
        if not chinese:
            problems.append(f"{po.name}: {english!r} has no translation.")
        elif blanks(chinese) != blanks(english):
            problems.append(f"{po.name}: the placeholders of {english!r} differ.")
    as_text, compiled = io.BytesIO(), io.BytesIO()
    write_po(as_text, new, width=100, no_location=True, sort_output=True)
    write_mo(compiled, new)
    return {po: as_text.getvalue(), po.with_suffix(".mo"): compiled.getvalue()}


def catalogues(checkout: Path, problems: list[str]) -> dict[Path, bytes]:
    found: dict[Path, bytes] = {}
    for po, files in sources(checkout).items():
        found |= catalogue(po, files, problems)
    return found
