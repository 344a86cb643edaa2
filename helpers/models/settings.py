"""Which model the settings ask for, and why. The settings are read again each time."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from helpers.language import N_, _
from helpers.models.envfile import (
    DEEPSEEK_NAMES,
    KEY,
    KEY_LIKE,
    OTHER_FILE_NAMES,
    EnvFile,
    Setting,
    is_placeholder,
    nearest,
    passed_over,
)
from helpers.models.envtext import plain
from helpers.models.errors import SettingsError
from helpers.models.variables import (
    DEEPSEEK,
    PROVIDERS,
    UNOWNED_ADDRESS,
    Variables,
    unclaimed_addresses,
)

MAX_REQUESTS = 50
NOT_LIVE = ("recorded", "offline")  # Recorded replies with the stand-in, and the stand-in alone.
TRACING = ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2")
HOW_TO_SET_A_KEY = N_(
    "Put the line DEEPSEEK_API_KEY=your-key in a file named .env, in the folder where you start "
    "the course. "
    "Keys come from https://platform.deepseek.com/api_keys"
)


def from_environment(name: str) -> Setting | None:
    value = plain(os.environ.get(name, "")).strip("\"'")  # cmd.exe keeps the quotes.
    if not value or (name == KEY and is_placeholder(value)):
        return None
    return Setting(name, value, _("the environment"))


@dataclass(frozen=True)
class Settings:
    folder: Path
    file: EnvFile = field(repr=False)

    @classmethod
    def read(cls, folder: Path | None = None) -> "Settings":
        folder = folder or Path.cwd()
        return cls(folder, nearest(folder))

    def get(self, *names: str) -> Setting | None:
        """A setting by any of its names: from the environment first, then from the file."""
        for lookup in from_environment, self.file.settings.get:
            for name in names:
                if found := lookup(name):
                    if name != KEY and KEY_LIKE.match(found.value):
                        raise SettingsError(
                            _("{origin}: {name} holds a key. Move it to {key}.").format(
                                origin=found.origin, name=name, key=KEY
                            )
                        )
                    return found
        for name in names:
            if name in self.file.problems:
                raise SettingsError(self.file.problems[name])
        return None

    def address(self, variables: Variables) -> Setting | None:
        """The address that is set for a provider, or None if its own is to be used."""
        found = self.get(*variables.addresses)
        if not found and variables.keys:
            self._refuse_misnamed_address(variables)
        return found

    def _refuse_misnamed_address(self, variables: Variables) -> None:
        """Raise on a misspelt address, or a gateway's key would go to the provider itself."""
        unclaimed = unclaimed_addresses(self.file)
        values = dict.fromkeys(self.file.problems, "")
        values |= {name: setting.value for name, setting in self.file.settings.items()}
        in_file = [
            name
            for name, value in values.items()
            if variables.resembles_address(name, value)
            or UNOWNED_ADDRESS.fullmatch(name)
            or name in unclaimed
        ]
        in_environment = [
            name for name, value in os.environ.items() if variables.resembles_address(name, value)
        ]
        if misnamed := self.get(*in_file, *in_environment):
            raise SettingsError(
                _(
                    "{origin}: the model does not read {name}, so its key would go to the "
                    "provider's own address. Rename it to {meant}. If another program needs "
                    "{name}, keep it, and also set {meant} to the model's address."
                ).format(origin=misnamed.origin, name=misnamed.name, meant=variables.addresses[0])
            )

    def key_for(self, address: Setting, variables: Variables) -> Setting:
        """The key that is set in the same place as an address. No other key was meant for it."""
        lookup = self.file.settings.get if address.in_file else from_environment
        for name in variables.keys:
            if key := lookup(name):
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
        raise SettingsError(
            problem.format(origin=address.origin, name=address.name, key=variables.keys[0])
        )

    def overridden(self, name: str, used: str) -> str:
        """Words to add to a message if the environment overrides this name's value in `.env`."""
        other = self.file.settings.get(name)
        differs = other and other.value != used
        return (
            _(" (which overrides the one in {origin})").format(origin=other.origin)
            if other and differs
            else ""
        )

    def timeout(self) -> float:
        given = self.get("COURSE_TIMEOUT")
        if not given:
            return 60
        number = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?s?", given.value)
        if not number or not float(number[1]):
            raise SettingsError(
                _(
                    "{origin}: COURSE_TIMEOUT must be a number of seconds above 0, such as 300."
                ).format(origin=given.origin)
            )
        return float(number[1])

    def max_requests(self) -> int:
        given = self.get("COURSE_MAX_REQUESTS")
        if not given:
            return MAX_REQUESTS
        if not re.fullmatch(r"[1-9][0-9]{0,8}", given.value):
            raise SettingsError(
                _(
                    "{origin}: COURSE_MAX_REQUESTS must be a whole number above 0, such as 200."
                ).format(origin=given.origin)
            )
        return int(given.value)

    def tracing_notice(self) -> str:
        """What to tell a learner who turned LangSmith on in `.env`. Empty if they did not."""
        if any(os.environ.get(name) == "true" for name in TRACING):
            return ""
        for name in TRACING:
            setting = self.file.settings.get(name)
            if setting and setting.value.lower() == "true":
                return _(
                    "{origin}: {name} is not applied, because the course reads only the model's "
                    "settings from .env. To send traces to LangSmith, set {name}=true and "
                    "LANGSMITH_API_KEY in your terminal, then start the course from there."
                ).format(origin=setting.origin, name=name)
        return ""

    def why_no_key(self) -> str:
        """What to tell a learner who tried to set a key. Empty if they did not try."""
        for path in passed_over(self.folder, self.file.path):
            misnamed = _(
                "{path} holds model settings, but only a file named exactly .env is read."
            ).format(path=path)
            if path.name in OTHER_FILE_NAMES:
                raise SettingsError(
                    _(
                        "{misnamed} Rename it. Windows and macOS may be hiding the end of its name."
                    ).format(misnamed=misnamed)
                )
            if path.name != ".env":  # It may be another program's, so it is not an error.
                return _("{misnamed} To use it, rename it.").format(misnamed=misnamed)
            return _("{path} has no key, and is read in place of {path2}. Merge the two.").format(
                path=self.file.path, path2=path
            )
        if KEY in os.environ:
            return _(
                "{key} in the environment is empty or a placeholder. Set it to your key."
            ).format(key=KEY)
        if unused := self._provider_with_no_model():
            return unused
        for name, setting in self.file.settings.items():
            if not self.file.no_key and (name in DEEPSEEK_NAMES or KEY_LIKE.match(setting.value)):
                return _(
                    "{origin} is about a real model, but none is chosen. "
                    "Set {key}, or COURSE_MODEL=provider:model."
                ).format(origin=setting.origin, key=KEY)
        return self.file.no_key

    def _provider_with_no_model(self) -> str:
        """What to say if the file sets up another provider, but has no COURSE_MODEL to use it."""
        for provider, variables in PROVIDERS.items():
            # If the file has a failed attempt at a DeepSeek key, another provider's key with no
            # address may belong to some other program.
            names = variables.addresses + (() if self.file.no_key else variables.keys[:1])
            found = [self.file.settings[name] for name in names if name in self.file.settings]
            if found and variables is not DEEPSEEK and not self.get("COURSE_MODEL"):
                return _(
                    "{origin} sets {name}, but no model is chosen. Add the line "
                    "COURSE_MODEL={provider}:the-models-name, or set {key} to use DeepSeek."
                ).format(origin=found[0].origin, name=found[0].name, provider=provider, key=KEY)
        return ""


