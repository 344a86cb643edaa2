"""`trace()`: change one field, replay the model, and compare what was sent.

It has nothing to do with a LangSmith trace. "No effect" is given only if the experiment is known
to have worked. Otherwise the field is "undecided".
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Flag
from functools import cached_property
from itertools import islice
from typing import Any

from langchain_core.language_models import BaseChatModel

from modelsaw import contexts, upstream
from modelsaw.changes import (
    Change,
    Piece,
    Pieces,
    changes,
    of_both,
    pieces_of,
    repeats,
    shape_of,
)
from modelsaw.engine import Experiment, plain_form
from modelsaw.finder import Finder, searchable
from modelsaw.language import N_, _
from modelsaw.permission import MayRun, Permission, as_list
from modelsaw.record import as_text
from modelsaw.request import RequestPart
from modelsaw.run import Run, why_untested
from modelsaw.search import searched_for
from modelsaw.secrets import Secrets, describe
from modelsaw.trial import Puppet, TooManySteps, Trial, marked
from modelsaw.values import MASK, Field, dump, fields, literal, members, secret_dict_keys
from modelsaw.views import Entry, Result, Verdict, excerpts, where_it_stands
from modelsaw.walk import declared

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

# The places that a field can reach.
PLACES = MODEL, STATE, STORE, STREAM = N_("model"), N_("state"), N_("store"), N_("stream")
# From the strongest finding to the weakest.
SHOWN, SHAPED, UNDECIDED, NO_EFFECT = "shown", "shaped", "undecided", "no effect"
VERDICTS = {
    SHOWN: (N_("● shown"), N_("its text is in a request")),
    SHAPED: (N_("◐ shaped"), N_("it changed a request, but its text is not in it")),
    UNDECIDED: (N_("? undecided"), N_("no request changed with a made-up value")),
    NO_EFFECT: (N_("○ no effect"), N_("no request changed")),
}
NESTED = 12  # A record inside the context, with up to this many fields, is varied field by field.
MAX_NESTING = 2
MAX_STORED = 10**6  # Items that are read from a store.
MAX_SHOWN = 8  # Values of one field, and replies of tools.


@dataclass(repr=False, eq=False)
class Effect:
    """One field, and what other values of it changed. No text here has been masked yet."""

    path: tuple[str, ...]
    value: Any
    hint: Any
    secret: bool
    variants: list[tuple[Any, Any]] = field(default_factory=list)  # Each value, with its context.
    is_made_up: bool = False  # True if no real value was given, and not every value was tried.
    changes: dict[str, list[Change]] = field(default_factory=dict)  # By place.
    is_shown: bool = False  # Whether the value's own text is in the part of a request that changed.
    # For each place where no change was found and one cannot be ruled out, the reason.
    doubts: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def lacks_a_real_value(self) -> bool:
        """A secret needs none. It leaks by being copied, and a made-up one is copied too."""
        return self.is_made_up and not self.secret

    @property
    def verdict(self) -> str:
        if MODEL in self.changes:
            return SHOWN if self.is_shown else SHAPED
        return UNDECIDED if MODEL in self.doubts or self.lacks_a_real_value else NO_EFFECT

    def field_with(self, value: Any) -> Field:
        """A value of this field, with its texts and the secrets that it holds."""
        return fields({"value": [value]}, ["value"] if self.secret else [])[0]


def _fields_to_vary(
    outer: Effect, whole: Collection[str], secrets: Collection[str]
) -> Iterator[Effect]:
    """Those of small nested records too. `whole` names the records to vary as a single value."""
    record = outer.value
    schema = contexts.unwrap(outer.hint)[0] if isinstance(record, dict) else type(record)
    types = contexts.hints(schema)
    for name, value, secret in members(record, secrets):
        effect = Effect((*outer.path, name), value, types.get(name, Any), secret or outer.secret)
        effect.secret |= effect.name in secrets
        inner = members(value) if contexts.is_record(value) else None
        is_small = inner and len(inner) <= NESTED and len(effect.path) <= MAX_NESTING
        # A dict's keys become the names of fields, so they must be text, and not secret.
        has_odd_keys = issubclass(type(value), dict) and (
            any(type(key) is not str for key in value) or effect.secret and secret_dict_keys(value)
        )
        if is_small and not has_odd_keys and effect.name not in whole:
            yield from _fields_to_vary(effect, whole, secrets)
        else:
            yield effect


def _choose_values(effect: Effect, context: Any, vary: Mapping[str, Any]) -> None:
    def accepted(values: list[Any]) -> Iterator[tuple[Any, Any]]:
        for value in values:
            try:
                made = contexts.with_value(context, effect.path, value)
            except (TypeError, ValueError, AssertionError):  # The context's class rejects it.
                if effect.name in vary:
                    raise
                continue
            kept = contexts.value_at(made, effect.path)  # A validator may put the old value back.
            if dump(kept) != dump(effect.value) or kept != effect.value:
                yield value, made

    problem = _("No other value could be made. Give one in vary.")
    if effect.name in vary:
        effect.variants = list(accepted([vary[effect.name]]))
        if not effect.variants:
            message = _("vary gives {field} the value that it already has. Give another.")
            raise ValueError(message.format(field=effect.name))
    elif others := contexts.values_of(effect.hint) or contexts.values_of(type(effect.value)):
        effect.variants = list(accepted(others))
        # A bool in a field of another type may have more values, and flags can be combined.
        is_closed = effect.hint is Any or contexts.values_of(effect.hint)
        effect.is_made_up = not is_closed or isinstance(effect.value, Flag)
    elif contexts.is_a_location(effect.path[-1], effect.value):
        problem = _("A path or an address is never made up. Give another value in vary.")
    else:
        is_empty_text = effect.value is None and contexts.unwrap(effect.hint)[0] is str
        candidates = contexts.made_up("other" if is_empty_text else effect.value)
        effect.variants = list(islice(accepted(candidates), 1))
        effect.is_made_up = True
    if not effect.variants:
        effect.doubts = dict.fromkeys(PLACES, problem)


class Understudy(Puppet):
    """Gives the saved replies. To the agent's code, it looks like the caller's model."""

    original: Any

    @property
    def _llm_type(self) -> str:
        return self.original._llm_type

    def _get_ls_params(self, stop: Any = None, **kwargs: Any) -> Any:
        provider = self.original._get_ls_params().get("ls_provider")
        return {**super()._get_ls_params(stop, **kwargs), "ls_provider": provider}

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """Settings such as `model_copy(update={"temperature": 0})` adds are part of the request."""
        added = vars(self).keys() - type(self).model_fields.keys()
        return {name: getattr(self, name) for name in sorted(added) if not name.startswith("_")}


class TracedRun(Trial):
    """A trial that also notes what is written to state, the store and the custom stream."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.configurable = upstream.listening(self.agent, self._on_task, self._on_custom)
        # By what was written to. A value that is later erased counts too.
        self._state: dict[Hashable, set[str]] = defaultdict(set)
        self.unread: dict[str, set[str]] = defaultdict(set)  # The classes that are not plain data.
        self._streamed: list[str] = []
        self._messages_read: dict[int, Any] = {}  # Each state holds those of the one before.

    async def run(self, input: Any, context: Any, config: Any, is_async: bool) -> None:
        before = await self._stored(is_async, set())
        await super().run(input, context, config, is_async)
        for key, message in self._messages_read.values():  # A later node may have edited it.
            self._state[key].add(dump(message, self.unread[STATE]))
        after = await self._stored(is_async, self.unread[STORE])
        self.test_data = _in_order({"held": before.values()})
        changed = [text for key, text in after.items() if before.get(key) != text]
        removed = [f"removed {dump(key)}" for key in before.keys() - after.keys()]
        self.pieces = {
            MODEL: pieces_of(self.model_calls),
            STATE: _in_order(self._state),
            STORE: _in_order({"written": changed, "removed": removed}),
            STREAM: _in_order({"written": self._streamed}),
        }

    async def _stored(self, is_async: bool, unread: set[str]) -> dict[Any, str]:
        store = self.agent.store
        if store is None:
            return {}
        if is_async:
            items = await store.asearch((), limit=MAX_STORED)
        else:
            items = store.search((), limit=MAX_STORED)
        return {(i.namespace, i.key): dump([i.namespace, i.key, i.value], unread) for i in items}

    def _on_custom(self, value: Any) -> None:
        self._streamed.append(dump(value, self.unread[STREAM]))

    def _on_task(self, chunk: Any) -> None:
        (namespace, _mode, task), unread = chunk, self.unread[STATE]
        graph = tuple(part.partition(":")[0] for part in namespace)  # Without the tasks' ids.
        state = task.get("result", task.get("input"))
        named = [(each.name, each.value) for each in members(state)] or [("state", state)]
        named += [("interrupt", pause["value"]) for pause in task.get("interrupts", ())]
        for name, value in named:
            texts = self._state[graph, name]
            if name == "messages" and isinstance(value, list):
                for message in value:
                    if id(message) not in self._messages_read:
                        self._messages_read[id(message)] = (graph, name), message
                        texts.add(dump(message, unread))
            else:
                texts.add(f"{name}={dump(value, unread)}")

    @property
    def why_unfinished(self) -> str:
        """Why this run did not show all that the agent would do, or "" if it did."""
        if self.is_paused:
            arguments = [] if self.approve else ["approve=True"]
            if blocked := self.waiting_without_leave():
                arguments.append(self.permission.argument_with(blocked))
            text = _(
                "The run paused, and nothing after that was tried. To go on, pass {arguments}."
            )
            return text.format(arguments=", ".join(arguments) or "may_run=True")
        if blocked := sorted(set(self.blocked_tools)):
            return _(
                "The run stopped before it could run {tools}. If the agent has only test data, "
                "pass {argument}."
            ).format(tools=", ".join(blocked), argument=self.permission.argument_with(blocked))
        if self.obstacle:
            return str(self.obstacle)
        if self.error:
            text = _("A replay failed with {error}. Give a value that works in vary.")
            return text.format(error=describe(self.error).rstrip("."))
        return " ".join(map(_, self.gaps))


