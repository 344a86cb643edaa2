"""Notes on a value that reached a model which should not have had it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ..record.context import NO_SECRET, Field
from ..record.steps import Invocation
from .codes import Code, Note
from .finder import Finder, searchable
from .request import RequestPart
from .search import Requests, Scan, find
from .spellings import fold

IDENTITY = re.compile(
    r"(.*[._])?((user|tenant|customer|account|org|organi[sz]ation|member|owner)(_?(id|name)|\.id)?"
    r"|e?mail(_address)?|login)",
    re.I,
)
SAME_FOR_ALL = (RequestPart.TOOL_SCHEMA, RequestPart.RESPONSE_FORMAT, RequestPart.SETTINGS)

Identity = dict[str, tuple[str, ...]]  # The fields that say who is calling, with their values.


def secrets_seen(records: list[Invocation], requests: Requests) -> Iterator[Note]:
    holders: dict[Field, list[Invocation]] = {}
    for record in records:
        for field in record.secret_fields:
            holders.setdefault(field, []).append(record)
    for field, own_records in holders.items():
        finder = Finder(secrets=filter(searchable, field.secrets))
        calls = (call for record in own_records for call in record.model_calls)
        if first := next(find(finder, requests, calls), None):
            call, part = first
            yield Code.SECRET_SEEN, {"field": field.name, "agent": call.agent, "part": part}


def identity(fields: Iterable[Field]) -> Identity:
    """The fields that say who is calling. They are recognised by name, such as `user_id`."""
    return {field.name: field.texts for field in fields if IDENTITY.fullmatch(field.name)}


def _differing(one: Identity, other: Identity) -> list[str]:
    return [name for name in one if other.get(name, one[name]) != one[name]]


class PrivateValue(NamedTuple):
    """A caller's secret, or a part of their identity."""

    text: str
    field: str
    secret: bool
    owner: Identity

    @property
    def finder(self) -> Finder:
        return Finder(secrets=[self.text]) if self.secret else Finder([self.text])


def private_values(fields: list[Field]) -> Iterator[PrivateValue]:
    owner = identity(fields)
    for field in fields:
        private = field.texts if field.name in owner else field.secrets
        for text in private:
            if searchable(text) and text not in NO_SECRET:
                yield PrivateValue(text, field.name, text in field.secrets, owner)


def crossings(
    records: list[Invocation], everyone: list[Invocation], requests: Requests
) -> Iterator[Note]:
    """Notes on one caller's secret or identity appearing in a request made for another caller."""
    values: dict[str, PrivateValue] = {}
    for record in everyone:
        for value in private_values(record.fields):
            values.setdefault(value.text, value)
    if len(everyone) < 2 or not values:
        return
    # One search for everybody's values finds the few texts that need a closer look.
    anybody = Finder(values, (text for text, value in values.items() if value.secret))
    scan = Scan(requests, lambda text: {text[start:end] for start, end in anybody.merged(text)})
    finders = {text: value.finder for text, value in values.items()}

    @cache
    def values_in(found: str) -> list[PrivateValue]:
        return [value for text, value in values.items() if finders[text].is_in(found)]

    for record in records:
        # A value that is also in this caller's own context or question did not leak from another
        # call.
        own = [record.question or "", *(text for field in record.fields for text in field.texts)]
        own_texts, caller = set(map(fold, own)), identity(record.fields)
        noted: set[str] = set()
        for call in record.model_calls:
            for found, part in scan.found_in(call):
                if found in own_texts:
                    continue
                for value in values_in(found):
                    is_theirs = any(map(finders[value.text].is_in, own_texts))
                    if value.field not in noted and not is_theirs and _crosses(value, caller, part):
                        noted.add(value.field)
                        facts = {"field": value.field, "agent": call.agent, "part": part}
                        yield Code.CROSSED, facts


def _crosses(value: PrivateValue, caller: Identity, part: RequestPart) -> bool:
    is_somebody_elses = value.field in _differing(value.owner, caller)
    return value.secret or (is_somebody_elses and part not in SAME_FOR_ALL)


def shared_threads(records: list[Invocation], everyone: list[Invocation]) -> Iterator[Note]:
    """Notes on a call that continued a thread which a different user had begun."""
    wanted = set(map(id, records))
    earlier_callers: dict[tuple[int, str], list[Identity]] = {}
    for record in everyone:
        saver = getattr(record.arguments.graph, "checkpointer", None)
        if not saver or record.arguments.thread is None:
            continue
        caller = identity(record.fields)
        callers = earlier_callers.setdefault((id(saver), str(record.arguments.thread)), [])
        names = next(filter(None, (_differing(each, caller) for each in callers)), None)
        if names and record.model_calls and id(record) in wanted:
            yield Code.SHARED_THREAD, {"field": names[0]}
        if caller not in callers:
            callers.append(caller)
