"""`trace()`: change one field, replay the model, and compare what was sent.

It has nothing to do with a LangSmith trace.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel

from modelsaw import contexts, conventions, graphs
from modelsaw.experiments.masking import KnownSecrets, masking_errors
from modelsaw.experiments.progress import showing_progress
from modelsaw.experiments.recorder import marked
from modelsaw.experiments.running import built
from modelsaw.experiments.stops import TooManySteps
from modelsaw.experiments.trace.effects import Effect, Verdict, strongest
from modelsaw.experiments.trace.judging import Judge
from modelsaw.experiments.trace.plans import Plan, chosen, is_within, plan_for, slots_of
from modelsaw.experiments.trace.replay import Outcome, ReplayModel, Scenario
from modelsaw.experiments.trace.view import Drawing, why_undecided
from modelsaw.language import _
from modelsaw.permission import MayRun, Permission
from modelsaw.secrets import Secrets
from modelsaw.values import declared

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.


class Trace:
    """What each field of a context changed. Leave it as a cell's last line to see it drawn."""

    def __init__(self, effects: list[Effect], drawing: Drawing, secrets: Secrets) -> None:
        self._effects, self._drawing, self._secrets = effects, drawing, secrets

    def _of(self, field: str) -> list[Effect]:
        found = [each for each in self._effects if is_within(each.name, field)]
        if not found:
            message = _("trace() varied no field {name!r}, only {names}.")
            names = [each.name for each in self._effects]
            raise ValueError(self._secrets.mask(message.format(name=field, names=names)))
        return found

    def verdict(self, field: str) -> str:
        """What the field did to the model's requests.

        - "shown": its text is in a request.
        - "shaped": it changed a request, but its text is not in it.
        - "no effect": no request changed.
        - "undecided": no change was found, but the runs could not rule one out.
        """
        return strongest(self._of(field)).verdict.value

    def reached(self, field: str) -> set[str]:
        """Which of "model", "state", "store" and "stream" changed with the field.

        If that is undecided, it raises `ValueError`, so that `assert not reached(...)` cannot pass
        by accident.
        """
        effects = self._of(field)
        found = {where for each in effects for where in each.changes}
        is_undecided = strongest(effects).verdict is Verdict.UNDECIDED
        for each in effects:
            if each.doubts.keys() - found or (is_undecided and each.is_made_up):
                why = why_undecided(each, self._secrets)
                raise ValueError(_("{field} is undecided. {why}").format(field=each.name, why=why))
        return found

    def assert_no_effect(self, *fields: str) -> None:
        """Fail unless each field is proved to reach no model, no state, no store and no stream."""
        if not fields:
            raise AssertionError(_('Name the fields to check, as in assert_no_effect("token").'))
        effects = [effect for field in fields for effect in self._of(field)]
        if failed := [each for each in effects if each.changes or each.doubts or each.is_made_up]:
            raise AssertionError(self._drawing.failure(failed))

    def __repr__(self) -> str:
        return self._drawing.text()

    def _repr_html_(self) -> str:
        return self._drawing.html()


