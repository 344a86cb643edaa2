"""`ChatDeepSeek`, with the few changes that it needs in order to run agents."""

import re
import warnings
from typing import Any

from langchain_core.utils import convert_to_secret_str
from langchain_deepseek import ChatDeepSeek

from helpers.language import _
from helpers.models.clients import environment, follow_attempts
from helpers.models.envfile import KEY, Setting
from helpers.models.errors import RetiredModel, SettingsError
from helpers.models.failures import Service
from helpers.models.guard import RETRIES, Guarded
from helpers.models.settings import HOW_TO_SET_A_KEY, Settings
from helpers.models.variables import DEEPSEEK

ENDPOINT = "/chat/completions/?$"  # People paste the whole address, and the client adds this part.
ADDRESS = "https://api.deepseek.com/v1"
MODEL = "deepseek-flash"
RETIRED = "deepseek-chat", "deepseek-reasoner", "deepseek-v4-flash"
# ChatDeepSeek takes each of these arguments by two names.
SYNONYMS = {"api_base": "base_url", "model_name": "model", "request_timeout": "timeout"}


class DeepSeek(Guarded, ChatDeepSeek):
    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict[str, Any]:
        messages = [each.model_copy(update={"content": flatten(each.content)}) for each in input_]
        return super()._get_request_payload(messages, **kwargs)


def flatten(content: Any) -> Any:
    """A list of texts as one string, the only form that is safe for every role."""
    if isinstance(content, str):
        return content
    texts: list[Any] = [block if isinstance(block, str) else block.get("text") for block in content]
    return content if None in texts else "\n".join(texts)


def build(settings: Settings, arguments: dict[str, Any]) -> DeepSeek:
    """The model that the arguments describe, with the settings for whatever they leave out."""
    options: dict[str, Any] = {"max_retries": RETRIES, "stream_usage": True}
    for name, value in arguments.items():
        if value not in (None, ""):
            options[SYNONYMS.get(name, name)] = value
    if "api_key" in options:
        origin = _("the api_key argument")
        options["api_key"] = convert_to_secret_str(options["api_key"]).get_secret_value().strip()
    else:
        key = _key_in(settings, has_address="base_url" in options)
        options["api_key"], origin = key.value, key.told(_("{name} in {origin}"))
    if "base_url" not in options:
        other = settings.address(DEEPSEEK)
        options["base_url"] = re.sub(ENDPOINT, "", other.value) if other else ADDRESS
    if "model" not in options:
        named = settings.get("DEEPSEEK_MODEL")
        options["model"] = named.value if named else MODEL
    if options["model"].lower() in RETIRED:
        advice = _("DeepSeek has retired {model}. Use deepseek-flash in your settings.")
        warnings.warn(advice.format(**options), RetiredModel, stacklevel=3)
    seconds = options["timeout"] = float(options.get("timeout") or settings.timeout())
    # With thinking on, DeepSeek wants its reasoning sent back, which ChatDeepSeek never does.
    options["extra_body"] = {"thinking": {"type": "disabled"}, **options.get("extra_body", {})}
    profile = options.pop("profile", {})
    secrets = [options["api_key"], *options.get("default_headers", {}).values()]
    service = Service(
        "DeepSeek",
        options["base_url"],
        origin,
        list(map(convert_to_secret_str, secrets)),
        seconds,
        settings.max_requests(),
    )
    # The OpenAI client underneath would send OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS to DeepSeek.
    shown = {n: value for n, value in settings.environment.items() if not n.startswith("OPENAI_")}
    with environment(shown):
        model = DeepSeek(service=service, **options)
        follow_attempts(model)
    # DeepSeek rejects a json_schema response format. This setting makes create_agent ask for
    # structured output through a tool call instead.
    model.profile = {**(model.profile or {}), "structured_output": False, **profile}
    return model


def _key_in(settings: Settings, has_address: bool) -> Setting:
    """The settings' key. An address that was passed is the caller's choice, and may have any."""
    key = settings.get(KEY)
    if key and not has_address:
        key = settings.key_for(DEEPSEEK)
    if not key:
        how = settings.why_no_key() or _(HOW_TO_SET_A_KEY)
        raise SettingsError(_("No DeepSeek key is set. {settings}").format(settings=how))
    # DeepSeek's own keys begin with sk-. A gateway's may be any token that a header can hold.
    pattern = r"[\w.~+/-]+=*" if has_address or settings.address(DEEPSEEK) else r"sk-[\w-]+"
    if not re.fullmatch(pattern, key.value, re.ASCII):
        raise key.error(
            _(
                "{origin}: {name} is not a whole key. Paste it again, with no space or other text "
                "around it. A DeepSeek key begins with sk-. If the web page hides a part of it, "
                "create a new key."
            )
        )
    return key
