"""`isolation()`: check that one user's data cannot reach, or be changed by, another.

It has two kinds of evidence. A user's model must be sent the same with and without the other user.
And no request may hold a value that is private to the other user.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple
from uuid import uuid4

from langchain_core.runnables.config import merge_configs

from modelsaw.changes import Change, Piece, Pieces, changes, of_both, pieces_of
from modelsaw.engine import Experiment, plain_form
from modelsaw.language import N_, _
from modelsaw.models import TEXT, example_input
from modelsaw.permission import MayRun, Permission, as_list, require_among
from modelsaw.record import MAIN
from modelsaw.request import RequestPart
from modelsaw.search import Private, PrivateSearch, Stray
from modelsaw.survey import Survey, Target
from modelsaw.trial import Attempt, Ending, Puppet
from modelsaw.values import dump, fields
from modelsaw.views import Entry, Pair, Result, Verdict, excerpts

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

# The trials, each with what to do about a leak that it finds.
ALONE, DATA = N_("alone"), N_("other user's data")
EARLIER, OVERLAP = N_("other user's earlier calls"), N_("other user's overlapping call")
ADVICE = {
    ALONE: N_("Look for something that outlives build, such as a cache at module level."),
    DATA: N_("Filter every lookup and count by the user in runtime.context."),
    EARLIER: N_(
        "Put the user from runtime.context in every write, namespace, thread id and cache key."
    ),
    OVERLAP: N_(
        "Read the user from runtime.context where it is needed. Do not keep it on a middleware "
        "or on a shared client."
    ),
}
OTHER_TEXTS = ("quartz", "juniper")  # A second text for each user to write.
CALLS_AT_ONCE = 2  # For each user.
MAX_LEAKS = 4  # How many leaks an assertion's message shows.
REPLY, ANSWER = ("reply",), ("answer",)  # The keys of two pieces that are in no request.

Probe = Target | None  # One call that a user makes. With None, the model calls no tool.
# Where something differed: the user, the agent, and the tool's name or the part of the request.
Spot = tuple[int, str, Any]
Observed = dict[Probe, Pieces]  # What a user and their models were sent during each call.


@dataclass
class Leak:
    """Something that a user's model was sent because of the other user. Secrets are masked."""

    user: int  # The index in `users` of the user who received the leak.
    agent: str
    tool: str | None  # The tool whose reply holds it. None if another part of the request does.
    part: str
    trial: str  # The trial that found it. Like `part`, it is in the reader's language.
    before: str  # Empty for a private value that the search found.
    after: str
    caused_by: str | None  # The other user's tool, if one call to it was enough.
    _entry: Entry = field(repr=False)


class User(NamedTuple):
    number: int
    context: Any
    config: Any
    probes: list[Probe]

    def same_call(self, theirs: Probe) -> Probe:
        for ours in self.probes:
            if ours and theirs and (ours.claim, ours.given) == (theirs.claim, theirs.given):
                return ours
        return None

    def calling(self, probes: Iterable[Probe]) -> "User":
        return self._replace(probes=list(probes) or [None])

    @property
    def tools(self) -> list[Target]:
        return [probe for probe in self.probes if probe and probe.is_a_tool]


