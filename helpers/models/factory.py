"""The five ways to get a model."""

import os
from typing import Any

from dotenv import dotenv_values, find_dotenv
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from helpers.models.errors import SettingsError
from helpers.models.offline import Reply, Scripted, StandIn


def _settings() -> dict[str, Any]:
    return {**dotenv_values(find_dotenv(usecwd=True)), **os.environ}


def get_model() -> BaseChatModel:
    """The real model that the settings name, or else the stand-in."""
    settings = _settings()
    if settings.get("COURSE_MODEL") == "offline" or not settings.get("DEEPSEEK_API_KEY"):
        return offline_model()
    return get_real_model()


def get_real_model() -> BaseChatModel:
    """The real model that the settings name, or an error that says how to set one."""
    return deepseek_model()


def deepseek_model(**kwargs: Any) -> BaseChatModel:
    """A `ChatDeepSeek` that is ready for agents. Keyword arguments are passed on to it."""
    from langchain_deepseek import ChatDeepSeek

    settings = _settings()
    if not settings.get("DEEPSEEK_API_KEY"):
        raise SettingsError("No DeepSeek key is set. Put DEEPSEEK_API_KEY=your-key in .env.")
    return ChatDeepSeek(
        model=settings.get("DEEPSEEK_MODEL", "deepseek-flash"),
        api_key=settings["DEEPSEEK_API_KEY"],
        extra_body={"thinking": {"type": "disabled"}},
        **kwargs,
    )


def offline_model() -> BaseChatModel:
    """The stand-in, whatever the settings say. It costs nothing and always answers alike."""
    return StandIn()


def scripted_model(*replies: Reply) -> BaseChatModel:
    """A model that gives these replies in order, for showing one that misbehaves.

    A reply is text, a tool call written `{"name": ..., "args": {...}}`, a list of such calls
    to make at once, or an `AIMessage`.
    """
    for number, reply in enumerate(replies, 1):
        calls = reply if isinstance(reply, list) else [reply]
        if not isinstance(reply, str | AIMessage) and not all(
            isinstance(call, dict)
            and "name" in call
            and set(call) <= {"name", "args", "id", "type"}
            for call in calls
        ):
            raise TypeError(
                f"Reply {number} of scripted_model() is neither text nor a tool call. "
                'Write a tool call as {"name": "my_tool", "args": {"x": 1}}.'
            )
    return Scripted(replies=list(replies))