def _in_order(groups: Mapping[Hashable, Iterable[str]]) -> Pieces:
    """Tools that run at once write in any order, so sort, by all but the ids and numbers first."""
    pieces: Pieces = {}
    for group, texts in groups.items():
        for number, text in enumerate(sorted(texts, key=lambda text: (shape_of(text[:500]), text))):
            pieces[group, number] = Piece(text)
    return pieces


@dataclass
class Comparison:
    """Compares each changed run with three runs on the original context, which show the noise."""

    typed: str  # The input.
    first: TracedRun  # The only run that uses the caller's own model.
    base: TracedRun  # The first replay, which each changed run is compared with.
    last: TracedRun  # A replay after all the changed runs.

    def judge(self, effect: Effect, value: Any, changed: TracedRun) -> None:
        """Add to `effect` what one other value of its field did."""
        old, new = effect.field_with(effect.value), effect.field_with(value)
        gone = set(searched_for(old)) - set(searched_for(new))
        old_value = Finder(gone, gone.intersection(old.secrets))
        for place in PLACES:
            differences = self._differences(place, changed)
            if sure := [change for change in differences if change.spans]:
                shown = [each for each in sure if place == MODEL and _shows(each, old, new)]
                if place not in effect.changes or (shown and not effect.is_shown):
                    effect.changes[place] = [*shown, *sure]
                    effect.is_shown |= bool(shown)
                effect.doubts.pop(place, None)
            elif place not in effect.changes and place not in effect.doubts:
                doubt = self._doubt(place, changed, bool(differences), old_value)
                effect.doubts |= {place: doubt} if doubt else {}

    def _doubt(self, place: str, changed: TracedRun, has_noise: bool, old_value: Finder) -> str:
        """Why a change in this place cannot be ruled out, although none was found."""
        if problem := self._obstacle or changed.why_unfinished:
            return problem
        if has_noise or not self._repeats[place]:
            return _(
                "Runs with the same context differ too, which hides the answer. Let build "
                "make fresh test data, and give what is random a seed."
            )
        if piece := self._still_holding(old_value, changed, place):
            return _(
                "The field was changed, and its old value is still in the {part}. Something may "
                "outlive build, such as a cache. Or the same text is in configurable, in another "
                "field or in fixed text."
            ).format(part=piece.part or _("state, store or stream"))
        if changed.unread[place]:
            return _(
                "State, the store or the stream holds an object of the class {name}, and "
                "trace() cannot read all that is in it. Write plain data there, such as a dict."
            ).format(name=min(changed.unread[place]))
        return ""

    @cached_property
    def _obstacle(self) -> str:
        """A problem that prevents a "no effect" verdict for every field, or "" if there is none."""
        if problem := self.first.why_unfinished or why_untested(Run(self.first)):
            return problem
        if self._carries_over:
            return _(
                "Something outlives build, and carried over from one run to the next. Make the "
                "checkpointer, the store and the test data inside build."
            )
        if error := self.base.error or self.last.error:
            return _(
                "A second run with the same context failed with {error}. Let build make fresh "
                "test data."
            ).format(error=describe(error).rstrip("."))
        return self.base.why_unfinished or self.last.why_unfinished

    @cached_property
    def _carries_over(self) -> bool:
        pairs = zip(self.first.model_calls[:1], self.last.model_calls[:1], strict=False)
        history_grew = any(len(now.messages) > len(once.messages) for once, now in pairs)
        return history_grew or not repeats(self.first.test_data, self.last.test_data)

    @cached_property
    def _repeats(self) -> dict[str, bool]:
        """For each place, whether the three runs agree, apart from numbers and ids."""
        first, base, last = self.first.pieces, self.base.pieces, self.last.pieces
        agree = {place: repeats(base[place], last[place]) for place in PLACES}
        # The first run used the caller's model, whose provider formats tool schemas and settings in
        # its own way. So only the text of its messages is compared.
        agree[MODEL] &= repeats(_texts(first[MODEL]), _texts(base[MODEL]))
        for place in STORE, STREAM:
            agree[place] &= repeats(first[place], base[place])
        return agree

    def _differences(self, place: str, changed: TracedRun) -> list[Change]:
        runs = self.base, changed, self.first, self.last
        before, after, earlier, later = (run.pieces[place] for run in runs)
        if self._carries_over or before == after:
            return []
        if any(run.error or run.is_paused or run.obstacle or run.blocked_tools for run in runs):
            if place != MODEL:
                return []
            # How far a stopped run got can depend on timing, so compare only the requests that both
            # runs made.
            before, after = of_both(before, after)
        later = dict.fromkeys(before, Piece("")) | later  # A piece that it lacks is noise.
        earlier = _texts(earlier) if place == MODEL else earlier
        return list(changes(before, after, earlier, later))

    def _still_holding(self, old_value: Finder, changed: TracedRun, place: str) -> Piece | None:
        """A piece of the changed run that still holds the old value, which came by another path."""
        pieces = changed.pieces[place]
        if place == MODEL:
            pieces = {key: piece for key, piece in pieces.items() if self._is_ours(key, piece)}
        elif old_value.values_in(self._written_by_user_or_model):
            # State holds the whole conversation and a tool may copy from it, so finding the value
            # there would prove nothing.
            return None
        distinct = {piece.text: piece for piece in pieces.values()}
        return next((piece for text, piece in distinct.items() if old_value.values_in(text)), None)

    @cached_property
    def _written_by_user_or_model(self) -> str:
        return " ".join([self.typed, *(dump(call.reply) for call in self.first.model_calls)])

    def _is_ours(self, key: Any, piece: Piece) -> bool:
        """Whether the application's code wrote a piece of a request."""
        if key[1] == "structure" or piece.part in (RequestPart.REPLY, RequestPart.TASK):
            return False
        return not (piece.part is RequestPart.USER_MESSAGE and piece.text in self.typed)