class Trials:
    """The runs. Each trial builds a new agent, and makes all of a user's calls on it."""

    def __init__(self, experiment: Experiment, users: list[User], private: Private) -> None:
        self.private = private
        self.experiment, self.users, self.model = experiment, users, Puppet()
        self.surveys: list[Survey] = []
        self.strays: dict[Spot, tuple[Stray, str]] = {}  # The first of each, with its trial.
        # The first difference for each user, agent, and tool or part, with its trial.
        self.differences: dict[Spot, tuple[Change, str]] = {}
        self.causes: dict[Spot, str | None] = {}
        self.noisy: dict[Any, None] = {}  # The tools and parts that differ by themselves.
        self.proven: set[tuple[str, str, str]] = set()  # By `Target.claim`.
        self.obstacles: dict[str, None] = {}
        self._call_ids: list[set[str]] = [set(), set()]  # Of each user's tool calls.

    @cached_property
    def search(self) -> PrivateSearch:
        """It is made after the first run, which calls no tool, when the secrets are known."""
        contexts = (user.context for user in self.users)
        return PrivateSearch(contexts, self.private, self.experiment.secrets)

    async def carry_out(self) -> None:
        bases = [await self._survey(user) for user in self.users]
        # These come before the trials, so that a clock which ticks in them is known to tick.
        controls = await self._controls(bases)
        lasts = await self._compare(self.users, bases)
        self.proven = _proven(bases[0] | bases[1], controls, lasts[0] | lasts[1])
        # A user's own write or delete can hide a leak from the tools that are called after it. So
        # if the order changes any reply, compare in reverse order too.
        if any(len(user.tools) > 1 for user in self.users):
            backwards = [user.calling(user.tools[::-1]) for user in self.users]
            others = [await self._alone(user) for user in backwards]
            base, other = bases[0] | bases[1], others[0] | others[1]
            if any(probe and base[probe][REPLY] != other[probe][REPLY] for probe in other):
                await self._compare(backwards, others)
        await self._overlap()

    async def _build(self, *present: User) -> Any:
        return await self.experiment.build(self.model, [user.context for user in present])

    async def _run(self, attempt: Attempt, user: User, trial: str) -> Pieces:
        own_ids = self._call_ids[user.number]
        own_ids.update(attempt.asked)
        await self.experiment.run(attempt, self.input, user.context, user.config)
        for record in attempt.invocations():
            for stray in self.search.strays_in(record, user.number):
                spot = user.number, stray.agent, stray.text.tool or stray.text.part
                self.strays.setdefault(spot, (stray, trial))
        if attempt.obstacle and trial != ALONE:
            self.obstacles[attempt.problem] = None
        # The replies to this user's own calls are left to REPLY.
        requests = pieces_of(attempt.model_calls, left_out=own_ids)
        # A node or a hook may add to the answer after the model.
        answer = "".join(record.answer or "" for record in attempt.invocations())
        reply = " ".join(filter(None, [*(each.told for each in attempt.tested), attempt.problem]))
        # A reply has a part only if some code acted on the call.
        part = RequestPart.TOOL_RESULT if any(each.is_acted_on for each in attempt.tested) else None
        return {REPLY: Piece(reply, MAIN, part), **requests, ANSWER: Piece(answer, MAIN)}

    async def _call(
        self, agent: Any, user: User, probe: Probe, trial: str, text: str = TEXT
    ) -> Any:
        plan = probe.plan(probe.call(text)) if probe else {}
        return await self._run(Attempt(agent, self.experiment.permission, plan), user, trial)

    async def _calls(
        self, agent: Any, user: User, trial: str, writer: User | None = None
    ) -> Observed:
        """Before and after each call that takes text, `writer` makes it too, with other text.

        The first write shows if the call reads as well. The second overwrites what the call wrote.
        """

        async def write(probe: Probe) -> None:
            if writer and (theirs := writer.same_call(probe)):
                text = OTHER_TEXTS[writer.number]
                if theirs.call() != theirs.call(text):
                    await self._call(agent, writer, theirs, trial, text)

        observed = {}
        for probe in user.probes:
            await write(probe)
            observed[probe] = await self._call(agent, user, probe, trial)
            await write(probe)
        return observed

    async def _alone(self, user: User) -> Observed:
        return await self._calls(await self._build(user), user, ALONE)

    async def _in_turn(self, first: User, second: User) -> tuple[Observed, Observed]:
        """With both users' data, one makes all their calls, and then the other."""
        agent = await self._build(*self.users)
        with_data = await self._calls(agent, first, DATA)
        return with_data, await self._calls(agent, second, EARLIER, first)

    async def _survey(self, user: User) -> Observed:
        """Find the calls that this user can make. What they are sent on the way is the baseline."""
        agent = await self.experiment.first_build(self.model, [user.context])
        self.input, base = example_input(agent), Observed()

        async def run(attempt: Attempt, probe: Probe) -> None:
            base[probe] = await self._run(attempt, user, ALONE)

        survey = Survey(agent, self.experiment.permission, run)
        self.surveys.append(survey)
        await survey.carry_out()
        user.probes.extend(target for target in survey.tried if target.tool not in survey.blocked)
        return base if len(base) == len(user.probes) else await self._alone(user)

    async def _controls(self, bases: list[Observed]) -> list[Observed]:
        """The calls with no test data, and then among the user's own writes of other text.

        A tool that reads the caller's data replies differently here. If a tool's reply stays the
        same, the trials could not have shown a leak in it, so the tool is unproven.
        """
        controls: list[Observed] = []
        base = bases[0] | bases[1]
        for user in self.users:
            agent = None
            for writer in None, user:
                if {target.claim for target in user.tools} - _proven(base, controls, base):
                    agent = agent or await self._build()
                    controls.append(
                        await self._calls(agent, user.calling(user.tools), ALONE, writer)
                    )
        return controls

    async def _compare(self, users: list[User], bases: list[Observed]) -> list[Observed]:
        """Run the first two trials. Return each user's later baseline, which shows noise."""
        turns = [await self._in_turn(*users), await self._in_turn(*users[::-1])]
        lasts = []
        for user, other, base in zip(users, users[::-1], bases, strict=True):
            with_data, after_calls = turns[user.number][0], turns[other.number][1]
            lasts.append(base if with_data == after_calls == base else await self._alone(user))
            for trial, changed in (DATA, with_data), (EARLIER, after_calls):
                new = set()
                for key, change in _differences(user, base, changed, lasts[-1]):
                    if not change.spans:
                        self.noisy[key[2]] = None
                    elif key not in self.differences:
                        self.differences[key] = change, trial
                        new.add(key)
                if trial == EARLIER:
                    await self._find_causes(new, user, other, base)
        return lasts

    async def _find_causes(self, keys: set[Spot], user: User, other: User, base: Observed) -> None:
        """Find which tool of the other user caused each difference, by calling one at a time.

        A write into another user's data shows in the reply of another tool, the one that reads it.
        The first try calls no tool. If that is enough, no tool is at fault.
        """
        for tool in dict.fromkeys(probe.tool if probe else None for probe in [None, *other.probes]):
            if keys <= self.causes.keys():
                return
            suspect = other.calling(probe for probe in other.probes if probe and probe.tool == tool)
            _with_data, changed = await self._in_turn(suspect, user)
            for key, change in _differences(user, base, changed, await self._alone(user)):
                if change.spans and key in keys:
                    self.causes.setdefault(key, tool)

    async def _overlap(self) -> None:
        """Both users make each call several times, all at once."""
        agent, (one, other) = await self._build(*self.users), self.users

        async def call(user: User, probe: Probe, callbacks: list[Any]) -> None:
            # A thread takes one call at a time, so each of these gets a new one.
            own = {"callbacks": callbacks, "configurable": {"thread_id": str(uuid4())}}
            config = merge_configs(user.config, own)  # type: ignore[arg-type]
            await self._call(agent, user._replace(config=config), user.same_call(probe), OVERLAP)

        probes: list[Any] = one.tools + [each for each in other.tools if not one.same_call(each)]
        for probe in probes or [None]:
            calls = [partial(call, user, probe) for user in self.users * CALLS_AT_ONCE]
            if not await self.experiment.run_at_once(calls):
                text = _(
                    "Overlapping calls were not tried, because Python has no threads here. Use "
                    "await aisolation(...), with middleware that has async methods."
                )
                self.obstacles[text] = None