@dataclass(frozen=True)
class Choice:
    model: str  # One of NOT_LIVE, "deepseek" or "provider:model".
    why: str
    settings: Settings | None = None
    # True if no live model will answer and the learner may not expect that, so it is announced.
    announced: bool = False
    failed_attempt: bool = False  # True if the learner tried to set a real model, and failed.

    @property
    def is_live(self) -> bool:
        return self.model not in NOT_LIVE


def choose(folder: Path | None = None) -> Choice:
    forced = from_environment("COURSE_MODEL")
    if forced and forced.value.lower() in NOT_LIVE:  # Whatever .env holds, even if it is broken.
        name = forced.value.lower()
        return Choice(name, _("COURSE_MODEL={name} is set in the environment.").format(name=name))
    settings = Settings.read(folder)
    if named := settings.get("COURSE_MODEL"):
        provider, colon, model = named.value.partition(":")
        name = provider.strip().lower() + colon + model.strip()
        if name not in (*NOT_LIVE, "deepseek") and not re.fullmatch(r"[\w-]+:[^\s/]\S*", name):
            raise SettingsError(
                _(
                    "{origin}: COURSE_MODEL must be recorded, offline, deepseek, or "
                    "provider:model, such as ollama:qwen3."
                ).format(origin=named.origin)
            )
        has_key = bool(from_environment(KEY) or KEY in settings.file.settings)
        why = _("COURSE_MODEL chooses it, in {origin}.").format(origin=named.origin)
        return Choice(name, why, settings, announced=name in NOT_LIVE and has_key)
    if key := settings.get(KEY):
        if address := settings.address(DEEPSEEK):
            key = settings.key_for(address, DEEPSEEK)
        why = _("{key} is set in {origin}{settings}.").format(
            key=KEY, origin=key.origin, settings=settings.overridden(KEY, key.value)
        )
        return Choice("deepseek", why, settings)
    if tried := settings.why_no_key():
        return Choice("recorded", tried, settings, announced=True, failed_attempt=True)
    if path := settings.file.path:
        why = _(
            "No key is set: {path} gave no model setting. A real model needs DEEPSEEK_API_KEY or "
            "COURSE_MODEL. If the file has one of those, save it as UTF-8."
        ).format(path=path)
        return Choice("recorded", why, settings, announced=True)
    return Choice("recorded", _("No key is set."), settings)


def check_key(key: Setting, needs_prefix: bool) -> None:
    """Refuse a value that cannot be a key. The HTTP client's own error would quote it."""
    odd = re.search(r"[^A-Za-z0-9._~+/-]", key.value.rstrip("="))
    if odd:
        what = _("a space") if odd[0].isspace() else _("the character {odd!a}").format(odd=odd[0])
        advice = _("Paste the key again, with nothing before or after it.")
        if odd[0] == "*":
            advice = _("That is the masked form from the web page. Create a new key and copy it.")
        raise SettingsError(
            _("{origin}: {key} holds {what}. {advice}").format(
                origin=key.origin, key=KEY, what=what, advice=advice
            )
        )
    if needs_prefix and not (key.value.startswith("sk-") and "..." not in key.value):
        raise SettingsError(
            _(
                "{origin}: {key} is not a whole DeepSeek key, which begins with sk-. "
                "Paste it again."
            ).format(origin=key.origin, key=KEY)
        )


def check_address(address: Setting) -> str:
    try:
        parts = urlsplit(address.value)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not re.fullmatch(r"[!-~]+", address.value):
        raise SettingsError(
            _(
                "{origin}: the address must look like https://api.deepseek.com or http://127.0.0.1:8080/v1."
            ).format(origin=address.origin)
        )
    return address.value.rstrip("/").removesuffix("/chat/completions")