def _texts(pieces: Mapping[Any, Piece]) -> Pieces:
    return {key: piece for key, piece in pieces.items() if key[1] == "text"}


def _shows(change: Change, old: Field, new: Field) -> bool:
    """Whether the text of the value is part of what changed."""
    before, after = change.before.text, change.after.text
    moved = []
    for value, here, there in (old, before, after), (new, after, before):
        finder = Finder(value.texts)
        if len(set(finder.matches(here))) > len(set(finder.matches(there))):
            moved.append(value.texts)
    # A text such as 3 or True appears by chance. It counts only if the old value left and the new
    # one came.
    return len(moved) == 2 or any(all(map(searchable, texts)) for texts in moved)


class Trace(Result):
    """What each field of a context changed. Leave it as a cell's last line to see it drawn."""

    def __init__(self, effects: list[Effect], first: TracedRun, secrets: Secrets) -> None:
        super().__init__(secrets, (call.answered_by for call in first.model_calls))
        self._effects, self._first = effects, first
        # What a secret changed may hold a hash of it, which no mask can recognise.
        self._tainted = {
            change.before.text
            for effect in effects
            for found in effect.changes.values()
            if effect.secret or effect.field_with(effect.value).secrets
            for change in found
        }

    def _of(self, name: str) -> list[Effect]:
        return _within(name, self._effects, self._secrets)

    def verdict(self, field: str) -> str:
        """What the field did to the model's requests.

        - "shown": its text is in a request.
        - "shaped": it changed a request, but its text is not in it.
        - "no effect": no request changed.
        - "undecided": no change was found, but the runs could not rule one out.
        """
        return min((each.verdict for each in self._of(field)), key=list(VERDICTS).index)

    def reached(self, field: str) -> set[str]:
        """Which of "model", "state", "store" and "stream" changed with the field.

        If that is undecided, it raises `ValueError`, so that `assert not reached(...)` cannot pass
        by accident.
        """
        found = {place for each in self._of(field) for place in each.changes}
        is_undecided = self.verdict(field) == UNDECIDED
        for each in self._of(field):
            if each.doubts.keys() - found or (is_undecided and each.lacks_a_real_value):
                message = _("{field} is undecided. {why}")
                raise ValueError(self._text([message.format(field=each.name, why=_why(each))]))
        return found

    def assert_no_effect(self, *fields: str) -> None:
        """Fail unless each field is proved to reach no model, no state, no store and no stream."""
        if not fields:
            raise AssertionError(_('Name the fields to check, as in assert_no_effect("token").'))
        lines: list[Entry | str] = []
        for effect in (each for name in fields for each in self._of(name)):
            if effect.changes:
                advice = _("Use it inside a tool, and keep it out of prompts, results and state.")
                lines += [self._entry(effect), f"  {advice}"]
            elif MODEL in effect.doubts:
                lines.append(self._entry(effect))
            elif effect.doubts or effect.lacks_a_real_value:
                lines += [self._entry(effect), f"  {_why(effect)}"]
        if lines:
            lines.insert(0, _("Not every field is proved to have no effect."))
            raise AssertionError(self._text(lines))

    def _entry(self, effect: Effect) -> Entry:
        def shown(value: Any) -> str:
            return MASK if effect.secret else self._short(literal(value, most=12), 40)

        tried = [value for value, _context in effect.variants]
        title = f"{effect.name} = {shown(effect.value)}"
        if tried:
            title += " → " + ", ".join(map(shown, tried[:MAX_SHOWN]))
        word, meaning = map(_, VERDICTS[effect.verdict])
        if effect.verdict == NO_EFFECT and (effect.changes or effect.doubts):
            word = _("○ no effect on the model")
        remarks, pair = [], None
        if effect.secret and effect.is_made_up and effect.verdict == SHAPED:
            text = _(
                "The other value was made up. If a service checks it, the change may only be its "
                'refusal. So first give a second valid one, as in vary={{"{field}": ...}}.'
            )
            remarks.append(text.format(field=effect.name))
        if reached := [place for place in PLACES if place in effect.changes]:
            remarks.append(_("Reached: {names}").format(names=", ".join(map(_, reached))))
        if effect.doubts and MODEL not in effect.doubts:
            remarks.append(_("Not known: {names}").format(names=", ".join(map(_, effect.doubts))))
        if reached:
            change = effect.changes[reached[0]][0]
            remarks.append(
                where_it_stands(change) or _("In the {place}").format(place=_(reached[0]))
            )
            if change.before.text in self._tainted:
                remarks[-1] += _(": masked, since a secret changes it")
            else:
                pair = excerpts(change, self._secrets)
        return Entry(title, [Verdict(word, effect.doubts.get(MODEL, meaning))], remarks, pair)

    def _entries(self) -> Iterator[Entry]:
        return map(self._entry, self._effects)

    def _footnotes(self) -> Iterator[str]:
        undecided = [each for each in self._effects if each.verdict == UNDECIDED]
        if names := [each.name for each in undecided if MODEL not in each.doubts]:
            yield _real_values_for(names)
        yield _(
            "The model was called in the first run only, and its replies were then replayed. These "
            "verdicts hold only for this one input and the values shown."
        )
        for call in Run(self._first).tool_calls[:MAX_SHOWN]:
            reply = describe(call.error) if call.error else as_text(call.result)
            # A secret changed some text, and that may be this reply, with a hash in it.
            if self._tainted:
                reply = _("(masked, since a secret may have changed it)")
            text = _("With your own context, {tool} gave: {reply}")
            yield text.format(tool=call.name, reply=self._short(reply))
        calls = self._first.model_calls
        offered = {name: None for call in calls for name in call.tools}
        asked = {each["name"] for call in calls for each in call.asked}
        if uncalled := [n for n in offered if n not in asked | upstream.built_in_names(offered)]:
            text = _("They say nothing about the tools that were not called: {tools}.")
            yield text.format(tools=", ".join(uncalled))


