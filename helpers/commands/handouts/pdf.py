"""Printing a page with a browser."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pypdf import PdfReader

from helpers.language import _
from helpers.places import CommandError

QUIET = (
    *("--headless", "--disable-gpu", "--no-first-run", "--disable-sync", "--disable-quic"),
    *("--disable-background-networking", "--disable-component-update", "--no-pdf-header-footer"),
)


def print_pdf(browsers: list[str], page: Path, pdf: Path) -> None:
    """Try each browser until one writes the PDF. One may fail, as when its sandbox cannot start."""
    said = []
    for browser in browsers:
        said.append(_print_with(browser, page, pdf))
        if _is_whole(pdf):
            return
    raise CommandError(
        _(
            "{browsers} could not print {name}: {said}\nEarlier handouts are untouched. "
            "Update the browser, or add --html-only and print the HTML yourself."
        ).format(browsers=browsers[0], name=page.name, said=said[0].strip()[-300:])
    )


def _is_whole(pdf: Path) -> bool:
    return pdf.is_file() and b"%%EOF" in pdf.read_bytes()[-32:]


def _print_with(browser: str, page: Path, pdf: Path) -> str:
    """Have one browser print the page, and return its error output."""
    pdf.unlink(missing_ok=True)
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root.
    profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with profile, tempfile.TemporaryFile() as log:
        options = [*QUIET, *["--no-sandbox"] * as_root, f"--user-data-dir={profile.name}"]
        command = [browser, *options, f"--print-to-pdf={pdf}", page.as_uri()]
        try:
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        except OSError as error:
            return str(error)
        try:  # On macOS, Chrome may write the file and never exit.
            deadline = time.monotonic() + 180
            while child.poll() is None and not _is_whole(pdf) and time.monotonic() < deadline:
                time.sleep(0.1)
        finally:
            child.terminate()
            child.wait()
        log.seek(0)
        return log.read().decode(errors="replace")


def where_lessons_begin(pdf: Path) -> dict[str, int]:
    """The page number of each anchor that the contents page links to."""
    reader = PdfReader(pdf)
    return {
        name.lstrip("/"): (reader.get_destination_page_number(place) or 0) + 1
        for name, place in reader.named_destinations.items()
    }


def has_chinese_font() -> bool:
    if sys.platform == "darwin":
        return True  # PingFang is part of macOS.
    if sys.platform == "win32":
        fonts = Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")
        return any(any(fonts.glob(name)) for name in ("msyh*", "simsun*", "NotoSans*SC*"))
    lister = shutil.which("fc-list")
    return bool(lister and subprocess.run([lister, ":lang=zh-cn"], capture_output=True).stdout)
