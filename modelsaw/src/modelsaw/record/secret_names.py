"""Which names mean a secret. They follow the lists that Django and Sentry keep out of reports."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

# These words mean a secret wherever they appear in a name, as in `password_hash`.
ANYWHERE = re.compile(
    r"_(passwords?|passwd|pwd|passphrase|passcode|secrets?|credentials?|authorization|cookies?"
    r"|token|jwt|bearer|[cx]srf|sessionid|(api|private|access)_?key|[a-z]+(token|password|secret))_"
)
# These mean a secret only at the end of a name, so `auth_provider` and `key_account` are not
# secrets.
AT_THE_END = re.compile(r"_(keys?|auth|pass|creds|signature|tokens)_$")
NOT_A_CREDENTIAL = re.compile(r"_(public|sort|cache|primary|foreign|partition)_keys?_$")
PASSWORD_IN_URL = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
SETTING_IN_TEXT = re.compile(r"(?:^|[?&; ])([A-Za-z_-]{3,40})=([^\s&;]+)")


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    """Split a name into lower-case words: `clientSecret2` becomes `_client_secret_`."""
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub("[^a-z]+", "_", f"_{spaced.lower()}_")


@lru_cache(maxsize=1024)
def sounds_secret(name: str) -> bool:
    """Whether a name suggests a secret. `api_token` does, and `author` and `secretary` do not."""
    words = _words(name)
    if NOT_A_CREDENTIAL.search(words):
        return False
    return bool(ANYWHERE.search(words) or AT_THE_END.search(words))


def is_clearly_secret(name: str) -> bool:
    """Whether a name can hardly mean anything else. `api_key` is such a name, and `key` is not."""
    return bool(ANYWHERE.search(_words(name)))


def is_secret_by_name(name: str, value: Any) -> bool:
    if value is None or type(value) is bool or not sounds_secret(name):
        return False
    if type(value) in (int, float):  # `max_tokens` and `token_limit` are counts.
        last_word = _words(name).split("_")[-2]
        return sounds_secret(last_word) and last_word not in ("tokens", "keys")
    return True


def secrets_within(text: str) -> list[str]:
    """Secrets inside a URL or a connection string: its password, and settings like `token=...`."""
    found = PASSWORD_IN_URL.findall(text) if "://" in text else []
    if "=" in text:
        for name, value in SETTING_IN_TEXT.findall(text):
            if sounds_secret(name) and "{" not in value:  # "{token}" is only a placeholder.
                found.append(value)
    return [*found, *map(unquote, found)]
