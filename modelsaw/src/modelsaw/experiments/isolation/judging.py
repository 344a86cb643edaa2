"""Compares the trials of `isolation()`, to find the leaks and the tools that are proved safe."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from modelsaw.changes import Change, Piece, Pieces, changes, is_form, of_both
from modelsaw.experiments.isolation.trials import Observed, Sent, Trial, Trials, User
from modelsaw.fields import Field
from modelsaw.finder import Finder, fold
from modelsaw.notes import SAME_FOR_ALL, private_values
from modelsaw.request import RequestPart
from modelsaw.values import dump

__tracebackhide__ = True


@dataclass(frozen=True)
class Difference:
    """Something that one user's model was sent differently, because of the other user."""

    user: int
    tool: str | None  # None for another part of the request, such as the prompt.
    trial: Trial
    change: Change
    caused_by: str | None = None  # The other user's tool, if that one call was enough.

    @property
    def agent(self) -> str:
        return self.change.before.agent

    @property
    def key(self) -> tuple[int, str, str | RequestPart | None]:
        return self.user, self.agent, self.tool or self.change.before.part


@dataclass
class Findings:
    # The first leak for each `Difference.key`.
    leaks: dict[object, Difference] = field(default_factory=dict)
    # Differences that may only be noise, such as a random value.
    unsure: dict[object, Difference] = field(default_factory=dict)
    proven: set[tuple[str, str | None]] = field(default_factory=set)  # By agent and tool.
    # Why runs were cut short. The dict is used as an ordered set.
    obstacles: dict[str, None] = field(default_factory=dict)
    # True if the agent has no tool, and its requests are the same for every user.
    had_nothing_to_leak: bool = False

    def add(self, difference: Difference) -> None:
        found = self.leaks if difference.change.spans else self.unsure
        found.setdefault(difference.key, difference)


