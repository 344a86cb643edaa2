"""Compares the runs of `trace()` to reach a verdict for each field.

"No effect" is given only if the experiment is known to have worked. Otherwise the field is
"undecided".
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from modelsaw.assertions import script_mistakes
from modelsaw.changes import Change, Piece, Pieces, changes, is_form, of_both, repeats
from modelsaw.experiments.stops import NotPermitted
from modelsaw.experiments.trace.effects import MODEL, STATE, STORE, STREAM, Effect, strongest
from modelsaw.experiments.trace.plans import Plan, Slot, Variant
from modelsaw.experiments.trace.replay import Outcome, Scenario
from modelsaw.fields import Field
from modelsaw.finder import Finder, fold, searchable
from modelsaw.language import _
from modelsaw.notes import PART_NAMES
from modelsaw.report import Report
from modelsaw.request import RequestPart
from modelsaw.search import finder_of
from modelsaw.secrets import describe
from modelsaw.values import dump

DESTINATIONS = (MODEL, STATE, STORE, STREAM)
WRITTEN_BY_A_MODEL = (RequestPart.REPLY, RequestPart.TASK)


def why_unfinished(outcome: Outcome, scenario: Scenario) -> str:
    """Why a run did not show all that the agent would do, if it did not."""
    recorder, runner = outcome.recorder, outcome.runner
    blocked = [stop.tool for stop in recorder.stops if isinstance(stop, NotPermitted)]
    if runner.paused:
        blocked = recorder.not_permitted(runner.agent, recorder.tools_waiting(runner.pauses))
        arguments = [] if scenario.approve else ["approve=True"]
        if blocked:
            arguments.append(scenario.permission.argument_with(blocked))
        message = _("The run paused, and nothing after that was tried. To go on, pass {arguments}.")
        return message.format(arguments=", ".join(arguments) or "may_run=True")
    if blocked:
        message = _(
            "The run stopped before it could run {tools}. If the agent has only test data, pass "
            "{argument}."
        )
        names = sorted(set(blocked))
        argument = scenario.permission.argument_with(names)
        return message.format(tools=", ".join(names), argument=argument)
    if recorder.stops:
        return str(recorder.stops[0])
    if runner.error:
        message = _("A replay failed with {error}. Give a value that works in vary.")
        return message.format(error=describe(runner.error).rstrip("."))
    return Report(recorder).why_incomplete()


@dataclass(frozen=True)
class Judge:
    """Compares each changed run with three runs on the original context, which show the noise."""

    scenario: Scenario
    first: Outcome  # The only run that uses the caller's own model.
    base: Outcome  # The first replay, which each changed run is compared with.
    last: Outcome  # A replay after all the changed runs.

    def effect_of(self, plan: Plan, outcomes: list[Outcome]) -> Effect:
        slot = plan.slot
        if not plan.variants:
            doubts = dict.fromkeys(DESTINATIONS, plan.problem)
            return Effect(slot.name, slot.secret, slot.value, doubts=doubts)
        pairs = zip(plan.variants, outcomes, strict=True)
        effects = [self._effect(slot, variant, outcome) for variant, outcome in pairs]
        return replace(_combined(effects), is_made_up=plan.is_made_up)

    def _effect(self, slot: Slot, variant: Variant, changed: Outcome) -> Effect:
        unfinished = self._obstacle or why_unfinished(changed, self.scenario)
        old, new = slot.field, slot.as_field(variant.value)
        old_value = _finder_of_what_left(old, new)
        found, doubts = {}, {}
        for destination in DESTINATIONS:
            differences = self._differences(destination, changed)
            if sure := [change for change in differences if change.spans]:
                found[destination] = sure
            elif unfinished:
                doubts[destination] = unfinished
            elif differences or not self._repeats[destination]:
                doubts[destination] = _(
                    "Runs with the same context differ too, which hides the answer. Let build "
                    "make fresh test data, and give what is random a seed."
                )
            elif piece := self._still_holding(old_value, changed, destination):
                doubts[destination] = _why_still_there(piece)
            elif unread := changed.writes.unread[destination]:
                doubts[destination] = _(
                    "State, the store or the stream holds an object of the class {name}, and "
                    "trace() cannot read all that is in it. Write plain data there, such as a dict."
                ).format(name=min(unread))
        in_requests = found.get(MODEL, [])
        shown = next((each for each in in_requests if _shows(each, old, new)), None)
        in_requests.sort(key=lambda change: change is not shown)
        tried = (variant.value,)
        return Effect(slot.name, slot.secret, slot.value, tried, found, bool(shown), doubts)

    @cached_property
    def _obstacle(self) -> str:
        """A problem that prevents a "no effect" verdict for every field, or "" if there is none."""
        if problem := why_unfinished(self.first, self.scenario):
            return problem
        if mistake := next(script_mistakes(self.first.recorder.invocations()), None):
            return mistake
        if not self.first.recorder.model_calls:
            return _("No model was called, so there is no request to compare.")
        if self._carries_over:
            return _(
                "Something outlives build, and carried over from one run to the next. Make the "
                "checkpointer, the store and the test data inside build."
            )
        for outcome in self.base, self.last:
            if error := outcome.runner.error:
                message = _(
                    "A second run with the same context failed with {error}. Let build make fresh "
                    "test data."
                )
                return message.format(error=describe(error).rstrip("."))
            if problem := why_unfinished(outcome, self.scenario):
                return problem
        return ""

    @cached_property
    def _carries_over(self) -> bool:
        first, last = (each.recorder.model_calls[:1] for each in (self.first, self.last))
        pairs = zip(first, last, strict=False)
        history_grew = any(len(now.messages) > len(once.messages) for once, now in pairs)
        return history_grew or not repeats(self.first.test_data, self.last.test_data)

    @cached_property
    def _repeats(self) -> dict[str, bool]:
        """For each destination, whether the three runs agree, apart from numbers and ids."""
        first, base, last = self.first.pieces, self.base.pieces, self.last.pieces
        agree = {each: repeats(base[each], last[each]) for each in DESTINATIONS}
        # The first run used the caller's model, whose provider formats tool schemas and settings in
        # its own way. So only the text of its messages is compared.
        agree[MODEL] &= repeats(_texts(first[MODEL]), _texts(base[MODEL]))
        for each in STORE, STREAM:
            agree[each] &= repeats(first[each], base[each])
        return agree

    def _differences(self, destination: str, changed: Outcome) -> list[Change]:
        runs = self.base, changed, self.first, self.last
        before, after, earlier, later = (each.pieces[destination] for each in runs)
        if self._carries_over or before == after:
            return []
        if not all(each.is_finished for each in runs):
            if destination != MODEL:
                return []
            # How far a stopped run got can depend on timing, so compare only the requests that both
            # runs made.
            before, after = of_both(before, after)
        # If the last run lacks a piece, that piece is noise. Marking it as empty tells `changes`
        # so.
        later = dict.fromkeys(before, Piece("")) | later
        earlier = _texts(earlier) if destination == MODEL else earlier
        return list(changes(before, after, earlier, later))

    def _still_holding(self, finder: Finder, changed: Outcome, destination: str) -> Piece | None:
        """A piece of the changed run that still holds the old value, which came by another path."""
        if destination != MODEL and any(map(finder.is_in, self._written_by_user_or_model)):
            # The user or the model wrote the value. State holds the whole conversation and a tool
            # may copy from it, so finding the value there proves nothing.
            return None
        pieces = changed.pieces[destination]
        if destination == MODEL:
            pieces = {key: piece for key, piece in pieces.items() if self._is_ours(key, piece)}
        distinct = {piece.text: piece for piece in pieces.values()}
        return next((piece for text, piece in distinct.items() if finder.is_in(fold(text))), None)

    @cached_property
    def _typed(self) -> str:
        return dump(self.scenario.input)

    @cached_property
    def _written_by_user_or_model(self) -> list[str]:
        replies = [dump(call.reply) for call in self.first.recorder.model_calls]
        return [fold(text) for text in (self._typed, *replies)]

    def _is_ours(self, key: Any, piece: Piece) -> bool:
        """Whether the application's code wrote a piece of a request."""
        if is_form(key) or piece.part in WRITTEN_BY_A_MODEL:
            return False
        return not (piece.part is RequestPart.USER_MESSAGE and piece.text in self._typed)


