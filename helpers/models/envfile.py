"""Finding and reading `.env`, and noticing an attempt at a setting that did not work."""

import difflib
import glob
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from helpers.language import _
from helpers.models.envtext import tidy
from helpers.models.errors import SettingsError

KEY = "DEEPSEEK_API_KEY"
DEEPSEEK_NAMES = (KEY, "DEEPSEEK_MODEL", "DEEPSEEK_API_BASE", "DEEPSEEK_BASE_URL")
NAMES = (*DEEPSEEK_NAMES, "COURSE_MODEL", "COURSE_TIMEOUT", "COURSE_MAX_REQUESTS")
MAX_BYTES = 1_000_000
MAX_LINE = 32_767  # The most that an environment variable can hold on Windows.
ENCODINGS = ["utf-8", "gb18030", "cp1252"]  # Tried in order, unless the file has a byte order mark.
ADDRESS = re.compile(r".*(URL|URI|ENDPOINT|HOST|BASE|ADDRESS|SERVER)")
KEY_LIKE = re.compile(r"(?<![a-z])sk-[\w-]{8,}", re.I)
PLACEHOLDER = re.compile(
    r"[<\[{(]?(sk-)?([x*._…-]*|none|null|todo|changeme|placeholder|(api.?)?key(.?here)?"
    r"|(your|my.(api.?)?key|paste|insert|replace|enter|put)(\b|_).*"
    r"|.*(你的|您的|填写|密钥).*|[^ -~]+)[>\]})]?",
    re.I,
)
OTHER_FILE_NAMES = (".env.txt", "env", "env.txt", ".env.rtf", ".ENV", "。env", ".env.example")


@dataclass(frozen=True)
class Setting:
    """A value, and where it was set. No message ever quotes a value: it may be a key."""

    name: str
    value: str = field(repr=False)
    origin: str
    in_file: bool = False


@dataclass(frozen=True)
class Entry:
    """A line of the file, or the lines of one quoted value."""

    origin: str
    text: str = field(repr=False)
    name: str = ""  # Empty for a comment, and for text that sets nothing.
    value: str = field(default="", repr=False)
    has_gap: bool = False  # True if a `${NAME}` in the value was empty or not set.


@dataclass
class EnvFile:
    path: Path | None = None
    settings: dict[str, Setting] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # Messages, by the name that was meant.
    no_key: str = ""  # If a line mentions the key but does not set it, the reason.


def is_placeholder(value: str) -> bool:
    return (
        len(value) < 200 and bool(PLACEHOLDER.fullmatch(value)) and not re.search(r"\d{4}", value)
    )


def is_ours(name: str) -> bool:
    """Whether the course itself reads a variable's value, and so may tidy it."""
    return name in NAMES or bool(ADDRESS.fullmatch(name))


def folders(start: Path) -> list[Path]:
    return [start, *start.parents]


def nearest(start: Path) -> EnvFile:
    # os.path.isfile, unlike Path's, does not raise in a folder that may not be read.
    paths = (folder / ".env" for folder in folders(start))
    return next((read(path) for path in paths if os.path.isfile(path)), EnvFile())


