"""Finding values in a text, in any case and any ordinary spelling."""

import base64
import html
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache
from urllib.parse import quote, quote_plus

LATIN = "[0-9a-zà-öø-ɏ]"
# A position between two letters or digits, or on either side of a decimal point.
IN_A_WORD = re.compile(rf"(?<={LATIN}){LATIN}|(?<=\d)\.\d|(?<=\d\.)\d")
SEPARATORS = " \n\"'"  # A value that stands between two of these needs no closer look.
ESCAPE = re.compile(r"(\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})$")
# A number with commas between its thousands. 101,202,303 could also be a list of three numbers, so
# it counts as both.
GROUPED = re.compile(r"(?<![\d,\[])\d{1,3}(?:,\d{3})+(?![\d\]]|,\d)")
NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?")
AFTER_A_FRACTION, AFTER_A_WHOLE_NUMBER = re.compile("0*[a-z]*"), re.compile(r"(\.0+(?!\d))?[a-z]*")
DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
PLAIN = re.compile(r"[\w .-]+", re.ASCII)  # Of these, only a space is ever escaped.
LONG = 6  # A text of this length is unlikely to turn up by chance.
UNMISTAKABLE = 10  # A value of this length matches anywhere, even inside a longer word.

# How a spelling must be bounded, so that it is the whole value and not a part of a longer one. A
# number may be followed by zeros and a unit, as in 1500.50, 500.0 and 500MB.
ANYWHERE, AS_A_WORD, AS_A_NUMBER = "anywhere", "as a word", "as a number"
Spellings = dict[str, str]  # Each with its bounds.


