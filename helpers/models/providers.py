"""Any other model, named `provider:model` as `init_chat_model` takes it."""

import os
import re
import sys
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from helpers.models.envfile import KEY
from helpers.models.errors import SettingsError
from helpers.models.failures import Service
from helpers.models.guard import Guarded
from helpers.models.settings import Settings, environment

# Where the providers' classes keep the address that they will call.
ADDRESS_PATHS = (
    "root_client.base_url",
    "anthropic_api_url",
    "_client._client.base_url",
    "base_url",
)


def build(name: str, settings: Settings) -> BaseChatModel:
    provider, _, model_name = name.partition(":")
    from_file = {name: setting.value for name, setting in settings.file.settings.items()}
    variables = from_file | dict(os.environ)
    keys = {n: v for n, v in variables.items() if v and n.endswith(("_KEY", "_TOKEN"))}
    own_key = f"{provider.upper()}_API_KEY"
    service = Service(
        provider, None, own_key, tuple(map(SecretStr, keys.values())), settings.timeout()
    )
    if re.search(r"[^!-~]", keys.get(own_key, "")):
        raise SettingsError(f"{own_key} holds a space or an odd character. Paste the key again.")
    model = problem = None
    try:
        with environment(add=from_file, hide="DEEPSEEK_"):
            model = init_chat_model(model_name, model_provider=provider)
            limits = {"max_retries": 0, "timeout": service.seconds}
            takes = {n for key, f in type(model).model_fields.items() for n in (key, f.alias)}
            options: dict[str, Any] = {n: value for n, value in limits.items() if n in takes}
            model = init_chat_model(model_name, model_provider=provider, **options)
    except ImportError as error:
        named = re.search(r"pip install (?:-U )?([\w.-]+)", str(error))
        package = named[1] if named else f"langchain-{provider.replace('_', '-')}"
        problem = (
            f"COURSE_MODEL needs the package {package}. Install it with\n"
            f'    {"& " * (os.name == "nt")}"{sys.executable}" -m pip install {package}'
        )
    except Exception as error:
        problem = (
            f"COURSE_MODEL names the provider {service.scrub(provider)}, which could not be set "
            f"up. Check its spelling, and its variables in .env: {service.scrub(str(error))[:400]}"
        )
    if problem or model is None:
        raise SettingsError(problem)  # Out here, so that an error holding a key is not chained.

    address = _address(model)
    if f".{urlsplit(address or '').hostname}".endswith(".deepseek.com"):
        raise SettingsError(
            f"COURSE_MODEL would send the {provider} key to DeepSeek's address. "
            f"For DeepSeek, remove COURSE_MODEL and set {KEY}."
        )
    if type(model)._stream is BaseChatModel._stream:
        model.disable_streaming = True
    # init_chat_model takes no subclass, so the finished model is moved into one.
    object.__setattr__(model, "__class__", _guarded(type(model)))
    vars(model)["service"] = replace(service, address=address)
    return model


@cache
def _guarded(provider: type) -> type:
    return type(provider.__name__, (Guarded, provider), {"__module__": provider.__module__})


def _address(model: BaseChatModel) -> str | None:
    for path in ADDRESS_PATHS:
        found: Any = model
        for step in path.split("."):
            found = getattr(found, step, None)
        if found:
            return str(found)
    return None
