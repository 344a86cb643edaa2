"""Sphinx's settings for the book. `book.py` adds those that depend on the language."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False
highlight_language = "none"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_copy_source = False
html_use_index = False
html_show_copyright = False
html_show_sphinx = False
html_search_language = "en-zh"


class SearchEnglishAndChinese(SearchEnglish):
    """Chinese has no spaces, so it is indexed by each character and each pair of neighbours.

    A query is cut into pairs too, and so any phrase is found with no dictionary.
    """

    lang = "en-zh"
    js_splitter_code = """
var splitQuery = (query) =>
  (query.match(/[一-鿿]+|[A-Za-z0-9_]+/g) ?? []).flatMap((run) =>
    /^[一-鿿]{2}/.test(run) ? [...run.slice(1)].map((next, at) => run[at] + next) : run,
  );
"""

    def split(self, input: str) -> list[str]:
        pairs = re.findall("(?=([一-鿿]{2}))", input)
        return re.findall("[A-Za-z0-9_]+|[一-鿿]", input) + pairs


def setup(app: Sphinx) -> None:
    app.add_search_language(SearchEnglishAndChinese)