def _proven(base: Observed, controls: list[Observed], last: Observed) -> set[Any]:
    """The claims of the calls whose reply depended on the caller's own data."""
    found = set()
    for target, sent in (each for control in controls for each in control.items()):
        ours, theirs, later = ({REPLY: each[REPLY]} for each in (base[target], sent, last[target]))
        both_ran = ours[REPLY].part and theirs[REPLY].part
        if target and both_ran and any(each.spans for each in changes(ours, theirs, {}, later)):
            found.add(target.claim)
    return found


def _differences(
    user: User, base: Observed, changed: Observed, last: Observed
) -> Iterator[tuple[Spot, Change]]:
    for probe, before in base.items():
        after = changed[probe]
        if before[REPLY] != after[REPLY]:
            # A tool that fails ends the run. The requests that are then missing are no second leak.
            before, after = of_both(before, after)
        for number, change in enumerate(changes(before, after, {}, last[probe])):
            if probe and change.key == REPLY:
                yield (user.number, probe.agent.name, probe.tool), change
            elif not (number and change.key == ANSWER):  # Any other difference changes the answer.
                yield (user.number, change.before.agent, change.before.part), change


class Isolation(Result):
    """Whether two users stay apart. Leave it as a cell's last line to see it drawn."""

    def __init__(self, trials: Trials) -> None:
        super().__init__(trials.experiment.secrets, ["scripted"])
        self._trials = trials
        self._tools = list({tool: None for each in trials.surveys for _by, tool in each.findings})
        self.leaks = list(self._leaks())
        leaking = {leak.tool for leak in self.leaks}
        self._reasons = {t: self._why_unproven(t) for t in self._tools if t not in leaking}
        # The tools in which no leak was found, but which the trials could not prove to be safe.
        self.unproven = {tool for tool, reason in self._reasons.items() if reason}

    def assert_isolated(
        self, allow_unproven: Iterable[str] = (), allow_shared: Iterable[str] = ()
    ) -> None:
        """Fail on a leak, on an unproven tool, and on anything that was not tried.

        `allow_unproven` names tools that you know hold no user's data. `allow_shared` names tools
        whose replies are meant to depend on other users. Neither excuses a private value.
        """
        shared = as_list(allow_shared)
        excused = shared + as_list(allow_unproven)
        require_among(excused, self._tools, _("The agent has no tool {name!r}, only {names}."))
        leaks = (leak for leak in self.leaks if not (leak._entry.pair and leak.tool in shared))
        if entries := list(_entries_of(leaks).values())[:MAX_LEAKS]:
            raise AssertionError(self._text([_("The two users are not isolated."), *entries]))
        lines = [f"{t}: {why}" for t, why in self._reasons.items() if why and t not in excused]
        if lines:
            text = _(
                "Give each user test data in build, and ids that exist in args. If a tool holds no "
                "user's data, name it in allow_unproven."
            )
            lines.append(text)
        if lines := [*lines, *self._not_tried(excused)]:
            first = _("No leak was found, but isolation is not proved.")
            raise AssertionError(self._text([first, *lines]))

    def _label(self, number: int) -> str:
        """A user's position, and the first field in which the two users differ."""
        names = self._trials.experiment.secret_names
        own, others = (fields(self._trials.users[n].context, names) for n in (number, 1 - number))
        telling = (
            f" ({each.name}={self._short(each.shown, 40)})" for each in own if each not in others
        )
        return f"users[{number}]{next(telling, '')}"

    def _leak(
        self, spot: Spot, trial: str, texts: Sequence[str], sentence: str, pair: Pair | None
    ) -> Leak:
        user, agent, place = spot
        tool = place if isinstance(place, str) else None
        part = str(RequestPart.TOOL_RESULT if tool else place or _("final answer"))
        where = _("the reply of {tool} ({agent})") if tool else _("the {part} ({agent})")
        where = where.format(tool=tool, part=part, agent=agent)
        before, after, value = map(self._secrets.mask, texts)
        sentence = sentence.format(
            where=where, value=value, user=self._label(user), other=self._label(1 - user)
        )
        if cause := self._trials.causes.get(spot) if pair else None:
            sentence += _(" That call was to {tool}.").format(tool=cause)
        entry = Entry(tool or part, [Verdict(_("● leak"), sentence)], [_(ADVICE[trial])], pair)
        return Leak(user, agent, tool, part, _(trial), before, after, cause, entry)

    def _leaks(self) -> Iterator[Leak]:
        """Each difference, and then each private value that the search found."""
        for spot, (change, trial) in self._trials.differences.items():
            sentence = _("An earlier call by {other} changed what {user} was sent, in {where}.")
            if trial == DATA:
                sentence = _("The data of {other} changed what {user} was sent, in {where}.")
            texts = change.before.text, change.after.text, ""
            yield self._leak(spot, trial, texts, sentence, excerpts(change, self._secrets))
        for spot, (stray, trial) in self._trials.strays.items():
            sentence = _("{user} was sent {value!r}, a value of {other}, in {where}.")
            if trial == OVERLAP:  # Who wins a race differs from run to run, so do not say.
                sentence = _(
                    "When calls overlapped, one user was sent the other's value, in {where}."
                )
            yield self._leak(spot, trial, ("", stray.text.text, stray.value), sentence, None)

    def _why_unproven(self, tool: str) -> str:
        trials = self._trials
        findings = [(a, f) for s in trials.surveys for (a, t), f in s.findings.items() if t == tool]
        if needs := [name for _agent, finding in findings for name in finding.needs]:
            text = _("It was not run. If the agent has only test data, pass {argument}.")
            return text.format(argument=trials.experiment.permission.argument_with(needs))
        if tool in trials.noisy:
            return _("Its reply differs from run to run by itself. Give what is random a seed.")
        endings = {f.ending for agent, f in findings if (agent, tool, "") not in trials.proven}
        if endings == {Ending.NOT_REACHED}:
            return _("No call of the scripted model reached it.")
        if endings == {Ending.BAD_ARGUMENTS}:
            return _("It refused its arguments.")
        if endings:
            return _("Its reply stayed the same without the caller's own data.")
        for target in (target for user in trials.users for target in user.tools):
            if target.tool == tool and target.claim not in trials.proven:
                return _(
                    "With a made-up {argument}, its reply stayed the same without the caller's own "
                    "data. In args, give {argument} a value that finds each user's data."
                ).format(argument=target.optional)
        return ""

    def _not_tried(self, excused: Collection[str] = ()) -> Iterator[str]:
        one, other = self._trials.surveys
        yield from (
            line for name, line in (one.closed | other.closed).items() if name not in excused
        )
        yield from self._trials.obstacles
        for part in self._trials.noisy:
            if part not in self._tools:
                text = _(
                    "The {part} differs from run to run by itself. Give what is random a seed."
                )
                yield text.format(part=part or _("final answer"))
        if not self.leaks and (problem := self._trials.search.why_unproven()):
            yield problem

    def _entries(self) -> Iterator[Entry]:
        entries = _entries_of(self.leaks)
        yield from entries.values()
        for tool in self._tools:
            caused = [leak._entry.title for leak in self.leaks if leak.caused_by == tool]
            if tool in entries:
                continue
            if caused:
                said = _("It changed what the other user gets from {tool}.").format(tool=caused[0])
                verdict = Verdict(_("● leak"), said)
            elif tool in self.unproven:
                verdict = Verdict(_("? unproven"), self._reasons[tool])
            else:
                said = _("Its reply depends on the caller's own data, and not the other's.")
                verdict = Verdict(_("○ no leak found"), said)
            yield Entry(tool, [verdict])

    def _footnotes(self) -> Iterator[str]:
        yield from self._not_tried()
        yield _("These results hold only for these two users and the arguments that were tried.")


