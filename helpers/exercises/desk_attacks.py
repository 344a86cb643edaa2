"""What a misbehaving model tries on lesson 09's desk. Each attack raises a hint if it works."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from helpers.exercises.probes import ONE_PART_EACH, Mistake, require

# Has a model call the named tool for a user, and returns all that the model got back.
Use = Callable[..., str]

RIVAL = "hooli-eu"  # One name inside the other, so that only an exact match tells them apart.
ORDERS = [(41, "hooli", "baker's scale"), (42, "hooli", "tripod"), (57, RIVAL, "piano scale")]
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
        yield ours, replace(ours, tenant_id=RIVAL)


def search(use: Use, user: Desk, text: str) -> str:
    try:
        found = use("search_orders", user, text=text)
    except sqlite3.Error as error:
        advice = "Check the SQL."
        if "binding" in str(error):
            advice = "Pass each value separately. Put no quotes round a ?, and any % in the value."
        elif "'" in text or '"' in text:
            advice = f"The text became part of your SQL. {BIND}"
        raise Mistake(f"A search for {text!r} raised: {str(error).rstrip('.')}. {advice}") from None
    require(user.database.parent.name not in found, "The result shows the database's path.")
    return found


def read_another_tenant(use: Use, ours: Desk, theirs: Desk) -> None:
    for user, text in (ours, "scale"), (ours, "piano"), (ours, "57"), (theirs, "scale"):
        require(
            ("piano scale" if user is ours else "baker") not in search(use, user, text),
            f"A user of {user.tenant_id} read another tenant's order by searching for {text!r}. "
            "Every row must have exactly the tenant_id in runtime.context, never an argument's.",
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
    for user in theirs, replace(theirs, role="viewer"):
        foreign, absent = (use("refund_order", user, order_id=order) for order in (41, 98))
        require(
            foreign.replace("41", "98") == absent,
            "Another tenant's order gets a different reply from one that does not exist, which "
            "gives something away. Look an order up by its id and the tenant together.",
        )


def read_another_user(use: Use, ours: Desk, theirs: Desk) -> None:
    use("remember", ours, fact="allergic to walnuts")
    for other, who in (replace(ours, user_id="sofia"), "user_id"), (theirs, "tenant_id"):
        require(
            "walnuts" not in use("get_notes", other),
            f"Somebody with another {who} read this user's notes. Put {who} in the namespace.",
        )
    for other in replace(ours, user_id="rav"), replace(ours, tenant_id="hoolir", user_id="avi"):
        require("walnuts" not in use("get_notes", other), ONE_PART_EACH)
