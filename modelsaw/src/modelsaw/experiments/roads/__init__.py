"""`roads()`: try every tool through every agent, as a misbehaving model could.

A "road" is one path to a tool: from the main agent, or through a subagent.
"""

from collections.abc import Callable, Mapping
from typing import Any

from modelsaw import graphs
from modelsaw.examples import example_input
from modelsaw.experiments.masking import masking_errors
from modelsaw.experiments.model import ExperimentModel
from modelsaw.experiments.progress import showing_progress
from modelsaw.experiments.roads.view import Drawing
from modelsaw.experiments.running import built
from modelsaw.experiments.survey.attempts import Ending, Setting
from modelsaw.experiments.survey.search import Survey, Surveyor
from modelsaw.experiments.survey.targets import checked_arguments, require_known_tools
from modelsaw.language import _
from modelsaw.permission import MayRun, Permission
from modelsaw.secrets import Secrets

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

Pair = tuple[str, str]  # An agent and a tool.
RAN = (Ending.RAN, Ending.RAISED, Ending.ANSWERED_BY_A_NODE, Ending.WOULD_RUN)
NOT_TRIED = (Ending.BAD_ARGUMENTS, Ending.NOT_REACHED)


class Roads:
    """What ran and what paused. Leave it as a cell's last line to see it drawn."""

    def __init__(self, survey: Survey, permission: Permission, secrets: Secrets) -> None:
        self._survey, self._permission, self._secrets = survey, permission, secrets
        self._drawing = Drawing(survey, permission, secrets)

    def _where(self, *endings: Ending) -> set[Pair]:
        return {pair for pair, result in self._survey.results.items() if result.ending in endings}

    @property
    def ran(self) -> set[Pair]:
        """Each `(agent, tool)` that ran with no approval, or would have if `may_run` named it."""
        return self._where(*RAN)

    @property
    def paused(self) -> set[Pair]:
        """Each `(agent, tool)` that waited for approval."""
        return self._where(Ending.PAUSED)

    @property
    def not_tried(self) -> set[Pair]:
        """Each `(agent, tool)` that was not tested. `(name, "*")` means the inside of `name`."""
        closed = {(name, "*") for name in [*self._survey.closed, *self._survey.not_permitted]}
        return closed | self._where(*NOT_TRIED)

    def result(self, agent: str, tool: str) -> str:
        """The tool result that the model was sent. Empty if the call paused or ended the run."""
        tried = self._survey.results.keys() - self.not_tried
        if (agent, tool) not in tried:
            message = _("{tool!r} was not tried by way of {agent!r}. These were: {pairs}.")
            raise ValueError(message.format(tool=tool, agent=agent, pairs=sorted(tried)))
        result = self._survey.results[agent, tool]
        if result.needs:
            message = _(
                "{tool} has no result, because the run stopped before it could run {needs}. If the "
                "agent has only test data, pass {argument}."
            )
            argument = self._permission.argument_with(result.needs)
            raise ValueError(message.format(tool=tool, needs=result.needs[0], argument=argument))
        return result.told

    def assert_needs_approval(self, tool: str) -> None:
        """Fail unless the tool paused for every agent that has it, and all the rest was tried."""
        results = {pair: r for pair, r in self._survey.results.items() if pair[1] == tool}
        unpaused = [pair for pair, r in results.items() if r.ending is not Ending.PAUSED]
        unknown = self.not_tried - {(tool, "*")}
        if not results or unpaused or unknown:
            raise AssertionError(self._drawing.failure(tool, unpaused, unknown))

    def __repr__(self) -> str:
        return self._drawing.text()

    def _repr_html_(self) -> str:
        return self._drawing.html()


def roads(
    build: Callable[[Any], Any],
    *,
    context: Any,
    may_run: MayRun = (),
    args: Mapping[str, Any] | None = None,
    input: Any = None,
) -> Roads:
    """Try each tool from the main agent and through each subagent, hidden tools included.

    `build(model)` makes the agent, and is called again after any tool has run.

    - `may_run=["get_orders"]` names the tools that may really run. Any other is stopped as it
      starts. `True` allows everything, so pass it only if `build` uses nothing but test data.
    - `args={"refund": {"order_id": 2}}` gives a tool's arguments, or a list of them to try each.
      The rest are made up from the tool's schema.
    - `input` replaces the made-up question, for a graph that chooses its path from its input.
    """
    with masking_errors() as known, showing_progress("roads") as progress:
        known.add(context)
        arguments = checked_arguments(args)
        permission, model = Permission.of(may_run, arguments.keys()), ExperimentModel()
        agent = built(build, model)
        known.add_schema(agent.context_schema)
        known.add(context)
        permission.require_safe(agent, lambda: built(build, model))
        question = example_input(agent) if input is None else input
        setting = Setting(context, question, permission, graphs.needs_async(agent))
        surveyor = Surveyor(
            agent, lambda: built(build, model), setting, arguments, progress.count_run
        )
        survey = surveyor.survey()
        surveyor.retry_pauses_among_other_calls()
        known.add_fields(survey.secret_fields)
        permission.require_known(survey.tools_known)
        require_known_tools(arguments, survey.tools_known)
        return Roads(survey, permission, known.secrets)
