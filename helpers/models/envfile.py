"""Finding and reading `.env`, and noticing an attempt at a setting that did not work."""

import difflib
import glob
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from charset_normalizer import from_bytes
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from helpers.language import _
from helpers.models.envtext import LOOK_ALIKES, plain, standard, visible
from helpers.models.errors import SettingsError

KEY = "DEEPSEEK_API_KEY"
NAMES = (
    *(KEY, "DEEPSEEK_MODEL", "DEEPSEEK_API_BASE", "DEEPSEEK_BASE_URL"),
    *("COURSE_MODEL", "COURSE_TIMEOUT"),
)
MAX_BYTES, MAX_LINE, MAX_SPAN = 1_000_000, 10_000, 500  # The last counts the lines of one value.
# Settings are ASCII and punctuation, so cp1251 serves for every one-byte Windows code page.
# With cp1250 or cp1252 in the list, Chinese curly quotes are taken for accents.
PAGES = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp949", "cp1251"]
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

    value: str = field(repr=False)
    origin: str


@dataclass
class EnvFile:
    path: Path | None = None
    settings: dict[str, Setting] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By the name that was meant.
    no_key: str = ""  # Why a line that is about the key gave none.


def is_placeholder(value: str) -> bool:
    return (
        len(value) < 200 and bool(PLACEHOLDER.fullmatch(value)) and not re.search(r"\d{4}", value)
    )


def folders(start: Path) -> list[Path]:
    return [start, *start.parents]


def nearest(start: Path) -> EnvFile:
    # os.path.isfile, unlike Path's, says no for a folder that may not be read.
    paths = (folder / ".env" for folder in folders(start))
    return next((read(path) for path in paths if os.path.isfile(path)), EnvFile())


def read(path: Path) -> EnvFile:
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
            _("{path} is over 1 MB, so it is no settings file. Move it away.").format(path=path)
        )
    if data.startswith((b"{\\rtf", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SettingsError(
            _("{path} was saved by a word processor. Save it as plain text.").format(path=path)
        )
    file, previous = EnvFile(path), ""
    known = dict(os.environ)
    text = str(from_bytes(data, cp_isolation=PAGES, threshold=1.0).best() or "")
    for number, typed in _entries(re.split("\r\n|\r|\n", text)):
        previous = typed and _take(
            file, typed, _("{path} line {number}").format(path=path, number=number), previous, known
        )
    return file


def _parse(text: str) -> tuple[str, str] | None:
    """The first name and value that python-dotenv finds, if it can read them."""
    first = next(parse_stream(io.StringIO(text)), None)
    return (first.key, first.value) if first and first.key and first.value is not None else None


def _entries(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each line with its number. A quoted value takes the lines after it only if it closes."""
    at = 0
    while at < len(lines):
        entry = lines[at][:MAX_LINE]
        if re.match(r"[\w\s]+=\s*[\"']", entry) and not _parse(entry):
            first = next(parse_stream(io.StringIO("\n".join(lines[at : at + MAX_SPAN]))))
            entry = entry if first.error else first.original.string.rstrip()
        yield at + 1, entry
        at += 1 + entry.count("\n")


def _setting(typed: str) -> tuple[str, str] | None:
    """The course's own settings and any address are tidied. Any other value is left as it is."""
    exact, tidy = _parse(typed), _parse(standard(plain(typed)))
    if exact and "\n" in typed:
        return exact
    if not (exact and tidy) or tidy[0] in NAMES or ADDRESS.fullmatch(tidy[0]):
        return tidy
    name, value = visible(exact[0]).upper(), visible(exact[1])
    in_curly_quotes = value[:1] not in "\"'" and value[:1].translate(LOOK_ALIKES) in "\"'"
    return tidy if name != tidy[0] or in_curly_quotes else (name, value)


def _take(file: EnvFile, typed: str, origin: str, previous: str, known: dict[str, str]) -> str:
    """Add one line to the file's settings or to its problems. Return the name that it set."""
    line = plain(typed)
    if re.match(r"#|//|;|::|rem\b", line, re.I):
        if KEY in line.upper() and any(not is_placeholder(k) for k in KEY_LIKE.findall(line)):
            file.no_key = _(
                "{origin}: the key is in a comment. Remove the mark that begins the line."
            ).format(origin=origin)
        return ""
    if not (binding := _setting(typed)):
        if meant := next((name for name in NAMES if name in line.upper()), None):
            file.problems[meant] = _(
                "{origin} cannot be read. Write {meant}=value, with no quotes."
            ).format(origin=origin, meant=meant)
        elif KEY_LIKE.search(line):
            file.problems[KEY] = _(
                "{origin} holds a key with no name. Put {key}= in front of it."
            ).format(origin=origin, key=KEY)
        elif previous == KEY and KEY in file.settings and re.fullmatch("[0-9a-f]+", line):
            del file.settings[KEY]
            file.problems[KEY] = _(
                "{origin} looks like the rest of the key. Join the two lines."
            ).format(origin=origin)
        return ""
    name = binding[0]
    value = "".join(part.resolve(known) for part in parse_variables(binding[1])).strip()
    value = value[:MAX_LINE]
    if name == KEY and is_placeholder(value):
        what = _("holds a placeholder") if value else _("is empty")
        file.no_key = _("{origin}: {key} {what}. Paste your key after the = sign.").format(
            origin=origin, key=KEY, what=what
        )
    elif value:  # So a blank line from the example file undoes nothing above it.
        file.settings[name], known[name] = Setting(value, origin), value
        if meant := near_miss(name, value):
            file.problems[meant] = _(
                "{origin}: the name is not one that the course reads. Write {meant}."
            ).format(origin=origin, meant=meant)
    return name


def near_miss(name: str, value: str) -> str | None:
    """The setting that this name is a near miss for."""
    if name in NAMES:
        return None
    unnamed = name in ("KEY", "API_KEY", "APIKEY", "TOKEN") or "DEEP" in name
    if KEY_LIKE.match(value) and unnamed:
        return KEY
    if name.startswith("DEEPSEEK_") and ADDRESS.fullmatch(name):
        return "DEEPSEEK_API_BASE"
    if not re.match("DE|CO|CU", name) and "SEEK" not in name:
        return None
    return next(iter(difflib.get_close_matches(name[:40], NAMES, 1, cutoff=0.84)), None)


def passed_over(start: Path, used: Path | None) -> Iterator[Path]:
    """Files with a model setting that was not read: misnamed, or behind a nearer `.env`."""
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
                tried = {KEY} if path.name == ".env.rtf" else set()
            if tried:
                yield path
