"""Which model the settings ask for, and why. The settings are read again each time."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from helpers.language import N_, _
from helpers.models import envfile
from helpers.models.clients import environment_lock
from helpers.models.envfile import KEY, NAMES, Setting
from helpers.models.errors import SettingsError
from helpers.models.variables import CREDENTIAL, DEEPSEEK, Variables, closest, is_unclaimed_address

NOT_LIVE = "recorded", "offline"  # Recorded replies with the stand-in, and the stand-in alone.
TRACING = "LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"
# What an editor, a keyboard or a slip makes of the name `.env`.
MISNAMED = ".env.txt", "env", "env.txt", "。env", ".env.example"
HTTP_ADDRESS = re.compile(
    r"(?ai)https?://([^/\[\]\s]+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[!-~]*)?"
)
HOW_TO_SET_A_KEY = N_(
    "Put the line DEEPSEEK_API_KEY=your-key in a file named .env, in the folder where you start "
    "the course. "
    "Keys come from https://platform.deepseek.com/api_keys"
)


def from_environment(name: str) -> Setting | None:
    with environment_lock:
        value = envfile.plain(os.getenv(name, "")).strip("\"'")  # cmd.exe keeps the quotes.
    setting = Setting(name, value, _("the environment (which outranks .env)"))
    return None if setting.is_blank else setting


class Settings:
    """The environment, and the `.env` that is nearest to a folder."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or Path.cwd()
        self.path = next(envfile.files(self.folder, ".env"), None)
        with environment_lock:
            self.environment = dict(os.environ)
            self.lines = envfile.read(self.path) if self.path else []
        self.file = {line.name: line for line in self.lines if not line.is_blank}

    def get(self, *names: str) -> Setting | None:
        """A setting by any of its names: from the environment first, then from the file."""
        for found in filter(None, [*map(from_environment, names), *map(self.file.get, names)]):
            if found.has_gap:
                raise found.error(
                    _(
                        "{origin}: {name} uses a ${{...}} variable that is empty or not set. "
                        "Set that variable, or write the value itself."
                    )
                )
            if found.value.startswith("sk-") and not CREDENTIAL.fullmatch(found.name):
                raise found.error(_("{origin}: {name} holds a key. Move it to {key}."), key=KEY)
            return found
        for line in self.file.values():
            if (meant := closest(line.name, NAMES)) in names:
                problem = _("{origin}: the name is not one that the course reads. Write {meant}.")
                raise line.error(problem, meant=meant)
        return None

    def address(self, provider: Variables) -> Setting | None:
        """The address that is set for a provider, or None if its own is to be used.

        A misnamed address is an error, or a gateway's key would go to the provider itself.
        """
        found = self.get(*provider.addresses)
        if found and provider.keys and not HTTP_ADDRESS.fullmatch(found.value):
            raise found.error(
                _(
                    "{origin}: the address must look like https://api.deepseek.com or "
                    "http://127.0.0.1:8080/v1."
                )
            )
        if found or not provider.keys:
            return found
        suspects = list(filter(provider.resembles_address, [*self.file, *self.environment]))
        suspects += [name for name in self.file if is_unclaimed_address(name, self.file)]
        if misnamed := self.get(*suspects):
            problem = _(
                "{origin}: the model does not read {name}, so its key would go to the "
                "provider's own address. Rename it to {meant}. If another program needs "
                "{name}, keep it, and also set {meant} to the model's address."
            )
            raise misnamed.error(problem, meant=provider.addresses[0])
        return None

    def key_for(self, provider: Variables) -> Setting | None:
        """The key to send. If an address is set, only a key in the same place was meant for it."""
        address = self.address(provider)
        if not (address and provider.keys):
            return self.get(*provider.keys)
        lookup = self.file.get if address.in_file else from_environment
        for key in map(lookup, provider.keys):
            if key and key.value:
                return key
        if address.in_file:
            problem = _(
                "{origin} sets {name}, but that file gives no {key}. A key from the environment "
                "is never sent to an address from .env. Add {key}=your-key to the file."
            )
        else:
            problem = _(
                "The environment sets {name}, but no {key}. A key from .env is never sent to an "
                "address from the environment. Unset {name} there, or set both in one place."
            )
        raise address.error(problem, key=provider.keys[0])

    def timeout(self) -> float:
        return self._number("COURSE_TIMEOUT", r"\d{1,5}(\.\d+)? ?s?", default=60)

    def max_requests(self) -> int:
        return int(self._number("COURSE_MAX_REQUESTS", r"\d{1,9}", default=50))

    def _number(self, name: str, pattern: str, default: int) -> float:
        given = self.get(name)
        if not given:
            return default
        if re.fullmatch(pattern, given.value) and (number := float(given.value.rstrip("s"))):
            return number
        raise given.error(_("{origin}: {name} must be a whole number above 0, such as 300."))

    def tracing_notice(self) -> str:
        """What to tell a learner who turned LangSmith on in `.env`. Empty if they did not."""
        is_applied = "true" in map(self.environment.get, TRACING)
        for line in self.file.values():
            if line.name in TRACING and line.value.lower() == "true" and not is_applied:
                return line.told(
                    _(
                        "{origin}: {name} is not applied, because the course reads only the "
                        "model's settings from .env. To send traces to LangSmith, set {name}=true "
                        "and LANGSMITH_API_KEY in your terminal, then start the course from there."
                    )
                )
        return ""

    def why_no_key(self) -> str:
        """What to tell a learner who tried to set a real model. Empty if they did not try."""
        for path in envfile.files(self.folder, ".env", *MISNAMED, "*.env", ".env.*"):
            if path != self.path and _chooses_a_model(path):
                problem = _(
                    "{path} holds model settings, but only the nearest file named exactly .env is "
                    "read. Move them there, or rename the file. Windows and macOS may be hiding "
                    "the end of its name."
                ).format(path=path)
                if path.name in MISNAMED:  # Any other file may be another program's.
                    raise SettingsError(problem)
                return problem
        if KEY in self.environment:
            return _("DEEPSEEK_API_KEY in the environment is empty or a placeholder. Set it again.")
        for line in self.lines:
            if line.name == KEY:
                return line.told(
                    _(
                        "{origin}: {name} is empty or holds a placeholder. Paste your key after "
                        "the = sign, or choose another model with COURSE_MODEL=provider:model."
                    )
                )
            if line.value.startswith("sk-"):
                return line.told(
                    _(
                        "{origin}: {name} holds a key, but no model is chosen. For DeepSeek, "
                        "rename it to DEEPSEEK_API_KEY. For another provider, add the line "
                        "COURSE_MODEL=provider:model."
                    )
                )
        return ""


