"""Searching the requests of a record: for one value, and for the fields of a context."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from itertools import chain
from typing import Any

from modelsaw.fields import Field
from modelsaw.finder import Finder, searchable
from modelsaw.language import _
from modelsaw.record import Invocation, ModelCall
from modelsaw.request import RequestPart, Text
from modelsaw.values import text_of
from modelsaw.walk import SECRET_TYPES


def texts_of(value: Any) -> list[str]:
    """What to search for. An enum may be written by its value or by its name."""
    if type(value) in SECRET_TYPES:
        value = value.get_secret_value()
    text = None if value is None or isinstance(value, bool) else text_of(value)
    if not (text and text.strip()):
        raise ValueError(_('The search needs some text to look for, as in model_saw("green").'))
    return [text, value.name] if isinstance(value, Enum) and searchable(value.name) else [text]


def sightings(finder: Finder, calls: Iterable[ModelCall]) -> Iterator[tuple[ModelCall, Text, str]]:
    """Each request that holds one of the finder's values, with the text in it and the value."""
    values_in = cache(finder.values_in)
    for call in calls:
        for each in call.texts:
            for value in sorted(values_in(each.text)):
                yield call, each, value


def searched_for(field: Field) -> list[str]:
    """The texts that show that a model saw this field. Short ones would prove nothing."""
    texts = [] if field.secret else field.texts
    return [text for text in dict.fromkeys([*texts, *field.secrets]) if searchable(text)]


Seen = dict[ModelCall, dict[RequestPart, list[Field]]]


def fields_seen(record: Invocation) -> Seen:
    """Which fields of a top-level call's context are in each part of each of its requests."""
    texts = {field: searched_for(field) for field in record.fields}
    secrets = {text for field in texts for text in field.secrets if searchable(text)}
    values_within = cache(Finder(chain(*texts.values()), secrets).values_within)
    seen: Seen = {}
    for call in record.model_calls:
        values: dict[RequestPart, set[str]] = defaultdict(set)
        for part, text, _tool in call.texts:
            for value, outer in values_within(text):
                # A secret counts as seen even inside another field's value, such as a URL.
                if value == outer or value in secrets:
                    values[part].add(value)
        seen[call] = {}
        for part in sorted(values, key=list(RequestPart).index):
            seen[call][part] = [field for field in texts if values[part].intersection(texts[field])]
    return seen
