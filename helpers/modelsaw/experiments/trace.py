"""`trace()`: change one field, replay the model, and compare what was sent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from ..findings.changes import Change, Piece, Tokens, changes, may_be_noise
from ..findings.finder import Finder, searchable
from ..findings.request import RequestPart
from ..findings.secrets import Secrets, describe
from ..findings.spellings import fold
from ..language import _
from ..record.context import fields
from ..record.values import declared, members
from ..record.writing import dump
from ..upstream import conventions
from . import variants as others
from .effects import Effect, Verdict, Why, strongest
from .replay import Outcome, Replay, run_once
from .running import built
from .trace_view import Drawing, reason

NESTED = 12  # A record inside the context, with up to this many fields, is varied field by field.


class Trace:
    """What each field of a context changed. Leave it as a cell's last line to see it drawn."""

    def __init__(self, effects: list[Effect], first: Outcome, secrets: Secrets) -> None:
        self._effects, self._secrets = effects, secrets
        self._drawing = Drawing(effects, first.record, secrets)

    def _of(self, field: str) -> list[Effect]:
        found = [each for each in self._effects if f"{each.name}.".startswith(f"{field}.")]
        if not found:
            raise ValueError(_no_such_field(field, [each.name for each in self._effects]))
        return found

    def verdict(self, field: str) -> str:
        """What the field did to a request: "shown", "shaped", "no effect" or "undecided"."""
        return strongest(self._of(field)).verdict.value

    def reached(self, field: str) -> set[str]:
        """Which of "model", "state", "store" and "stream" changed with the field.

        It raises if that is undecided, so that `assert not` cannot pass by accident.
        """
        effects = self._of(field)
        found = {where for each in effects for where in each.changes}
        for each in effects:
            if each.why or each.unsure - found:
                why = self._secrets.mask(reason(replace(each, why=each.why or Why.NOISE)))
                raise ValueError(_("{field} is undecided. {why}").format(field=each.name, why=why))
        return found

    def __repr__(self) -> str:
        return self._drawing.text()

    def _repr_html_(self) -> str:
        return self._drawing.html()


@dataclass(frozen=True)
class Slot:
    """A field to vary."""

    path: tuple[str, ...]
    value: Any
    hint: Any
    secret: bool

    @property
    def name(self) -> str:
        return ".".join(self.path)


def trace(
    build: Callable[[Any], Any],
    model: BaseChatModel,
    input: Any,
    *,
    context: Any,
    vary: Mapping[str, Any] | None = None,
    config: Any = None,
) -> Trace:
    """Find what each field of the context changes, by running the agent with another value of it.

    `build(model)` makes the agent, with a checkpointer and a store of its own. `model` is called
    in the first run only, and its replies are then replayed. The tools really run each time, so
    give them test data. `vary={"role": "viewer"}` says which other value to try: an invented
    text passes no test such as `role == "manager"`.
    """
    agent = built(build, model)
    _check(agent, model, input, context)
    schema = getattr(agent, "context_schema", None)
    if isinstance(context, dict) and declared(schema):
        context = schema(**context)  # type: ignore[misc]
    slots, vary = list(_slots(context, schema, (), vary or {})), dict(vary or {})
    for name in vary.keys() - {slot.name for slot in slots}:
        raise ValueError(_no_such_field(name, [slot.name for slot in slots]))
    plans = [(slot, *_variants(context, slot, vary)) for slot in slots]
    config = {**(config or {})}
    if agent.checkpointer:
        config["configurable"] = {"thread_id": "trace", **config.get("configurable", {})}

    is_async = conventions.needs_async(agent)
    first = run_once(agent, model, input, context, config, is_async)
    if first.error:
        raise first.error
    calls = first.record.model_calls if first.record else []

    def again(context: Any) -> Outcome:
        replay = Replay.of(model, calls)
        return run_once(built(build, replay), replay, input, context, config, is_async)

    hidden = [made for _slot, variants, _plan in plans for _value, made in variants]
    named = [slot.name for slot in slots if slot.secret]
    secrets = Secrets.of(field for each in (context, *hidden) for field in fields(each, named))
    base = first if first.others else again(context)
    if obstacle := _obstacle(first, base):
        effects = [replace(effect, why=obstacle[0], detail=obstacle[1]) for *_rest, effect in plans]
        return Trace(effects, first, secrets)

    runs = [
        [(value, again(made)) for value, made in variants] for _slot, variants, _effect_of in plans
    ]
    outcomes = [outcome for tried in runs for _value, outcome in tried if not outcome.error]
    noisy = any(
        may_be_noise(parts, outcome.parts[where], first.parts[where])
        for outcome in outcomes
        for where, parts in base.parts.items()
    )
    last = again(context) if noisy else base  # It shows how far a clock has moved meanwhile.
    effects = [
        _combined([_effect(effect, value, run, first, base, last) for value, run in tried])
        if tried
        else effect
        for (_slot, _variants_of, effect), tried in zip(plans, runs, strict=True)
    ]
    return Trace(effects, first, secrets)


def _no_such_field(name: str, names: list[str]) -> str:
    return _("The context has no field {name!r}, only {names}.").format(name=name, names=names)


def _check(agent: Any, model: Any, input: Any, context: Any) -> None:
    if not isinstance(model, BaseChatModel):
        message = _("trace() takes a chat model itself, not {kind}. Bind or wrap it inside build.")
        raise TypeError(message.format(kind=type(model).__name__))
    if isinstance(input, str) and conventions.takes_messages(agent):
        shape = '{"messages": [{"role": "user", "content": "..."}]}'
        raise TypeError(_("An agent takes a dict, not text: {shape}.").format(shape=shape))
    if not others.is_record(context):
        message = _("trace() takes a dataclass, a Pydantic model or a dict as context, not {kind}.")
        raise TypeError(message.format(kind=type(context).__name__))


