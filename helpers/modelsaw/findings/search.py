"""The one search for a value in a request. `model_saw`, the table and the notes all use it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..record.calls import Invocation, ModelCall
from ..record.context import LONG, Field
from .request import RequestPart, request_text
from .spellings import EndsTest, anywhere, between_words, escaped, fixed_words, fold, spellings

PIECE = 16  # This many consecutive characters of a secret count as the secret.
STRIDE = PIECE // 2
Span = tuple[int, int]


def searchable(text: str) -> bool:
    """Whether finding this text would mean anything. `3` and `True` turn up by chance."""
    text = text.strip()
    has_a_whole_word = any(character >= "\u2e80" for character in text[:2])  # Such as 红.
    return (len(text) >= 3 or has_a_whole_word) and text not in ("True", "False", "None")


class Finder:
    """Looks for some values, in any case and any ordinary spelling."""

    def __init__(self, values: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        values = list(values)
        self.needles: dict[str, EndsTest] = {n: f for v in values for n, f in spellings(v).items()}
        self.templates = [fixed for value in values if (fixed := fixed_words(value))]
        self.pieces: set[str] = set()
        for secret in secrets:
            self.needles |= spellings(secret)
            for text in map(fold, escaped(secret.strip())):
                # A short one counts only as a whole word, or "a" would be everywhere.
                fits = anywhere if len(secret) >= LONG else between_words
                self.needles |= {text: fits} if text else {}
                if len(secret) >= PIECE:
                    self.pieces |= {text[at : at + PIECE] for at in range(len(text) - PIECE + 1)}
        # Any such piece covers one of every eighth position, so only those are tried.
        self.halves = {p[at : at + STRIDE] for p in self.pieces for at in range(STRIDE + 1)}

    def spans(self, folded: str) -> Iterator[Span]:
        for needle, fits in self.needles.items():
            start = -1
            while (start := folded.find(needle, start + 1)) >= 0:
                if fits(folded, start, start + len(needle)):
                    yield start, start + len(needle)
        for at in range(0, len(folded), STRIDE) if self.pieces else ():
            if folded[at : at + STRIDE] in self.halves:
                for start in range(max(0, at - STRIDE), at + 1):
                    if folded[start : start + PIECE] in self.pieces:
                        yield start, start + PIECE
        for fixed in self.templates:
            yield from _in_order(fixed, folded)

    def merged(self, text: str) -> list[Span]:
        """Where the values stand in a text, in order and with no overlap."""
        spans: list[Span] = []
        for start, end in sorted(self.spans(fold(text))) if self.needles and text else ():
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], end)
            else:
                spans.append((start, end))
        return spans


def _in_order(pieces: list[str], folded: str) -> list[Span]:
    spans = [(0, 0)]
    for piece in pieces:
        if (start := folded.find(piece, spans[-1][1])) < 0:
            return []
        spans.append((start, start + len(piece)))
    return spans[1:]


@dataclass(frozen=True)
class Match:
    """A field's value, found in one model call's request."""

    field: Field
    agent: str
    part: RequestPart
    inside: Field | None  # Another field whose value holds every match, so that none counts.


class Search:
    """The requests of one top-level call, and the fields of its context."""

    def __init__(self, record: Invocation) -> None:
        self.record = record
        self.requests = [
            (call, {part: fold(text) for part, text in request_text(call).items()})
            for call in record.model_calls
        ]

    @cached_property
    def finders(self) -> dict[Field, Finder]:
        return {
            field: _finder(field, filter(searchable, field.texts)) for field in self.record.fields
        }

    @cached_property
    def matches(self) -> dict[int, list[Match]]:
        """Those of each model call, by its `id`."""
        return {
            id(call): [
                Match(field, call.agent, part, inside)
                for part, folded in request.items()
                for field, inside in self._fields_in(folded, self.finders).items()
            ]
            for call, request in self.requests
        }

    def _fields_in(self, folded: str, finders: Mapping[Field, Finder]) -> dict[Field, Field | None]:
        found = {f: spans for f, finder in finders.items() if (spans := [*finder.spans(folded)])}
        if len(found) < 2:
            return dict.fromkeys(found)
        around, widest = {}, None
        everything = [(span, field) for field, spans in found.items() for span in spans]
        for span, field in sorted(everything, key=lambda pair: (pair[0][0], -pair[0][1])):
            if widest is None or span[1] > widest[0][1]:
                widest = span, field
            # A secret counts wherever it stands, as inside a URL that is another field.
            elif span != widest[0] and field.name != widest[1].name and not field.secrets:
                around[span, field.name] = widest[1]
        within = {f: [around.get((span, f.name)) for span in spans] for f, spans in found.items()}
        return {field: others[0] if all(others) else None for field, others in within.items()}

    def find(self, finder: Finder) -> Iterator[tuple[ModelCall, RequestPart]]:
        for call, request in self.requests:
            for part, folded in request.items():
                if any(finder.spans(folded)):
                    yield call, part

    def saw(self, text: str, secrets: frozenset[str]) -> Iterator[ModelCall]:
        """The calls that were sent a text. If it is a field's value, the table agrees."""
        owner = next((field for field in self.record.fields if text in field.texts), None)
        if owner is None or text in secrets:
            finder = Finder(secrets=[text]) if text in secrets else Finder([text])
            yield from (call for call, _ in self.find(finder))
            return
        finders = self.finders | {owner: _finder(owner, [text], only=text)}
        for call, request in self.requests:
            found = (self._fields_in(folded, finders) for folded in request.values())
            if any(fields.get(owner, owner) is None for fields in found):
                yield call


def _finder(field: Field, texts: Iterable[str], only: str | None = None) -> Finder:
    names = [name for text, name in field.aliases.items() if only in (None, text)]
    if only is None and field.secret:  # Its short parts are no secret, and prove nothing.
        return Finder(secrets=filter(searchable, field.secrets))
    secrets = filter(searchable, field.secrets) if only is None else ()
    return Finder([*texts, *filter(searchable, names)], secrets)
