"""What differs between two runs, apart from noise: what varies anyway, such as a clock or an id.

A run's requests are split into pieces of text, each with a key that is the same in both runs.
"""

import json
import re
import string
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from decimal import Decimal
from functools import cache
from os.path import commonprefix
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from modelsaw.finder import Span
from modelsaw.record import ModelStep
from modelsaw.request import RequestPart, sent_settings
from modelsaw.values import dump
from modelsaw.walk import is_pydantic_class

# Ids, the text of a block, and what is never sent.
NOT_STRUCTURE = ("id", "tool_call_id", "text", "artifact", "response_metadata", "usage_metadata")
UUID = r"[0-9a-f]{8}-?[0-9a-f]{4}-?[47][0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}"
SHORT_ID = r"[0-9a-fA-F]{6,16}(?![0-9A-Za-z]|[-:./+]\d)"  # As uuid4().hex[:8] is.
NUMBER = r"\d+(?:[-:./T+]\d+)*"  # A date or a time is one number.
# Splitting a text by this gives its words at the even positions, and these at the odd ones.
NUMBER_OR_ID = re.compile(rf"({UUID}|(?<![0-9A-Za-z])(?:{SHORT_ID}|{NUMBER}))", re.A)
AN_ID = re.compile(f"{UUID}|(?=.*[a-fA-F]){SHORT_ID}")


class Piece(NamedTuple):
    """One text of a run: a piece of a request, or of state, the store or the stream."""

    text: str
    agent: str = ""
    part: RequestPart | None = None


Pieces = dict[Any, Piece]


class Change(NamedTuple):
    key: Hashable
    before: Piece
    after: Piece
    # What certainly differs, in the old text and in the new. None if it may only be noise.
    spans: tuple[Span, Span] | None


def pieces_of(calls: Iterable[ModelStep], left_out: Container[Any] = ()) -> Pieces:
    """All that these requests sent, but ids. Each key begins with the request that it is from.

    `left_out` has the ids of tool calls whose results are skipped.
    """
    pieces: Pieces = {}
    made: Counter[str] = Counter()
    for call in calls:
        made[call.agent] += 1
        request = call.agent, made[call.agent]
        sent = zip(call.messages, call.texts, strict=False)
        kept = (each for each in sent if vars(each[0]).get("tool_call_id") not in left_out)
        for number, (message, (part, text, _tool)) in enumerate(kept):
            pieces[request, "text", number] = Piece(text.replace("\0", " "), call.agent, part)
            pieces[request, "structure", number] = Piece(_structure_of(message), call.agent, part)
        schemas = _json(list(call.tools.values()))
        for name, text in ("names", ", ".join(call.tools)), ("schemas", schemas):
            pieces[request, "tool", name] = Piece(text, call.agent, RequestPart.TOOL_SCHEMA)
        settings = [*sent_settings({"model": call.model}), *sent_settings(call.settings)]
        for name, value, part in settings:
            pieces[request, "setting", name] = Piece(f"{name}={_json(value)}", call.agent, part)
    return pieces


def _structure_of(message: BaseMessage) -> str:
    """Everything but its text, such as its role and its status."""

    def kept(part: Any) -> Any:
        if type(part) is not dict:
            return part
        return {name: value for name, value in part.items() if name not in NOT_STRUCTURE}

    found = {}
    for name, value in kept(vars(message)).items():
        if value and isinstance(value, list):  # Blocks and tool calls have ids of their own.
            found[name] = list(map(kept, value))
        elif value and name != "content":
            found[name] = value
    return _json(found)


def _json(value: Any) -> str:
    def plain(other: Any) -> Any:
        return other.model_json_schema() if is_pydantic_class(other) else dump(other)

    return json.dumps(value, ensure_ascii=False, default=plain, skipkeys=True)


def of_both(one: Pieces, other: Pieces) -> tuple[Pieces, Pieces]:
    """Both runs' pieces, limited to the requests that both runs made."""
    common = {key[0] for key in one} & {key[0] for key in other}
    ours, theirs = ({k: p for k, p in each.items() if k[0] in common} for each in (one, other))
    return ours, theirs


def shape_of(text: str) -> str:
    """A text without its numbers and ids."""
    return NUMBER_OR_ID.sub("#", text)


def repeats(one: Pieces, other: Pieces) -> bool:
    """Whether two runs are the same, apart from numbers and ids."""
    differing = (key for key in one if one[key].text != other[key].text)
    return one.keys() == other.keys() and all(
        shape_of(one[key].text) == shape_of(other[key].text) for key in differing
    )


def changes(before: Pieces, after: Pieces, earlier: Pieces, later: Pieces) -> Iterator[Change]:
    """Each piece that differs between `before` and `after`, unless the difference is only noise.

    `earlier` and `later` are repeats of the `before` run, made before and after the other two.
    Whatever differs in them is noise. A piece that they lack is assumed to have no noise.
    """
    compare = cache(_compare)  # A message is sent again with every later call.
    for key, some in (before | after).items():
        old, new = (run.get(key, some._replace(text="")) for run in (before, after))
        if old.text != new.text:
            texts = earlier.get(key, old).text, old.text, new.text, later.get(key, old).text
            for spans in compare(*texts):
                yield Change(key, old, new, spans)


def _compare(*texts: str) -> list[tuple[Span, Span] | None]:
    """One text in four runs, in the order that they were made. Only the third was changed.

    The list is empty if all is noise. Otherwise it holds the spans, or None if that is undecided.
    """
    first, old, new, last = map(NUMBER_OR_ID.split, texts)
    if not first[::2] == old[::2] == last[::2]:
        return [None]
    is_undecided, at = False, min(len(old), len(new))
    for position, values in enumerate(zip(first, old, new, last, strict=False)):
        is_real = values[1] != values[2] and (position % 2 == 0 or _is_real(*values))
        if is_real:
            at = position
            break
        is_undecided |= is_real is None
    else:
        if len(old) == len(new):
            return [None] if is_undecided else []
    before, after = "".join(old[at:]), "".join(new[at:])
    head = _whole_words(commonprefix([before, after]))
    tail = _whole_words(commonprefix([before[head:][::-1], after[head:][::-1]]))
    ours, theirs = len(texts[1]), len(texts[2])
    return [((ours - len(before) + head, ours - tail), (theirs - len(after) + head, theirs - tail))]


def _whole_words(common: str) -> int:
    """The length of a common start, without the word that it may end in the middle of."""
    return len(common.rstrip(string.ascii_letters + string.digits))


def _is_real(first: str, was: str, now: str, last: str) -> bool | None:
    """Whether the change made a number or an id differ. None if that cannot be told."""
    if first == was == last:
        return True
    if any(map(AN_ID.fullmatch, (first, was, last))) or _ordered(first, was, now, last):
        return False  # A new random id, or a clock or counter that kept rising.
    # The clock rose in the repeats, and `now` is out of order, as it is in another time zone.
    return True if ":" in was and _ordered(first, was, last) else None


def _ordered(*numbers: str) -> bool:
    plain = all(re.fullmatch(r"\d+(\.\d+)?", number) for number in numbers)
    keys: list[Any] = [Decimal(number) if plain else number for number in numbers]
    return keys == sorted(keys)
