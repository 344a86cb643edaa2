"""The mistakes that a record shows."""

from collections.abc import Iterator
from typing import Any

from ..record.context import NO_SECRET, Field
from ..record.steps import Invocation
from ..record.walk import MAX_VALUES
from .codes import Code, Note
from .context_mistakes import context_mistakes
from .leaks import crossings, secrets_seen, shared_threads
from .search import Requests
from .signatures import chosen_by_the_model, signatures


def notes(
    records: list[Invocation], everyone: list[Invocation], requests: Requests
) -> Iterator[Note]:
    """The notes on `records`. `everyone` is every call in the block, to find leaks between them."""
    if not records:
        yield Code.NOTHING_RECORDED, {}
    for record in records:
        if any(getattr(copy, "is_cut_short", False) for copy in record.copies):
            yield Code.CONTEXT_TOO_LARGE, {"limit": MAX_VALUES}
        yield from context_mistakes(record)
        yield from signatures(record)
        yield from _changed(record)
        yield from chosen_by_the_model(record)
    yield from secrets_seen(records, requests)
    yield from crossings(records, everyone, requests)
    yield from shared_threads(records, everyone)
    yield from _unknown_secrets(everyone)


def _unknown_secrets(everyone: list[Invocation]) -> Iterator[Note]:
    """Names in `watch(secrets=...)` that match no field. A typo leaves the real field unmasked."""
    if not everyone:
        return
    for name in sorted(everyone[0].named_secrets):
        fields = (f for record in everyone for f in (*record.fields, *record.secret_fields))
        if not any(name in (f.name, *f.name.split(".")) or name in f.shown for f in fields):
            yield Code.NO_SUCH_SECRET, {"field": name}


def _differences(record: Invocation, before: Any, after: Any) -> list[tuple[Any, Any]]:
    """The old and new version of each field that differs. None stands for a missing field."""
    if before is None or after is None:
        return []
    was, now = record.fields_at[id(before)], record.fields_at[id(after)]
    if was is now:
        return []
    old, new = {f.name: f for f in was}, {f.name: f for f in now}

    def differs(name: str) -> bool:
        return getattr(old.get(name), "steady", ()) != getattr(new.get(name), "steady", ())

    return [(old.get(n), new.get(n)) for n in sorted(old | new) if differs(n)]


def _names(differences: list[tuple[Any, Any]]) -> list[str]:
    return [(old or new).name for old, new in differences]


def _holds_more(old: Field | None, new: Field | None) -> bool:
    """Whether the field gained a value. Passing a subagent less, such as no token, is fine."""
    return bool(old and new and set(new.steady) - set(old.steady) - set(NO_SECRET))


def _changed(record: Invocation) -> list[Note]:
    # Check inner tools first, because the tools around them see the same change.
    for tool in reversed(record.tool_calls):
        if found := _differences(record, tool.copy, tool.copy_after):
            return [(Code.CHANGED_IN_TOOL, {"names": _names(found), "tool": tool.name})]
    steps = [call for call in record.calls if call.context is not None]
    outermost = set(map(id, record.steps))
    for step in steps[1:]:
        found = _differences(record, steps[0].copy, step.copy)
        if found := [pair for pair in found if id(step) in outermost or _holds_more(*pair)]:
            return [(Code.CHANGED_LATER, {"names": _names(found), "agent": step.agent})]
    return []
