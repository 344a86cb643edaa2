"""From a context's fields to a form's controls."""

import dataclasses
import datetime
from collections.abc import Callable, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

import ipywidgets as widgets
from pydantic import SecretStr

from helpers.language import N_, _
from modelsaw.contexts import hints, is_record, unwrap
from modelsaw.values import members, sounds_secret, text_of
from modelsaw.walk import declared

UNCHANGED = object()
NESTED = 12  # A record inside the context gets controls if it has at most this many fields.
# These get a text box, because a browser's box for whole numbers silently turns 2.7 into 27.
TYPED: dict[Any, tuple[Callable[[str], Any], str]] = {
    int: (int, N_("a whole number, such as 3")),
    float: (float, N_("a number, such as 2.5")),
    Decimal: (Decimal, N_("a number, such as 2.5")),
    datetime.date: (datetime.date.fromisoformat, N_("a date, such as 2030-01-31")),
    datetime.datetime: (datetime.datetime.fromisoformat, N_("a time, such as 2030-01-31 09:30")),
    datetime.time: (datetime.time.fromisoformat, N_("a time, such as 09:30")),
    UUID: (UUID, N_("a UUID, such as 12345678-1234-5678-1234-567812345678")),
}
Parse = Callable[[Any], Any]


class Control:
    """One field in a form. With no widgets, its value is passed on as it is."""

    def __init__(
        self, path: tuple[str, ...], value: Any, hint: Any, secret: bool, settable: bool
    ) -> None:
        self.path, self.name, self.value = path, ".".join(path), value
        self.kind, optional = unwrap(hint)
        is_text = self.kind is str and sounds_secret(path[-1])
        self.secret = secret or self.kind is SecretStr or is_text
        if self.kind is Any or (value is not None and not _fits(value, self.kind)):
            self.kind = type(value)
        box, self.parse = (_secret_box if self.secret else _widget)(
            value, self.kind if settable else None
        )
        self.widgets = [box] if box else []
        if box and (optional or value is None):
            none = widgets.Checkbox(value is None, description="None", indent=False)
            box.observe(lambda change: setattr(none, "value", False), "value")
            self.widgets.append(none)
        self.start = self.typed

    @property
    def typed(self) -> list[Any]:
        return [widget.value for widget in self.widgets]

    def read(self) -> Any:
        """The new value, or UNCHANGED."""
        if self.typed == self.start:
            return UNCHANGED
        if self.typed[1:] == [True]:
            return None
        if self.secret and not self.typed[0] and self.value is not None:
            return UNCHANGED
        try:
            return self.parse(self.typed[0])
        except (ValueError, ArithmeticError):
            message = _("{field} must be {kind}, and it holds {text!r}.")
            kind = _(TYPED[self.kind][1])
            raise ValueError(
                message.format(field=self.name, kind=kind, text=self.typed[0])
            ) from None

    def follow(self, value: Any) -> None:
        """Show a value that the context's class derived, unless the learner has typed one."""
        if self.secret or not self.widgets or self.typed != self.start or value is self.value:
            return
        self.value = value
        if value is not None and _fits(value, self.kind):
            box = self.widgets[0]
            box.value = _widget_value(value, self.kind, len(getattr(box, "options", ())))
        for none in self.widgets[1:]:
            none.value = value is None
        self.start = self.typed


def controls_for(record: Any, schema: Any, path: tuple[str, ...] = ()) -> list[Control]:
    """A control for each field. For a dict, the types come from `schema`, which is the agent's."""
    schema = schema if isinstance(record, dict) else type(record)
    types, hidden = hints(schema), declared(schema)
    fixed = set()
    if dataclasses.is_dataclass(record):
        fixed = {field.name for field in dataclasses.fields(record) if not field.init}
    controls = []
    for name, value, secret in members(record) or []:
        hint, secret = types.get(name, Any), bool(secret or hidden.get(name))
        settable = name not in fixed and (not isinstance(record, dict) or name in record)
        inner = members(value) if settable and not secret and len(path) < 2 else None
        if inner and len(inner) <= NESTED and is_record(value):
            controls += controls_for(value, unwrap(hint)[0], (*path, name))
        else:
            controls.append(Control((*path, name), value, hint, secret, settable))
    return controls


def _options(kind: Any) -> list[Any] | None:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return list(kind) if isinstance(kind, type) and issubclass(kind, Enum) else None


def _fits(value: Any, kind: Any) -> bool:
    """A dataclass checks no types, so a field may hold something other than it declares."""
    origin = get_origin(kind) or kind
    if _options(kind) is not None:
        return True
    if origin is float:
        return type(value) in (int, float)
    return origin in (type(value), Sequence)


def _secret_box(value: Any, kind: Any) -> tuple[Any, Parse]:
    # It starts empty: what a widget holds is sent to the browser, and can be saved with the file.
    if kind not in (str, SecretStr):
        return None, str
    hint = "" if value is None else _("unchanged; type to replace")
    return widgets.Password(placeholder=hint, continuous_update=False), kind


def _widget_value(value: Any, kind: Any, options_shown: int = 0) -> Any:
    if (options := _options(kind)) is not None:
        return options.index(value) if value in options else max(0, options_shown - 1)
    if kind is bool:
        return bool(value)
    if isinstance(value, list | tuple | set | frozenset):
        return "\n".join(sorted(value) if isinstance(value, set | frozenset) else value)
    return "" if value is None else str(value)


def _widget(value: Any, kind: Any) -> tuple[Any, Parse]:
    """A widget for this type, and a function that turns what it holds into the field's value."""
    origin = get_origin(kind) or kind
    if (options := _options(kind)) is not None:
        options += [value] if value not in (None, *options) else []
        labels = [(c.name if isinstance(c, Enum) else str(c), n) for n, c in enumerate(options)]
        start = options.index(value) if value in options else 0
        # JupyterLab takes the arrow keys and letters as its own shortcuts, so a drop-down list or
        # radio buttons cannot be used from the keyboard. These buttons need only Tab and Space.
        buttons = widgets.ToggleButtons(options=labels, value=start, style={"button_width": "auto"})
        buttons.add_class("widget-inline-hbox")  # Puts its label on the left, like the others'.
        return buttons, options.__getitem__
    if kind is bool:
        return widgets.Checkbox(bool(value)), bool
    # Without continuous_update=False, a click can reach the kernel before the last letters typed.
    if kind is str:
        box = widgets.Textarea if "\n" in (value or "") else widgets.Text
        return box(value or "", continuous_update=False), str
    if isinstance(kind, type) and kind in TYPED and text_of(value):
        box = widgets.Text(_widget_value(value, kind), continuous_update=False)
        return box, lambda text: TYPED[kind][0](text.strip())
    if origin in (list, tuple, set, frozenset, Sequence):
        container = type(value) if value is not None else list if origin is Sequence else origin
        of_text = set(get_args(kind)) <= {str, ...} and container is not str
        if of_text and all(type(item) is str and "\n" not in item for item in value or ()):
            box = widgets.Textarea(
                _widget_value(value, kind),
                placeholder=_("one on each line"),
                rows=3,
                continuous_update=False,
            )
            return box, lambda text: container(filter(None, map(str.strip, text.splitlines())))
    return None, str
