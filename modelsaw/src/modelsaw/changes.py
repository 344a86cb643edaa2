"""What differs between two runs, apart from noise: what varies anyway, such as a clock or an id.

A run's requests are split into pieces of text, each with a key that is the same in both runs. Two
pieces are lined up by their words, numbers and ids, which are called tokens here.
"""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from modelsaw.finder import Span
from modelsaw.record import ModelStep
from modelsaw.request import (
    RequestPart,
    in_call,
    message_text,
    part_of,
    part_of_setting,
    sent_settings,
)
from modelsaw.values import dump

IDS = ("id", "tool_call_id")
NEVER_SENT = ("artifact", "response_metadata", "usage_metadata")


@dataclass(frozen=True)
class Piece:
    """One text of a run: a piece of a request, or of state, the store or the stream."""

    text: str
    agent: str = ""
    part: RequestPart | None = None


Pieces = dict[Hashable, Piece]


def _json(value: Any) -> str:
    def plain(other: Any) -> Any:
        is_schema = isinstance(other, type) and issubclass(other, BaseModel)
        return other.model_json_schema() if is_schema else dump(other)

    return json.dumps(value, ensure_ascii=False, default=plain, skipkeys=True)


def _without(keys: Iterable[str], value: Any) -> Any:
    return {k: v for k, v in value.items() if k not in keys} if isinstance(value, dict) else value


def _form_of(message: BaseMessage) -> str:
    """A message's "form": everything but its text, such as its role and status."""
    form = {}
    for name, value in _without([*IDS, *NEVER_SENT], vars(message)).items():
        if name == "content":
            value = [] if isinstance(value, str) else [_without(["text"], each) for each in value]
        if isinstance(value, list):  # Blocks of content and tool calls have ids of their own.
            value = [_without(IDS, each) for each in value]
        if value:
            form[name] = value
    return _json(form)


def pieces_of(calls: Iterable[ModelStep]) -> Pieces:
    """The pieces of these requests. Each key begins with the request that the piece belongs to."""
    pieces: Pieces = {}
    made: Counter[Any] = Counter()
    # Each message is read once, though every later call sends it again.
    read: dict[int, tuple[str, str]] = {}
    for call in calls:
        made[call.path] += 1
        request = call.path, made[call.path]
        for number, message in enumerate(call.messages):
            if id(message) not in read:
                read[id(message)] = message_text(message).replace("\0", " "), _form_of(message)
            text, form = read[id(message)]
            part = in_call(part_of(message), call)
            pieces[request, "text", number] = Piece(text, call.agent, part)
            pieces[request, "form", number] = Piece(form, call.agent, part)
        for key, text, part in _besides_messages(call):
            pieces[request, *key] = Piece(text, call.agent, part)
    return pieces


def _besides_messages(call: ModelStep) -> Iterator[tuple[tuple[str, ...], str, RequestPart]]:
    yield ("tools",), ", ".join(call.tools), RequestPart.TOOL_SCHEMA
    for name, schema in call.tools.items():
        yield ("tool", name), _json(schema), RequestPart.TOOL_SCHEMA
    yield ("model",), f"model={call.model}", RequestPart.SETTINGS
    for name, value in sent_settings(call).items():
        yield ("setting", name), f"{name}={_json(value)}", part_of_setting(name)


def request_of(key: Any) -> Hashable:
    return key[0]


def is_form(key: Any) -> bool:
    """Whether a piece comes from `_form_of`, and so holds a message's structure, not its text."""
    return key[1] == "form"


def of_both(one: Pieces, other: Pieces) -> tuple[Pieces, Pieces]:
    """Both runs' pieces, limited to the requests that both runs made."""
    common = set(map(request_of, one)) & set(map(request_of, other))
    return (
        {key: piece for key, piece in one.items() if request_of(key) in common},
        {key: piece for key, piece in other.items() if request_of(key) in common},
    )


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
