"""Finding values in a text, in any case and any ordinary spelling."""

import base64
import html
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from urllib.parse import quote, quote_plus

from modelsaw.fields import LONG

LATIN = re.compile("[0-9a-zà-öø-ɏ]")
ESCAPE = re.compile(r"(\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})$")
DECIMAL_POINT = re.compile(r"(?<=\d)\.\d")
# A number with commas between its thousands. 101,202,303 could also be a list of three numbers, so
# it counts as both.
GROUPED = re.compile(r"(?<![\d,\[])\d{1,3}(?:,\d{3})+(?![\d\]]|,\d)")
NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?")
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
UNMISTAKABLE = 10  # A value of this length matches anywhere, even inside a longer word.
PLACEHOLDER = re.compile(r"\{[\w.\[\]]*(?:![rsa])?(?::[^{}]*)?\}")

# Given a text and a match's start and end, says whether the match is the whole value and not a part
# of a longer word or number.
EndsTest = Callable[[str, int, int], bool]


def fold(text: str) -> str:
    """Lower-case a text without changing its length, so that positions in it stay valid."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _splits_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    if LATIN.match(text, at - 1) and LATIN.match(text, at):
        return not ESCAPE.search(text[max(0, at - 6) : at])
    return bool(DECIMAL_POINT.match(text, at) or DECIMAL_POINT.match(text, at - 1))


def _splits_thousands(text: str, start: int, end: int) -> bool:
    if "," not in (text[start - 1 : start], text[end : end + 1]):
        return False
    for number in GROUPED.finditer(text, max(0, start - 40), end + 40):
        if number.start() <= start and end <= number.end() and number.span() != (start, end):
            return "," in text[start:end] or number[0].index(",") < 3
    return False


def anywhere(text: str, start: int, end: int) -> bool:
    return True


def between_words(text: str, start: int, end: int) -> bool:
    return not (_splits_a_word(text, start) or _splits_a_word(text, end))


def as_a_word(text: str, start: int, end: int) -> bool:
    return between_words(text, start, end) and not _splits_thousands(text, start, end)


def as_a_number(text: str, start: int, end: int) -> bool:
    """Like `as_a_word`, but allow trailing zeros and a unit, as in 1500.50, 500.0 and 500MB."""
    tail = re.compile(r"0*[a-z]*" if "." in text[start:end] else r"(\.0+(?!\d))?[a-z]*")
    return as_a_word(text, start, tail.match(text, end).end())  # type: ignore[union-attr]


def escaped(value: str) -> set[str]:
    """The value as it is, and as JSON, `repr` or a URL would escape it."""
    if value.isascii() and value.replace("-", "").isalnum():
        return {value}
    raw = value.encode(errors="replace")
    quoted = json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value)
    return {value, *(text[1:-1] for text in quoted), quote(raw), quote(raw, ""), quote_plus(raw)}


def encoded(secret: str) -> set[str]:
    """A secret in the usual reversible encodings: HTML, hex and base64."""
    raw = secret.encode(errors="replace")
    forms = {html.escape(secret), html.escape(secret, quote=False), raw.hex()}
    # Base64 encodes three bytes at a time, so a secret's letters depend on how many bytes come
    # before it. Try all three offsets.
    for before in range(3):
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            letters = encode(bytes(before) + raw).decode()
            # A letter holds six bits. Drop the letters at each end that also hold bits of the text
            # around the secret.
            first, last = math.ceil(before * 8 / 6), (before + len(raw)) * 8 // 6
            forms.add(letters[first:last])
            if not before:
                forms.add(letters)
    return forms


def _numbers(value: str) -> dict[str, EndsTest]:
    number = Decimal(value.rstrip("0").rstrip(".") if "." in value else value)
    grouped = f"{number:,f}"
    forms = f"{number:f}", grouped, grouped.replace(",", "_"), grouped.replace(",", " ")
    return dict.fromkeys(forms, as_a_number)


def _dates(value: str) -> dict[str, EndsTest]:
    when = datetime.fromisoformat(value)
    year, month, day, clock = when.year, when.month, when.day, value[11:16]
    if clock:
        # Match only up to the minute, since seconds and time zones are written in many ways, or
        # dropped.
        iso = [f"{value[:10]}{joint}{clock}" for joint in (" ", "T", "%20")]
        return dict.fromkeys(
            [*iso, f"({year}, {month}, {day}, {when.hour}, {when.minute}"], anywhere
        )
    forms = [f"{year}, {month}, {day}", f"{year}年{month}月{day}日"]
    forms += [f"{when:{form}}" for form in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")]
    for name in f"{when:%B}", f"{when:%b}":
        for number in day, f"{day:02}":
            forms += [f"{number} {name} {year}", f"{name} {number}, {year}"]
    return dict.fromkeys(forms, as_a_word) | {value: anywhere}


@lru_cache(maxsize=64)
def spellings(value: str) -> dict[str, EndsTest]:
    """Each spelling of a value in lower case, with the test that a match's two ends must pass."""
    value = value.strip()
    found: dict[str, EndsTest] = dict.fromkeys(escaped(value), as_a_word)
    if NUMBER.fullmatch(value):
        found |= _numbers(value)
    elif DATE.fullmatch(value):
        with suppress(ValueError):
            found |= _dates(value)
    elif value.endswith("/") and "://" in value:  # Pydantic adds the slash to a URL.
        found[value[:-1]] = as_a_word
    if len(value) >= UNMISTAKABLE:
        found |= dict.fromkeys(escaped(value), anywhere)
    return {fold(text): fits for text, fits in found.items() if text}


