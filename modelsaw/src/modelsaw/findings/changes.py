"""What differs between two runs, apart from noise: what varies anyway, such as a clock or an id."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import cache
from typing import Any

from .finder import Span
from .pieces import Piece, Pieces
from .tokens import AN_ID, MAX_CHARACTERS, Stretch, Tokens, same_shape, without_common_ends

# Each pair is a span of the old text, and the span that replaces it in the new text.
Spans = list[tuple[Span, Span]]


@dataclass(frozen=True)
class Change:
    key: Hashable
    before: Piece
    after: Piece
    spans: Spans  # The spans that certainly differ. If it is empty, the difference may be noise.


class Cause(Enum):
    """Why a number or an id differs."""

    REAL = auto()
    NOISE = auto()
    UNKNOWN = auto()


def changes(before: Pieces, after: Pieces, earlier: Pieces, later: Pieces) -> Iterator[Change]:
    """Each piece that differs between `before` and `after`, unless the difference is only noise.

    `earlier` and `later` are repeats of the `before` run, made before and after the other two.
    Whatever differs in them is noise. A piece that they lack is assumed to have no noise.
    """
    spans_of = cache(_spans)  # Cached, because a message is sent again with every later call.
    for key in {**before, **after}:
        some = before.get(key) or after[key]
        nothing = Piece("", some.agent, some.part)
        old, new = before.get(key, nothing), after.get(key, nothing)
        if old.text != new.text:
            texts = old.text, new.text, earlier.get(key, old).text, later.get(key, old).text
            if (spans := spans_of(*texts)) is not None:
                yield Change(key, old, new, spans)


def repeats(one: Pieces, other: Pieces) -> bool:
    """Whether two runs are the same, apart from numbers and ids."""
    return one.keys() == other.keys() and all(same_shape(one[k].text, other[k].text) for k in one)


def _spans(*texts: str) -> Spans | None:
    """The spans that certainly differ. None if all is noise, and empty if that is undecided."""
    start, (before, after, earlier, later) = without_common_ends(*texts)
    if max(map(len, (before, after, earlier, later))) <= MAX_CHARACTERS:
        spans = _spans_by_token(before, after, earlier, later)
    elif earlier == before == later:
        spans = [((0, len(before)), (0, len(after)))]
    else:
        spans = []
    if spans is None:
        return None
    return [(_moved(old, start), _moved(new, start)) for old, new in spans]


def _moved(span: Span, distance: int) -> Span:
    return span[0] + distance, span[1] + distance


def _spans_by_token(before: str, after: str, earlier: str, later: str) -> Spans | None:
    tokens = cache(Tokens)
    old, new = tokens(before), tokens(after)
    unsteady: set[int] = set()  # The positions where a repeat run has different words.
    words_in_repeats: list[dict[int, str]] = []
    for repeat in tokens(earlier), tokens(later):
        pairs, stretches = old.against(repeat)
        words_in_repeats.append({at: repeat.words[there] for at, there in pairs.items()})
        for stretch in stretches:
            unsteady.update(_with_its_end(stretch.ours))

    pairs, stretches = old.against(new)
    sure = [each for each in stretches if unsteady.isdisjoint(_with_its_end(each.ours))]
    is_unknown = len(sure) < len(stretches)
    for at, there in pairs.items():
        if old.words[at] != new.words[there]:
            first, last = (words.get(at) for words in words_in_repeats)
            cause = _cause(first, old.words[at], new.words[there], last)
            is_unknown = is_unknown or cause is Cause.UNKNOWN
            if cause is Cause.REAL:
                sure.append(Stretch(range(at, at + 1), range(there, there + 1)))
    spans = sorted((old.span(each.ours), new.span(each.theirs)) for each in sure)
    return spans if spans or is_unknown else None


def _with_its_end(positions: range) -> range:
    """Add one position at the end, so that an insertion, whose range is empty, has one too."""
    return range(positions.start, positions.stop + 1)


def _cause(first: str | None, was: str, now: str, last: str | None) -> Cause:
    """Why a number or id differs, given its value in four runs, in the order that they were made.

    Only the run that gave `now` was changed. The other three are repeats of each other.
    """
    if first == was == last:
        return Cause.REAL
    if first is None or last is None:
        return Cause.UNKNOWN
    if any(map(AN_ID.fullmatch, (first, was, last))) or _ordered(first, was, now, last):
        return Cause.NOISE  # A new random id, or a clock or counter that kept rising.
    if ":" in was and _ordered(first, was, last):
        # The clock rose in the three repeats, but `now` is out of order, as it is when the time
        # zone changes.
        return Cause.REAL
    return Cause.UNKNOWN


def _ordered(*numbers: str) -> bool:
    plain = all(re.fullmatch(r"\d+(\.\d+)?", number) for number in numbers)
    keys: list[Any] = [Decimal(number) if plain else number for number in numbers]
    return keys == sorted(keys)