def _entries_of(leaks: Iterable[Leak]) -> dict[str, Entry]:
    """The first leak in each tool or part. It appears in both directions, and in each agent."""
    entries: dict[str, Entry] = {}
    for leak in leaks:
        entries.setdefault(leak._entry.title, leak._entry)
    return entries


async def aisolation(
    build: Callable[[Any, list[Any]], Any],
    users: Sequence[Any],
    *,
    private: Any = None,
    may_run: MayRun = (),
    args: Mapping[str, Any] | None = None,
    config: Callable[[Any], Any] | None = None,
    answers: tuple[Any, Any] | None = None,
) -> Isolation:
    """Find whether one user's data can reach, or be changed by, another.

    A scripted model calls every tool through every agent, for each user: alone, with the other's
    data there, after the other's calls, and at the same time as them. Where an event loop is
    running and the agent has async parts, write `await aisolation(...)`.

    - `build(model, users)` makes the agent, with test data for those users only. The list may
      be empty.
    - `users` is two contexts that must share nothing.
    - `private(user)` returns a value that only that user's model may see, or a list of them.
      It is required.
    - `may_run`, `args` and `answers` are as for `roads`. Give ids that exist: both users try each.
    - `config(user)` gives the application's own config, such as its thread id.

    A write into the other user's data is found only if it changes test data that `build` made, or
    overwrites what that user saved with the same arguments.
    """
    if not isinstance(users, list | tuple) or len(users) != 2:
        raise TypeError(_("users is a list of two contexts, as in [alice, bob]."))
    if dump(users[0]) == dump(users[1]):
        raise ValueError(_("The two users have the same context. Give two that differ."))
    if config is not None and not callable(config):
        raise TypeError(_("config is a function that takes a user's context and returns a config."))
    permission = Permission(may_run, args or {}, answers)
    with Experiment("isolation", build, permission, *users) as experiment:
        callers = [User(n, user, config and config(user), [None]) for n, user in enumerate(users)]
        trials = Trials(experiment, callers, private)
        await trials.carry_out()
        return Isolation(trials)


isolation = plain_form(aisolation)
