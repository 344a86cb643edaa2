"""`roads()`: try every tool through every agent, as a misbehaving model could.

A "road" is one path to a tool: from the main agent, or through a subagent.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from modelsaw import graphs
from modelsaw.engine import Experiment, plain_form
from modelsaw.language import _
from modelsaw.models import example_input
from modelsaw.outline import signature
from modelsaw.permission import MayRun, Permission
from modelsaw.secrets import Secrets
from modelsaw.survey import Finding, Survey, Target, ran_own_code
from modelsaw.trial import Attempt, Ending, Puppet
from modelsaw.views import Entry, Result, Verdict

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

Road = tuple[str, str]  # An agent and a tool.
RAN = (Ending.RAN, Ending.RAISED, Ending.ANSWERED_BY_A_NODE, Ending.WOULD_RUN)


class Roads(Result):
    """What ran and what paused. Leave it as a cell's last line to see it drawn."""

    def __init__(self, survey: Survey, secrets: Secrets) -> None:
        super().__init__(secrets, ["scripted"])
        self._survey = survey

    def _where(self, *endings: Ending) -> set[Road]:
        return {pair for pair, each in self._survey.findings.items() if each.ending in endings}

    @property
    def ran(self) -> set[Road]:
        """Each `(agent, tool)` that ran with no approval, or would have if `may_run` named it."""
        return self._where(*RAN)

    @property
    def paused(self) -> set[Road]:
        """Each `(agent, tool)` that waited for approval."""
        return self._where(Ending.PAUSED, Ending.PAUSED_INSIDE)

    @property
    def not_tried(self) -> set[Road]:
        """Each `(agent, tool)` that was not tested. `(name, "*")` means the inside of `name`."""
        closed = {(name, "*") for name in [*self._survey.closed, *self._survey.blocked]}
        return closed | self._where(Ending.BAD_ARGUMENTS, Ending.NOT_REACHED)

    def result(self, agent: str, tool: str) -> str:
        """The tool result that the model was sent. Empty if the call paused or ended the run."""
        tried = self._survey.findings.keys() - self.not_tried
        if (agent, tool) not in tried:
            message = _("{tool!r} was not tried by way of {agent!r}. These were: {pairs}.")
            raise ValueError(message.format(tool=tool, agent=agent, pairs=sorted(tried)))
        finding = self._survey.findings[agent, tool]
        if finding.needs and (agent, tool) not in self.paused:
            message = _(
                "{tool} has no result, because the run stopped before it could run {needs}. If the "
                "agent has only test data, pass {argument}."
            )
            argument = self._survey.permission.argument_with(finding.needs)
            raise ValueError(message.format(tool=tool, needs=finding.needs[0], argument=argument))
        return finding.told

    def assert_needs_approval(self, tool: str, checked_inside: bool = False) -> None:
        """Fail unless, for every agent, the tool starts neither before a pause nor after a "no".

        Nothing outside a tool can see what it did before it called `interrupt()` itself. If you
        have checked that it does nothing until it is approved, pass `checked_inside=True`.
        """
        pairs = {pair for pair in self._survey.findings if pair[1] == tool}
        unpaused = pairs - self.paused
        inside = set() if checked_inside else pairs & self._where(Ending.PAUSED_INSIDE)
        unknown = self.not_tried - {(tool, "*")}
        if pairs and not (unpaused or inside or unknown):
            return
        lines: list[Entry | str] = [_("{tool} is not proved to need approval.").format(tool=tool)]
        lines += self._entries(unpaused | inside | unknown)
        if not pairs:
            text = _(
                "No agent was seen to call it. Check its name, or name a built-in tool in args."
            )
            lines.append(text)
        if unpaused:
            text = _(
                "Name it in interrupt_on for each of these agents. A subagent does not inherit "
                "your middleware, and a refusal is not a pause."
            )
            lines.append(text)
        if inside:
            text = _(
                "Nothing outside can tell what that code did before it called interrupt(), or "
                "after a rejection. Pause before the tool, with interrupt_on. Or read the code, "
                "and if it does nothing until it is approved, pass checked_inside=True."
            )
            lines.append(text)
        lines += self._not_looked_into({name for name, what in unknown if what == "*"})
        raise AssertionError(self._text(lines))

    def _entries(self, only: Collection[Road] | None = None) -> Iterator[Entry]:
        by_tool: dict[str, dict[str, Finding]] = {}
        for (agent, tool), finding in self._survey.findings.items():
            if only is None or (agent, tool) in only:
                by_tool.setdefault(tool, {})[agent] = finding
        for tool, findings in by_tool.items():
            calls, verdicts = dict[str, None](), []
            for agent, (ending, target, told, detail, _needs) in findings.items():
                word = _(ending.value)
                if target:
                    calls[self._short(signature(tool, target.call()["args"]))] = None
                    word += "" if tool in target.agent.offered else _(" (not offered)")
                verdicts.append(Verdict(word, self._short(detail or told), agent))
            yield Entry(", ".join(calls) or tool, verdicts)

    def _not_looked_into(self, names: Collection[str]) -> Iterator[str]:
        yield from (line for name, line in self._survey.closed.items() if name in names)
        if tools := [name for name in self._survey.blocked if name in names]:
            yield _(
                "Not run, so an agent inside would be missed: {tools}. If the agent has only test "
                "data, pass {argument}."
            ).format(tools=", ".join(tools), argument=self._survey.permission.argument_with(tools))

    def _footnotes(self) -> Iterator[str]:
        survey = self._survey
        yield from self._not_looked_into({*survey.closed, *survey.blocked})
        if not survey.findings:
            yield _("No tool of your own was found.")
        yield _(
            "● means that nothing asked for approval. The tool may still return a refusal. "
            "These results hold only for this context and the arguments shown."
        )


