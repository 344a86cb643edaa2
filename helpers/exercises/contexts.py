"""The contexts that a check tries, made with the learner's own class where they have one."""

import dataclasses
from contextvars import ContextVar
from typing import Any, get_origin

from pydantic import BaseModel

from helpers.language import _
from modelsaw.contexts import hints, unwrap, values_of

# The global variables of the notebook that called `check`.
learners_names: ContextVar[dict[str, Any]] = ContextVar("learners_names", default={})  # noqa: B039


def as_theirs(context: Any, schema: Any = None) -> Any:
    """The same values in the learner's own class, in case they added a field or a method to it."""
    if not dataclasses.is_dataclass(context):
        return context
    values = {field.name: getattr(context, field.name) for field in dataclasses.fields(context)}
    for kind in schema, learners_names.get().get(type(context).__name__):
        if (
            isinstance(kind, type)
            and kind is not type(context)
            and values.keys() <= set(hints(kind))
        ):
            return _made(kind, values)
    return context


def _made(kind: type, values: dict[str, Any]) -> Any:
    """An instance made without validation, so that a check can try a role the class forbids."""
    if issubclass(kind, BaseModel):
        needed = {n: sample(f.annotation) for n, f in kind.model_fields.items() if f.is_required()}
        return kind.model_construct(**needed | values)
    filled = {name: sample(hint) for name, hint in hints(kind).items()}
    if not dataclasses.is_dataclass(kind):
        assert issubclass(kind, dict | tuple) or "__init__" in vars(kind), _(
            "The class {name} cannot be given its fields. Put @dataclass above it."
        ).format(name=kind.__name__)
        return filled | values if issubclass(kind, dict) else kind(**filled | values)
    made: Any = object.__new__(kind)
    for field in dataclasses.fields(kind):
        value = filled.get(field.name) if field.default is dataclasses.MISSING else field.default
        if field.default_factory is not dataclasses.MISSING:
            value = field.default_factory()
        object.__setattr__(made, field.name, values.get(field.name, value))
    return made


def sample(hint: Any) -> Any:
    """Any value of this type, to fill a field that the learner added."""
    kind = get_origin(unwrap(hint)[0]) or unwrap(hint)[0]
    if kind in (list, tuple, set, dict):
        return kind()
    return next(iter(values_of(hint) or ()), {str: "other", int: 37, float: 37.5}.get(kind))
