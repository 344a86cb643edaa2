"""Searching the requests of a record: for one value, for the fields of a context, and for one
user's private values in the requests made for another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from itertools import combinations
from typing import Any, NamedTuple

from modelsaw.finder import Finder, Span, merged, searchable, within
from modelsaw.language import _
from modelsaw.record import Invocation, ModelStep
from modelsaw.request import RequestPart, Text, message_text
from modelsaw.secrets import Secrets
from modelsaw.values import Field, text_of
from modelsaw.walk import SECRET_TYPES

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.


def texts_of(value: Any) -> list[str]:
    """What to search for. An enum may be written by its value or by its name."""
    if type(value) in SECRET_TYPES:
        value = value.get_secret_value()
    text = None if value is None or isinstance(value, bool) else text_of(value)
    if not (text and text.strip()):
        raise ValueError(_('The search needs some text to look for, as in model_saw("green").'))
    return [text, value.name] if isinstance(value, Enum) and searchable(value.name) else [text]


def sightings(finder: Finder, calls: Iterable[ModelStep]) -> Iterator[tuple[ModelStep, Text, str]]:
    """Each request that holds one of the finder's values, with the text in it and the value."""
    for call in calls:
        for each in call.texts:
            for value in sorted(finder.values_in(each.text)):
                yield call, each, value


def searched_for(field: Field) -> tuple[str, ...]:
    """The texts that show that a model saw this field. Short ones would prove nothing."""
    texts = [] if field.secret else field.texts
    return tuple(filter(searchable, dict.fromkeys([*texts, *field.secrets])))


Named = tuple[str, str]  # A part of a request, and the name of a field or an agent.


class Seen:
    """Which fields of a top-level call's context are in each part of each of its requests."""

    def __init__(self, record: Invocation, secrets: Secrets) -> None:
        self.fields_in: dict[ModelStep, list[Named]] = defaultdict(list)
        # Those whose models saw a field, as an ordered set. The garbage collector skips a dict of
        # texts, which matters when there are thousands.
        self.agents_of: dict[Field, dict[Named, None]] = defaultdict(dict)
        self._values: set[str] = set()
        texts = {field: searched_for(field) for field in record.fields}
        self._finder = Finder(text for field in texts if not field.secret for text in texts[field])
        for call in record.model_calls:
            found: dict[str, set[str]] = defaultdict(set)
            for kind, text, _tool in call.texts:
                matches = self._finder.matches(text) + secrets.finder.matches(text)
                for value, outer in within(matches):
                    # Only a secret counts as seen inside another value, such as a URL.
                    if value == outer or value in secrets.texts:
                        found[str(kind)].add(value)
            for part, values in found.items():
                self._values |= values
                place = part, call.agent
                for field, own in texts.items():
                    if values.intersection(own):
                        self.fields_in[call].append((part, field.name))
                        self.agents_of[field][place] = None

    def spans_in(self, text: str) -> list[Span]:
        """Where a text holds a value that a model saw. One that a model only guessed is left."""
        return merged([match for match in self._finder.matches(text) if match[2] in self._values])


# Given a context, it returns a value that only that user's model may see, or a list of them.
Private = Callable[[Any], Any]
Values = frozenset[str]  # Users are told apart by these, and by nothing else.


class Stray(NamedTuple):
    """A value in a request that was made for a user who does not have it."""

    agent: str
    value: str
    text: Text


def _private_values(private: Private, context: Any) -> list[list[str]]:
    """The ways to write each value that `private` gives for a user."""
    if not callable(private):
        raise TypeError(
            _(
                "Say what is private. Pass private, a function that takes a user's context and "
                "returns a value that only that user's model may see, or a list of them. For "
                "example: private=lambda user: SALARIES[user.user_id]"
            )
        )
    given = private(context)
    values = given if isinstance(given, list | tuple | set | frozenset) else [given]
    try:
        return [texts_of(value) for value in values]
    except ValueError:
        message = _("private must return some text, a number or a date, or a list of them.")
        raise TypeError(message) from None


class PrivateSearch:
    """Searches one top-level call at a time, and keeps no record. `users` has each one's values."""

    def __init__(self, contexts: Iterable[Any], private: Private, secrets: Secrets) -> None:
        self._value_of: dict[str, str] = {}  # An enum has two texts, and any other value has one.
        self.users: list[Values] = []
        for context in contexts:
            values = [] if context is None else _private_values(private, context)
            self._value_of |= {text: texts[0] for texts in values for text in texts}
            self.users.append(frozenset(texts[0] for texts in values))
        self._finder = Finder(self._value_of, self._value_of.keys() & secrets.texts)
        self._reached: set[str] = set()  # The values that the application sent to their own user.
        self._before_a_pause: dict[Any, set[str]] = {}
        self._lacks_a_context = False

    def _values_in(self, text: str, own: Values) -> set[str]:
        """The values in a text. Another user's does not count as a part of one of `own`."""
        found: set[str] = set()
        for written, outer in within(self._finder.matches(text)):
            if self._value_of[written] in own or self._value_of[outer] not in own:
                found.add(self._value_of[written])
        return found

    def strays_in(self, record: Invocation, user: int) -> Iterator[Stray]:
        if record.context is None:
            self._lacks_a_context = True
            return
        own = self.users[user]
        # What the caller typed, or the model wrote, did not come from the application's data.
        thread, excused = (record.thread, own), self._values_in(record.typed, own)
        if record.resumed:
            excused |= self._before_a_pause.get(thread, set())
        for call in record.model_calls:
            for each in call.texts:
                found = self._values_in(each.text, own) - excused
                if each.part is not RequestPart.REPLY:
                    self._reached |= found & own
                for value in sorted(found - own):
                    excused.add(value)  # It is reported once for each top-level call.
                    yield Stray(call.agent, value, each)
            if call.reply:
                excused |= self._values_in(message_text(call.reply), own)
        self._before_a_pause[thread] = excused

    def why_unproven(self) -> str:
        """Why the calls that were searched could not have shown a leak, or "" if they could."""
        if self._lacks_a_context:
            return _("A call had no context, so it belongs to no user. Pass context= on each one.")
        if len(set(self.users)) < 2:
            return _(
                "The calls were not made for two users whose private values differ. Call the "
                "agent for a second user, and let private return each user's own values."
            )
        if missing := sorted(frozenset().union(*self.users) - self._reached):
            return _(
                "{value!r} never reached a user who has it, in a tool's result or a prompt. So "
                "the test did not get to that data. Let the model call the tool that returns it, "
                "with arguments that find it."
            ).format(value=missing[0])
        return ""


def why_in_turn(records: list[Invocation], users: list[Values]) -> str:
    """A message unless two users' calls overlapped. `records` are in the order that they began."""
    for (earlier, one), (later, other) in combinations(zip(records, users, strict=True), 2):
        if one != other and later.root.began < earlier.root.ended:
            return ""
    return _(
        "No two users' calls overlapped, so a race could not have shown. Make them at "
        "once, as with asyncio.gather. If yours can never overlap, pass in_turn=True."
    )
