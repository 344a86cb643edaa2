"""Keeping secrets out of an experiment's results, and out of the errors that it raises."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from modelsaw.fields import fields
from modelsaw.recorder import secret_names_in_force
from modelsaw.secrets import Secrets, describe
from modelsaw.values import secret_keys

__tracebackhide__ = True


class KnownSecrets:
    """The secrets that an experiment has come across so far."""

    def __init__(self) -> None:
        # The field names given to any `watch(secrets=...)` block around the experiment.
        self.names = secret_names_in_force()
        self.texts: set[str] = set()

    def add_schema(self, schema: Any) -> None:
        self.names |= secret_keys(schema)

    def add(self, record: Any) -> None:
        self.add_fields(fields(record, self.names))

    def add_config(self, config: Any) -> None:
        configurable = dict((config or {}).get("configurable", {}))
        configurable.pop("thread_id", None)
        self.add(configurable)

    def add_fields(self, found: Iterable[Any]) -> None:
        self.texts.update(text for field in found for text in field.secrets)

    @property
    def secrets(self) -> Secrets:
        return Secrets(self.texts)


@contextmanager
def masking_errors() -> Iterator[KnownSecrets]:
    """Mask secrets in an error that the block raises. An error with no secret is left unchanged."""
    known = KnownSecrets()
    try:
        yield known
    except Exception as error:
        secrets = known.secrets
        printed = "".join(traceback.format_exception(error, limit=0))
        # Always replace a Pydantic error: it quotes a shortened input, in which the search might
        # miss a secret.
        if isinstance(error, ValidationError) or secrets.finder.merged(printed):
            raise ValueError(secrets.mask(describe(error), 2000)) from None
        raise
