"""The one search for a value in a request. `model_saw`, the table and the notes all use it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Generic, TypeVar

from langchain_core.messages import BaseMessage

from modelsaw.fields import Field
from modelsaw.finder import Finder, Span, fold, searchable
from modelsaw.record import Invocation, ModelStep
from modelsaw.request import RequestPart, in_call, message_text, other_texts, part_of

Found = TypeVar("Found", bound=Hashable)
PART_ORDER = {part: number for number, part in enumerate(RequestPart)}


class Requests:
    """The text of a block's requests. A message that is sent again and again is read once."""

    def __init__(self, records: Iterable[Invocation]) -> None:
        self.messages: dict[int, BaseMessage] = {}  # By `id`, since a message has no hash.
        self.other_texts: dict[int, dict[RequestPart, str]] = {}  # By the `id` of the call.
        for call in (call for record in records for call in record.model_calls):
            self.messages.update(zip(map(id, call.messages), call.messages, strict=True))
            self.other_texts[id(call)] = {p: fold(text) for p, text in other_texts(call).items()}
        self.message_texts = {key: fold(message_text(m)) for key, m in self.messages.items()}


class Scan(Generic[Found]):
    """Applies a search function, `look`, to requests. The result for each text is cached."""

    def __init__(self, requests: Requests, look: Callable[[str], Iterable[Found]]) -> None:
        def in_message(key: int) -> list[tuple[Found, RequestPart]]:
            part = part_of(requests.messages[key])
            return [(found, part) for found in look(requests.message_texts[key])]

        self._in_message = cache(in_message)
        self._in_text = cache(lambda text: list(look(text)))
        self._other_texts = requests.other_texts

    def found_in(self, call: ModelStep) -> list[tuple[Found, RequestPart]]:
        """What was found in one request, each with its part, in the order of `RequestPart`."""
        in_messages = set().union(*map(self._in_message, map(id, call.messages)))
        found = {(each, in_call(part, call)) for each, part in in_messages}
        for part, text in self._other_texts[id(call)].items():
            found.update((each, part) for each in self._in_text(text))
        return sorted(found, key=lambda pair: PART_ORDER[pair[1]])


def find(
    finder: Finder, requests: Requests, calls: Iterable[ModelStep]
) -> Iterator[tuple[ModelStep, RequestPart]]:
    """Each call, and each part of its request, that holds what the finder looks for."""
    scan = Scan(requests, lambda text: [True] if finder.is_in(text) else [])
    for call in calls:
        for _found, part in scan.found_in(call):
            yield call, part


@dataclass(frozen=True)
class Match:
    """A field's value, found in one model call's request."""

    field: Field
    agent: str
    part: RequestPart
    # Set if the value was found only as a part of this other field's value. Such a match does not
    # count as seen.
    inside: Field | None


class FieldScan(Scan[tuple[Field, Field | None]]):
    """Looks for all the fields of one context."""

    def __init__(self, requests: Requests, fields: Iterable[Field]) -> None:
        self.finders = {field: finder_of(field) for field in fields}
        self.order = {field: number for number, field in enumerate(self.finders)}
        super().__init__(requests, partial(_fields_in, self.finders))


class Search:
    """Which fields of one top-level call's context are in its requests."""

    def __init__(self, record: Invocation, scan: FieldScan) -> None:
        self.record, self.finders, self._scan = record, scan.finders, scan

    @cached_property
    def matches(self) -> dict[int, list[Match]]:
        """The matches in each model call, by the `id` of the call."""
        return {id(call): self._matches_in(call) for call in self.record.model_calls}

    def _matches_in(self, call: ModelStep) -> list[Match]:
        def rank(match: Match) -> tuple[int, int, int]:
            order = self._scan.order
            return PART_ORDER[match.part], order[match.field], order.get(match.inside, -1)  # type: ignore[arg-type]

        found = self._scan.found_in(call)
        return sorted((Match(f, call.agent, part, inside) for (f, inside), part in found), key=rank)


def searches_of(records: list[Invocation], requests: Requests) -> list[Search]:
    """A `Search` for each call. Calls with the same context share one scan, to save time."""
    scan_for = cache(partial(FieldScan, requests))
    return [Search(record, scan_for(tuple(record.fields))) for record in records]


def finder_of(field: Field) -> Finder:
    secrets = filter(searchable, field.secrets)
    if field.secret:
        # Search only for the secret texts. Short values inside the field appear by chance, so they
        # prove nothing.
        return Finder(secrets=secrets)
    return Finder(filter(searchable, [*field.texts, *field.aliases.values()]), secrets)


def _fields_in(finders: Mapping[Field, Finder], folded: str) -> list[tuple[Field, Field | None]]:
    """Each field found in a text, with the other field whose value holds every match, if any."""
    spans = {field: list(finder.spans(folded)) for field, finder in finders.items()}
    spans = {field: found for field, found in spans.items() if found}
    if len(spans) < 2:
        return [(field, None) for field in spans]
    around = _fields_around(spans)
    holders = {f: [around.get((span, f.name)) for span in found] for f, found in spans.items()}
    return [(field, others[0] if all(others) else None) for field, others in holders.items()]


def _fields_around(spans: Mapping[Field, list[Span]]) -> dict[tuple[Span, str], Field]:
    """For each match that lies within a longer match of another field, that field."""
    around, widest = {}, None
    everything = [(span, field) for field, found in spans.items() for span in found]
    for span, field in sorted(everything, key=lambda pair: (pair[0][0], -pair[0][1])):
        if widest is None or span[1] > widest[0][1]:
            widest = span, field
        # A secret always counts as seen, even inside another field's value, such as a URL.
        elif span != widest[0] and field.name != widest[1].name and not field.secrets:
            around[span, field.name] = widest[1]
    return around
