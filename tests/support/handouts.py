"""Comparing a handout's text with a lesson's."""

import re
import unicodedata

from bs4 import BeautifulSoup

from helpers.commands.handouts.cells import markdown
from tests.support.lessons import exercises, tagged


def squeeze(text):
    # A Chinese character can come out of a PDF as the radical that shares its glyph.
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def folded(number):
    """A lesson's solutions, hints and answers, squeezed."""
    texts = [solution for lesson, _, solution in exercises().values() if lesson == number]
    for cell in tagged(number, "hint") + tagged(number, "questions"):
        paragraphs = BeautifulSoup(markdown(cell.source), "html.parser").select("details p")
        texts += [paragraph.get_text() for paragraph in paragraphs]
    assert texts
    return [squeeze(text) for text in texts]
