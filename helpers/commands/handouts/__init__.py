"""`handouts`: a learner's copy, an answer key and one-page sheets, as HTML and as A4 PDF."""

import argparse
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from helpers.commands import COMMANDS
from helpers.commands.browser import find_browsers
from helpers.commands.handouts.pages import (
    COPIES,
    PARTS,
    Lesson,
    booklet,
    cheat_sheet,
    checklist,
    part_of,
)
from helpers.commands.handouts.pdf import has_chinese_font, print_pdf, where_lessons_begin
from helpers.commands.handouts.timetable import timetable
from helpers.commands.lesson_files import chosen, read
from helpers.language import N_, _, get_language, set_language
from helpers.places import LANGUAGES, CommandError

HOW_TO_PRINT = N_(
    "To make a PDF, open an HTML file in a browser, choose Print, then Save as PDF, on A4. "
    "Any PDF that is already there is from an earlier run."
)
NO_FONT = N_(
    "No Chinese font is installed, so Chinese will print as empty boxes. Install Noto Sans CJK "
    "(on Debian or Ubuntu: sudo apt install fonts-noto-cjk), then run this again."
)

# Makes a document's HTML, given the page on which each lesson begins.
Maker = Callable[[dict[str, int]], str]


def documents(numbers: list[str], language: str) -> dict[str, Maker]:
    """The handouts to write, by file name. With no lesson numbers, that is the whole set."""
    found = [Lesson(path, read(path)) for path in chosen(numbers, language)]
    makers: dict[str, Maker] = {}
    if numbers:
        listed = list(dict.fromkeys(lesson.number for lesson in found))
        stem = "-".join(["lessons", *listed])
        name = _("Lessons {numbers}").format(numbers=", ".join(listed))
        for copy in COPIES:
            makers[f"{stem}-{copy}"] = partial(booklet, found, name, copy, language)
        makers[f"{stem}-timetable"] = lambda pages: timetable(found, language, by_part=False)
        return makers
    for part, name in PARTS.items():
        lessons = [lesson for lesson in found if part_of(lesson.number) == part]
        for copy in COPIES if lessons else ():
            makers[f"part-{part}-{copy}"] = partial(booklet, lessons, _(name), copy, language)
    makers["cheat-sheet"] = lambda pages: cheat_sheet(found, language)
    makers["checklist"] = lambda pages: checklist(found, language)
    makers["timetable"] = lambda pages: timetable(found, language, by_part=True)
    return makers


def write(name: str, make: Maker, folder: Path, browsers: list[str]) -> None:
    page, pdf = folder / f"{name}.html", folder / f"{name}.pdf"
    page.write_text(make({}), encoding="utf-8")
    if browsers:
        print_pdf(browsers, page, pdf)
        # The contents need page numbers, which only the first print can tell. So print again.
        if starts := where_lessons_begin(pdf):
            page.write_text(make(starts), encoding="utf-8")
            print_pdf(browsers, page, pdf)


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="handouts", description=_(COMMANDS["handouts"]))
    parser.add_argument("lesson", nargs="*", help=_("a lesson's number, such as 03 (default: all)"))
    parser.add_argument(
        "--lang", choices=LANGUAGES, default=get_language(), help=_("the language to write in")
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=home / "handouts",
        metavar="DIR",
        help=_("the folder to write to (default: handouts)"),
    )
    parser.add_argument("--html-only", action="store_true", help=_("do not start a browser"))
    options = parser.parse_args(arguments)
    set_language(options.lang)
    out, makers = options.out.expanduser().resolve(), documents(options.lesson, options.lang)
    suffix = "" if options.lang == "en" else f"-{options.lang}"
    browsers = [] if options.html_only else find_browsers()
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Work in a temporary folder, so that a failure leaves the earlier handouts as they were.
        with tempfile.TemporaryDirectory(prefix="unfinished-", dir=out) as aside:
            for number, (name, make) in enumerate(makers.items(), 1):
                print(f"[{number}/{len(makers)}] {name}{suffix}")
                write(name + suffix, make, Path(aside), browsers)
            pages = Path(aside).glob("*.html")
            chinese = any(re.search("[一-鿿]", page.read_text("utf-8")) for page in pages)
            for made in sorted(Path(aside).iterdir()):
                made.replace(out / made.name)
    except OSError as error:
        raise CommandError(
            _(
                "Could not write the handouts to {out}: {error}\nClose any that are open, or "
                "choose another folder with --out."
            ).format(out=out, error=error)
        ) from None
    print(_("The handouts are in {out}").format(out=out))
    if not browsers:
        why = "" if options.html_only else _("No Chromium, Chrome or Edge was found. ")
        print(
            _("{why}Only the HTML was written. {how_to_print}").format(
                why=why, how_to_print=_(HOW_TO_PRINT)
            )
        )
    if chinese and not has_chinese_font():
        print(_(NO_FONT))
    return 0
