"""From `.env` as people type it, to text that python-dotenv can parse.

Two kinds of difference are undone: look-alike characters, and the syntax of a shell or another
file format. The file itself is never changed.
"""

import re
import unicodedata
from collections.abc import Callable

DOUBLE_QUOTES, SINGLE_QUOTES, DASHES = "“”„‟«»「」", "‘’‚‛`", "‐‑‒–—−"
LOOK_ALIKES = str.maketrans(
    dict.fromkeys(DOUBLE_QUOTES, '"')
    | dict.fromkeys(SINGLE_QUOTES, "'")
    | dict.fromkeys(DASHES, "-")
)
COMMENT = re.compile(r"#|//|;|::|rem\b", re.I)
COMMAND = re.compile(
    r"""(?:[$>*-]\s+)?(?:(?:export|set(?:x|env)?(?:\s+-\w+)?|declare\s+-x|%?env|echo)\s+)?""", re.I
)
REDIRECT = re.compile(r"\s?>>?\s*\.env$")
ASSIGNMENT = re.compile(
    r"""(?:\$env:|os\.environ\[)?["']?(?P<name>[A-Za-z_][\w.-]*)["']?\]?"""
    r"""(?P<joint>\s*(?::=|=>|==?|:)|\s+|$)(?P<value>.*)""",
    re.I,
)
# One entry of the file. It has a `name` only if it is already in python-dotenv's own syntax.
ENTRY = re.compile(
    rf"""
    ^[ \t]* (?:export[ \t]+)? (?P<name>[A-Za-z_][A-Za-z0-9_]*) [ \t]*=[ \t]*+
    (?:
        "(?:\\[\s\S]|[^"\\])*" [ \t]* (?:\#.*)?    # A quoted value may span lines.
      | '(?:\\[\s\S]|[^'\\])*' [ \t]* (?:\#.*)?
      | [^\s"'＂＇{DOUBLE_QUOTES}{SINGLE_QUOTES}] .*
    )$
    | ^.+$                                         # Any other line.
    """,
    re.M | re.X,
)


def visible(text: str) -> str:
    """Text without control and zero-width characters. Tabs and line breaks stay."""
    hidden = {c for c in set(text) if unicodedata.category(c) in ("Cf", "Cc")} - set("\t\r\n")
    return text.translate(dict.fromkeys(map(ord, hidden)))


def plain(text: str) -> str:
    """Text with ASCII in place of look-alike characters, and without invisible ones."""
    text = unicodedata.normalize("NFKC", visible(text))
    return text.replace("\t", " ").translate(LOOK_ALIKES).strip()


def standard(line: str) -> str:
    """The line as `NAME=value` or `# comment`, if it is one of those in any common syntax."""
    if COMMENT.match(line):
        return f"# {line}"
    line = REDIRECT.sub("", COMMAND.sub("", line, count=1)).rstrip(" ;,")
    if re.fullmatch(r"""(["'])[\w$:]+ ?[=:].*\1""", line):  # The whole line is in quotes.
        line = line[1:-1]
    match = ASSIGNMENT.fullmatch(line)
    if not match or not match["joint"]:
        return line
    name = match["name"]
    if not match["joint"].strip() and "_" not in name:  # Prose, and not `SOME_NAME value`.
        return line
    return f"{re.sub('[.-]', '_', name)}={match['value']}"


def _has_stray_quote(line: str) -> bool:
    if line.startswith("#") or not re.search("[\"']", line):
        return False
    entry = ENTRY.fullmatch(line)
    return not (entry and entry["name"])


def tidy(text: str, is_ours: Callable[[str], bool]) -> str:
    """The whole file in python-dotenv's syntax, with each line where it was.

    Another program's value may really hold a curly quote or end in a semicolon. So an entry that
    python-dotenv can already read is left as it is, unless its name is one of ours.
    """

    def tidy_entry(entry: re.Match[str]) -> str:
        typed, name = entry[0], entry["name"]
        if "\n" in typed or (name and not is_ours(name.upper())):
            return typed
        line = standard(plain(typed))
        # python-dotenv would read on past a quote that is left open, and lose the lines below.
        # With = in front, it gives up on this line alone.
        return f"={line}" if _has_stray_quote(line) else line

    return ENTRY.sub(tidy_entry, re.sub(r"\r\n?", "\n", visible(text)))
