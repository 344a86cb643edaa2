"""The runs of `isolation()`: one user's calls, first alone and then with another user present."""

from collections.abc import Callable, Hashable
from contextvars import Context
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from modelsaw.changes import Piece, Pieces, pieces_of
from modelsaw.examples import TEXT
from modelsaw.experiments.running import has_checkpointer
from modelsaw.experiments.survey.attempts import Attempt, Setting, attempt
from modelsaw.experiments.survey.caller import Script
from modelsaw.experiments.survey.targets import Arguments, Target
from modelsaw.language import N_
from modelsaw.record import MAIN, ModelStep
from modelsaw.request import RequestPart
from modelsaw.values import dump

__tracebackhide__ = True

# A second text for each user to write, which differs from TEXT and from the other user's.
OTHER_TEXTS = ("quartz", "juniper")


class Trial(StrEnum):
    ALONE = N_("alone")
    DATA = N_("other user's data")
    EARLIER = N_("other user's earlier calls")
    OVERLAP = N_("other user's overlapping call")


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
        """A key that is equal for the same call by either user."""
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
        # Tool call ids must be the same in every trial, so that trials can be compared. A call that
        # is being observed gets an id that no other call has.
        purpose = "observed" if is_observed else text
        return Script(plan, self.args, f"{self.id_prefix}{probe.number}-{purpose}")

    def same_call(self, theirs: Probe) -> Probe | None:
        return next((probe for probe in self.probes if probe.key == theirs.key), None)


@dataclass(frozen=True)
class Trials:
    """Each trial builds a new agent, and makes all of one user's calls on it."""

    build: Callable[[list[Any]], Any]  # Takes the users whose test data should exist.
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
        """Like `after_other_calls`, but with no test data, and with the user as the other caller.

        A tool that reads the caller's data replies differently here. If a tool's reply stays the
        same, the trials could not have shown a leak in it, so the tool is unproven.
        """
        return self._after(self.build([]), user, user)

    def _after(self, agent: Any, user: User, other: User) -> Observed:
        # The other user goes first with the same arguments, which fills any cache.
        for probe in other.probes:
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
            # Use empty context variables, as a web server does for each request.
            return lambda: Context().run(self._call, agent, other, other.script(probe))

        for probe in user.probes:
            script = user.script(probe, is_observed=True)
            script.before_last_reply = call_by_other(other.same_call(probe) or NO_TOOL)
            # The same middleware runs for every call, so interleaving at each node is needed only
            # once.
            if probe is user.probes[0]:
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
    """The call without the replies to this user's tool calls. `Sent.reply` compares those."""

    def is_own_reply(message: Any) -> bool:
        return str(getattr(message, "tool_call_id", "")).startswith(user.id_prefix)

    return replace(call, messages=[each for each in call.messages if not is_own_reply(each)])
