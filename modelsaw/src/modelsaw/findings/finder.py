"""Finding values in a text, in any case and any ordinary spelling."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from ..record.context import LONG
from .spellings import (
    EndsTest,
    anywhere,
    between_words,
    encoded,
    escaped,
    fixed_words,
    fold,
    spellings,
)

FRAGMENT = 16  # This many consecutive characters of a secret count as the secret.
HALF = FRAGMENT // 2
MAX_ENCODED = 10_000  # A longer secret's encodings are looked for whole, and not in fragments.
Span = tuple[int, int]


def searchable(text: str) -> bool:
    """Whether a text is worth searching for. Texts like `3` and `True` appear by chance."""
    text = text.strip()
    # In Chinese, Japanese or Korean, a single character such as 红 can be a whole word.
    has_a_whole_word = any(character >= "\u2e80" for character in text[:2])
    return (len(text) >= 3 or has_a_whole_word) and text not in ("True", "False", "None")


class Finder:
    """Searches text for values. A secret is also found if it is encoded, or only a part appears."""

    def __init__(self, values: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        self.needles: dict[str, EndsTest] = {}
        self.templates: list[list[str]] = []
        for value in values:
            self.needles |= spellings(value)
            if fixed := fixed_words(value):
                self.templates.append(fixed)
        long_secrets = set()
        for secret in secrets:
            self.needles |= _secret_spellings(secret)
            if len(secret) >= FRAGMENT:
                long_secrets.add(secret.strip())
        self.around = _stretches_by_block(frozenset(long_secrets))

    def spans(self, folded: str) -> Iterator[Span]:
        """The start and end of each match, in a text that `fold` has put in lower case."""
        whole = []
        for needle, has_whole_ends in self.needles.items():
            start = -1
            while (start := folded.find(needle, start + 1)) >= 0:
                if has_whole_ends(folded, start, start + len(needle)):
                    whole.append((start, start + len(needle)))
                    yield whole[-1]
        if self.around:
            for first, last in _gaps_between(whole, len(folded)):
                yield from self._fragments(folded, first, last)
        for fixed in self.templates:
            yield from _in_order(fixed, folded)

    def _fragments(self, folded: str, first: int, last: int) -> Iterator[Span]:
        """The fragments of secrets in or near `folded[first:last]`."""
        fragments: dict[str, set[str]] = {}  # Filled in for each block when it is first found.
        for at in range(max(0, first - FRAGMENT), min(last + FRAGMENT, len(folded))):
            block = folded[at : at + HALF]
            if block not in self.around:
                continue
            if block not in fragments:
                fragments[block] = _fragments_of(self.around[block])
            for start in range(max(0, at - HALF), at + 1):
                if folded[start : start + FRAGMENT] in fragments[block]:
                    yield start, start + FRAGMENT

    def is_in(self, folded: str) -> bool:
        return any(self.spans(folded))

    def merged(self, text: str) -> list[Span]:
        """The start and end of each match in a text, in order, with overlapping matches joined."""
        if not (self.needles and text):
            return []
        spans: list[Span] = []
        for start, end in sorted(self.spans(fold(text))):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], end)
            else:
                spans.append((start, end))
        return spans


@lru_cache(maxsize=64)
def _secret_spellings(secret: str) -> dict[str, EndsTest]:
    # A short secret must match a whole word. Otherwise the secret "a" would be found everywhere.
    test = anywhere if len(secret) >= LONG else between_words
    found = spellings(secret) | {fold(text): test for text in escaped(secret.strip()) if text}
    for text in encoded(secret.strip()):
        if len(text) >= LONG:
            found.setdefault(fold(text), anywhere)
    return found


@lru_cache(maxsize=8)
def _stretches_by_block(secrets: frozenset[str]) -> dict[str, set[str]]:
    """An index for finding fragments of long secrets.

    A secret is cut into blocks of HALF characters, and each block maps to the text around it.
    """
    around: dict[str, set[str]] = {}
    for secret in secrets:
        forms = escaped(secret) | encoded(secret) if len(secret) <= MAX_ENCODED else {secret}
        for text in map(fold, forms):
            # Any FRAGMENT characters in a row contain one whole block, so no fragment is missed.
            for at in range(0, len(text) - HALF + 1, HALF):
                stretch = text[max(0, at - HALF) : at + FRAGMENT]
                around.setdefault(text[at : at + HALF], set()).add(stretch)
    return around


def _gaps_between(spans: list[Span], length: int) -> Iterator[Span]:
    """The parts of a text that no span covers. The slow search for fragments needs only these."""
    covered = 0
    for start, end in [*sorted(spans), (length, length)]:
        if start > covered:
            yield covered, start
        covered = max(covered, end)


def _fragments_of(stretches: set[str]) -> set[str]:
    return {s[at : at + FRAGMENT] for s in stretches for at in range(len(s) - FRAGMENT + 1)}


def _in_order(pieces: list[str], folded: str) -> list[Span]:
    spans = [(0, 0)]
    for piece in pieces:
        if (start := folded.find(piece, spans[-1][1])) < 0:
            return []
        spans.append((start, start + len(piece)))
    return spans[1:]
