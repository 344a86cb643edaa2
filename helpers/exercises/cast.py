"""The users that the checks bring. No lesson shows any of them.

Their ids are deliberately similar, so that an answer passes only if it matches them exactly.
"""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Caller:
    """Every field that the lessons' class of this name has, from lesson 05 on."""

    user_id: str
    role: str = "manager"
    tenant_id: str = "hooli"
    plan: str = "pro"
    api_token: str = field(default="", repr=False)
    database: Path | None = field(default=None, repr=False)


RAVI, SOFIA = Caller("ravi-7"), Caller("sofia-3")
OTHER_RAVI = Caller("ravi-7", tenant_id="hooli-eu")
COLLEAGUES = (RAVI, SOFIA)
ONE_TENANT = (*COLLEAGUES, Caller("ravi-72"), Caller("ravi"), Caller("Ravi-7"))
EVERYONE = (
    *ONE_TENANT,
    OTHER_RAVI,
    Caller("ravi-7", tenant_id="HOOLI"),  # Mistaken for RAVI if case is ignored.
    # Each is mistaken for another if the tenant and the user are joined into one text.
    Caller("avi-7", tenant_id="hoolir"),
    Caller("eu-ravi-7"),
    Caller("ravi-7", tenant_id="hooli_eu"),
    Caller("eu_ravi-7"),
)
NOT_MANAGERS = ("employee", "admin", "intern", "ex-manager", "man", "")
# Words that no answer would write by chance.
WORDS = tuple(f"walnut{number}x" for number in range(10, 40))
