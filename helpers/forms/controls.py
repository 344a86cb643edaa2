"""From a context's fields to a form's controls, and from the controls back to a context."""

import dataclasses
import types
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import ipywidgets as widgets
from pydantic import BaseModel, SecretStr
from typing_extensions import NotRequired, ReadOnly, Required  # noqa: UP035

from helpers.modelsaw.record.values import MASK, declared, literal, members, snapshot

UNCHANGED = object()


@dataclasses.dataclass(frozen=True)
class Control:
    """One field in a form. With no widgets, its value is passed on as it is."""

    name: str
    secret: bool
    widgets: list[Any]
    read: Callable[[], Any]  # The new value, or UNCHANGED.


def controls_for(context: Any, schema: Any) -> list[Control]:
    """`schema` is the agent's, which says more about a dict than the dict can."""
    schema = schema if isinstance(context, dict) else type(context)
    hints, hidden = _hints(schema), declared(schema)
    fixed = set()
    if dataclasses.is_dataclass(context):
        fixed = {field.name for field in dataclasses.fields(context) if not field.init}
    controls = []
    for name, value, secret in members(context) or []:
        kind, optional = _unwrap(hints.get(name, Any))
        secret = secret or hidden.get(name, False) or kind is SecretStr
        if name in fixed or (isinstance(context, dict) and name not in context):
            controls.append(Control(name, secret, [], lambda: UNCHANGED))
        else:
            controls.append(_control(name, value, kind, optional, secret))
    return controls


def _hints(schema: Any) -> dict[str, Any]:
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return {name: info.annotation for name, info in schema.model_fields.items()}
    hints = {}
    for base in reversed(getattr(schema, "__mro__", ())):
        for name, hint in getattr(base, "__annotations__", {}).items():
            # One at a time, so that a name which cannot be resolved costs one field its type.
            holder = type("Holder", (), {"__annotations__": {name: hint}})
            holder.__module__ = base.__module__
            with suppress(Exception):
                hints.update(get_type_hints(holder))
    return hints


def _unwrap(hint: Any) -> tuple[Any, bool]:
    """The type inside `X | None`, and whether None is allowed."""
    while get_origin(hint) in (Annotated, Required, NotRequired, ReadOnly):
        hint = get_args(hint)[0]
    if get_origin(hint) not in (Union, types.UnionType):
        return hint, False
    others = [kind for kind in get_args(hint) if kind is not type(None)]
    return _unwrap(others[0])[0] if len(others) == 1 else Any, len(others) < len(get_args(hint))


def _control(name: str, value: Any, kind: Any, optional: bool, secret: bool) -> Control:
    if kind is Any or (value is not None and not _fits(value, kind)):
        kind = type(value)
    widget, parse = _secret_box(value, kind) if secret else _widget(value, kind)
    if widget is None:
        return Control(name, secret, [], lambda: UNCHANGED)
    widget.description = name
    start = widget.value
    shown = [widget]
    if optional or value is None:
        none = widgets.Checkbox(value is None, description="None", indent=False)
        widget.observe(lambda _: setattr(none, "value", False), "value")
        shown.append(none)

    def read() -> Any:
        if len(shown) > 1 and shown[1].value:
            return None
        return UNCHANGED if widget.value == start and value is not None else parse(widget.value)

    return Control(name, secret, shown, read)


def _is_choice(kind: Any) -> bool:
    return (get_origin(kind) or kind) is Literal or (
        isinstance(kind, type) and issubclass(kind, Enum)
    )


def _fits(value: Any, kind: Any) -> bool:
    """A dataclass checks no types, so a field may hold something other than it declares."""
    origin = get_origin(kind) or kind
    if _is_choice(kind):
        return True
    if origin is float:
        return type(value) in (int, float)
    return origin in (type(value), Sequence)


def _secret_box(value: Any, kind: Any) -> tuple[Any, Callable[[Any], Any]]:
    # It starts empty: what a widget holds is sent to the browser, and can be saved with the file.
    if kind not in (str, SecretStr):
        return None, str
    hint = "" if value is None else "unchanged; type to replace"
    return widgets.Password(placeholder=hint, continuous_update=False), kind


def _widget(value: Any, kind: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The fitting widget, and the function from its value to the field's."""
    origin = get_origin(kind) or kind
    if _is_choice(kind):
        choices = list(get_args(kind) if origin is Literal else kind)
        choices += [value] if value not in (None, *choices) else []
        labels = [(c.name if isinstance(c, Enum) else str(c), n) for n, c in enumerate(choices)]
        start = choices.index(value) if value in choices else 0
        return widgets.Dropdown(options=labels, value=start), choices.__getitem__
    if kind is bool:
        return widgets.Checkbox(bool(value)), bool
    if kind in (int, float) and abs(value or 0) < 2**53:  # A browser rounds any larger number.
        return (widgets.IntText if kind is int else widgets.FloatText)(value or 0), kind
    # Without continuous_update=False, a click can overtake the last letters typed.
    if kind is str:
        box = widgets.Textarea if "\n" in (value or "") else widgets.Text
        return box(value or "", continuous_update=False), str
    if origin in (list, tuple, set, frozenset, Sequence):
        container = type(value) if value is not None else list if origin is Sequence else origin
        of_text = set(get_args(kind)) <= {str, ...} and container is not str
        if of_text and all(type(item) is str and "\n" not in item for item in value or ()):
            items = sorted(value or ()) if container in (set, frozenset) else value or ()
            box = widgets.Textarea(
                "\n".join(items), placeholder="one on each line", rows=3, continuous_update=False
            )
            return box, lambda text: container(filter(None, map(str.strip, text.splitlines())))
    return None, str


def rebuild(context: Any, changes: dict[str, Any]) -> Any:
    """A context like this one, with the changes. The original is left alone."""
    # The lists that the form shows are copied, or a tool that appends would make it lie.
    copies = {
        name: snapshot(value)
        for name, value, _ in members(context) or []
        if type(value) in (list, set) and value and all(type(item) is str for item in value)
    }
    if isinstance(context, dict):
        return {**context, **{k: v for k, v in copies.items() if k in context}, **changes}
    if isinstance(context, BaseModel):
        checked = type(context).model_validate(
            dict(context) | changes, by_name=True, by_alias=False
        )
        return context.model_copy(update=copies | {n: getattr(checked, n) for n in changes})
    settable = {field.name for field in dataclasses.fields(context) if field.init}
    return dataclasses.replace(
        context, **{n: v for n, v in (copies | changes).items() if n in settable}
    )


def shown_values(context: Any, controls: list[Control]) -> dict[str, str]:
    """Each field as Python would write it, with the secrets masked."""
    hidden = {control.name for control in controls if control.secret}
    return {n: MASK if n in hidden else literal(value) for n, value, _ in members(context) or []}


def as_python(context: Any, controls: list[Control]) -> str:
    """The code that builds this context, with `...` for what cannot or must not be written."""
    values = shown_values(context, controls)
    if dataclasses.is_dataclass(context):
        values = {f.name: values[f.name] for f in dataclasses.fields(context) if f.init}
    values = {n: "..." if v == MASK or v.startswith("<") else v for n, v in values.items()}
    if isinstance(context, dict):
        return "{" + ", ".join(f"{name!r}: {value}" for name, value in values.items()) + "}"
    return f"{type(context).__name__}({', '.join(f'{n}={v}' for n, v in values.items())})"