def _within(name: str, effects: list[Effect], secrets: Secrets) -> list[Effect]:
    """Those of a field. `user.role` is within `user`, and within itself."""
    found = [each for each in effects if f"{each.name}.".startswith(f"{name}.")]
    if not found:
        message = _("{name!r} is not among the fields that are traced, which are {names}.")
        raise ValueError(secrets.mask(message.format(name=name, names=[e.name for e in effects])))
    return found


def _why(effect: Effect) -> str:
    return next(iter(effect.doubts.values()), _real_values_for([effect.name]))


def _real_values_for(names: list[str]) -> str:
    return _(
        "A made-up value can show an effect, but cannot rule one out. To decide {fields}, give "
        'real values in vary, as in vary={{"{first}": ...}}.'
    ).format(fields=", ".join(names), first=names[0])


async def atrace(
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
    answers: tuple[Any, Any] | None = None,
) -> Trace:
    """Find what each field of the context changes, by running the agent with another value of it.

    `build(model)` makes the agent, with a checkpointer and a store of its own. `model` is called in
    the first run only, and its replies are then replayed. Where an event loop is running and the
    agent has async parts, write `await atrace(...)`.

    - `may_run=["get_orders"]` names the tools that may really run. The run stops before any other.
      `True` allows everything, so pass it only if `build` uses nothing but test data.
    - `fields=["api_token"]` varies only those fields.
    - `vary={"role": "manager"}` gives the other value to try.
    - `approve=True` approves each pause of a tool that may run. `answers` is as for `roads`.

    A nested record of over 12 fields, or below `user.address.city`, is varied as a single value. A
    database row is never built again, so its fields are not varied. With a made-up value,
    `reached` lists what that value changed, and another might change more. Rarely, a random choice
    is the same in all the unchanged runs and differs in a changed one, and is taken for an effect.
    """
    _check_arguments(model, context)
    with Experiment("trace", build, Permission(may_run, None, answers), context) as experiment:
        experiment.learn_secrets((config or {}).get("configurable"))
        agent = await experiment.first_build(marked(model))
        if isinstance(context, dict) and declared(agent.context_schema):
            context = agent.context_schema(**context)  # As LangGraph would convert it.
            experiment.learn_secrets(context)
        effects = _effects_to_find(experiment, context, agent.context_schema, fields, vary or {})

        first = TracedRun(agent, experiment.permission, None, approve)
        await experiment.run(first, input, context, config)
        if isinstance(first.obstacle, TooManySteps):
            advice = _('If it needs more, pass config={"recursion_limit": 5000}.')
            raise RuntimeError(f"{first.obstacle} {advice}")
        if first.error and not (first.obstacle or first.blocked_tools):
            raise first.error

        replies = {moment: step.error or step.reply for step, moment in first.moments.items()}
        name = model._get_ls_params().get("ls_model_name") or type(model).__name__
        understudy = Understudy(original=model, model_name=name, profile=model.profile)

        async def replay(context: Any) -> TracedRun:
            agent = await experiment.build(understudy)
            run = TracedRun(agent, experiment.permission, replies, approve)
            await experiment.run(run, input, context, config)
            return run

        base = await replay(context)
        changed = [(e, value, await replay(made)) for e in effects for value, made in e.variants]
        comparison = Comparison(dump(input), first, base, await replay(context))
        for each in changed:
            comparison.judge(*each)
        return Trace(effects, first, experiment.secrets)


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


def _effects_to_find(
    experiment: Experiment, context: Any, schema: Any, names: Any, vary: Mapping[str, Any]
) -> list[Effect]:
    """The fields that the caller asked for, each with the other values to try."""
    whole_context = Effect((), context, schema, secret=False)
    effects = list(_fields_to_vary(whole_context, vary, experiment.secret_names))
    wanted = as_list(names or ())
    if names is not None and not wanted:
        raise ValueError(_("fields is empty. Name at least one field, or leave it out."))
    named = [e for n in [*vary, *wanted] for e in _within(n, effects, experiment.secrets)]
    if wanted:
        effects = [each for each in effects if each in named]
    for effect in effects:
        if effect.name in vary:  # The class may reject the value, and quote it in the error.
            experiment.secret_texts.update(effect.field_with(vary[effect.name]).secrets)
        _choose_values(effect, context, vary)
    return effects


trace = plain_form(atrace)