def read(path: Path) -> EnvFile:
    file, previous = EnvFile(path), ""
    for entry in _entries(path):
        if entry.text.startswith("#"):
            _notice_comment(file, entry)
        elif not (entry.name or entry.text).isascii():
            # A setting that was added in a second encoding looks like this, so it is not skipped.
            raise SettingsError(
                _(
                    "{origin} is neither a setting nor a comment. A command such as >> may have "
                    "added it in another encoding. Open the file, type the line again as "
                    "NAME=value or put # in front of it, and save the file as UTF-8."
                ).format(origin=entry.origin)
            )
        elif entry.name:
            _add_setting(file, entry)
        else:
            _notice_unreadable(file, entry, previous)
        previous = entry.name
    return file


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(
            _("{path} cannot be read: {strerror}. Check who owns it.").format(
                path=path, strerror=error.strerror
            )
        ) from None
    if len(data) > MAX_BYTES:
        raise SettingsError(
            _("{path} is over 1 MB, too large for a settings file. Move it away.").format(path=path)
        )
    if data.startswith((b"{\\rtf", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SettingsError(
            _("{path} was saved by a word processor. Save it as plain text.").format(path=path)
        )
    from bs4.dammit import UnicodeDammit  # Slow to import, and with no .env it is not needed.

    return UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""


def _origin(path: Path, number: int) -> str:
    return _("{path} line {number}").format(path=path, number=number)


def _entries(path: Path) -> Iterator[Entry]:
    """The file's entries, from one pass of python-dotenv's parser, with `${NAME}` filled in."""
    text = _text(path)
    for number, line in enumerate(text.splitlines(), start=1):
        if len(line) > MAX_LINE:
            raise SettingsError(
                _("{origin} is over {limit:,} characters long. Shorten it or remove it.").format(
                    origin=_origin(path, number), limit=MAX_LINE
                )
            )
    known, size = dict(os.environ), 0
    for binding in parse_stream(io.StringIO(tidy(text, is_ours))):
        typed = binding.original.string
        blank_lines = typed.removesuffix(typed.lstrip()).count("\n")
        origin = _origin(path, binding.original.line + blank_lines)
        if binding.key is None or binding.value is None:
            yield Entry(origin, typed.strip())
            continue
        parts = [part.resolve(known) for part in parse_variables(binding.value)]
        size += sum(map(len, parts))
        if size > MAX_BYTES:
            raise SettingsError(
                _(
                    "{origin}: the values are over 1 MB once each ${{NAME}} is filled in. "
                    "Shorten them."
                ).format(origin=origin)
            )
        value = known[binding.key] = "".join(parts)
        yield Entry(origin, typed.strip(), binding.key.upper(), value, has_gap="" in parts)


def _add_setting(file: EnvFile, entry: Entry) -> None:
    name, value, origin = entry.name, entry.value, entry.origin
    if is_ours(name) or name.endswith("_API_KEY"):
        value = value.strip()
    if name == KEY and is_placeholder(value):
        what = _("holds a placeholder") if value else _("is empty")
        file.no_key = _("{origin}: {key} {what}. Paste your key after the = sign.").format(
            origin=origin, key=KEY, what=what
        )
    elif entry.has_gap and is_ours(name):
        file.settings.pop(name, None)
        file.problems[name] = _(
            "{origin}: {name} uses a ${{...}} variable that is empty or not set. "
            "Set that variable, or write the value itself."
        ).format(origin=origin, name=name)
    elif value:  # An empty value, as the example file has, does not erase an earlier one.
        file.settings[name] = Setting(name, value, origin, in_file=True)
        if meant := near_miss(name, value):
            file.problems[meant] = _(
                "{origin}: the name is not one that the course reads. Write {meant}."
            ).format(origin=origin, meant=meant)


def _notice_comment(file: EnvFile, entry: Entry) -> None:
    has_key = any(not is_placeholder(key) for key in KEY_LIKE.findall(entry.text))
    if has_key and KEY in entry.text.upper():
        file.no_key = _(
            "{origin}: the key is in a comment. "
            "Remove the comment sign, such as #, from the start of the line."
        ).format(origin=entry.origin)


def _notice_unreadable(file: EnvFile, entry: Entry, previous: str) -> None:
    """Say what was meant by text that sets nothing. `previous` is the name set just above it."""
    text, origin = entry.text.upper(), entry.origin
    addresses = filter(ADDRESS.fullmatch, re.findall(r"\b(\w+)=", text))
    if named := [name for name in (*NAMES, *addresses) if name in text]:
        file.settings.pop(named[0], None)  # The line was meant to replace any earlier value.
        file.problems[named[0]] = _(
            "{origin} cannot be read. Write {meant}=value, with no quotes."
        ).format(origin=origin, meant=named[0])
    elif KEY_LIKE.search(text):
        file.problems[KEY] = _(
            "{origin} holds a key with no name. Put {key}= in front of it."
        ).format(origin=origin, key=KEY)
    elif previous == KEY and KEY in file.settings and re.fullmatch("[0-9a-f]+", entry.text):
        del file.settings[KEY]
        file.problems[KEY] = _(
            "{origin} looks like the rest of the key. Join the two lines."
        ).format(origin=origin)


def near_miss(name: str, value: str) -> str | None:
    """The setting that was probably meant, if this name looks like a mistake for one."""
    if name in NAMES:
        return None
    unnamed = name in ("KEY", "API_KEY", "APIKEY", "TOKEN") or "DEEP" in name
    if KEY_LIKE.match(value) and unnamed:
        return KEY
    if not re.match("DE|CO|CU", name) and "SEEK" not in name:
        return None
    return closest(name, NAMES)


def closest(name: str, names: Iterable[str]) -> str | None:
    """The one of these names that this one is a misspelling of."""
    return next(iter(difflib.get_close_matches(name[:40], list(names), 1, cutoff=0.84)), None)


def passed_over(start: Path, used: Path | None) -> Iterator[Path]:
    """Files with a model setting that was not read: misnamed, or hidden by a nearer `.env`."""
    for folder in folders(start):
        alike = sorted(folder / name for name in glob.glob("*.env", root_dir=folder))
        alike += sorted(folder / name for name in glob.glob(".env.*", root_dir=folder))
        for path in [*(folder / name for name in (".env", *OTHER_FILE_NAMES)), *alike]:
            if not os.path.isfile(path) or (used and path.samefile(used)):
                continue
            try:
                file = read(path)
                tried = {KEY, "COURSE_MODEL"} & {*file.settings, *file.problems}
            except SettingsError:
                tried = {KEY} if path.name in (".env.rtf", ".env.txt") else set()
            if tried:
                yield path