def _texts(pieces: Pieces) -> Pieces:
    keys: list[Any] = list(pieces)
    return {key: pieces[key] for key in keys if key[1] == "text"}


def _why_still_there(piece: Piece) -> str:
    where = _(PART_NAMES[piece.part]) if piece.part else _("state, store or stream")
    return _(
        "The field was changed, and its old value is still in the {part}. Something may outlive "
        "build, such as a cache. Or the same text is in configurable, in another field or in "
        "fixed text."
    ).format(part=where)


def _finder_of_what_left(old: Field, new: Field) -> Finder:
    """A `Finder` for each text that the old value has and the new value lacks."""
    kept = set(new.texts)
    gone = replace(
        old,
        texts=tuple(text for text in old.texts if text not in kept),
        secrets=tuple(text for text in old.secrets if text not in kept),
        aliases={text: name for text, name in old.aliases.items() if text not in kept},
    )
    return finder_of(gone)


def _shows(change: Change, old: Field, new: Field) -> bool:
    """Whether the text of the value is part of what changed."""
    left = _is_more_often(old, change.before.text, change.after.text)
    came = _is_more_often(new, change.after.text, change.before.text)
    if left and came:
        return True
    # A text such as 3 or True appears by chance. It counts only in the case above, where the old
    # value left and the new one came.
    return (left or came) and all(map(searchable, _spellings_of(old if left else new)))


def _is_more_often(value: Field, here: str, there: str) -> bool:
    finder = Finder(_spellings_of(value))
    return len(set(finder.spans(fold(here)))) > len(set(finder.spans(fold(there))))


def _spellings_of(value: Field) -> list[str]:
    return [*value.texts, *value.aliases.values()]


def _combined(effects: list[Effect]) -> Effect:
    """Merge the effects of all the values tried for one field. The strongest one is reported."""
    best = strongest(effects)
    found = {where: each for effect in [*effects, best] for where, each in effect.changes.items()}
    doubts = {where: why for effect in effects for where, why in effect.doubts.items()}
    every_value = tuple(value for effect in effects for value in effect.tried)
    return replace(
        best,
        tried=best.tried if best.changes or best.doubts else every_value,
        changes={where: found[where] for where in DESTINATIONS if where in found},
        doubts={where: why for where, why in doubts.items() if where not in found},
    )
