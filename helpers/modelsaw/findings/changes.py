"""What differs between two runs, apart from what varies by itself, such as a clock or an id."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from pydantic import BaseModel

from ..record.steps import ModelStep
from .finder import Span
from .request import RequestPart, in_call, message_text, part_of, sent_settings

ID = r"[0-9a-f]{8}-?[0-9a-f]{4}-?[47][0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}"
NUMBER = r"\d+(?:[-:./T+]\d+)*"
TOKEN = re.compile(rf"(?P<id>{ID})|(?P<number>{NUMBER})|[A-Za-z][A-Za-z0-9]*|\s+|.", re.S | re.A)
MAX_TOKENS = 3000  # A longer stretch that differs is taken as one change, to stay quick.


@dataclass(frozen=True)
class Piece:
    """One text of a run: a piece of a request, or of state, the store or the stream."""

    text: str
    agent: str = ""
    part: RequestPart | None = None


Pieces = dict[Hashable, Piece]


@dataclass(frozen=True)
class Change:
    key: Hashable
    before: Piece
    after: Piece
    spans: list[tuple[Span, Span]]  # Each stretch that surely differs. With none, it may be noise.


def _json(value: Any) -> str:
    def plain(other: Any) -> Any:
        is_schema = isinstance(other, type) and issubclass(other, BaseModel)
        return other.model_json_schema() if is_schema else str(other)

    return json.dumps(value, ensure_ascii=False, default=plain, skipkeys=True)


def requests(calls: list[ModelStep]) -> Pieces:
    """Each piece of each request, under a key that is the same in a replay."""
    parts: Pieces = {}
    made: Counter[Any] = Counter()
    for call in calls:
        made[call.path] += 1
        here, counts = (call.path, made[call.path]), Counter[RequestPart]()
        for message in call.messages:
            where = in_call(part_of(message), call)
            counts[where] += 1
            text = message_text(message).replace("\0", " ")
            parts[here, where, counts[where]] = Piece(text, call.agent, where)
        parts[here, "tools"] = Piece(", ".join(call.tools), call.agent, RequestPart.TOOL_SCHEMA)
        for name, schema in call.tools.items():
            parts[here, "tool", name] = Piece(_json(schema), call.agent, RequestPart.TOOL_SCHEMA)
        for name, value in sent_settings(call).items():
            where = (
                RequestPart.RESPONSE_FORMAT
                if name.startswith("response_")
                else RequestPart.SETTINGS
            )
            parts[here, "setting", name] = Piece(f"{name}={_json(value)}", call.agent, where)
    return parts


class Tokens:
    def __init__(self, text: str) -> None:
        found = list(TOKEN.finditer(text))
        self.words = [match[0] for match in found]
        self.shapes = [f"<{match.lastgroup}>" if match.lastgroup else match[0] for match in found]
        self.starts = [0, *accumulate(map(len, self.words))]

    def span(self, first: int, last: int) -> Span:
        return self.starts[first], self.starts[last]

    def against(self, other: "Tokens") -> tuple[dict[int, int], list[tuple[int, int, int, int]]]:
        """Which tokens correspond, any number to any other, and the stretches that do not."""
        a, b = self.shapes, other.shapes
        head = next(
            (n for n, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), None
        )
        head = min(len(a), len(b)) if head is None else head
        tail = 0
        while tail < min(len(a), len(b)) - head and a[-1 - tail] == b[-1 - tail]:
            tail += 1
        ours, theirs = a[head : len(a) - tail], b[head : len(b) - tail]
        steps: list[Any] = [("replace", 0, len(ours), 0, len(theirs))] if ours or theirs else []
        if ours and theirs and max(len(ours), len(theirs)) < MAX_TOKENS:
            steps = SequenceMatcher(None, ours, theirs).get_opcodes()
        pairs = {n: n for n in range(head)} | {len(a) - n: len(b) - n for n in range(1, tail + 1)}
        stretches = []
        for kind, *ends in steps:
            i, j, k, m = (head + end for end in ends)
            if kind == "equal":
                pairs |= dict(zip(range(i, j), range(k, m), strict=True))
            else:
                stretches.append((i, j, k, m))
        return pairs, stretches


def _ordered(*numbers: str) -> bool:
    plain = all(re.fullmatch(r"\d+(\.\d+)?", number) for number in numbers)
    keys: list[Any] = [Decimal(number) if plain else number for number in numbers]
    return keys == sorted(keys)


def _spans(before: str, after: str, earlier: str, later: str) -> list[tuple[Span, Span]] | None:
    """The stretches that differ. None if only noise does, and empty if that cannot be told.

    `earlier` and `later` are the same text from runs with the same context as `before`.
    """
    old, new = Tokens(before), Tokens(after)
    shaky: set[int] = set()
    repeats: list[dict[int, str]] = []
    for same in Tokens(earlier), Tokens(later):
        pairs, stretches = old.against(same)
        repeats.append({at: same.words[there] for at, there in pairs.items()})
        shaky.update(at for i, j, _k, _m in stretches for at in range(i, j + 1))
    pairs, stretches = old.against(new)
    sure = [ends for ends in stretches if shaky.isdisjoint(range(ends[0], ends[1] + 1))]
    unsure = len(sure) < len(stretches)
    for at, there in pairs.items():
        was, now = old.words[at], new.words[there]
        if was == now:
            continue
        first, last = (repeat.get(at) for repeat in repeats)
        if first == was == last:
            sure.append((at, at + 1, there, there + 1))
        elif first is None or last is None:
            unsure = True
        elif old.shapes[at] == "<id>" or _ordered(first, was, now, last):
            continue  # A fresh id, or a clock that went on as it does.
        elif ":" in was and _ordered(first, was, last):  # A clock set to another zone, say.
            sure.append((at, at + 1, there, there + 1))
        else:
            unsure = True
    spans = [(old.span(i, j), new.span(k, m)) for i, j, k, m in sorted(sure)]
    return spans if spans or unsure else None


def changes(before: Pieces, after: Pieces, earlier: Pieces, later: Pieces) -> Iterator[Change]:
    known: dict[tuple[str, ...], Any] = {}  # A message is sent again with every later call.
    for key in {**before, **after}:
        some = before.get(key) or after[key]
        old, new = (parts.get(key, Piece("", some.agent, some.part)) for parts in (before, after))
        if old.text != new.text:
            texts = old.text, new.text, earlier.get(key, old).text, later.get(key, old).text
            if texts not in known:
                known[texts] = _spans(*texts)
            if known[texts] is not None:
                yield Change(key, old, new, known[texts])


def may_be_noise(before: Pieces, after: Pieces, earlier: Pieces) -> bool:
    """Whether one more run with the first context could explain a difference away."""
    for key, old in before.items():
        new = after.get(key, old).text
        if new != old.text and (
            earlier.get(key, old).text != old.text or Tokens(new).shapes == Tokens(old.text).shapes
        ):
            return True
    return False
