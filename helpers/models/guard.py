"""What every real model gets: a budget of requests, a deadline, and errors that explain."""

import asyncio
import contextvars
import itertools
import queue
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field, SkipValidation

from helpers.models.attempts import Attempts, current
from helpers.models.budget import spend_one_request
from helpers.models.failures import CUT_OFF, FINISHES, Service

RETRIES = 3  # Made by the provider's own client, within the deadline.
END = object()


def before_deadline(
    attempts: Attempts, request: Callable[[], Iterable[Any]]
) -> Generator[Any, None, None]:
    """Yield what the request yields, or raise TimeoutError.

    A client's own timeout starts again with each keep-alive line, so it may never fire. The
    request therefore runs in a Python thread, and this function stops waiting for it.
    """
    pieces: queue.SimpleQueue[Any] = queue.SimpleQueue()
    abandoned = threading.Event()

    def work() -> None:
        current.set(attempts)
        try:
            for piece in itertools.takewhile(lambda _: not abandoned.is_set(), request()):
                pieces.put(piece)
            pieces.put(END)
        except BaseException as error:
            pieces.put(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    try:
        while (piece := pieces.get(timeout=attempts.seconds_left)) is not END:
            if isinstance(piece, BaseException):
                raise piece
            yield piece
    except queue.Empty:
        raise TimeoutError from None
    finally:
        abandoned.set()


async def on_a_live_connection(request: Callable[[], AsyncIterator[Any]]) -> AsyncIterator[Any]:
    """Yield what the request yields, retrying if its connection belongs to a closed event loop.

    A connection that is kept from an earlier `asyncio.run` fails when it is next used, and the
    providers' SDKs do not retry that. Only a client that `follow_attempts` cannot reach keeps one.
    """
    for _attempt in range(RETRIES):
        pieces = request()
        try:
            first = await anext(pieces)
            break
        except StopAsyncIteration:
            raise EOFError from None
        except RuntimeError as error:
            if error.args != ("Event loop is closed",):
                raise
    else:
        raise ConnectionError
    yield first
    async for piece in pieces:
        yield piece


class Guarded(BaseChatModel):
    """A mixin that adds the budget, the deadline and the explained errors to a model class.

    List it before that class, which it calls through `super()` to make the requests.
    """

    service: SkipValidation[Service] = Field(exclude=True, repr=False)

    def outgoing(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        spend_one_request(messages, self.service.max_requests)
        return messages

    def send(self, request: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        """Yield what a request yields before the deadline. A failure is raised as a ModelError."""
        attempts = Attempts(time.monotonic() + self.service.seconds)
        pieces = before_deadline(attempts, request)
        try:
            if (first := next(pieces, END)) is END:
                raise EOFError
            yield first
            yield from pieces
            return
        except Exception as error:
            explained = self.service.explain(error, attempts.last_response)
        finally:
            pieces.close()
        # Raised outside `except`, so that the client's error, which may hold the key, is dropped.
        raise explained

    async def asend(self, request: Callable[[], AsyncIterator[Any]]) -> AsyncIterator[Any]:
        attempts = Attempts(time.monotonic() + self.service.seconds)
        pieces = on_a_live_connection(request)
        try:
            while True:
                token = current.set(attempts)
                try:
                    async with asyncio.timeout(attempts.seconds_left):
                        piece = await anext(pieces, END)
                finally:
                    current.reset(token)
                if piece is END:
                    return
                yield piece
        except Exception as error:
            explained = self.service.explain(error, attempts.last_response)
        raise explained

    def _checked(self, result: ChatResult) -> ChatResult:
        first = result.generations[0] if result.generations else None
        self.service.check(first.message if first else None, _finish(first) if first else None)
        return result

    def _check_stream(self, chunks: list[ChatGenerationChunk]) -> None:
        whole = chunks[0] + chunks[1:]
        finish = next(filter(None, map(_finish, reversed(chunks))), None)
        self.service.check(whole.message, finish)
        if not finish and hasattr(self, "root_client"):
            # A complete OpenAI-style stream always has a finish reason, so this one was cut off.
            raise self.service.error(CUT_OFF)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        messages = self.outgoing(messages)
        provider: Any = super()
        (result,) = self.send(lambda: [provider._generate(messages, stop, run_manager, **kwargs)])
        return self._checked(result)

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        messages = self.outgoing(messages)
        provider: Any = super()

        async def request() -> AsyncIterator[ChatResult]:
            yield await provider._agenerate(messages, stop, run_manager, **kwargs)

        (result,) = [piece async for piece in self.asend(request)]
        return self._checked(result)

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[Any]:
        messages = self.outgoing(messages)
        provider: Any = super()
        chunks = []
        for chunk in self.send(lambda: provider._stream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        messages = self.outgoing(messages)
        provider: Any = super()
        chunks = []
        async for chunk in self.asend(lambda: provider._astream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)


def _finish(generation: Any) -> str | None:
    """Why a reply ended: the provider's word if the course knows it, or else LangChain's."""
    about = generation.message.response_metadata | (generation.generation_info or {})
    reason = about.get("finish_reason") or about.get("done_reason")
    return reason if reason in FINISHES else about.get("normalized_finish_reason") or reason
