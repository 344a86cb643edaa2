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
from helpers.models import ollama
from helpers.models.envfile import KEY
from helpers.models.envtext import plain
from helpers.models.errors import SettingsError
from helpers.models.failures import Service
from helpers.models.guard import RETRIES, Guarded, stop_retrying_at_the_deadline
from helpers.models.settings import Settings, environment, from_environment
from helpers.modelsaw import upstream


class Forwarding(BaseChatModel):
    """Passes everything on to a finished model, since `init_chat_model` takes no subclass."""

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
    """Another provider's model, behind the same guards as DeepSeek's."""


def build(name: str, settings: Settings) -> BaseChatModel:
    provider, _colon, model_name = name.partition(":")
    from_file = {name: setting.value for name, setting in settings.file.settings.items()}
    variables = from_file | dict(os.environ)
    keys = {n: v for n, v in variables.items() if v and n.endswith(("_KEY", "_TOKEN"))}
    others = tuple(SecretStr(key) for key in keys.values() if len(key) >= 8)
    service = Service(provider, None, _("its key"), others, settings.timeout())
    model = problem = None
    try:
        with environment(add=from_file, hide="DEEPSEEK_"):
            model = init_chat_model(model_name, model_provider=provider)
            limits: dict[str, Any] = {"max_retries": RETRIES}
            if upstream.http_client(model):  # Or else its timeout would start a late retry.
                limits["timeout"] = service.seconds
            takes = {n for key, f in type(model).model_fields.items() for n in (key, f.alias)}
            options = {n: value for n, value in limits.items() if n in takes}
            options |= ollama.options() if provider == "ollama" else {}
            model = init_chat_model(model_name, model_provider=provider, **options)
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
        raise SettingsError(problem)  # Out here, so that an error holding a key is not chained.

    address = upstream.address(model)
    if f".{urlsplit(address or '').hostname}".endswith(".deepseek.com"):
        raise SettingsError(
            _(
                "COURSE_MODEL would send the {provider} key to DeepSeek's address. "
                "For DeepSeek, remove COURSE_MODEL and set {key}."
            ).format(provider=provider, key=KEY)
        )
    # The variables to name are those whose values the model took. Each provider has its own.
    own = tuple(v for _name, v in model if isinstance(v, SecretStr) and v.get_secret_value())
    read = [n for n, value in keys.items() if SecretStr(value) in own and n != KEY]
    for variable in read:
        if re.search(r"[^!-~]", plain(keys[variable])):
            raise SettingsError(
                _("{variable} holds a space or an odd character. Paste the key again.").format(
                    variable=variable
                )
            )
    origin = " or ".join(n + settings.outranked(n, from_environment(n)) for n in read) or _(
        "its key"
    )
    stop_retrying_at_the_deadline(model)
    return GuardedModel(
        wrapped=model,
        profile=model.profile,
        disable_streaming=type(model)._stream is BaseChatModel._stream,
        service=replace(service, address=address, key_origin=origin, keys=(*others, *own)),
    )
