"""The building blocks of the library's views, so that the course's forms look the same."""

from ..show import notebook_kernel
from ..views.difference import characters_left_out, excerpts, pair_html, split, where_it_stands
from ..views.html import GREY, MARK, MONO, SHADE, SMALL, WRAP, card, labelled, tag, to_html
from ..views.outline import Outline
from ..views.steps import BLOCK, LINE, signature
from ..views.text import to_text