def _chooses_a_model(path: Path) -> bool:
    try:
        lines = envfile.read(path)
    except SettingsError:
        return path.name in (".env.txt", ".env.rtf")  # Meant as `.env`, whatever they hold.
    return any(line.name in (KEY, "COURSE_MODEL") and not line.is_blank for line in lines)


@dataclass(frozen=True)
class Choice:
    model: str  # One of NOT_LIVE, "deepseek" or "provider:model".
    why: str
    settings: Settings | None = None
    # True if no live model will answer and the learner may not expect that, so it is announced.
    announced: bool = False
    failed_attempt: bool = False  # True if the learner tried to set a real model, and failed.


def choose(folder: Path | None = None) -> Choice:
    chosen_here = _("COURSE_MODEL chooses it, in {origin}.")
    forced = from_environment("COURSE_MODEL")
    if forced and forced.value.lower() in NOT_LIVE:  # Whatever .env holds, even if it is broken.
        return Choice(forced.value.lower(), forced.told(chosen_here))
    settings = Settings(folder)
    if named := settings.get("COURSE_MODEL"):
        provider, colon, model = named.value.partition(":")
        name = provider.strip().lower().replace("-", "_") + colon + model.strip()
        if not re.fullmatch(r"recorded|offline|deepseek|\w+:[^\s/]\S*", name):
            raise named.error(
                _(
                    "{origin}: COURSE_MODEL must be recorded, offline, deepseek, or "
                    "provider:model, such as ollama:qwen3."
                )
            )
        has_key = bool(from_environment(KEY) or KEY in settings.file)
        return Choice(name, named.told(chosen_here), settings, name in NOT_LIVE and has_key)
    if settings.get(KEY) and (key := settings.key_for(DEEPSEEK)):
        return Choice("deepseek", key.told(_("{name} is set in {origin}.")), settings)
    if tried := settings.why_no_key():
        return Choice("recorded", tried, settings, announced=True, failed_attempt=True)
    if settings.path:
        why = _(
            "No key is set: {path} chooses no model. A real model needs DEEPSEEK_API_KEY=your-key "
            "or COURSE_MODEL=provider:model, on a line that does not begin with #."
        ).format(path=settings.path)
        return Choice("recorded", why, settings, announced=True)
    return Choice("recorded", _("No key is set."), settings)