def trace(
    build: Callable[[Any], Any],
    model: BaseChatModel,
    input: Any,
    *,
    context: Any,
    may_run: MayRun = (),
    fields: Iterable[str] | None = None,
    vary: Mapping[str, Any] | None = None,
    approve: bool = False,
    config: Any = None,
) -> Trace:
    """Find what each field of the context changes, by running the agent with another value of it.

    `build(model)` makes the agent, with a checkpointer and a store of its own. `model` is called in
    the first run only, and its replies are then replayed.

    - `may_run=["get_orders"]` names the tools that may really run. The run stops before any other.
      `True` allows everything, so pass it only if `build` uses nothing but test data.
    - `fields=["api_token"]` varies only those fields.
    - `vary={"role": "manager"}` gives the other value to try.
    - `approve=True` approves each pause of a tool that may run, and goes on.
    """
    with masking_errors() as known, showing_progress("trace") as progress:
        known.add(context)
        known.add_config(config)
        _check_arguments(model, context)
        permission, replay_model = Permission.of(may_run), ReplayModel.like(model)
        model = marked(model)
        agent = built(build, model)
        permission.require_safe(agent, lambda: built(build, model))
        _check_input(agent, input)
        context = _as_schema(context, agent.context_schema, known)
        plans = _plans(context, agent.context_schema, _names_in(fields), dict(vary or {}), known)

        scenario = Scenario(input, config, permission, approve, graphs.needs_async(agent))
        first = _first_run(scenario, agent, contexts.fresh(context))

        def replay(context: Any) -> Outcome:
            progress.count_run()
            return scenario.run(built(build, replay_model), context, first)

        base = replay(contexts.fresh(context))
        changed = [[replay(variant.context) for variant in plan.variants] for plan in plans]
        judge = Judge(scenario, first, base, replay(contexts.fresh(context)))
        effects = [judge.effect_of(plan, runs) for plan, runs in zip(plans, changed, strict=True)]

        outcomes = [first, *(outcome for runs in changed for outcome in runs)]
        permission.require_known(_tools_known(agent, outcomes))
        known.add_fields(f for r in first.recorder.invocations() for f in r.secret_fields)
        secrets = known.secrets
        return Trace(effects, Drawing(effects, first.recorder, secrets), secrets)


def _check_arguments(model: Any, context: Any) -> None:
    if not isinstance(model, BaseChatModel):
        message = _("trace() takes a chat model itself, not {kind}. Bind or wrap it inside build.")
        raise TypeError(message.format(kind=type(model).__name__))
    if not contexts.is_record(context):
        message = _(
            "trace() cannot build another {kind}. As the context, give it a dataclass, a Pydantic "
            "model or a dict. A database row can be one of its fields."
        )
        raise TypeError(message.format(kind=type(context).__name__))


def _check_input(agent: Any, input: Any) -> None:
    if isinstance(input, str) and conventions.takes_messages(agent):
        shape = '{"messages": [{"role": "user", "content": "..."}]}'
        raise TypeError(_("An agent takes a dict, not text: {shape}.").format(shape=shape))


def _as_schema(context: Any, schema: Any, known: KnownSecrets) -> Any:
    """The context as the agent will get it. LangGraph converts a dict to the schema's class."""
    if isinstance(context, dict):
        known.add_schema(schema)
        known.add(context)
        if declared(schema):
            context = schema(**context)
            known.add(context)
    return context


def _names_in(fields: Iterable[str] | None) -> list[str] | None:
    if fields is None:
        return None
    return [fields] if isinstance(fields, str) else list(fields)


def _plans(
    context: Any, schema: Any, names: list[str] | None, vary: dict[str, Any], known: KnownSecrets
) -> list[Plan]:
    plans = []
    for slot in chosen(slots_of(context, schema, vary, known.names), names, vary):
        if slot.name in vary:
            # Note any secret first, because the class may reject the value and quote it in the
            # error.
            known.add_fields([slot.as_field(vary[slot.name])])
        plan = plan_for(context, slot, vary)
        known.add_fields(slot.as_field(variant.value) for variant in plan.variants)
        plans.append(plan)
    return plans


def _first_run(scenario: Scenario, agent: Any, context: Any) -> Outcome:
    first = scenario.run(agent, context)
    for stop in first.recorder.stops:
        if isinstance(stop, TooManySteps):
            advice = _('If it needs more, pass config={"recursion_limit": 5000}.')
            raise RuntimeError(f"{stop} {advice}")
    if first.runner.error and not first.recorder.stops:
        raise first.runner.error
    return first


def _tools_known(agent: Any, outcomes: list[Outcome]) -> set[str]:
    held = {name for graph in graphs.all_graphs(agent) for name in graphs.tools_of(graph)}
    return held.union(*(outcome.recorder.tools_seen for outcome in outcomes))
