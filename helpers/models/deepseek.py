"""`ChatDeepSeek`, with the few changes that it needs in order to run agents."""

import json
import os
import re
import warnings
from typing import Any, Self
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage
from langchain_deepseek import ChatDeepSeek
from pydantic import SecretStr, model_validator

from helpers.language import _
from helpers.models.attempts import follow_attempts
from helpers.models.clients import environment
from helpers.models.envfile import KEY, Setting
from helpers.models.envtext import plain
from helpers.models.errors import RetiredModel, SettingsError
from helpers.models.failures import Service, header_secrets
from helpers.models.guard import RETRIES, Guarded
from helpers.models.settings import HOW_TO_SET_A_KEY, Settings, check_address, check_key
from helpers.models.variables import DEEPSEEK

ADDRESS = "https://api.deepseek.com/v1"
MODEL = "deepseek-flash"
RETIRED = dict.fromkeys(["deepseek-chat", "deepseek-reasoner", "deepseek-v4-flash"], MODEL)


class DeepSeek(Guarded, ChatDeepSeek):
    @model_validator(mode="after")
    def validate_environment(self) -> Self:
        # The OpenAI client underneath would send OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS to
        # DeepSeek. It reads them while it is built, and has no option to stop that.
        with environment({name: None for name in os.environ if name.startswith("OPENAI_")}):
            super().validate_environment()  # type: ignore[operator]
        follow_attempts(self)
        return self

    def outgoing(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        checked = super().outgoing(messages)
        return [each.model_copy(update={"content": flatten(each.content)}) for each in checked]


def flatten(content: Any) -> Any:
    """Text as one string, the only form that is safe for every role. Images stay as they are."""
    if isinstance(content, str):
        return content
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    if any(block.get("type") in ("image", "image_url") for block in blocks):
        return content
    return "\n".join(
        block["text"] if block.get("type") == "text" else json.dumps(block, ensure_ascii=False)
        for block in blocks
        if block.get("type") not in ("tool_call", "reasoning")
    )


def build(settings: Settings, options: dict[str, Any]) -> DeepSeek:
    def pop(*names: str) -> Any:
        return next((v for v in [options.pop(name, None) for name in names] if v is not None), None)

    def passed(*names: str) -> Setting | None:
        value = pop(*names)
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        origin = _("the {names} argument").format(names=names[0])
        return Setting(names[0], plain(text), origin) if text else None

    passed_key, passed_address = passed("api_key"), passed("base_url", "api_base")
    key = passed_key or settings.get(KEY)
    if not key:
        raise SettingsError(
            _("No DeepSeek key is set. {settings}").format(
                settings=settings.why_no_key() or _(HOW_TO_SET_A_KEY)
            )
        )
    other = passed_address or settings.address(DEEPSEEK)
    if other and not passed_address and not passed_key:
        # A key or an address passed as an argument is the caller's own choice. Otherwise the key
        # must come from the same place as the address.
        key = settings.key_for(other, DEEPSEEK)
    address = check_address(other) if other else ADDRESS
    check_key(key, needs_prefix=urlsplit(address).hostname == urlsplit(ADDRESS).hostname)
    named = passed("model", "model_name") or settings.get("DEEPSEEK_MODEL")
    if named and not re.fullmatch(r"[\w./:@-]+", named.value, re.ASCII):
        raise SettingsError(
            _("{origin}: that is not a model's name. Try {model}.").format(
                origin=named.origin, model=MODEL
            )
        )
    if named and (successor := RETIRED.get(named.value.lower())):
        advice = _("DeepSeek has retired {named}. Use {successor} in {origin}.").format(
            named=named.value, successor=successor, origin=named.origin
        )
        warnings.warn(advice, RetiredModel, stacklevel=3)

    seconds, retries = pop("timeout", "request_timeout") or settings.timeout(), pop("max_retries")
    if not isinstance(seconds, int | float):
        raise SettingsError(_("The timeout argument must be a number of seconds, such as 300."))
    secret, profile = SecretStr(key.value), pop("profile") or {}
    # With thinking on, DeepSeek wants its reasoning sent back, which ChatDeepSeek never does.
    body = {"thinking": {"type": "disabled"}, **(pop("extra_body") or {})}
    origin = _("{name} in {origin}").format(name=KEY, origin=key.origin) + settings.overridden(
        KEY, key.value
    )
    secrets = (secret, *header_secrets((options.get("default_headers") or {}).values()))
    with environment({}):  # So that a server on this machine is reached with no proxy.
        model = DeepSeek(
            model=named.value if named else MODEL,
            api_key=secret,
            base_url=address,
            timeout=seconds,
            max_retries=RETRIES if retries is None else retries,
            extra_body=body,
            service=Service("DeepSeek", address, origin, secrets, seconds, settings.max_requests()),
            **{"stream_usage": True, **options},
        )
    # DeepSeek rejects a json_schema response format. This setting makes create_agent ask for
    # structured output through a tool call instead.
    model.profile = {**(model.profile or {}), "structured_output": False, **profile}
    return model
