"""Any other model, named `provider:model` as `init_chat_model` takes it."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from pydantic import SecretStr

from helpers.language import _
from helpers.models import clients, ollama
from helpers.models.attempts import follow_attempts
from helpers.models.envfile import KEY, Setting
from helpers.models.envtext import plain
from helpers.models.errors import SettingsError
from helpers.models.failures import Service, header_secrets
from helpers.models.guard import RETRIES, Guarded
from helpers.models.settings import TRACING, Settings, check_address
from helpers.models.variables import CREDENTIAL, variables_of


class Forwarding(BaseChatModel):
    """Forwards every call to `wrapped`.

    `init_chat_model` chooses the model's class itself, so `Guarded` cannot be mixed into that
    class. It is mixed into this one instead.
    """

    wrapped: BaseChatModel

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

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        bound: Any = self.wrapped.bind_tools(tools, **kwargs)
        return self.bind(**bound.kwargs)

    def _generate(self, *args: Any, **kwargs: Any) -> Any:
        return self.wrapped._generate(*args, **kwargs)

    async def _agenerate(self, *args: Any, **kwargs: Any) -> Any:
        return await self.wrapped._agenerate(*args, **kwargs)

    def _stream(self, *args: Any, **kwargs: Any) -> Any:
        return self.wrapped._stream(*args, **kwargs)

    def _astream(self, *args: Any, **kwargs: Any) -> Any:
        return self.wrapped._astream(*args, **kwargs)


class GuardedModel(Guarded, Forwarding):
    """Another provider's model, with the same budget, deadline and errors as DeepSeek's."""


def _langsmith_gateway(settings: Settings) -> Setting | None:
    """Where LangChain sends the requests and the key if no other address is set."""
    gateway = settings.get("LANGSMITH_GATEWAY")
    return gateway if gateway and gateway.value.lower() not in ("false", "0", "no") else None


def _variables_to_show(provider: str, settings: Settings) -> dict[str, str]:
    """The variables that the provider's client may read: the environment's, then the file's.

    If an address is set, credentials come only from the place that set it.
    """
    names = variables_of(provider, settings.file)
    in_file = {name: setting.value for name, setting in settings.file.settings.items()}
    in_environment = {name: value for name, value in os.environ.items() if value.strip()}
    address = settings.address(names)
    if address and names.keys:
        check_address(address)
        settings.key_for(address, names)  # Raises if there is none.
    if address := address or _langsmith_gateway(settings):
        other_place = in_environment if address.in_file else in_file
        for name in list(other_place):
            if CREDENTIAL.fullmatch(name) or name in names.addresses:
                del other_place[name]
    shown = in_file | in_environment
    return {
        name: value
        for name, value in shown.items()
        if not name.startswith("DEEPSEEK_") and (name not in TRACING or name in in_environment)
    }


def _custom_headers(variables: Mapping[str, str]) -> list[str]:
    """The values in a variable such as OPENAI_CUSTOM_HEADERS, which has `Name: value` lines."""
    texts = [text for name, text in variables.items() if name.endswith("_HEADERS")]
    return [line.partition(":")[2] for text in texts for line in text.splitlines()]


def _connect(provider: str, model_name: str, seconds: float) -> BaseChatModel:
    """The provider's own model. It is built twice: the first shows which options it accepts."""
    model = init_chat_model(model_name, model_provider=provider)
    limits: dict[str, Any] = {"max_retries": RETRIES}
    if clients.http_client(model):
        # Only with this client can `follow_attempts` stop a retry after the deadline. Without it, a
        # timeout would only cause more retries.
        limits["timeout"] = seconds
    takes = {n for key, f in type(model).model_fields.items() for n in (key, f.alias)}
    options = {n: value for n, value in limits.items() if n in takes}
    options |= ollama.options() if provider == "ollama" else {}
    model = init_chat_model(model_name, model_provider=provider, **options)
    clients.build_clients(model)
    return model


def build(name: str, settings: Settings) -> BaseChatModel:
    provider, _colon, model_name = name.partition(":")
    provider = provider.replace("-", "_")  # As `init_chat_model` does.
    variables = _variables_to_show(provider, settings)
    keys = {n: v for n, v in variables.items() if n.endswith(("_KEY", "_TOKEN"))}
    long_keys = [SecretStr(key) for key in keys.values() if len(key) >= 8]
    others = (*long_keys, *header_secrets(_custom_headers(variables)))
    service = Service(
        provider, None, _("its key"), others, settings.timeout(), settings.max_requests()
    )
    hidden = {name: None for name in os.environ if name not in variables}
    added = {name: value for name, value in variables.items() if value != os.getenv(name)}
    model = problem = None
    try:
        with clients.environment(hidden | added):
            model = _connect(provider, model_name, service.seconds)
    except ImportError as error:
        named = re.search(r"pip install (?:-U )?([\w.-]+)", str(error))
        package = named[1] if named else f"langchain-{provider.replace('_', '-')}"
        problem = _(
            "COURSE_MODEL needs the package {package}. "
            'Install it with\n    {name}"{executable}" -m pip install {package}'
        ).format(package=package, name="& " * (os.name == "nt"), executable=sys.executable)
    except Exception as error:
        problem = _(
            "COURSE_MODEL names the provider {service}, which could not be set up. "
            "Check its spelling, and its variables in .env: {service2}"
        ).format(service=service.scrub(provider), service2=service.scrub(str(error))[:400])
    if problem or model is None:
        # Raised outside `except`, so that the original error, which may hold a key, is dropped.
        raise SettingsError(problem)

    address = clients.address(model)
    if f".{urlsplit(address or '').hostname}".endswith(".deepseek.com"):
        raise SettingsError(
            _(
                "COURSE_MODEL would send the {provider} key to DeepSeek's address. "
                "For DeepSeek, remove COURSE_MODEL and set {key}."
            ).format(provider=provider, key=KEY)
        )
    # Each provider has its own variable names, so find the ones it read by matching their values to
    # the model's keys.
    own = tuple(v for _name, v in model if isinstance(v, SecretStr) and v.get_secret_value())
    read = [n for n, value in keys.items() if SecretStr(value) in own]
    for variable in read:
        if re.search(r"[^!-~]", plain(keys[variable])):
            raise SettingsError(
                _("{variable} holds a space or a non-ASCII character. Paste the key again.").format(
                    variable=variable
                )
            )
    origin = " or ".join(n + settings.overridden(n, keys[n]) for n in read) or _("its key")
    follow_attempts(model)
    guarded = GuardedModel(
        wrapped=model,
        profile=model.profile,
        disable_streaming=type(model)._stream is BaseChatModel._stream,
        service=replace(service, address=address, key_origin=origin, secrets=(*others, *own)),
    )
    if provider == "ollama" and guarded.num_ctx is None:
        client = clients.http_client(model)
        (window,) = guarded.send(lambda: [ollama.window_to_ask_for(client, model_name)])
        guarded.wrapped = model.model_copy(update={"num_ctx": window})
    return guarded
