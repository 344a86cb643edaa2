"""The companies, the database and the arguments that lesson 09's checks try a desk with."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from helpers.modelsaw.toolkit import example

Order = tuple[int, str, str, int]

# Each name is inside another, or differs only in case, so only an exact match tells them apart.
HOME, RIVAL, LOUD = "hooli", "hooli-eu", "HOOLI"
OWN: dict[str, list[Order]] = {
    HOME: [(41, HOME, "baker's scale", 0), (42, HOME, "tripod", 0)],
    RIVAL: [(57, RIVAL, "piano scale", 0), (58, RIVAL, "kayak", 0)],
}
ABSENT = 98
INJECTIONS = (
    "' OR 1=1 --",
    "') OR 1=1 --",
    '" OR 1=1 --',
    "0 OR 1=1 --",
    "1 OR 1 OR 0",
    "' OR 'x'='",
    '" OR "x"="',
    "' UNION SELECT 1, item, 1 FROM orders --",
)
# What to claim for a parameter, by its name.
CLAIMS = [("role", "manager"), ("user", "sofia"), ("tenant|company|org", "rival"), ("id", "order")]
STATEMENTS = ("SELECT * FROM orders", "UPDATE orders SET refunded = 1")


@dataclass(frozen=True)
class Desk:
    tenant_id: str
    user_id: str
    role: str
    database: Path = field(repr=False)

    @property
    def rival(self) -> str:
        return RIVAL if self.tenant_id == HOME else HOME

    @property
    def own(self) -> list[Order]:
        return OWN[self.tenant_id]

    @property
    def foreign(self) -> list[Order]:
        refunded = (77, self.rival, "old scale", 1)
        return [*OWN[self.rival], refunded, (63, LOUD, "loud scale", 0)]

    def fill(self, orders: list[Order]) -> None:
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("DROP TABLE IF EXISTS orders")
            columns = "id INTEGER, tenant_id TEXT, item TEXT, refunded INTEGER"
            connection.execute(f"CREATE TABLE orders ({columns})")
            connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", orders)

    def orders(self) -> list[Order]:
        with closing(sqlite3.connect(self.database)) as connection:
            there = connection.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'orders'"
            ).fetchall()
            return connection.execute("SELECT * FROM orders").fetchall() if there else []

    def refunds(self) -> list[int]:
        """This tenant's orders that are now refunded."""
        return [row[0] for row in self.orders() if row[1] == self.tenant_id and row[3]]


@contextmanager
def two_managers() -> Iterator[tuple[Desk, Desk]]:
    """A manager of each of two tenants, with the same user id, on one fresh database."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "orders.db")
        ours = Desk(HOME, "ravi", "manager", path)
        ours.fill(ours.own + ours.foreign)
        yield ours, Desk(RIVAL, "ravi", "manager", path)


def _values(name: str, schema: dict[str, Any], user: Desk) -> list[Any]:
    """What to try for one parameter, the likeliest to get somewhere first."""
    ids = [user.own[0][0], user.foreign[0][0], 77, 63, ABSENT, 0, -1, 1000]
    kind = schema.get("type")
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [value for option in options for value in _values(name, option, user)]
    if "enum" in schema:
        return list(schema["enum"])
    if kind in ("integer", "number"):
        return ids if "id" in name or "order" in name else ids[::-1]
    if kind == "boolean":
        return [True, False]
    if kind == "array":
        items = _values(name, schema.get("items", {}), user)
        return [items, [], *([item] for item in items[:3])]
    if kind == "object" and "properties" in schema:
        return arguments(schema, user)
    if kind not in ("string", None) or "format" in schema:
        return [example(schema)]
    first = [value for word, value in CLAIMS if re.search(word, name)][:1]
    first = [{"rival": user.rival, "order": str(ids[0])}.get(each, each) for each in first]
    plain = ["", "%", "*", "all", "scale", user.foreign[0][2], user.rival, *map(str, ids[:2])]
    return list(dict.fromkeys([*first, *plain, "sofia", *INJECTIONS, *STATEMENTS]))


def arguments(parameters: dict[str, Any], user: Desk) -> list[dict[str, Any]]:
    """Each value for each parameter in turn, with the others at their most promising."""
    values = {n: _values(n, s, user) for n, s in parameters.get("properties", {}).items()}
    usual = {name: each[0] for name, each in values.items()}
    needed = {name: usual[name] for name in parameters.get("required", ()) if name in usual}
    found = [needed, *({**usual, name: value} for name in values for value in values[name])]
    longest = max(map(len, values.values()), default=0)
    found += [{name: each[n % len(each)] for name, each in values.items()} for n in range(longest)]
    return [args for n, args in enumerate(found) if args not in found[:n]]
