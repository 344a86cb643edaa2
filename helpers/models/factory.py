"""The ways to get a model, by the settings or by name."""

import functools
import os
import sys
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from helpers.language import _
from helpers.models import budget  # noqa: F401  (Importing it starts the count of requests.)
from helpers.models.errors import SettingsError
from helpers.models.journal import Journalled
from helpers.models.replay import Replay
from helpers.models.settings import HOW_TO_SET_A_KEY, NOT_LIVE, Choice, Settings, choose
from helpers.models.standin.rules import StandIn

print_once = functools.cache(print)


def get_model() -> BaseChatModel:
    """The real model that the settings name, or else recorded replies and the stand-in.

    Settings that are wrong raise an error. They never fall back to the stand-in.
    """
    choice = choose()
    _notice_tracing(choice.settings)
    live = None if choice.model in NOT_LIVE else real_model(choice)
    if choice.announced:
        print(_("No live model is used. {why}").format(why=choice.why), file=sys.stderr)
    if choice.model == "offline":
        return offline_model()
    if journal := os.environ.get("COURSE_JOURNAL"):
        name = getattr(live, "model_name", None) or choice.model.partition(":")[2]
        return Journalled(journal=Path(journal), live=live, live_name=name)
    return live or Replay()


def get_real_model() -> BaseChatModel:
    """The real model that the settings name, or an error that says how to set one."""
    choice = choose()
    _notice_tracing(choice.settings)
    return real_model(choice)


def real_model(choice: Choice) -> BaseChatModel:
    if choice.model in NOT_LIVE or not choice.settings:
        raise SettingsError(
            _(
                "The settings choose no live model. "
                "{why}\nFor DeepSeek: {how_to_set_a_key}\nFor another: set "
                "COURSE_MODEL=provider:model."
            ).format(why=choice.why, how_to_set_a_key=_(HOW_TO_SET_A_KEY))
        )
    # The clients are imported late, because they are slow to load and the stand-in needs none.
    provider, _colon, name = choice.model.partition(":")
    if provider == "deepseek":
        from helpers.models import deepseek

        return deepseek.build(choice.settings, {"model": name})
    from helpers.models import providers

    return providers.build(provider, name, choice.settings)


def deepseek_model(**kwargs: Any) -> BaseChatModel:
    """A `ChatDeepSeek` that is ready for agents. Keyword arguments are passed on to it."""
    from helpers.models import deepseek

    settings = Settings()
    _notice_tracing(settings)
    return deepseek.build(settings, kwargs)


def offline_model() -> BaseChatModel:
    """The stand-in, whatever the settings say. It is free, and its answers never vary."""
    return StandIn()


def _notice_tracing(settings: Settings | None) -> None:
    if settings and (notice := settings.tracing_notice()):
        print_once(notice, file=sys.stderr)
