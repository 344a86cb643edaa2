"""From a line of `.env` as people type it, to one that python-dotenv can parse.

Two kinds of difference are undone: look-alike characters, and the syntax of a shell or another
file format. The file itself is never changed.
"""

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


def visible(text: str) -> str:
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cc")).strip()


def plain(text: str) -> str:
    """Text with ASCII in place of look-alike characters, and without invisible ones."""
    return visible(unicodedata.normalize("NFKC", text).replace("\t", " ")).translate(LOOK_ALIKES)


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
