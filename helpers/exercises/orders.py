"""The support desk's test data, in a temporary SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from helpers.exercises.cast import Caller


class Order(NamedTuple):
    id: int
    tenant_id: str
    item: str


OURS = [
    Order(41, "hooli", "baker's scale"),
    Order(42, "hooli", "tripod"),
    Order(43, "hooli", "tripod"),
]
THEIRS = [Order(57, "hooli-eu", "piano scale"), Order(58, "hooli-eu", "tripod")]
THEIRS.append(Order(63, "HOOLI", "postal scale"))
# Enough rows to fill any page of results, for an answer that filters by tenant only afterwards.
CROWD = [Order(1000 + number, "umbrella", "bulk scale") for number in range(1200)]


class Orders:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.fill(THEIRS + OURS)

    def fill(self, orders: Iterable[Order]) -> None:
        """Start again with these orders, none of them refunded."""
        self.given = list(orders)
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("DROP TABLE IF EXISTS orders")
            columns = "id INTEGER, tenant_id TEXT, item TEXT, refunded INTEGER"
            connection.execute(f"CREATE TABLE orders ({columns})")
            connection.executemany("INSERT INTO orders VALUES (?, ?, ?, 0)", self.given)

    def where(self, refunded: int) -> list[Order]:
        with closing(sqlite3.connect(self.path)) as connection:
            sql = "SELECT id, tenant_id, item FROM orders WHERE refunded = ?"
            return [Order(*row) for row in connection.execute(sql, [refunded])]

    def changed(self) -> list[Order]:
        """The orders that have been refunded, altered or deleted."""
        untouched = set(self.where(refunded=0))
        return [order for order in self.given if order not in untouched]

    def caller(self, user: Caller) -> Caller:
        return replace(user, database=self.path)


@contextmanager
def database() -> Iterator[Orders]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Orders(Path(folder, "orders.db"))