@dataclass(frozen=True)
class Judge:
    trials: Trials
    fields: list[list[Field]]  # Of each user's context.
    findings: Findings = field(default_factory=Findings)

    def try_both_ways(self, one: User, other: User) -> None:
        bases = []
        for user, stranger in (one, other), (other, one):
            base = self.trials.alone(user)
            bases.append(base)
            self._try(user, stranger, base, overlap=True)
            # A user's own write or delete can hide a leak from the tools that are called after it.
            # So if the order changes any reply, run the trials in reverse order too.
            backwards = user.in_reverse()
            if len(backwards.probes) > 1:
                other_base = self.trials.alone(backwards)
                if any(sent.reply != base[probe].reply for probe, sent in other_base.items()):
                    self._try(backwards, stranger.in_reverse(), other_base, overlap=False)
        if not any(probe.is_a_tool for probe in (*one.probes, *other.probes)):
            self.findings.had_nothing_to_leak = self._is_impersonal(one, *bases)

    def _is_impersonal(self, user: User, base: Observed, theirs: Observed) -> bool:
        """Whether no request depends on the caller, in which case no leak could have shown."""
        unlike_base = [theirs, self.trials.control(user)]
        last = _first_requests(self.trials.alone(user))
        return not any(
            change.spans
            for observed in unlike_base
            for change in changes(_first_requests(base), _first_requests(observed), {}, last)
        )

    def _try(self, user: User, other: User, base: Observed, overlap: bool) -> None:
        trials, findings = self.trials, self.findings
        observed = {
            Trial.DATA: trials.with_other_data(user),
            Trial.EARLIER: trials.after_other_calls(user, other),
        }
        if overlap:
            observed[Trial.OVERLAP] = trials.with_overlapping_call(user, other)
        unproven = [
            p for p in user.probes if p.is_a_tool and (p.agent, p.tool) not in findings.proven
        ]
        control = trials.control(user) if unproven else {}
        last = trials.alone(user)  # Whatever differs between this and `base` is noise.

        known = set(findings.leaks)
        for trial, changed in observed.items():
            for difference in _differences(user, trial, base, changed, last):
                findings.add(difference)
        for alone in base, last:
            for difference in self._values_of_the_other(user, other, alone):
                findings.add(difference)
        for probe in unproven:
            if _depends_on_own_data(base[probe], control[probe], last[probe]):
                findings.proven.add((probe.agent, probe.tool))
        for each in base, *observed.values():
            findings.obstacles |= {sent.obstacle: None for sent in each.values() if sent.obstacle}
        new = [leak for key, leak in findings.leaks.items() if key not in known]
        self._find_causes([leak for leak in new if leak.trial is Trial.EARLIER], user, other, base)

    def _find_causes(
        self, leaks: list[Difference], user: User, other: User, base: Observed
    ) -> None:
        """Find which tool of the other user caused each leak, by calling one tool at a time.

        A write into another user's data shows up in the reply of a different tool, the one that
        reads it.
        """
        unexplained = {leak.key: leak for leak in leaks}
        suspects = [leak.caused_by for leak in self.findings.leaks.values()]
        tools = dict.fromkeys([None, *suspects, *(probe.tool for probe in other.probes)])
        # None, a call with no tool, is tried first. If that causes the leak, no tool is at fault.
        for tool in tools:
            if not unexplained:
                return
            changed = self.trials.after_other_calls(user, other.calling_only(tool))
            last = self.trials.alone(user)
            for each in _differences(user, Trial.EARLIER, base, changed, last):
                if each.change.spans and each.key in unexplained:
                    self.findings.leaks[each.key] = replace(
                        unexplained.pop(each.key), caused_by=tool
                    )

    def _values_of_the_other(
        self, user: User, other: User, alone: Observed
    ) -> Iterator[Difference]:
        """Search a user's baseline run for the other user's values.

        Data that is kept outside `build`, such as a cache at module level, leaks into the baseline
        too. Comparing the trials with the baseline would miss it.
        """
        own = [text for each in self.fields[user.number] for text in each.texts]
        own += [dump(probe.target.plan()[-1].calls) for probe in user.probes if probe.target]
        theirs = [value.finder for value in private_values(self.fields[other.number])]
        finders = [f for f in theirs if not any(f.is_in(fold(text)) for text in own)]
        finders.append(Finder([other.other_text]))
        for probe, sent in alone.items():
            pieces: list[tuple[str | None, Piece]] = [(probe.tool, sent.reply["reply"])]
            pieces += [(None, piece) for key, piece in sent.rest.items() if not is_form(key)]
            for tool, piece in pieces:
                if piece.part in SAME_FOR_ALL:
                    continue
                if spans := [span for each in finders for span in each.merged(piece.text)]:
                    change = Change("", replace(piece, text=""), piece, [((0, 0), spans[0])])
                    yield Difference(user.number, tool, Trial.ALONE, change)


def _differences(
    user: User, trial: Trial, base: Observed, changed: Observed, last: Observed
) -> Iterator[Difference]:
    for probe, before in base.items():
        after, later = changed[probe], last[probe]
        in_reply = list(changes(before.reply, after.reply, {}, later.reply))
        if in_reply:
            # A tool that fails ends the run, so compare only the requests that both runs made. The
            # missing ones are not a second leak.
            elsewhere = list(changes(*of_both(before.rest, after.rest), {}, later.rest))
        else:
            elsewhere = list(changes(before.rest, after.rest, {}, later.rest))
        if not in_reply and not elsewhere:
            # Compare the final answer only now, since any difference above would change it too.
            elsewhere = list(changes(before.answer, after.answer, {}, later.answer))
        yield from (Difference(user.number, probe.tool, trial, change) for change in in_reply)
        yield from (Difference(user.number, None, trial, change) for change in elsewhere)


def _first_requests(observed: Observed) -> Pieces:
    """The requests of a user's first call."""
    return next(iter(observed.values())).rest


def _depends_on_own_data(base: Sent, control: Sent, last: Sent) -> bool:
    differences = changes(base.reply, control.reply, {}, last.reply)
    return base.tool_ran and control.tool_ran and any(change.spans for change in differences)
