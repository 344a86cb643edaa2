"""Any other model, named `provider:model` as `init_chat_model` takes it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from helpers.language import _
from helpers.models import clients, ollama
from helpers.models.errors import SettingsError
from helpers.models.failures import Service, masked
from helpers.models.guard import RETRIES, Guarded
from helpers.models.settings import TRACING, Settings
from helpers.models.variables import CREDENTIAL, PROVIDERS, Variables, variables_of


class GuardedModel(Guarded):
    """Another provider's model, with the same budget, deadline and errors as DeepSeek's.

    `init_chat_model` chooses the model's class itself, so `Guarded` cannot be mixed into it.
    """

    wrapped: BaseChatModel

    @property
    def unguarded(self) -> BaseChatModel:
        return self.wrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "wrapped":
            return super().__getattr__(name)  # type: ignore[misc]
        return getattr(self.wrapped, name)

    @property
    def _llm_type(self) -> str:
        return self.wrapped._llm_type

    @property
    def _identifying_params(self) -> Mapping[str, Any]:
        return self.wrapped._identifying_params

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Any:
        bound: Any = self.wrapped.bind_tools(tools, **kwargs)
        return self.bind(**bound.kwargs)


def build(provider: str, name: str, settings: Settings) -> BaseChatModel:
    names = variables_of(provider, settings.file)
    key, variables = settings.key_for(names), _variables_to_show(names, settings)
    model = _connect(provider, name, variables, settings.timeout())
    own_keys = [value for _field, value in model if isinstance(value, SecretStr)]
    service = Service(
        name=provider,
        address=str(clients.find(model, clients.ADDRESS) or ""),
        key_origin=key.told(_("{name} in {origin}")) if key else _("its key"),
        secrets=own_keys + _secrets_in(variables),
        seconds=settings.timeout(),
        max_requests=settings.max_requests(),
    )
    if service.host.endswith(".deepseek.com"):
        raise SettingsError(
            _(
                "COURSE_MODEL would send another provider's key to DeepSeek's address. "
                "For DeepSeek, remove COURSE_MODEL and set DEEPSEEK_API_KEY."
            )
        )
    guarded = GuardedModel(
        wrapped=model,
        profile=model.profile,
        disable_streaming=type(model)._stream is BaseChatModel._stream,
        service=service,
    )
    if provider == "ollama" and model.num_ctx is None:
        attempts = clients.Attempts(service.seconds)
        model.num_ctx = guarded.wait(attempts, ollama.window_to_ask_for, model._client, name)
    return guarded


def _variables_to_show(names: Variables, settings: Settings) -> dict[str, str]:
    """The variables that the provider's client may read: the environment's, then the file's.

    If an address is set, credentials come only from the place that set it.
    """
    in_file = {
        name: line.value
        for name, line in settings.file.items()
        if line.value and name not in TRACING
    }
    in_environment = {name: value for name, value in settings.environment.items() if value.strip()}
    address = settings.address(names)
    # If no other address is set, LangChain sends the requests and the key to this one.
    gateway = settings.get("LANGSMITH_GATEWAY")
    if gateway and gateway.value.lower() not in ("false", "0", "no"):
        address = address or gateway
    if address:
        other_place = in_environment if address.in_file else in_file
        for name in list(other_place):
            if CREDENTIAL.fullmatch(name) or name in names.addresses:
                del other_place[name]
    shown = in_file | in_environment
    return {name: value for name, value in shown.items() if not name.startswith("DEEPSEEK_")}


def _secrets_in(variables: dict[str, str]) -> list[SecretStr]:
    secrets = []
    for name, value in variables.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value) >= 8:
            secrets.append(value)
        elif name.endswith("_HEADERS"):  # It has a `Name: value` line for each header.
            secrets += re.findall(": *(.*)", value)
    return list(map(SecretStr, secrets))


def _options(provider: str, seconds: float) -> dict[str, Any]:
    """What to pass to a provider's model. One that the course does not know keeps its defaults."""
    if provider == "ollama":
        return ollama.options()
    return {"max_retries": RETRIES, "timeout": seconds} if provider in PROVIDERS else {}


def _connect(provider: str, name: str, variables: dict[str, str], seconds: float) -> Any:
    """The provider's own model, built while the environment holds only these variables."""
    try:
        with clients.environment(variables):
            model = init_chat_model(name, model_provider=provider, **_options(provider, seconds))
            clients.follow_attempts(model)
            return model
    except ImportError as error:
        named = re.search(r"pip install (?:-U )?([\w.-]+)", str(error))
        package = named[1] if named else f"langchain-{provider}"
        python = f'"{sys.executable}"'
        if os.name == "nt":  # PowerShell runs a quoted path only after this sign.
            python = f"& {python}"
        problem = _(
            "COURSE_MODEL needs the package {package}. "
            "Install it with\n    {python} -m pip install {package}"
        ).format(package=package, python=python)
    except Exception as error:
        problem = _(
            "COURSE_MODEL names the provider {provider}, which could not be set up. "
            "Check its spelling, and its variables in .env: {said}"
        ).format(provider=provider, said=masked(str(error), _secrets_in(variables)))
    # Raised outside `except`, so that the original error, which may hold a key, is dropped.
    raise SettingsError(problem)
