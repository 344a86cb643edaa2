"""Splits a text into words, numbers and ids, and matches them up between two texts.

A "token" here is one of those pieces. It has nothing to do with a model's tokens.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from .finder import Span

UUID = r"[0-9a-f]{8}-?[0-9a-f]{4}-?[47][0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}"
SHORT_ID = r"(?<![0-9A-Za-z])[0-9a-fA-F]{6,16}(?![0-9A-Za-z]|[-:./+]\d)"  # As uuid4().hex[:8] is.
NUMBER = r"\d+(?:[-:./T+]\d+)*"  # A date or a time is one number.
TOKEN = re.compile(rf"({UUID}|{SHORT_ID}|{NUMBER})|[A-Za-z][A-Za-z0-9]*|\s+|.", re.S | re.A)
AN_ID = re.compile(f"{UUID}|(?=.*[a-fA-F]){SHORT_ID}")
MAX_TOKENS = 3000  # A longer stretch that differs is taken as one change, to stay quick.
MAX_CHARACTERS = 300_000  # A longer text is taken as one change too, and is not split into tokens.
MARGIN = 500  # Characters that are kept around a difference, so that no token near it is cut.


class Stretch(NamedTuple):
    """A range of tokens in one text, and the different range that replaces it in the other."""

    ours: range
    theirs: range


class Tokens:
    def __init__(self, text: str) -> None:
        found = list(TOKEN.finditer(text))
        self.words = [match[0] for match in found]
        # Every number or id has the shape "<number>", so that two texts line up even if their
        # numbers differ. A word's shape is the word itself.
        self.shapes = ["<number>" if match[1] else match[0] for match in found]
        self.starts = [0, *accumulate(map(len, self.words))]

    def span(self, positions: range) -> Span:
        return self.starts[positions.start], self.starts[positions.stop]

    def against(self, other: "Tokens") -> tuple[dict[int, int], list[Stretch]]:
        """Line up two texts by shape.

        Returns a map from each matched token's position to its position in `other`, and the
        stretches that do not match.
        """
        ours, theirs = self.shapes, other.shapes
        head = _common_start(ours, theirs)
        tail = _common_start(ours[head:][::-1], theirs[head:][::-1])
        pairs = {at: at for at in range(head)}
        pairs |= {len(ours) - back: len(theirs) - back for back in range(1, tail + 1)}
        stretches = []
        middles = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
        for kind, start, stop, their_start, their_stop in _opcodes(*middles):
            here = range(head + start, head + stop)
            there = range(head + their_start, head + their_stop)
            if kind == "equal":
                pairs |= dict(zip(here, there, strict=True))
            else:
                stretches.append(Stretch(here, there))
        return pairs, stretches


def _common_start(one: list[str], other: list[str]) -> int:
    differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _opcodes(one: list[str], other: list[str]) -> list[tuple[str, int, int, int, int]]:
    if max(len(one), len(other)) >= MAX_TOKENS:
        return [("replace", 0, len(one), 0, len(other))]
    return list(SequenceMatcher(None, one, other).get_opcodes())


def shape_of(text: str) -> str:
    """A text with each number and id replaced by "<number>"."""
    return "".join(Tokens(text).shapes)


def same_shape(one: str, other: str) -> bool:
    if one == other:
        return True
    _start, (one, other) = without_common_ends(one, other)
    return max(len(one), len(other)) <= MAX_CHARACTERS and shape_of(one) == shape_of(other)


def without_common_ends(*texts: str) -> tuple[int, list[str]]:
    """Cut off most of the start and the end that all the texts share, to speed up the comparison.

    Returns how many characters were cut from the start, and the shortened texts.
    """
    start = max(0, _equal_blocks(texts) - 1) * MARGIN
    backwards = [text[start:][::-1] for text in texts]
    from_the_end = max(0, _equal_blocks(backwards) - 1) * MARGIN
    return start, [text[start : len(text) - from_the_end] for text in texts]


def _equal_blocks(texts: Sequence[str]) -> int:
    """How many whole blocks of MARGIN characters the texts have in common at their start."""
    blocks = min(map(len, texts)) // MARGIN
    for number in range(blocks):
        if len({text[number * MARGIN : (number + 1) * MARGIN] for text in texts}) > 1:
            return number
    return blocks
