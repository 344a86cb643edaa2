"""Which variables tell a provider's client where to send its requests, and with which key."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from helpers.models.envfile import ADDRESS, KEY

# What a client may send to say who you are.
CREDENTIAL = re.compile(r".*_(KEY|TOKEN|SECRET|PASSWORD|HEADERS|ORG_ID|ORGANIZATION|PROJECT_ID)")
# An address whose name does not say which program it is for.
UNOWNED_ADDRESS = re.compile(
    r"((LLM|MODEL|COURSE|GATEWAY)_)?(API_?)?(BASE|URL|BASE_?URL|BASE_?URI|ENDPOINT)"
)


@dataclass(frozen=True)
class Variables:
    """The names that a provider's client reads. A message suggests the first of each kind."""

    prefix: str
    addresses: tuple[str, ...]
    keys: tuple[str, ...] = ()  # Empty if it needs no key, or if we do not know the names.

    def resembles_address(self, name: str) -> bool:
        """Whether a name could be meant for this provider's address, as OPENAI_BASEURL is."""
        if name.startswith(self.prefix) and ADDRESS.fullmatch(name):
            return True
        return closest(name, self.addresses + self.keys) in self.addresses


DEEPSEEK = Variables("DEEPSEEK", ("DEEPSEEK_API_BASE", "DEEPSEEK_BASE_URL"), (KEY,))
PROVIDERS = {
    "deepseek": DEEPSEEK,
    "openai": Variables("OPENAI", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",)),
    "azure_openai": Variables(
        "AZURE_OPENAI",
        ("AZURE_OPENAI_ENDPOINT",),
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "OPENAI_API_KEY"),
    ),
    "anthropic": Variables(
        "ANTHROPIC",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ),
    "google_genai": Variables(
        "GEMINI", ("GOOGLE_GEMINI_BASE_URL",), ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    ),
    "ollama": Variables("OLLAMA", ("OLLAMA_HOST",)),
}


def variables_of(provider: str, in_file: Iterable[str]) -> Variables:
    """For a provider that is not listed, any address in the file might be the one that it reads."""
    prefix = provider.upper()
    addresses = f"{prefix}_API_BASE", f"{prefix}_BASE_URL", *filter(ADDRESS.fullmatch, in_file)
    return PROVIDERS.get(provider) or Variables(prefix, addresses)


def is_unclaimed_address(name: str, in_file: Iterable[str]) -> bool:
    """Whether it is an address that names no program, or a provider with no key in the file."""
    for variables in PROVIDERS.values():
        if name in variables.addresses and variables.keys:
            return set(variables.keys).isdisjoint(in_file)
    return bool(UNOWNED_ADDRESS.fullmatch(name))


def closest(name: str, names: Iterable[str]) -> str | None:
    """The one of these names that this one is, or is a misspelling of."""
    matches = difflib.get_close_matches(name, names, n=1, cutoff=0.84)
    return matches[0] if matches else None
