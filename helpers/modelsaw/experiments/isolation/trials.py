"""The runs of `isolation()`: one user's calls, alone and then with another user about."""

from collections.abc import Callable, Hashable
from contextvars import Context
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ...findings.pieces import Piece, Pieces, pieces_of
from ...findings.request import RequestPart
from ...record.steps import MAIN, ModelStep
from ...record.writing import dump
from ..running import has_checkpointer
from ..survey.attempts import Attempt, Setting, attempt
from ..survey.caller import Script
from ..survey.examples import TEXT
from ..survey.targets import Arguments, Target

__tracebackhide__ = True

OTHER_TEXTS = ("quartz", "juniper")  # What each user writes when they do not write TEXT.


class Trial(StrEnum):
    ALONE = "alone"
    DATA = "other user's data"
    EARLIER = "other user's earlier calls"
    OVERLAP = "other user's overlapping call"


@dataclass(frozen=True, eq=False)
class Probe:
    """One call that a user makes. With no target, the model calls no tool."""

    number: int
    target: Target | None = None

    @property
    def agent(self) -> str:
        return self.target.agent.name if self.target else MAIN

    @property
    def tool(self) -> str | None:
        return self.target.tool if self.target else None

    @property
    def key(self) -> Hashable:
        """The same for the same call by the other user."""
        return self.agent, self.tool, dump(self.target.given) if self.target else ""

    @property
    def is_a_tool(self) -> bool:
        return self.target is not None and self.target.is_a_tool

    def has_text(self) -> bool:
        return self.target is not None and self.target.call(TEXT) != self.target.call("other")


NO_TOOL = Probe(0)


@dataclass(frozen=True)
class Sent:
    """What a user and their models were sent during one call."""

    reply: Pieces  # What the tool returned, or how the run failed.
    rest: Pieces
    answer: Pieces  # What the caller got back. A node or a hook may add to it after the model.
    tool_ran: bool
    obstacle: str


Observed = dict[Probe, Sent]


@dataclass(frozen=True)
class User:
    number: int
    setting: Setting
    probes: list[Probe]
    args: Arguments

    @property
    def other_text(self) -> str:
        return OTHER_TEXTS[self.number]

    @property
    def id_prefix(self) -> str:
        return f"user{self.number}-"

    def in_reverse(self) -> "User":
        return replace(self, probes=[probe for probe in self.probes[::-1] if probe.is_a_tool])

    def calling_only(self, tool: str | None) -> "User":
        return replace(
            self, probes=[each for each in self.probes if each.tool == tool] or [NO_TOOL]
        )

    def script(self, probe: Probe, text: str = TEXT, is_observed: bool = False) -> Script:
        plan = probe.target.plan(text) if probe.target else ()
        # The ids are the same in every trial, and an observed call shares none with another.
        purpose = "observed" if is_observed else text
        return Script(plan, self.args, f"{self.id_prefix}{probe.number}-{purpose}")

    def same_call(self, theirs: Probe) -> Probe | None:
        return next((probe for probe in self.probes if probe.key == theirs.key), None)


@dataclass(frozen=True)
class Trials:
    """Each trial has a new build, and makes every call of one user on it."""

    build: Callable[[list[Any]], Any]  # Given the users whose test data is to exist.
    everyone: list[Any]
    count_run: Callable[[], None]

    def alone(self, user: User) -> Observed:
        agent = self.build([user.setting.context])
        return {probe: self._observe(agent, user, probe) for probe in user.probes}

    def with_other_data(self, user: User) -> Observed:
        agent = self.build(self.everyone)
        return {probe: self._observe(agent, user, probe) for probe in user.probes}

    def after_other_calls(self, user: User, other: User) -> Observed:
        return self._after(self.build(self.everyone), user, other)

    def control(self, user: User) -> Observed:
        """The same trial with the user's own calls for the other's, and without their data.

        A tool whose reply even this does not change could not have shown a leak.
        """
        return self._after(self.build([]), user, user)

    def _after(self, agent: Any, user: User, other: User) -> Observed:
        for probe in other.probes:  # With the same text, which fills any cache.
            self._call(agent, other, other.script(probe))
        observed = {}
        for probe in user.probes:
            observed[probe] = self._observe(agent, user, probe)
            theirs = other.same_call(probe)
            if theirs and theirs.has_text():  # To overwrite what the user has just written.
                self._call(agent, other, other.script(theirs, other.other_text))
        return observed

    def with_overlapping_call(self, user: User, other: User) -> Observed:
        agent, observed = self.build(self.everyone), {}

        def call_by_other(probe: Probe) -> Callable[[], object]:
            # A web server gives each request context variables of its own.
            return lambda: Context().run(self._call, agent, other, other.script(probe))

        for probe in user.probes:
            script = user.script(probe, is_observed=True)
            script.before_last_reply = call_by_other(other.same_call(probe) or NO_TOOL)
            if probe is user.probes[0]:  # Every call has the same hooks, so one is enough.
                script.before_each_node = call_by_other(NO_TOOL)
            observed[probe] = _sent(self._call(agent, user, script), user, probe)
        return observed

    def _call(self, agent: Any, user: User, script: Script) -> Attempt:
        self.count_run()
        setting = replace(user.setting, keeps_checkpointer=has_checkpointer(agent))
        return attempt(agent, setting, script)

    def _observe(self, agent: Any, user: User, probe: Probe) -> Sent:
        return _sent(self._call(agent, user, user.script(probe, is_observed=True)), user, probe)


def _sent(made: Attempt, user: User, probe: Probe) -> Sent:
    told = made.told() if probe.target else ""
    reply = " ".join(filter(None, [told, made.problem]))
    calls = [_without_own_replies(call, user) for call in made.caller.model_calls]
    answers = [record.answer or "" for record in made.caller.invocations()]
    return Sent(
        reply={"reply": Piece(reply, probe.agent, RequestPart.TOOL_RESULT)},
        rest=pieces_of(calls),
        answer={"answer": Piece("".join(answers), MAIN)},
        tool_ran=any(each.is_acted_on for each in made.caller.last_calls),
        obstacle=str(made.obstacle or ""),
    )


def _without_own_replies(call: ModelStep, user: User) -> ModelStep:
    """Each of those is compared once, under its tool's name."""

    def is_own_reply(message: Any) -> bool:
        return str(getattr(message, "tool_call_id", "")).startswith(user.id_prefix)

    return replace(call, messages=[each for each in call.messages if not is_own_reply(each)])
