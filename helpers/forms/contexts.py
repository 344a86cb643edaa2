"""From a form's controls back to a context, and to the Python that would build it."""

import dataclasses
import datetime
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

from helpers.forms.controls import Control
from modelsaw.contexts import changed, fresh, value_at
from modelsaw.values import MASK, literal, members
from modelsaw.walk import declared

Path = tuple[str, ...]


def filled_in(context: Any, schema: Any) -> Any:
    """A dict as an instance of the agent's schema, so that fields with defaults get controls."""
    if isinstance(context, dict) and declared(schema):
        with suppress(TypeError, ValueError):  # The first run will show what is wrong with it.
            return schema(**context)
    return context


def _parts(record: Any) -> dict[str, Any]:
    return {name: value for name, value, _ in members(record) or ()}


def rebuild(record: Any, changes: dict[Path, Any]) -> Any:
    """A context like this one, with the changes. The original is left alone."""
    parts, own = _parts(record), {}
    for name in dict.fromkeys(path[0] for path in changes):
        inner = {path[1:]: value for path, value in changes.items() if path[0] == name}
        own[name] = inner[()] if () in inner else rebuild(parts[name], inner)
    return changed(record, own) if own else fresh(record)


def shown_values(context: Any, controls: list[Control]) -> dict[str, str]:
    """Each field as Python would write it, with the secrets masked."""
    return {c.name: MASK if c.secret else literal(value_at(context, c.path)) for c in controls}


def as_python(context: Any, controls: list[Control]) -> tuple[list[str], str]:
    """The imports and the code that build this context. `...` stands for a secret or an object."""
    secret, imports = {c.path: c.secret for c in controls}, set()

    def written(value: Any, path: Path) -> str:
        if path not in secret:
            parts = _parts(value)
            if dataclasses.is_dataclass(value):
                parts = {f.name: parts[f.name] for f in dataclasses.fields(value) if f.init}
            code = {name: written(part, (*path, name)) for name, part in parts.items()}
            if isinstance(value, dict):
                return "{" + ", ".join(f"{name!r}: {text}" for name, text in code.items()) + "}"
            known = getattr(type(value), "model_fields", {})
            names = [getattr(known.get(name), "alias", None) or name for name in code]
            pairs = zip(names, code.values(), strict=True)
            return f"{type(value).__name__}({', '.join(f'{n}={text}' for n, text in pairs)})"
        text = MASK if secret[path] else literal(value)
        if text == MASK or text.startswith("<"):
            return "..."
        for kind in datetime.datetime, datetime.date, datetime.time, Decimal, UUID, PurePath:
            if isinstance(value, kind):
                name = "Path" if kind is PurePath else kind.__name__
                imports.add(f"from {kind.__module__.split('.')[0]} import {name}")
                if hasattr(kind, "fromisoformat"):
                    name += ".fromisoformat"
                return f"{name}({text})"
        return text

    code = written(context, ())
    return sorted(imports), code
