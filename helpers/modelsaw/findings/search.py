"""Finding a value in what a model was shown. It is a search for text, and no more."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import quote, quote_plus

from langchain_core.messages import BaseMessage

from ..record.calls import MAIN, ModelCall, as_text
from ..record.context import Field

LONG = 6  # A text of this length is unlikely to be part of another word by chance.
LATIN = re.compile("[0-9A-Za-zÀ-ÖØ-öø-ɏ]")
# Between two digits, a decimal point or a thousands comma is part of the number.
IN_NUMBER = re.compile(r"(?<=\d)(?:\.\d|,\d{3}(?!\d))")


class Place(Enum):
    SYSTEM_PROMPT = auto()
    USER_MESSAGE = auto()
    TASK = auto()
    REPLY = auto()
    TOOL_RESULT = auto()


@dataclass(frozen=True)
class Sighting:
    """A field's value, found in one agent's messages."""

    field: Field
    agent: str
    place: Place


def traceable(text: str) -> bool:
    """Whether finding this text would mean anything. `3` and `True` turn up by chance."""
    text = text.strip()
    width = len(text) + sum(character >= "\u2e80" for character in text[:3])
    return width >= 3 and text not in ("True", "False", "None")


def spellings(value: str) -> set[str]:
    """The value as it is, and as JSON, `repr` or a URL would escape it."""
    if value.isascii() and value.replace("-", "").isalnum():
        return {value}
    raw = value.encode(errors="replace")
    escaped = json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value)
    return {value, *(text[1:-1] for text in escaped), quote(raw), quote(raw, ""), quote_plus(raw)}


def fold(text: str) -> str:
    """Lower case, with every character left in its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _splits_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    if LATIN.match(text, at - 1) and LATIN.match(text, at):
        return not re.search(r"\\([nrt]|u[0-9a-f]{4})$", text[max(0, at - 6) : at])
    return bool(IN_NUMBER.match(text, at) or IN_NUMBER.match(text, at - 1))


class Finder:
    """Looks for some values in any case, by default never beginning or ending inside a word."""

    def __init__(self, values: Iterable[str], *, whole_words: bool = True) -> None:
        self.needles = {fold(text) for value in values for text in spellings(value.strip()) if text}
        self.whole_words = whole_words

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        folded = fold(text) if self.needles else ""
        for needle in self.needles:
            start = -1
            while (start := folded.find(needle, start + 1)) >= 0:
                end = start + len(needle)
                if not self.whole_words or not (
                    _splits_a_word(folded, start) or _splits_a_word(folded, end)
                ):
                    yield start, end

    def found_in(self, text: str) -> bool:
        return any(self.spans(text))

    def split(self, text: str) -> list[str]:
        """The text in pieces. As with `re.split`, every second piece is a match."""
        if not (spans := sorted(self.spans(text))):
            return [text]
        cuts = [0]
        for start, end in spans:
            if len(cuts) > 1 and start <= cuts[-1]:
                cuts[-1] = max(cuts[-1], end)
            else:
                cuts += [start, end]
        return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def searchable(message: BaseMessage) -> str:
    """All of a message that reaches a model: its text, and the arguments of its tool calls."""
    calls = message.tool_calls if message.type in ("ai", "AIMessageChunk") else []  # type: ignore[attr-defined]
    return "\n".join([as_text(message.content), *(as_text([*c["args"].values()]) for c in calls)])


def place(message: BaseMessage, agent: str) -> Place:
    if message.type == "system":
        return Place.SYSTEM_PROMPT
    if message.type == "tool":
        return Place.TOOL_RESULT
    if message.type == "human":
        return Place.USER_MESSAGE if agent == MAIN else Place.TASK
    return Place.REPLY


def sightings(call: ModelCall, finders: dict[Field, Finder]) -> list[Sighting]:
    """Where each field appears in this call's messages. Tool schemas are not searched."""
    texts: dict[Place, list[str]] = {}
    for message in call.messages:
        texts.setdefault(place(message, call.agent), []).append(searchable(message))
    places = {where: "\0".join(parts) for where, parts in texts.items()}
    return [
        Sighting(field, call.agent, where)
        for field, finder in finders.items()
        for where, text in places.items()
        if finder.found_in(text)
    ]


def finders_for(fields: Iterable[Field]) -> dict[Field, Finder]:
    """A finder for each field. A long secret counts even in the middle of a word."""
    return {
        field: Finder(
            filter(traceable, field.texts),
            whole_words=not (field.secret and all(len(text) >= LONG for text in field.texts)),
        )
        for field in fields
    }
