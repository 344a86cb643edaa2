"""The strings and comments in a lesson's code, put into Chinese by `translations/zh/code.json`."""

import re

STRING = r"\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'"
PIECE = re.compile(rf"(?P<comment>#.*)|{STRING}")
SET_LANGUAGE = 'from helpers import set_language\n\nset_language("zh")\n\n'


class Words:
    """A text that reads as English must be in the table. To keep one as it is, list it as null."""

    def __init__(self, table: dict[str, str | None]) -> None:
        self.table = table
        self.used: set[str] = set()
        self.missing: dict[str, None] = {}

    def text(self, english: str) -> str:
        if english in self.table:
            self.used.add(english)
            return self.table[english] or english
        words = re.sub(r"\{[^}]*\}", "X", english)
        if re.search(r"[A-Za-z][a-z],?:? +\w|\w [a-z]{2}|^[A-Z][a-z]+[.?]$", words):
            self.missing[english] = None
        return english

    def code(self, source: str) -> str:
        def translated(match: re.Match[str]) -> str:
            if match["comment"]:
                return f"# {self.text(match[0][2:])}"
            quote = match[0][:3] if match[0].startswith(('"""', "'''")) else match[0][0]
            inner = match[0][len(quote) : -len(quote)]
            return quote + self.text(inner) + quote

        return PIECE.sub(translated, source)

    def prose(self, text: str) -> str:
        """A question that the prose suggests, in backticks, follows the code."""
        return re.sub(
            r"`([^`\n]+)`", lambda m: f"`{self.text(m[1]) if m[1] in self.table else m[1]}`", text
        )
