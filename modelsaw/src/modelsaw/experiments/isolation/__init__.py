"""`isolation()`: check that a user's model is sent the same with and without another user."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from modelsaw import graphs
from modelsaw.examples import example_input
from modelsaw.experiments.isolation import view
from modelsaw.experiments.isolation.judging import Judge
from modelsaw.experiments.isolation.result import Leak, Result, result_of
from modelsaw.experiments.isolation.trials import NO_TOOL, Probe, Trials, User
from modelsaw.experiments.masking import masking_errors
from modelsaw.experiments.model import ExperimentModel
from modelsaw.experiments.progress import showing_progress
from modelsaw.experiments.running import built
from modelsaw.experiments.survey.attempts import Ending, Setting
from modelsaw.experiments.survey.search import Survey, Surveyor
from modelsaw.experiments.survey.targets import checked_arguments, require_known_tools
from modelsaw.fields import fields
from modelsaw.language import _
from modelsaw.permission import MayRun, Permission
from modelsaw.values import dump

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.


class Isolation:
    """Whether two users stay apart. Leave it as a cell's last line to see it drawn."""

    def __init__(self, result: Result) -> None:
        self._result = result

    @property
    def leaks(self) -> list[Leak]:
        """Each thing that a user's model was sent differently because of the other user."""
        return list(self._result.leaks)

    @property
    def unproven(self) -> set[str]:
        """The tools in which no leak was found, but which the trials could not prove to be safe."""
        return set(self._result.unproven)

    def assert_isolated(
        self, allow_unproven: Iterable[str] = (), allow_shared: Iterable[str] = ()
    ) -> None:
        """Fail on a leak, on an unproven tool, and on an agent that was not entered.

        `allow_unproven` names tools that you know hold no user's data. A leak that is found in one
        still fails. `allow_shared` names tools whose replies are meant to depend on other users.
        """
        unproven, shared = self._tools(allow_unproven), self._tools(allow_shared)
        if message := view.failure(self._result, unproven, shared):
            raise AssertionError(message)

    def _tools(self, names: Iterable[str]) -> list[str]:
        names = [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in names if name not in self._result.tools]:
            message = _("The agent has no tool {name!r}, only {names}.")
            raise ValueError(message.format(name=unknown[0], names=self._result.tools))
        return names

    def __repr__(self) -> str:
        return view.text(self._result)

    def _repr_html_(self) -> str:
        return view.html(self._result)


def isolation(
    build: Callable[[Any, list[Any]], Any],
    users: Sequence[Any],
    *,
    may_run: MayRun = (),
    args: Mapping[str, Any] | None = None,
    config: Callable[[Any], Any] | None = None,
) -> Isolation:
    """Find whether one user's data can reach, or be changed by, another.

    A scripted model calls every tool through every agent, for each user. What it is sent while
    that user is alone must not change when the other's data exists, when the other has called
    first, or when the other calls at the same time.

    - `build(model, users)` makes the agent, with test data for those users only. The list may
      be empty.
    - `users` is two contexts that must share nothing.
    - `may_run` and `args` are as for `roads`. Give ids that exist: each is tried for both users.
    - `config(user)` gives the application's own config, such as its thread id.
    """
    with masking_errors() as known, showing_progress("isolation") as progress:
        everyone = _checked_users(users, config)
        for user in everyone:
            known.add(user)
        configs = [config(user) if config else None for user in everyone]
        for own_config in configs:
            known.add_config(own_config)
        arguments = checked_arguments(args)
        permission, model = Permission.of(may_run, arguments.keys()), ExperimentModel()

        def build_for(present: list[Any]) -> Any:
            return built(build, model, list(present))

        callers, surveys = [], []
        for number, user in enumerate(everyone):
            agent, build_again = build_for([user]), partial(build_for, [user])
            known.add_schema(agent.context_schema)
            known.add(user)
            permission.require_safe(agent, build_again)
            is_async = graphs.needs_async(agent)
            setting = Setting(user, example_input(agent), permission, is_async, configs[number])
            survey = Surveyor(agent, build_again, setting, arguments, progress.count_run).survey()
            known.add_fields(survey.secret_fields)
            surveys.append(survey)
            callers.append(User(number, setting, _probes(survey), arguments))
        tools_known = surveys[0].tools_known | surveys[1].tools_known
        permission.require_known(tools_known)
        require_known_tools(arguments, tools_known)

        their_fields = [fields(user, known.names) for user in everyone]
        judge = Judge(Trials(build_for, everyone, progress.count_run), their_fields)
        judge.try_both_ways(*callers)
        return Isolation(
            result_of(judge.findings, surveys, their_fields, permission, known.secrets)
        )


def _checked_users(users: Any, config: Any) -> list[Any]:
    if not isinstance(users, list | tuple) or len(users) != 2:
        raise TypeError(_("users is a list of two contexts, as in [alice, bob]."))
    if dump(users[0]) == dump(users[1]):
        raise ValueError(_("The two users have the same context. Give two that differ."))
    if config is not None and not callable(config):
        raise TypeError(_("config is a function that takes a user's context and returns a config."))
    return list(users)


def _probes(survey: Survey) -> list[Probe]:
    """The survey's calls that the trials may repeat. If there are none, a call with no tool."""
    targets = [
        target
        for target, ending in survey.tried
        if ending is not Ending.WOULD_RUN and target.tool not in survey.not_permitted
    ]
    return [Probe(number, target) for number, target in enumerate(targets, 1)] or [NO_TOOL]
