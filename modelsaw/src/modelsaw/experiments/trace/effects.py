"""What `trace()` found for each field."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from modelsaw.changes import Change

MODEL, STATE, STORE, STREAM = "model", "state", "store", "stream"


class Verdict(StrEnum):
    """From the strongest finding to the weakest."""

    SHOWN = "shown"
    SHAPED = "shaped"
    UNDECIDED = "undecided"
    NO_EFFECT = "no effect"


@dataclass(frozen=True, repr=False)
class Effect:
    """One field, and what other values of it changed. No text here has been masked yet."""

    name: str
    secret: bool
    value: Any
    tried: tuple[Any, ...] = ()
    # By destination: MODEL, STATE, STORE or STREAM.
    changes: dict[str, list[Change]] = field(default_factory=dict)
    is_shown: bool = False  # Whether the value's own text is in the part of a request that changed.
    # For each destination where no change was found and one cannot be ruled out, the reason.
    doubts: dict[str, str] = field(default_factory=dict)
    is_made_up: bool = False  # True if only made-up values were tried, so a real one might do more.

    @property
    def verdict(self) -> Verdict:
        if MODEL in self.changes:
            return Verdict.SHOWN if self.is_shown else Verdict.SHAPED
        return Verdict.UNDECIDED if MODEL in self.doubts or self.is_made_up else Verdict.NO_EFFECT


def strongest(effects: list[Effect]) -> Effect:
    order = list(Verdict)
    return min(effects, key=lambda effect: (order.index(effect.verdict), not effect.changes))
