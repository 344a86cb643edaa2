"""What every real model gets: a budget of requests, a deadline, and errors that explain."""

import asyncio
import contextvars
import itertools
import queue
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field, SkipValidation

from helpers.models.budget import spend_one_request
from helpers.models.clients import http_client
from helpers.models.failures import CUT_OFF, Service

RETRIES = 3  # Made by the provider's own client, within the deadline.
END = object()
_deadline = contextvars.ContextVar("deadline", default=float("inf"))


def _refuse_if_late(request: object) -> None:
    if time.monotonic() >= _deadline.get():
        raise TimeoutError


def stop_retrying_at_the_deadline(model: BaseChatModel) -> None:
    """A client that was left behind would retry, and be paid for. No SDK has a switch for that."""
    client = http_client(model)
    if client and _refuse_if_late not in client.event_hooks["request"]:
        client.event_hooks["request"].append(_refuse_if_late)


def before_deadline(seconds: float, request: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    """Yield what the request yields, or raise TimeoutError.

    A client's own timeout starts again with each keep-alive line, so the request runs in a
    thread that can be left behind.
    """
    pieces: queue.SimpleQueue[Any] = queue.SimpleQueue()
    left, deadline = threading.Event(), time.monotonic() + seconds

    def work() -> None:
        _deadline.set(deadline)
        try:
            for piece in itertools.takewhile(lambda _: not left.is_set(), request()):
                pieces.put(piece)
            pieces.put(END)
        except BaseException as error:
            pieces.put(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    try:
        while (piece := pieces.get(timeout=max(0, deadline - time.monotonic()))) is not END:
            if isinstance(piece, BaseException):
                raise piece
            yield piece
    except queue.Empty:
        raise TimeoutError from None
    finally:
        left.set()


async def afresh(request: Callable[[], AsyncIterator[Any]]) -> AsyncIterator[Any]:
    """A connection kept from an earlier `asyncio.run` fails when next used, and no SDK retries."""
    for _attempt in range(RETRIES):
        pieces = request()
        try:
            first = await anext(pieces, END)
            break
        except RuntimeError as error:
            if error.args != ("Event loop is closed",):
                raise
    else:
        raise ConnectionError
    yield first
    async for piece in pieces:
        yield piece


class Guarded(BaseChatModel):
    """Goes in front of the class that makes the requests."""

    service: SkipValidation[Service] = Field(exclude=True, repr=False)

    def outgoing(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        spend_one_request(messages, self.service.max_requests)
        return messages

    def _send(self, request: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        try:
            yield from before_deadline(self.service.seconds, request)
            return
        except Exception as error:
            explained = self.service.explain(error)
        raise explained  # Out here, so that the client's error, which may hold the key, is dropped.

    async def _asend(self, request: Callable[[], AsyncIterator[Any]]) -> AsyncIterator[Any]:
        deadline = asyncio.get_running_loop().time() + self.service.seconds
        pieces = afresh(request)
        try:
            while True:
                async with asyncio.timeout_at(deadline):
                    piece = await anext(pieces, END)
                if piece is END:
                    return
                yield piece
        except Exception as error:
            explained = self.service.explain(error)
        raise explained

    def _checked(self, result: ChatResult) -> ChatResult:
        first = result.generations[0] if result.generations else None
        self.service.check(first.message if first else None, _finish(first))
        return result

    def _check_stream(self, chunks: list[ChatGenerationChunk]) -> None:
        whole = chunks[0] + chunks[1:] if chunks else None
        finish = next(filter(None, map(_finish, reversed(chunks))), None)
        self.service.check(whole.message if whole else None, finish)
        if not finish and hasattr(self, "root_client"):  # An OpenAI-style stream always gives one.
            raise self.service.error(CUT_OFF)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        messages = self.outgoing(messages)
        provider: Any = super()
        (result,) = self._send(lambda: [provider._generate(messages, stop, run_manager, **kwargs)])
        return self._checked(result)

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        messages = self.outgoing(messages)
        provider: Any = super()

        async def request() -> AsyncIterator[ChatResult]:
            yield await provider._agenerate(messages, stop, run_manager, **kwargs)

        (result,) = [piece async for piece in self._asend(request)]
        return self._checked(result)

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[Any]:
        messages = self.outgoing(messages)
        provider: Any = super()
        chunks = []
        for chunk in self._send(lambda: provider._stream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        messages = self.outgoing(messages)
        provider: Any = super()
        chunks = []
        async for chunk in self._asend(lambda: provider._astream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)


def _finish(generation: Any) -> str | None:
    about = getattr(generation, "generation_info", None) or {}
    return about.get("finish_reason") or about.get("done_reason")
