"""Which variables tell a provider's client where to send its requests, and with which key."""

import re
from dataclasses import dataclass

from helpers.models.envfile import ADDRESS, KEY, EnvFile, closest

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

    def resembles_address(self, name: str, value: str) -> bool:
        """Whether a name is a wrong spelling of this provider's address, as OPENAI_BASEURL is."""
        if name in self.addresses:
            return False
        if name.startswith(self.prefix) and ADDRESS.fullmatch(name):
            return True
        return "://" in value and closest(name, self.addresses) is not None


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


def variables_of(provider: str, file: EnvFile) -> Variables:
    """For a provider that is not listed, any address in the file might be the one that it reads."""
    if provider in PROVIDERS:
        return PROVIDERS[provider]
    prefix = provider.upper()
    in_file = filter(ADDRESS.fullmatch, [*file.settings, *file.problems])
    return Variables(prefix, (f"{prefix}_API_BASE", f"{prefix}_BASE_URL", *in_file))


def unclaimed_addresses(file: EnvFile) -> set[str]:
    """The names of the other providers' addresses, where the file gives that provider no key."""
    keyless = [v for v in PROVIDERS.values() if v.keys and file.settings.keys().isdisjoint(v.keys)]
    return {name for variables in keyless for name in variables.addresses}
