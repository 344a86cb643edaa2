"""Notes on a value that reached a model which should not have had it."""

import re
from collections.abc import Iterator

from ..record.calls import Invocation
from ..record.context import NO_SECRET
from .codes import Code, Note
from .finder import Finder, searchable
from .request import RequestPart
from .search import Search
from .spellings import fold

IDENTITY = re.compile(
    r"(.*[._])?((user|tenant|customer|account|org|organi[sz]ation|member|owner)(_?(id|name)|\.id)?"
    r"|e?mail(_address)?|login)",
    re.I,
)
SAME_FOR_ALL = (RequestPart.TOOL_SCHEMA, RequestPart.RESPONSE_FORMAT, RequestPart.SETTINGS)


def secrets_seen(search: Search) -> Iterator[Note]:
    for field in search.record.fields:
        if field.secrets:
            finder = Finder(secrets=filter(searchable, field.secrets))
            if found := next(search.find(finder), None):
                call, part = found
                yield Code.SECRET_SEEN, {"field": field.name, "agent": call.agent, "part": part}


def identity(record: Invocation) -> dict[str, tuple[str, ...]]:
    """The fields that say who is calling, known by their names."""
    return {field.name: field.texts for field in record.fields if IDENTITY.fullmatch(field.name)}


def crossings(searches: list[Search], everyone: list[Invocation]) -> Iterator[Note]:
    """One call's secret, identity or conversation in the request of a call for somebody else."""
    if len(everyone) < 2:
        return
    who = {id(record): identity(record) for record in everyone}
    owners: dict[str, tuple[str, Invocation, bool]] = {}
    threads: dict[str, list[Invocation]] = {}
    for record in everyone:
        for field in record.fields:
            for text in field.texts if field.name in who[id(record)] else field.secrets:
                if searchable(text) and text not in NO_SECRET:
                    owners.setdefault(text, (field.name, record, text in field.secrets))
        if record.arguments.thread is not None:
            threads.setdefault(str(record.arguments.thread), []).append(record)
    finders = {t: Finder(secrets=[t]) if o[2] else Finder([t]) for t, o in owners.items()}
    anybody = Finder(owners, (text for text, (_, _, secret) in owners.items() if secret))

    def someone_else(one: Invocation, other: Invocation) -> list[str]:
        ours, theirs = who[id(one)], who[id(other)]
        return [name for name in ours if theirs.get(name, ours[name]) != ours[name]]

    for search in searches:
        record = search.record
        whole = "\0".join(text for _, request in search.requests for text in request.values())
        # What this caller holds too, or typed, did not come from the other call.
        own = "\0".join([record.question or "", *(t for f in record.fields for t in f.texts)])
        suspects = {whole[start:end] for start, end in anybody.spans(whole)}
        suspected = "\0".join(suspects - {fold(text) for text in own.split("\0")})
        for text, (name, owner, secret) in owners.items() if suspected else ():
            if not any(finders[text].spans(suspected)) or any(finders[text].spans(fold(own))):
                continue
            if secret or name in someone_else(owner, record):
                found = (
                    f for f in search.find(finders[text]) if secret or f[1] not in SAME_FOR_ALL
                )
                if first := next(found, None):
                    yield Code.CROSSED, {"field": name, "agent": first[0].agent, "part": first[1]}
        for earlier in threads.get(str(record.arguments.thread), ()):
            if earlier is record:
                break
            saver = getattr(record.arguments.graph, "checkpointer", None)
            shared = saver and saver is getattr(earlier.arguments.graph, "checkpointer", None)
            if shared and search.requests and (names := someone_else(earlier, record)):
                yield Code.SHARED_THREAD, {"field": names[0]}
                break
