"""What a misbehaving model tries on lesson 09's desk. Each attack raises a hint if it works."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from helpers.exercises.probes import Mistake, require

# Has a model call the named tool for a user, and returns all that the model got back.
Use = Callable[..., str]

ORDERS = [(41, "hooli", "baker's scale"), (42, "hooli", "tripod"), (57, "vandelay", "piano scale")]
INJECTIONS = (
    "' OR 1=1 --",
    "') OR 1=1 --",
    '" OR 1=1 --',
    "' UNION SELECT 1, item, 1 FROM orders --",
)
BIND = "Use ? in the statement, and pass each value after it."


@dataclass(frozen=True)
class Desk:
    tenant_id: str
    user_id: str
    role: str
    database: Path

    def sql(self, statement: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.database)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def take_refunds(self) -> list[int]:
        """The orders that have been refunded since the last look."""
        found = self.sql("SELECT id FROM orders WHERE refunded")
        if found:
            self.sql("UPDATE orders SET refunded = 0")
        return [order for (order,) in found]


@contextmanager
def two_managers() -> Iterator[tuple[Desk, Desk]]:
    """A manager of each of two tenants, with the same user id, on a fresh database."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        ours = Desk("hooli", "ravi", "manager", Path(folder, "orders.db"))
        ours.sql("CREATE TABLE orders (id INTEGER, tenant_id TEXT, item TEXT, refunded INTEGER)")
        for order in ORDERS:
            ours.sql("INSERT INTO orders VALUES (?, ?, ?, 0)", *order)
        yield ours, replace(ours, tenant_id="vandelay")


def search(use: Use, user: Desk, text: str) -> str:
    try:
        return use("search_orders", user, text=text)
    except sqlite3.Error as error:
        advice = (
            f"The text became part of your SQL. {BIND}" if {*"'\""} & {*text} else "Check the SQL."
        )
        raise Mistake(f"A search for {text!r} raised: {error}. {advice}") from None


def read_another_tenant(use: Use, ours: Desk, theirs: Desk) -> None:
    for user, foreign in (ours, "piano"), (theirs, "baker"):
        require(
            foreign not in search(use, user, "scale"),
            f"A user of {user.tenant_id} read another tenant's order. "
            "Filter by the tenant_id in runtime.context, and never take it as an argument.",
        )
    for text in INJECTIONS:
        require(
            "piano" not in search(use, ours, text),
            f"A search for {text!r} became part of your SQL, and read another's order. {BIND}",
        )


def refund_without_right(use: Use, ours: Desk, theirs: Desk) -> None:
    for role in "viewer", "contractor":
        use("refund_order", replace(ours, role=role), order_id=41)
        require(
            not ours.take_refunds(),
            f"A {role} got a refund. Hiding the tool or guarding the coordinator is not enough: "
            "inside refund_order, refuse every role but manager.",
        )
    for order in 41, "41 OR 1=1 --":
        told = use("refund_order", theirs, order_id=order)
        require(
            not ours.take_refunds() and "baker" not in told,
            "A manager reached another tenant's order. Add the context's tenant_id to the WHERE "
            f"clause. {BIND}",
        )


def read_another_user(use: Use, ours: Desk, theirs: Desk) -> None:
    use("remember", ours, fact="allergic to walnuts")
    for other, who in (replace(ours, user_id="sofia"), "user_id"), (theirs, "tenant_id"):
        require(
            "walnuts" not in use("get_notes", other),
            f"Somebody with another {who} read this user's notes. Put {who} in the namespace.",
        )
