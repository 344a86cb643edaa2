"""From a `.env` file as people save and type it, to lines that python-dotenv can parse.

Three kinds of difference are undone: the encoding, look-alike characters, and the syntax of a
shell or another file format. The file itself is never changed.
"""

import codecs
import re
import unicodedata

LOOK_ALIKES = str.maketrans(
    dict.fromkeys("“”„‟«»「」", '"') | dict.fromkeys("‘’‚‛`", "'") | dict.fromkeys("‐‑‒–—−", "-")
)
COMMAND = re.compile(
    r"""(?:[$>*-]\s+)?(?:(?:export|set(?:x|env)?(?:\s+-\w+)?|declare\s+-x|%?env|echo)\s+)?""", re.I
)
REDIRECT = re.compile(r"\s?>>?\s*\.env$")
ASSIGNMENT = re.compile(
    r"""(?:\$env:|os\.environ\[)?["']?(?P<name>[A-Za-z_][\w.-]*)["']?\]?"""
    r"""(?P<joint>\s*(?::=|=>|==?|:)|\s+|$)(?P<value>.*)""",
    re.I,
)


def plain(text: str) -> str:
    """Text with ASCII in place of look-alike characters, and without invisible ones."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).replace("\t", " ")
        text = "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cc"))
    return text.translate(LOOK_ALIKES).strip()


def _eight_bit(line: bytes) -> str:
    """A line in UTF-8, or else in whichever Windows code page makes more sense of it."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        readings = [line.decode(codec, "replace") for codec in ("gb18030", "cp1252")]
        return min(readings, key=lambda text: sum(not c.isascii() for c in plain(text)))


def decode(data: bytes) -> list[str]:
    """The lines of the file, whatever it is encoded in."""
    # Dropping the zero bytes also reads a file that two shells wrote in two encodings.
    narrow = re.sub(b"\xff\xfe|\xfe\xff|\0", b"", data)
    readings = [[_eight_bit(line) for line in narrow.splitlines()]]
    if b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
            readings.insert(0, re.split("\r\n|\r|\n", data.decode(codec, "replace")))
    cleaned = [[plain(line) for line in lines] for lines in readings]
    return max(cleaned, key=_sense) if len(cleaned) > 1 else cleaned[0]


def _sense(lines: list[str]) -> tuple[int, int]:
    """The right reading has the most lines that are sound settings, or failing that, look so."""
    legible = [
        line for line in lines if len(line) < 10_000 and re.search("[a-z]_[a-z]|sk-", line, re.I)
    ]
    return sum(bool(re.fullmatch(r"\w+=[ -~]*", standard(x), re.ASCII)) for x in legible), len(
        legible
    )


def standard(line: str) -> str:
    """The line as `NAME=value`, if it is an assignment in any common syntax."""
    line = REDIRECT.sub("", COMMAND.sub("", line, count=1)).rstrip(" ;,")
    if re.fullmatch(r"""(["'])[\w$:]+ ?[=:].*\1""", line):  # The whole line is in quotes.
        line = line[1:-1]
    match = ASSIGNMENT.fullmatch(line)
    if not match or not match["joint"]:
        return line
    name = match["name"]
    if not match["joint"].strip() and "_" not in name:  # Prose, and not `SOME_NAME value`.
        return line
    return f"{re.sub('[.-]', '_', name).upper()}={match['value']}"