def fold(text: str) -> str:
    """Lower-case a text without changing its length, so that positions in it stay valid."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _stands_apart(text: str, start: int, end: int, bounds: str) -> bool:
    before = text[start - 1 : start]
    if before in SEPARATORS and text[end : end + 1] in SEPARATORS:
        return True
    if bounds == AS_A_NUMBER:
        tail = AFTER_A_FRACTION if "." in text[start:end] else AFTER_A_WHOLE_NUMBER
        end = tail.match(text, end).end()  # type: ignore[union-attr]
    for at in start, end:
        if IN_A_WORD.match(text, at) and not ESCAPE.search(text, max(0, at - 6), at):
            return False
    if "," in (before, text[end : end + 1]):
        for number in GROUPED.finditer(text, max(0, start - 40), end + 40):
            if number.start() <= start and end <= number.end() and number.span() != (start, end):
                return "," not in text[start:end] and number[0].index(",") >= 3
    return True


def escaped(value: str) -> set[str]:
    """The value as it is, and as JSON, `repr` or a URL would escape it."""
    if PLAIN.fullmatch(value):
        return {value.replace(" ", space) for space in (" ", "%20", "+")}
    raw = value.encode(errors="replace")
    quoted = json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value), repr(raw)[1:]
    once = {text[1:-1] for text in quoted}
    twice = {json.dumps(text, ensure_ascii=False)[1:-1] for text in once}  # As JSON inside JSON.
    return {value, *once, *twice, quote(raw), quote(raw, ""), quote_plus(raw)}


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


def _numbers(value: str) -> Spellings:
    number = Decimal(value.rstrip("0").rstrip(".") if "." in value else value)
    grouped = f"{number:,f}"
    forms = f"{number:f}", grouped, grouped.replace(",", "_"), grouped.replace(",", " ")
    return dict.fromkeys(forms, AS_A_NUMBER)


def _dates(value: str) -> Spellings:
    when = datetime.fromisoformat(value)
    year, month, day, clock = when.year, when.month, when.day, value[11:16]
    if clock:
        # Match only up to the minute, since seconds and time zones are written in many ways, or
        # dropped.
        iso = [f"{value[:10]}{joint}{clock}" for joint in (" ", "T", "%20")]
        return dict.fromkeys(
            [*iso, f"({year}, {month}, {day}, {when.hour}, {when.minute}"], ANYWHERE
        )
    forms = [f"{year}, {month}, {day}", f"{year}年{month}月{day}日"]
    forms += [f"{when:{form}}" for form in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")]
    for name in f"{when:%B}", f"{when:%b}":
        for number in day, f"{day:02}":
            forms += [f"{number} {name} {year}", f"{name} {number}, {year}"]
    return dict.fromkeys(forms, AS_A_WORD) | {value: ANYWHERE}


def spellings(value: str) -> Spellings:
    """Each spelling of a value in lower case, with how it must be bounded."""
    value = value.strip()
    written = escaped(value)
    found = dict.fromkeys(written, AS_A_WORD)
    if NUMBER.fullmatch(value):
        found |= _numbers(value)
    elif DATE.fullmatch(value):
        with suppress(ValueError):
            found |= _dates(value)
    elif value.endswith("/") and "://" in value:  # Pydantic adds the slash to a URL.
        found[value[:-1]] = AS_A_WORD
    if len(value) >= UNMISTAKABLE:
        found |= dict.fromkeys(written, ANYWHERE)
    return {fold(text): fits for text, fits in found.items() if text}


FRAGMENT = 16  # This many consecutive characters of a secret count as the secret.
MAX_FRAGMENTED = 10_000  # A longer secret is found only whole.
MANY = 200  # With more spellings than this, one pass over a text beats one search for each.
START = 3  # That pass looks spellings up by this many of their first characters.
Span = tuple[int, int]
Match = tuple[int, int, str]  # Its start, its end, and the value that it is a spelling of.


def searchable(text: str) -> bool:
    """Whether a text is worth searching for. Texts like `3` and `True` appear by chance."""
    text = text.strip()
    if len(text) < 3:
        # In Chinese, Japanese or Korean, a single character such as 红 can be a whole word.
        return max(text, default="") >= "\u2e80"
    return text not in ("True", "False", "None")


class Finder:
    """Searches text for values. A secret is also found if it is encoded, or only a part appears."""

    def __init__(self, values: Iterable[str] = (), secrets: Iterable[str] = ()) -> None:
        # Each spelling, with the values that it stands for and how each must be bounded. The
        # garbage collector skips a tuple of texts, which matters when there are thousands.
        self._meanings: dict[str, tuple[tuple[str, str], ...]] = {}
        for spell, texts in (spellings, values), (_secret_spellings, secrets):
            for value in set(texts):
                for needle, bounds in spell(value).items():
                    self._meanings[needle] = (*self._meanings.get(needle, ()), (value, bounds))
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._one_by_one: list[str] = []
        for needle in self._meanings:
            if len(self._meanings) > MANY and len(needle) >= START:
                self._lengths[needle[:START]].add(len(needle))
            else:
                self._one_by_one.append(needle)
        # Each request repeats the conversation so far, and a view shows those texts again.
        self.matches = cache(self._search)

    def _search(self, text: str) -> list[Match]:
        """Each match, in no order. One may be there more than once."""
        folded, found = fold(text), []
        for start, needle in self._candidates(folded):
            end = start + len(needle)
            for value, bounds in self._meanings[needle]:
                if bounds == ANYWHERE or _stands_apart(folded, start, end, bounds):
                    found.append((start, end, value))
        return found

    def _candidates(self, folded: str) -> list[tuple[int, str]]:
        """Each stretch of a text that is a spelling, with its start."""
        found = []
        for needle in filter(folded.__contains__, self._one_by_one):
            start = -1
            while (start := folded.find(needle, start + 1)) >= 0:
                found.append((start, needle))
        if self._lengths:
            for start in range(len(folded)):
                for length in self._lengths.get(folded[start : start + START], ()):
                    if (needle := folded[start : start + length]) in self._meanings:
                        found.append((start, needle))
        return found

    def values_in(self, text: str) -> set[str]:
        return {value for _start, _end, value in self.matches(text)}


def within(matches: Iterable[Match]) -> set[tuple[str, str]]:
    """Each value, with the longer value that it is a part of there, or else with itself.

    So "Ann" is within "Mary Ann", if both are values and the text has only the second.
    """
    found, outer_span, outer = set(), (0, 0), ""
    for start, end, value in sorted(matches, key=lambda match: (match[0], -match[1])):
        if end > outer_span[1]:
            outer_span, outer = (start, end), value
        found.add((value, value if (start, end) == outer_span else outer))
    return found


def merged(matches: Iterable[Match]) -> list[Span]:
    """The start and end of each match, in order, with overlapping matches joined."""
    spans: list[Span] = []
    for start, end, _value in sorted(matches):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        else:
            spans.append((start, end))
    return spans


def _secret_spellings(secret: str) -> Spellings:
    found, bare = spellings(secret), secret.strip()
    for text in map(fold, escaped(bare) | encoded(bare)):
        # A short secret must match a whole word. Otherwise the secret "a" would be everywhere.
        if len(text) >= LONG:
            found[text] = ANYWHERE
        if FRAGMENT <= len(bare) <= MAX_FRAGMENTED:
            starts = range(len(text) - FRAGMENT + 1)
            found |= {text[start : start + FRAGMENT]: ANYWHERE for start in starts}
    return found
