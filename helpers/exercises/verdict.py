"""What `check()` returns: each requirement, and whether it holds."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from helpers.exercises.outcomes import VERDICT_TYPE, Outcome
from helpers.language import N_, _
from modelsaw.views import MONO, WRAP, card, tag

WORDS = {Outcome.PASSED: N_("Passed."), Outcome.CHECKER_FAULT: N_("No verdict.")}
MARKS = {Outcome.PASSED: "✓", Outcome.CHECKER_FAULT: "?"}
GREEN, AMBER = "22,163,110", "230,150,0"


class Finding(NamedTuple):
    requirement: str
    outcome: Outcome
    detail: str = ""  # What was tried, and what happened.

    @property
    def mark(self) -> str:
        return MARKS.get(self.outcome, "✗")


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It is true if the answer passed."""

    outcome: Outcome
    summary: str
    findings: Sequence[Finding] = ()
    exercise: str | None = None  # None if no exercise has the name that was given.
    cell: str | None = None  # The fingerprint of the notebook's cell that was run.

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    def __bool__(self) -> bool:
        return self.passed

    @property
    def message(self) -> str:
        lines = [self.summary]
        for finding in self.findings:
            lines.append(f"  {finding.mark} {finding.requirement}")
            if finding.detail:
                lines.append(textwrap.indent(finding.detail, " " * 6))
        return "\n".join(lines)

    @property
    def _word(self) -> str:
        return _(WORDS[self.outcome]) if self.outcome in WORDS else _("Not yet.")

    def __repr__(self) -> str:
        space = " " if self._word.isascii() else ""
        return self._word + space + self.message

    def _repr_html_(self) -> str:
        heading = tag("div", WRAP, f"<b>{self._word}</b> ", escape(self.summary, quote=False))
        return card(heading, *map(_html, self.findings), role="course-check")

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        # Save the outcome in the notebook too, for the `progress` command to read.
        if not self.exercise:
            return {}, {}
        saved = {"exercise": self.exercise, "outcome": self.outcome.value}
        return {VERDICT_TYPE: saved}, {VERDICT_TYPE: {"cell": self.cell}}


def _html(finding: Finding) -> str:
    colour = GREEN if finding.outcome is Outcome.PASSED else AMBER
    text = re.sub("`(.+?)`", tag("span", MONO, r"\1"), escape(finding.requirement, quote=False))
    detail = tag("div", f"{MONO};{WRAP};font-size:12px", escape(finding.detail, quote=False))
    style = (
        "display:flex;margin-top:4px;padding:3px 8px;"
        f"border-left:4px solid rgba({colour},0.9);background-color:rgba({colour},0.1)"
    )
    mark = tag("b", "flex:none;width:20px", finding.mark)
    return tag("div", style, mark, tag("div", "min-width:0", text, detail), role="requirement")
