"""The one search for a value in a request. `model_saw`, the table and the notes all use it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..record.calls import Invocation, ModelCall
from ..record.context import Field
from .finder import Finder, searchable
from .request import RequestPart, request_text
from .spellings import fold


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
