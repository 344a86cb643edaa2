"""What every real model gets: a loop guard, a deadline, retries, and errors that explain."""

import asyncio
import contextvars
import itertools
import queue
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import Field, SkipValidation

from helpers.models.errors import ModelError
from helpers.models.failures import CUT_OFF, Service, is_passing

MAX_TURNS = 25
FIRST_PAUSE = 1.0  # Seconds before the first retry. Each later pause is twice the last.
END = object()


def stop_a_loop(messages: list[BaseMessage]) -> None:
    """Counted from the messages, because one model serves many calls and many agents."""
    since = itertools.takewhile(lambda m: not isinstance(m, HumanMessage), reversed(messages))
    turns = [message for message in since if isinstance(message, AIMessage)]
    if len(turns) >= MAX_TURNS:
        asked = ", ".join(call["name"] for call in turns[0].tool_calls) or "no tool"
        raise ModelError(
            f"Stopped: the model has taken {MAX_TURNS} turns since the last user message without "
            f"finishing, and each one costs. It last asked for {asked}. Check what that returns, "
            "say in the prompt when to stop, or use a larger model."
        )


def before_deadline(seconds: float, request: Callable[[], Iterable[Any]]) -> Iterator[Any]:
    """Yield what the request yields, or raise TimeoutError.

    A client's own timeout starts again with each keep-alive line, so the request runs in a
    thread that can be left behind.
    """
    pieces: queue.SimpleQueue[Any] = queue.SimpleQueue()
    left, deadline = threading.Event(), time.monotonic() + seconds

    def work() -> None:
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


class Guarded(BaseChatModel):
    """Goes in front of a provider's class, whose own retries must be turned off."""

    service: SkipValidation[Service] = Field(exclude=True, repr=False)

    def _pause(self, error: Exception, attempt: int, begun: bool) -> float | Exception:
        """How long to wait before trying again, or else the error to raise."""
        if begun or attempt >= self.service.retries or not is_passing(error):
            return self.service.explain(error)
        return FIRST_PAUSE * 2**attempt

    def _send(self, request: Callable[[], Iterable[Any]]) -> Iterator[Any]:
        for attempt in itertools.count():
            begun = False
            try:
                for piece in before_deadline(self.service.seconds, request):
                    begun = True
                    yield piece
                return
            except Exception as error:
                outcome = self._pause(error, attempt, begun)
            # Raised out here, so that the client's error, which may hold the key, is not chained.
            if isinstance(outcome, Exception):
                raise outcome
            time.sleep(outcome)

    async def _asend(self, request: Callable[[], AsyncIterator[Any]]) -> AsyncIterator[Any]:
        for attempt in itertools.count():
            begun, deadline = False, asyncio.get_running_loop().time() + self.service.seconds
            try:
                pieces = request()
                while True:
                    async with asyncio.timeout_at(deadline):
                        piece = await anext(pieces, END)
                    if piece is END:
                        return
                    begun = True
                    yield piece
            except Exception as error:
                outcome = self._pause(error, attempt, begun)
            if isinstance(outcome, Exception):
                raise outcome
            await asyncio.sleep(outcome)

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
        stop_a_loop(messages)
        provider: Any = super()
        (result,) = self._send(lambda: [provider._generate(messages, stop, run_manager, **kwargs)])
        return self._checked(result)

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        stop_a_loop(messages)
        provider: Any = super()

        async def request() -> AsyncIterator[ChatResult]:
            yield await provider._agenerate(messages, stop, run_manager, **kwargs)

        (result,) = [piece async for piece in self._asend(request)]
        return self._checked(result)

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[Any]:
        stop_a_loop(messages)
        provider: Any = super()
        chunks = []
        for chunk in self._send(lambda: provider._stream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        stop_a_loop(messages)
        provider: Any = super()
        chunks = []
        async for chunk in self._asend(lambda: provider._astream(messages, *args, **kwargs)):
            chunks.append(chunk)
            yield chunk
        self._check_stream(chunks)


def _finish(generation: Any) -> str | None:
    about = getattr(generation, "generation_info", None) or {}
    return about.get("finish_reason") or about.get("done_reason")