def fixed_words(value: str) -> list[str]:
    """For a `.format` template, the text between its placeholders. Empty for any other text."""
    pieces = PLACEHOLDER.split(value) if "{" in value else []
    fixed = [fold(p.replace("{{", "{").replace("}}", "}").strip()) for p in pieces if p.strip()]
    return fixed if len(pieces) > 1 and sum(map(len, fixed)) >= 6 else []


FRAGMENT = 16  # This many consecutive characters of a secret count as the secret.
HALF = FRAGMENT // 2
MAX_ENCODED = 10_000  # A longer secret's encodings are looked for whole, and not in fragments.
Span = tuple[int, int]


def searchable(text: str) -> bool:
    """Whether a text is worth searching for. Texts like `3` and `True` appear by chance."""
    text = text.strip()
    # In Chinese, Japanese or Korean, a single character such as 红 can be a whole word.
    has_a_whole_word = any(character >= "\u2e80" for character in text[:2])
    return (len(text) >= 3 or has_a_whole_word) and text not in ("True", "False", "None")


class Finder:
    """Searches text for values. A secret is also found if it is encoded, or only a part appears."""

    def __init__(self, values: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        self.needles: dict[str, EndsTest] = {}
        self.templates: list[list[str]] = []
        for value in values:
            self.needles |= spellings(value)
            if fixed := fixed_words(value):
                self.templates.append(fixed)
        long_secrets = set()
        for secret in secrets:
            self.needles |= _secret_spellings(secret)
            if len(secret) >= FRAGMENT:
                long_secrets.add(secret.strip())
        self.around = _stretches_by_block(frozenset(long_secrets))

    def spans(self, folded: str) -> Iterator[Span]:
        """The start and end of each match, in a text that `fold` has put in lower case."""
        whole = []
        for needle, has_whole_ends in self.needles.items():
            start = -1
            while (start := folded.find(needle, start + 1)) >= 0:
                if has_whole_ends(folded, start, start + len(needle)):
                    whole.append((start, start + len(needle)))
                    yield whole[-1]
        if self.around:
            for first, last in _gaps_between(whole, len(folded)):
                yield from self._fragments(folded, first, last)
        for fixed in self.templates:
            yield from _in_order(fixed, folded)

    def _fragments(self, folded: str, first: int, last: int) -> Iterator[Span]:
        """The fragments of secrets in or near `folded[first:last]`."""
        fragments: dict[str, set[str]] = {}  # Filled in for each block when it is first found.
        for at in range(max(0, first - FRAGMENT), min(last + FRAGMENT, len(folded))):
            block = folded[at : at + HALF]
            if block not in self.around:
                continue
            if block not in fragments:
                fragments[block] = _fragments_of(self.around[block])
            for start in range(max(0, at - HALF), at + 1):
                if folded[start : start + FRAGMENT] in fragments[block]:
                    yield start, start + FRAGMENT

    def is_in(self, folded: str) -> bool:
        return any(self.spans(folded))

    def merged(self, text: str) -> list[Span]:
        """The start and end of each match in a text, in order, with overlapping matches joined."""
        if not (self.needles and text):
            return []
        spans: list[Span] = []
        for start, end in sorted(self.spans(fold(text))):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], end)
            else:
                spans.append((start, end))
        return spans


@lru_cache(maxsize=64)
def _secret_spellings(secret: str) -> dict[str, EndsTest]:
    # A short secret must match a whole word. Otherwise the secret "a" would be found everywhere.
    test = anywhere if len(secret) >= LONG else between_words
    found = spellings(secret) | {fold(text): test for text in escaped(secret.strip()) if text}
    for text in encoded(secret.strip()):
        if len(text) >= LONG:
            found.setdefault(fold(text), anywhere)
    return found


@lru_cache(maxsize=8)
def _stretches_by_block(secrets: frozenset[str]) -> dict[str, set[str]]:
    """An index for finding fragments of long secrets.

    A secret is cut into blocks of HALF characters, and each block maps to the text around it.
    """
    around: dict[str, set[str]] = {}
    for secret in secrets:
        forms = escaped(secret) | encoded(secret) if len(secret) <= MAX_ENCODED else {secret}
        for text in map(fold, forms):
            # Any FRAGMENT characters in a row contain one whole block, so no fragment is missed.
            for at in range(0, len(text) - HALF + 1, HALF):
                stretch = text[max(0, at - HALF) : at + FRAGMENT]
                around.setdefault(text[at : at + HALF], set()).add(stretch)
    return around


def _gaps_between(spans: list[Span], length: int) -> Iterator[Span]:
    """The parts of a text that no span covers. The slow search for fragments needs only these."""
    covered = 0
    for start, end in [*sorted(spans), (length, length)]:
        if start > covered:
            yield covered, start
        covered = max(covered, end)


def _fragments_of(stretches: set[str]) -> set[str]:
    return {s[at : at + FRAGMENT] for s in stretches for at in range(len(s) - FRAGMENT + 1)}


def _in_order(pieces: list[str], folded: str) -> list[Span]:
    spans = [(0, 0)]
    for piece in pieces:
        if (start := folded.find(piece, spans[-1][1])) < 0:
            return []
        spans.append((start, start + len(piece)))
    return spans[1:]
