"""How the stand-in reads: text becomes sentences, and sentences become sets of words."""

import re

HAN = "\u3400-\u9fff"
QUOTED = r"\"[^\"]+\"|“[^”]+”|「[^」]+」|(?<!\w)'[^']+'(?!\w)"

# Words that say nothing about the subject, including the verbs that begin most tool names.
_FILLER = """
a about all also am an and any are as ask at be been but by call can check could current d did do
does fetch find for from get give given had has have he her here his how i if in into is it its
just know let like list ll look lookup m many me much must my need no not now of on one or our out
please re read return returns s see she should show so some t tell than that the their them then
there these they this those to tool up us use user using ve want was we were what when where which
who why will with would you your
"""
FILLER = frozenset(_FILLER.split())
HAN_FILLER = re.compile(
    "请问|什么|多少|怎么样|怎样|如何|一下|告诉|用户|查询|查看|看看|获取|返回|指定|当前|现在|可以|知道|帮忙"
    "|[哪这那一][个些里儿条件次]|(?<!目)的|[了吗呢吧啊呀是我你您请和在把给帮哪啥]"
)


def stem(word: str) -> str:
    """Drop the commonest English endings, so that "booked" and "books" both match "book"."""
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    word = re.sub(r"(?<=\w{3})our", "or", word)  # Make British and American spellings match.
    word = re.sub(r"(?<=\w{3})(ing|ed|(?<!s)s)$", "", word)
    word = re.sub(r"(?<=\w{3}at)(or|ion)$", "", word)  # Make "calculator" match "calculate".
    return re.sub(r"(?<=\w{3})e$|(?<=\w\w(\w))\1$", "", word)


def words(text: str) -> set[str]:
    """The words that carry meaning. Chinese has no spaces, so it gives pairs of characters."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    found = {stem(word) for word in re.findall(rf"[^\W_{HAN}]+", spaced) if word not in FILLER}
    for phrase in re.findall(f"[{HAN}]+", HAN_FILLER.sub(" ", text)):
        found.update(phrase[start : start + 2] for start in range(max(1, len(phrase) - 1)))
    return found


def names(text: str, name: str) -> bool:
    """Whether the text spells out this name."""
    return bool(re.search(rf"(?<![a-z0-9_-]){re.escape(name)}(?![a-z0-9_-])", text, re.I))


def is_chinese(text: str) -> bool:
    return bool(re.search(f"[{HAN}]", text))


def sentences(text: str) -> list[str]:
    pieces = re.split(r"(?<=[.?!])\s+|(?<=[。？！])|\n", text)
    return [piece.strip() for piece in pieces if piece.strip()]


def clauses(text: str) -> list[str]:
    """Cut before each "and", "then" or new sentence outside quotes. The pieces rejoin exactly."""
    joint = r"(?<=[.?!;,])\s|\n|\s(?:and|then)\b|(?<=[。？！；，])|以及|然后|并且|和"
    cuts = [m.start() for m in re.finditer(f"({QUOTED})|{joint}", text) if not m.group(1)]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