def _slots(record: Any, schema: Any, path: tuple[str, ...], vary: Any) -> Iterator[Slot]:
    hints = others.hints(schema if isinstance(record, dict) else type(record))
    for name, value, secret in members(record) or ():
        slot = Slot((*path, name), value, hints.get(name, Any), bool(secret))
        inner = members(value) if others.is_record(value) else None
        named = not isinstance(value, dict) or all(type(key) is str for key in value)
        small = inner and len(inner) <= NESTED and len(path) < 2 and named
        if small and slot.name not in vary:
            found = _slots(value, others.unwrap(slot.hint)[0], slot.path, vary)
            yield from (replace(each, secret=each.secret or slot.secret) for each in found)
        else:
            yield slot


def _variants(context: Any, slot: Slot, vary: dict[str, Any]) -> tuple[list[Any], Effect]:
    """Each other value with its context, and what to report if there is none."""
    effect = Effect(slot.name, slot.secret, slot.value, why=Why.NO_OTHER_VALUE)
    if slot.name in vary:
        if dump(vary[slot.name]) == dump(slot.value):
            message = _("vary gives {field} the value that it already has. Give another.")
            raise ValueError(message.format(field=slot.name))
        return [(vary[slot.name], others.with_value(context, slot.path, vary[slot.name]))], effect
    every = others.choices(slot.value, slot.hint)
    if every is None and others.is_a_place(slot.path[-1], slot.value):
        return [], replace(effect, why=Why.A_PLACE)
    variants = []
    for value in others.invented(slot.value, slot.hint) if every is None else every:
        try:
            made = others.with_value(context, slot.path, value)
        except (TypeError, ValueError, AssertionError):  # Its class refuses that one.
            continue
        if dump(made) != dump(context):  # Or its class puts the old one back.
            variants.append((value, made))
            if every is None:
                break
    return variants, effect


def _obstacle(first: Outcome, base: Outcome) -> tuple[Why, str] | None:
    """What makes the whole experiment unsound, if anything does."""
    if first.others or base.others:
        return Why.ANOTHER_MODEL, ", ".join(dict.fromkeys(first.others + base.others))
    (had_history, stored), (has_history, now_stored) = first.found, base.found
    if has_history > had_history or Tokens(stored).shapes != Tokens(now_stored).shapes:
        return Why.CARRIED_OVER, ""
    if base.error:
        return Why.REPLAY_FAILED, describe(base.error)
    if len(base.parts["state"]) > len(first.parts["state"]) and has_history:
        return Why.CARRIED_OVER, ""
    return None if first.parts["model"] else (Why.NO_MODEL_CALL, "")


def _effect(plan: Effect, value: Any, run: Outcome, *same: Outcome) -> Effect:
    first, base, last = same
    plan = replace(plan, tried=(value,))
    if run.others:
        return replace(plan, why=Why.ANOTHER_MODEL, detail=run.others[0])
    if run.error:
        return replace(plan, why=Why.RUN_FAILED, detail=describe(run.error))
    found, unsure = {}, set()
    for where, parts in base.parts.items():
        differing = [*changes(parts, run.parts[where], first.parts[where], last.parts[where])]
        if sure := [change for change in differing if change.spans]:
            found[where] = sure
        elif differing:
            unsure.add(where)
    plan = replace(plan, why=None, changes=found, unsure=frozenset(unsure))
    if "model" in unsure:
        return replace(plan, why=Why.NOISE)
    if "model" not in found:
        steady = all(
            _repeats(part, first.parts["model"].get(key))
            for key, part in base.parts["model"].items()
        )
        return replace(plan, verdict=Verdict.NO_EFFECT) if steady else replace(plan, why=Why.NOISE)
    if shown := [change for change in found["model"] if _shows(change, plan.value, value)]:
        found["model"].sort(key=lambda change: change is not shown[0])
    return replace(plan, verdict=Verdict.SHOWN if shown else Verdict.SHAPED)


def _repeats(part: Piece, before: Piece | None) -> bool:
    """If a tool's second answer is not its first, as after a refund, the replay tried less."""
    if before is None or before.text == part.text or part.part is not RequestPart.TOOL_RESULT:
        return True
    return Tokens(before.text).shapes == Tokens(part.text).shapes


def _shows(change: Change, old: Any, new: Any) -> bool:
    """Whether the text of the value is part of what changed."""

    def more_often(value: Any, here: str, there: str) -> tuple[bool, bool]:
        found = fields({"value": value})
        texts = [text for field in found for text in (*field.texts, *field.aliases.values())]
        finder = Finder(texts)
        counts = [len(set(finder.spans(fold(text)))) for text in (here, there)]
        return counts[0] > counts[1], all(map(searchable, texts))

    left, is_plain = more_often(old, change.before.text, change.after.text)
    came, other_is_plain = more_often(new, change.after.text, change.before.text)
    # A text such as 3 or True turns up by chance, so one must have left as the other came.
    return (left and came) or (left and is_plain) or (came and other_is_plain)


def _combined(effects: list[Effect]) -> Effect:
    """One field's finding from all its other values. It names the one that showed the most."""
    best = strongest(effects)
    found = {where: found for each in [*effects, best] for where, found in each.changes.items()}
    undecided = next((each for each in effects if each.why), best)
    return replace(
        best,
        tried=best.tried if best.changes or best.why else tuple(e.tried[0] for e in effects),
        changes=found,
        unsure=frozenset().union(*(each.unsure for each in effects)),
        why=undecided.why,
        detail=undecided.detail,
    )
