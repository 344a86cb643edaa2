"""Printing a page with a browser."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pypdf import PdfReader

from helpers.places import CommandError

QUIET = (
    *("--headless", "--disable-gpu", "--no-first-run", "--disable-sync", "--disable-quic"),
    *("--disable-background-networking", "--disable-component-update", "--no-pdf-header-footer"),
)


def print_pdf(browser: str, page: Path, pdf: Path) -> None:
    pdf.unlink(missing_ok=True)
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [*QUIET, *["--no-sandbox"] * as_root, f"--user-data-dir={profile}"]
        command = [browser, *options, f"--print-to-pdf={pdf}", page.as_uri()]
        try:
            said = subprocess.run(
                command, capture_output=True, errors="replace", timeout=180
            ).stderr
        except (OSError, subprocess.TimeoutExpired) as error:
            said = str(error)
    if not (pdf.is_file() and b"%%EOF" in pdf.read_bytes()[-32:]):
        raise CommandError(
            f"{browser} could not print {page.name}: {said.strip()[-300:]}\n"
            "Earlier handouts are untouched. Update the browser, or add --html-only and print "
            "the HTML yourself."
        )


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
