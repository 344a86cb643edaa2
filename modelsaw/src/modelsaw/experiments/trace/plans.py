"""Which fields of a context `trace()` varies, and with which values."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from modelsaw import contexts, variants
from modelsaw.fields import Field, fields, secret_dict_keys
from modelsaw.language import _
from modelsaw.values import dump, members

__tracebackhide__ = True

NESTED = 12  # A record inside the context, with up to this many fields, is varied field by field.
MAX_NESTING = 2


@dataclass(frozen=True, repr=False)
class Slot:
    """A field that can be varied."""

    path: tuple[str, ...]
    value: Any
    hint: Any
    secret: bool

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def field(self) -> Field:
        return self.as_field(self.value)

    def as_field(self, value: Any) -> Field:
        """A value of this field, with its texts and the secrets that it holds."""
        return fields({"value": [value]}, ["value"] if self.secret else [])[0]


@dataclass(frozen=True, repr=False)
class Variant:
    value: Any
    context: Any


@dataclass(frozen=True, repr=False)
class Plan:
    slot: Slot
    variants: list[Variant]
    is_made_up: bool = False  # A made-up value can show an effect, but cannot rule one out.
    problem: str = ""  # Why there is no variant.


def is_within(name: str, outer: str) -> bool:
    """`user.role` is within `user`, and within itself."""
    return f"{name}.".startswith(f"{outer}.")


def no_such_field(name: str, names: list[str]) -> ValueError:
    message = _("The context has no field {name!r}, only {names}.")
    return ValueError(message.format(name=name, names=names))


def slots_of(context: Any, schema: Any, whole: Collection[str], secrets: Any) -> list[Slot]:
    """The fields that can be varied, including those of small nested records.

    `whole` names the records to vary as a single value. `secrets` lists more field names to treat
    as secret.
    """
    opened = {id(context)}

    def within(record: Any, schema: Any, path: tuple[str, ...]) -> Iterator[Slot]:
        types = contexts.hints(schema if isinstance(record, dict) else type(record))
        for name, value, secret in members(record, secrets) or ():
            slot = Slot((*path, name), value, types.get(name, Any), secret)
            slot = replace(slot, secret=secret or slot.name in secrets)
            if slot.name in whole or id(value) in opened or not _opens(slot):
                yield slot
                continue
            opened.add(id(value))
            for inner in within(value, contexts.unwrap(slot.hint)[0], slot.path):
                yield replace(inner, secret=inner.secret or slot.secret)

    return list(within(context, schema, ()))


def _opens(slot: Slot) -> bool:
    value = slot.value
    if not contexts.is_record(value) or len(slot.path) > MAX_NESTING:
        return False
    if isinstance(value, dict) and not all(type(key) is str for key in value):
        return False
    # Opening this dict would show its keys as field names, and they may be tokens.
    if slot.secret and secret_dict_keys(value):
        return False
    return 0 < len(members(value) or ()) <= NESTED


def chosen(slots: list[Slot], names: Collection[str] | None, vary: Collection[str]) -> list[Slot]:
    known = [slot.name for slot in slots]
    for name in [*vary, *(names or ())]:
        if not any(is_within(each, name) for each in known):
            raise no_such_field(name, known)
    if names is None:
        return slots
    if not names:
        raise ValueError(_("fields is empty. Name at least one field, or leave it out."))
    return [slot for slot in slots if any(is_within(slot.name, each) for each in [*names, *vary])]


def plan_for(context: Any, slot: Slot, vary: Mapping[str, Any]) -> Plan:
    if slot.name in vary:
        return Plan(slot, [_given(context, slot, vary[slot.name])])
    if (others := variants.choices(slot.value, slot.hint)) is not None:
        accepted = list(_accepted(context, slot, others))
        is_made_up = not variants.are_all_values(slot.value, slot.hint)
    elif variants.is_a_location(slot.path[-1], slot.value):
        problem = _("A path or an address is never made up. Give another value in vary.")
        return Plan(slot, [], problem=problem)
    else:
        holds_a_secret = bool(slot.secret or slot.field.secrets)
        invent = variants.invented_secret if holds_a_secret else variants.invented
        first = next(_accepted(context, slot, invent(slot.value, slot.hint)), None)
        accepted, is_made_up = [first] if first else [], True
    if not accepted:
        return Plan(slot, [], problem=_("No other value could be made. Give one in vary."))
    return Plan(slot, accepted, is_made_up and not slot.secret)


def _given(context: Any, slot: Slot, value: Any) -> Variant:
    made = contexts.with_value(context, slot.path, value)
    if _is_unchanged(made, slot):
        message = _("vary gives {field} the value that it already has. Give another.")
        raise ValueError(message.format(field=slot.name))
    return Variant(value, made)


def _is_unchanged(context: Any, slot: Slot) -> bool:
    value = contexts.value_at(context, slot.path)
    return dump(value) == dump(slot.value) and bool(value == slot.value)


def _accepted(context: Any, slot: Slot, values: list[Any]) -> Iterator[Variant]:
    for value in values:
        try:
            made = contexts.with_value(context, slot.path, value)
        except (TypeError, ValueError, AssertionError):  # The context's class rejects this value.
            continue
        if not _is_unchanged(made, slot):  # A validator may have put the old value back.
            yield Variant(value, made)
