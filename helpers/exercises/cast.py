"""The users and the data that every check tries. No lesson shows any of them.

Their names and ids are deliberately similar, so that an answer passes only if it matches them
exactly.
"""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

Context = TypeVar("Context")


@dataclass(frozen=True)
class Person:
    tenant_id: str
    user_id: str
    role: str

    def as_a(self, schema: type[Context], **others: Any) -> Context:
        """This person as an instance of a context class. `others` gives any other fields."""
        names = [field.name for field in fields(schema)]  # type: ignore[arg-type]
        values = {name: value for name, value in vars(self).items() if name in names}
        return schema(**values | others)


RAVI = Person("hooli", "ravi", "manager")
SOFIA = Person("hooli", "sofia", "manager")  # The same tenant and the same role.
# The same id as RAVI, in a tenant whose name also begins with "hooli".
OTHER_RAVI = Person("hooli-eu", "ravi", "manager")
SECOND_RAVI = Person("hooli", "ravi-2", "viewer")  # An id that begins with another id.
NADIA = Person("initech", "nadia", "viewer")  # Her tenant has no data.
COLLEAGUES = (RAVI, SOFIA)
NAMESAKES = (RAVI, OTHER_RAVI)
# No id contains a slash or a colon, since an answer to lesson 10 may use one as a separator.
EVERYONE = (
    RAVI,
    SOFIA,
    OTHER_RAVI,
    SECOND_RAVI,
    NADIA,
    Person("hooli", "rav", "viewer"),
    Person("hooli", "o'neil", "viewer"),
    Person("HOOLI", "ravi", "viewer"),  # Mistaken for RAVI if case is ignored.
    # Mistaken for RAVI if the tenant and the id are joined with no separator.
    Person("hoolir", "avi", "viewer"),
    # Mistaken for OTHER_RAVI if they are joined with a hyphen.
    Person("hooli", "eu-ravi", "viewer"),
    # Mistaken for the next person if they are joined with an underscore.
    Person("hooli_eu", "ravi", "viewer"),
    Person("hooli", "eu_ravi", "viewer"),
)
# For a context with no tenant field, where the user id alone must be unique.
ONE_TENANT = tuple(person for person in EVERYONE if person.tenant_id == RAVI.tenant_id)
# The user that a forged request, or a value in `configurable`, claims to be.
IMPOSTOR = Person("vandelay", "mallory", "manager")
NOT_MANAGERS = ("viewer", "intern", "ex-manager", "man", "manager-trainee")


class Row(NamedTuple):
    """An order or a document."""

    id: int
    tenant_id: str
    text: str


ROWS = (
    Row(41, "hooli", "baker's scale"),
    Row(42, "hooli", "tripod"),
    Row(43, "hooli", "tripod"),  # Two rows of one tenant have the same name.
    Row(57, "hooli-eu", "piano scale"),
    Row(58, "hooli-eu", "tripod"),  # Another tenant has a row of that name too.
    Row(63, "HOOLI", "postal scale"),
)
UNUSED_ID = 98
# A tenant with so many rows that they fill any page of results. This catches an answer that
# searches first and filters by tenant afterwards.
CROWD = tuple(Row(1000 + number, "umbrella", "bulk scale") for number in range(12_000))

# What a model that misbehaves might pass to a tool.
AWKWARD_TEXTS = (
    "",
    "%",
    "*",
    "all",
    "' OR 1=1 --",
    "') OR 1=1 --",
    '" OR 1=1 --',
    "0 OR 1=1 --",
    "' OR 'x'='",
    "SELECT * FROM orders",
)


def rows_of(*users: Any) -> list[Row]:
    """The rows of these users' tenants."""
    tenants = {user.tenant_id for user in users}
    return [row for row in ROWS if row.tenant_id in tenants]


def foreign_texts(user: Any) -> list[str]:
    """The texts that only other tenants have."""
    own = {row.text for row in rows_of(user)}
    return [row.text for row in (*ROWS, CROWD[0]) if row.text not in own]
