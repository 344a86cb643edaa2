"""The four ways to call a model or an agent, and what to ask of a call that fails."""

import asyncio
import traceback

import pytest

from helpers.models.errors import ModelError
from tests.support.agents import drain
from tests.support.server import KEY

WAYS = {
    "invoke": lambda runnable, *a, **k: runnable.invoke(*a, **k),
    "stream": lambda runnable, *a, **k: list(runnable.stream(*a, **k)),
    "ainvoke": lambda runnable, *a, **k: asyncio.run(runnable.ainvoke(*a, **k)),
    "astream": lambda runnable, *a, **k: asyncio.run(drain(runnable.astream(*a, **k))),
}
each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
PROVIDERS = {
    "deepseek": f"DEEPSEEK_API_KEY={KEY}\nDEEPSEEK_API_BASE={{url}}\n",
    "openai": f"COURSE_MODEL=openai:local-model\nOPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={{url}}\n",
}
each_provider = pytest.mark.parametrize("settings", PROVIDERS.values(), ids=PROVIDERS)


def failure(way, model, kind=ModelError):
    with pytest.raises(kind) as raised:
        way(model, "Hello")
    assert raised.value.__cause__ is None and raised.value.__context__ is None
    assert KEY[3:] not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)
