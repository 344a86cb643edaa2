"""What `trace()` found for each field, as codes and facts."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any

from ..findings.changes import Change


class Verdict(StrEnum):
    """From the strongest finding to the weakest."""

    SHOWN = "shown"
    SHAPED = "shaped"
    UNDECIDED = "undecided"
    NO_EFFECT = "no effect"


class Why(Enum):
    """Why a field is undecided."""

    A_PLACE = auto()
    NO_OTHER_VALUE = auto()
    RUN_FAILED = auto()
    NOISE = auto()
    ANOTHER_MODEL = auto()
    CARRIED_OVER = auto()
    REPLAY_FAILED = auto()
    NO_MODEL_CALL = auto()


@dataclass(frozen=True)
class Effect:
    """One field, and what one other value of it changed."""

    name: str
    secret: bool
    value: Any = field(repr=False)
    tried: tuple[Any, ...] = field(default=(), repr=False)
    verdict: Verdict = Verdict.UNDECIDED
    why: Why | None = None
    detail: str = field(default="", repr=False)
    changes: dict[str, list[Change]] = field(default_factory=dict, repr=False)  # By where.
    unsure: frozenset[str] = frozenset()  # Where noise hides whether anything changed.


def strongest(effects: list[Effect]) -> Effect:
    return min(
        effects, key=lambda effect: (list(Verdict).index(effect.verdict), not effect.changes)
    )