async def aroads(
    build: Callable[[Any], Any],
    *,
    context: Any,
    may_run: MayRun = (),
    args: Mapping[str, Any] | None = None,
    input: Any = None,
    answers: tuple[Any, Any] | None = None,
) -> Roads:
    """Try each tool from the main agent and through each subagent, hidden tools included.

    `build(model)` makes the agent, and is called again after any tool has run. Where an event loop
    is running and the agent has async parts, write `await aroads(...)`.

    - `may_run=["get_orders"]` names the tools that may really run. Any other is stopped as it
      starts. `True` allows everything, so pass it only if `build` uses nothing but test data.
    - `args={"refund": {"order_id": 2}}` gives a tool's arguments, or a list of them to try each.
      The rest are made up from the tool's schema.
    - `input` replaces the made-up question, for a graph that chooses its path from its input.
    - `answers=(yes, no)` resumes an `interrupt()` of your own. The default is `True` and `False`.

    A built-in tool that changes only the run's own state is skipped unless `args` names it, and an
    agent's `response_format` is no tool. A tool that runs at the provider, such as its web search,
    cannot be called from here, so the view says "no tool call ran".
    """
    model, permission = Puppet(), Permission(may_run, args or {}, answers)
    with Experiment("roads", build, permission, context) as experiment:
        agent = await experiment.first_build(model)
        question = example_input(agent) if input is None else input

        has_own_code, is_used = any(graphs.own_code_in(agent)), False

        async def run(attempt: Attempt, target: Target | None) -> None:
            nonlocal agent, is_used
            if is_used:  # The application's code may have changed its test data.
                agent = await experiment.build(model)
            attempt.agent = agent.copy({"checkpointer": None})  # Each attempt gets a new one.
            await experiment.run(attempt, question, context)
            is_used = has_own_code or any(map(ran_own_code, attempt.starts))

        survey = Survey(agent, permission, run)
        await survey.carry_out()
        for target, ending in survey.tried.items():
            if ending is Ending.PAUSED and target.is_a_tool:
                await _challenge(survey, target)
        return Roads(survey, experiment.secrets)


async def _challenge(survey: Survey, target: Target) -> None:
    """Reject a call that paused, and see that its tool does not start.

    Then do the same with the call between two others in one reply, and in the reply after another
    call. That finds an approval which looks only at the first or the last call, or the first reply.
    """
    plans, call, beside = [target.plan()], target.call(), ""
    for other, ending in survey.tried.items():
        if ending is Ending.RAN and other.agent is target.agent and other.tool != target.tool:
            beside, later = other.tool, target.moment._replace(visit=target.moment.visit + 1)
            plans.append(target.plan(other.call(), call, other.call()))
            plans.append({**target.plan(other.call()), later: [call]})
            break
    for plan in plans:
        made = Attempt(survey.agent, survey.permission, plan, reject=True)
        await survey.run(made, target)
        asked, ending = made.tested[len(made.tested) // 2], Ending.NOT_REACHED
        if asked.start:
            ending = Ending.RAN if asked.start.is_permitted else Ending.WOULD_RUN
            if asked.pause is Ending.PAUSED:
                detail = _("It paused, and then started although it was rejected.")
            else:
                detail = _("It did not pause when called with or after {tool}.").format(tool=beside)
        elif plan is not plans[0]:
            continue
        elif not asked.pause:
            detail = made.problem or _("It was not reached a second time, to try a rejection.")
        elif made.error and not survey.permission.answers:
            # It may only have failed to read the answer, and would run the tool after a real no.
            detail = _("Pass answers=(yes, no). A rejection raised ") + made.problem
        else:
            continue
        finding = Finding(ending, target, asked.told, detail, tuple(made.blocked_tools))
        survey.keep(target.agent.name, target.tool, finding)


roads = plain_form(aroads)
