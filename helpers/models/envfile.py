"""Finding and reading `.env`. python-dotenv parses it, and the file itself is never changed."""

import glob
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import parse_variables

from helpers.language import _
from helpers.models.errors import SettingsError

KEY = "DEEPSEEK_API_KEY"
NAMES = (
    KEY,
    "DEEPSEEK_MODEL",
    "DEEPSEEK_API_BASE",
    "DEEPSEEK_BASE_URL",
    "COURSE_MODEL",
    "COURSE_TIMEOUT",
    "COURSE_MAX_REQUESTS",
)
ADDRESS = re.compile(r".*(URL|URI|ENDPOINT|HOST|BASE|ADDRESS|SERVER)")
MAX_VALUE = 32_767  # The most that an environment variable can hold on Windows.
ENCODINGS = ["utf-8", "gb18030", "cp1252"]  # Tried in order, unless the file has a byte order mark.
LOOK_ALIKES = str.maketrans("“”„‟«»「」‘’‚‛`‐‑‒–—−\t", '"' * 8 + "'" * 5 + "------ ")
# The start of a line that is in python-dotenv's own syntax, with no curly or full-width quote.
ORDINARY = re.compile(r"\s*(export[ \t]+)?[\w.-]+[ \t]*=(?![ \t]*[“”„‟«»「」‘’‚‛`＂＇])", re.ASCII)
# Each way to type a setting.
TYPED = re.compile(
    r"""
    (?: export\ + | \$env: | set\ + (?P<quote>")? )?    # cmd.exe also has set "NAME=value".
    (?P<name>[\w.-]+) \ *
    (?: = | :(?!//) )                                   # A bare http://host is no setting.
    (?P<value>.*?) (?(quote)") ;?
    """,
    re.ASCII | re.I | re.X,
)
# No real key matches this. The lookahead lets one through that happens to begin with such a word.
PLACEHOLDER = re.compile(
    r"(?!.*\d{4})[<\[{(]?(sk-)?([x*._…-]*|none|null|todo|changeme|placeholder|(api.?)?key(.?here)?"
    r"|(your|my.(api.?)?key|paste|insert|replace|enter|put)(\b|_).*"
    r"|.*(你的|您的|填写|密钥).*|[^ -~]+)[>\]})]?",
    re.I,
)


@dataclass(frozen=True)
class Setting:
    """A value, and where it was set. No message ever quotes a value: it may be a key."""

    name: str
    value: str = field(repr=False)
    origin: str
    in_file: bool = False
    has_gap: bool = False  # True if a `${NAME}` in the value was empty or not set.

    @property
    def is_blank(self) -> bool:
        """Whether it sets nothing, as a line that was copied from an example does."""
        if self.name == KEY:
            return bool(PLACEHOLDER.fullmatch(self.value))
        return not (self.value or self.has_gap)

    def told(self, message: str, **more: str) -> str:
        """A message about this setting, with its `{origin}` and `{name}` filled in."""
        return message.format(origin=self.origin, name=self.name, **more)

    def error(self, message: str, **more: str) -> SettingsError:
        return SettingsError(self.told(message, **more))


def visible(text: str) -> str:
    """Text without control and zero-width characters. Tabs and line breaks stay."""
    return "".join(c for c in text if c in "\t\r\n" or unicodedata.category(c) not in ("Cf", "Cc"))


def plain(text: str) -> str:
    """Text with ASCII in place of look-alike characters, and without invisible ones."""
    return unicodedata.normalize("NFKC", visible(text)).translate(LOOK_ALIKES).strip()


def folders(start: Path) -> list[Path]:
    return [start, *start.parents]


def files(start: Path, *patterns: str) -> Iterator[Path]:
    """The files with such names in a folder and in each folder above it, nearest first."""
    for folder in folders(start):
        for pattern in patterns:
            # Unlike pathlib, these two do not raise in a folder that may not be read.
            names = sorted(glob.glob(pattern, root_dir=folder))
            yield from filter(os.path.isfile, map(folder.joinpath, names))


def read(path: Path) -> list[Setting]:
    """Each setting in a file, with `${NAME}` filled in.

    A line that cannot be read is an error, and is never skipped. It may have been meant to turn
    the paid model off, or to say where the key goes.
    """
    from bs4.dammit import UnicodeDammit  # Slow to import, and with no .env it is not needed.

    try:
        text = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup or ""
    except OSError as error:
        problem = _("{path} cannot be read: {strerror}. Check who owns it.")
        raise SettingsError(problem.format(path=path, strerror=error.strerror)) from None
    settings, known = [], dict(os.environ)
    for binding in parse_stream(io.StringIO(visible(text), newline=None)):
        typed = binding.original.string
        if plain(typed)[:1] in ("", "#"):
            continue
        blank_lines = typed.removesuffix(typed.lstrip()).count("\n")
        origin = _("{path} line {number}").format(
            path=path, number=binding.original.line + blank_lines
        )
        line = _tidied(binding)
        if not line or line.key is None or line.value is None:
            problem = _(
                "{origin} cannot be read. Write it as NAME=value, on one line and with no quotes, "
                "or put # in front of it. Then save the file as plain text in UTF-8."
            )
            raise SettingsError(problem.format(origin=origin))
        parts = [part.resolve(known) for part in parse_variables(line.value)]
        if sum(map(len, parts)) > MAX_VALUE:  # Before they are joined, which could take gigabytes.
            problem = _("{origin} is over 32,767 characters long. Shorten it or remove it.")
            raise SettingsError(problem.format(origin=origin))
        value = known[line.key] = "".join(parts)
        name = re.sub("[.-]", "_", line.key).upper()
        settings.append(Setting(name, value, origin, in_file=True, has_gap="" in parts))
    return settings


def _tidied(binding: Binding) -> Binding | None:
    """A line as python-dotenv reads it once it is in that syntax, or None if it is no setting."""
    typed, name = binding.original.string, str(binding.key).upper()
    # Another program's value may really hold a curly quote, so its ordinary line is left alone.
    if ORDINARY.match(typed) and not (name in NAMES or ADDRESS.fullmatch(name)):
        return binding
    line = TYPED.fullmatch(plain(typed))
    return next(parse_stream(io.StringIO(line.expand(r"\g<name>=\g<value>")))) if line else None
