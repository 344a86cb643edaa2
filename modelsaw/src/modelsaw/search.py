"""The one search for values in a request. `model_saw`, the table and the notes all use it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from modelsaw.fields import Field
from modelsaw.finder import Finder, Span, fold, searchable
from modelsaw.language import _
from modelsaw.record import Invocation, ModelCall
from modelsaw.request import RequestPart, in_call, message_text, other_texts, part_of
from modelsaw.values import text_of
from modelsaw.walk import SECRET_TYPES

PART_ORDER = {part: number for number, part in enumerate(RequestPart)}


def texts_of(value: Any) -> list[str]:
    """What to search for. An enum may be written by its value or by its name."""
    if type(value) in SECRET_TYPES:
        value = value.get_secret_value()
    text = None if value is None or isinstance(value, bool) else text_of(value)
    if not (text and text.strip()):
        raise ValueError(_('The search needs some text to look for, as in model_saw("green").'))
    return [text, value.name] if isinstance(value, Enum) and searchable(value.name) else [text]


class Text(NamedTuple):
    """One message of a request, or one of its other parts."""

    part: RequestPart
    text: str
    tool: str | None = None  # For a tool's result, the tool.


class Requests:
    """The text of a block's requests. A message that is sent again and again is read once."""

    def __init__(self) -> None:
        self._messages: dict[int, Text] = {}  # By `id`, since a message has no hash.
        self._other_parts: dict[int, list[Text]] = {}

    def texts(self, call: ModelCall) -> Iterator[Text]:
        for message in call.messages:
            if id(message) not in self._messages:
                tool = message.name if message.type == "tool" else None
                self._messages[id(message)] = Text(part_of(message), message_text(message), tool)
            known = self._messages[id(message)]
            part = in_call(known.part, call)
            yield known if part is known.part else known._replace(part=part)
        if id(call) not in self._other_parts:
            self._other_parts[id(call)] = [Text(*each) for each in other_texts(call)]
        yield from self._other_parts[id(call)]

    def first_sight(
        self, finder: Finder, calls: Iterable[ModelCall]
    ) -> tuple[ModelCall, Text] | None:
        """The first request, and the text in it, that holds one of the finder's values."""
        values_in = cache(finder.values_in)
        for call in calls:
            for each in self.texts(call):
                if values_in(each.text):
                    return call, each
        return None


class Match(NamedTuple):
    """A field's value, found in one model call's request."""

    field: Field
    agent: str
    part: RequestPart
    # Set if the value was found only as a part of this other field's value. Such a match does not
    # count as seen.
    inside: Field | None


def searched_for(field: Field) -> list[str]:
    """The texts that show that a model saw this field. Short ones would prove nothing."""
    texts = [] if field.secret else [*field.texts, *field.aliases.values()]
    return [text for text in dict.fromkeys([*texts, *field.secrets]) if searchable(text)]


class FieldSearch:
    """Looks for all the fields of one context at once."""

    def __init__(self, requests: Requests, fields: tuple[Field, ...]) -> None:
        self._requests, self._fields = requests, fields
        self._holders: dict[str, list[int]] = defaultdict(list)  # Positions in `fields`.
        for number, field in enumerate(fields):
            for text in searched_for(field):
                self._holders[text].append(number)
        self._secrets = {text for field in fields for text in field.secrets if searchable(text)}
        self._finder = Finder(self._holders, self._secrets)
        self._values_in = cache(self._search)

    def _search(self, text: str) -> dict[str, str | None]:
        """Each value in a text, with the longer value that holds all its matches, if one does."""
        found: dict[str, str | None] = {}
        widest: tuple[Span, str] = (0, 0), ""
        matches = self._finder.matches(fold(text))
        for span, value in sorted(matches, key=lambda match: (match[0][0], -match[0][1])):
            if span[1] > widest[0][1]:
                widest = span, value
            # A secret always counts as seen, even inside another field's value, such as a URL.
            if span == widest[0] or value == widest[1] or value in self._secrets:
                found[value] = None
            else:
                found.setdefault(value, widest[1])
        return found

    def matches_in(self, call: ModelCall) -> list[Match]:
        found: dict[tuple[RequestPart, int], Field | None] = {}
        for each in self._requests.texts(call):
            for value, longer in self._values_in(each.text).items():
                for number in self._holders[value]:
                    if longer is None:
                        found[each.part, number] = None
                    else:
                        inside = self._fields[self._holders[longer][0]]
                        found.setdefault((each.part, number), inside)
        in_order = sorted(found, key=lambda key: (PART_ORDER[key[0]], key[1]))
        return [Match(self._fields[n], call.agent, part, found[part, n]) for part, n in in_order]


class Search(NamedTuple):
    """Which fields of one top-level call's context are in its requests."""

    record: Invocation
    matches: dict[int, list[Match]]  # By the `id` of each model call.


def searches_of(records: list[Invocation], requests: Requests) -> list[Search]:
    search_for = cache(lambda fields: FieldSearch(requests, fields))  # Calls may share a context.
    found = []
    for record in records:
        search = search_for(tuple(record.fields))
        found.append(Search(record, {id(c): search.matches_in(c) for c in record.model_calls}))
    return found
