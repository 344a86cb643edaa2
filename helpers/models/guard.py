"""What every real model gets: a budget of requests, a deadline, and errors that explain."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from pydantic import Field, SkipValidation

from helpers.models.budget import spend_one_request
from helpers.models.clients import Attempts, current_attempts
from helpers.models.failures import Service

RETRIES = 3  # Made by the provider's own client, within the deadline.
FINISH_FIELDS = "finish_reason", "done_reason", "normalized_finish_reason"


class Guarded(BaseChatModel):
    """A mixin that adds the budget, the deadline and the explained errors to a model class."""

    service: SkipValidation[Service] = Field(exclude=True, repr=False)

    @property
    def unguarded(self) -> Any:
        """What makes the requests: the model class that is listed after this mixin."""
        return super()

    def begin(self, messages: list[BaseMessage]) -> Attempts:
        spend_one_request(messages, self.service.max_requests)
        return Attempts(self.service.seconds)

    def wait(
        self, attempts: Attempts, step: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        """What one step of a request returns before the deadline. A failure is explained.

        A client's own timeout starts again with each keep-alive line, so it may never fire. The
        step therefore runs in a Python thread, and this method stops waiting for it.
        """
        outcome: Future[Any] = Future()

        def work() -> None:
            current_attempts.set(attempts)
            try:
                outcome.set_result(step(*args, **kwargs))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        try:
            return outcome.result(attempts.seconds_left)
        except Exception as error:
            explained = self.service.explain(error, attempts)
        # Raised outside `except`, so that the client's error, which may hold the key, is dropped.
        raise explained

    async def async_wait(self, attempts: Attempts, step: Awaitable[Any]) -> Any:
        token = current_attempts.set(attempts)
        try:
            async with asyncio.timeout(attempts.seconds_left):
                return await step
        except Exception as error:
            explained = self.service.explain(error, attempts)
        finally:
            current_attempts.reset(token)
        raise explained

    def check(self, attempts: Attempts, parts: list[Any], streamed: bool = False) -> None:
        """Raise for an empty or unfinished reply, which an agent would take for a final answer."""
        if not parts:
            raise self.service.explain(EOFError(), attempts)
        signs: set[str] = set()
        for part in parts:
            about = part.message.response_metadata | (part.generation_info or {})
            signs.update(filter(None, map(about.get, FINISH_FIELDS)))
        # A complete OpenAI-style stream always says why it finished.
        if streamed and not signs and hasattr(self, "root_client"):
            signs.add("aborted")
        reply = (parts[0] + parts[1:] if streamed else parts[0]).message
        if reply.invalid_tool_calls:
            signs.add("invalid tool call")
        if is_blank(reply):
            signs.add("empty")
        if failure := self.service.failure(signs):
            raise failure

    # LangChain passes `run_manager` only to a method that names it.
    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        attempts = self.begin(messages)
        result = self.wait(
            attempts, self.unguarded._generate, messages, stop, run_manager, **kwargs
        )
        self.check(attempts, result.generations)
        return result

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        attempts = self.begin(messages)
        request = self.unguarded._agenerate(messages, stop, run_manager, **kwargs)
        result = await self.async_wait(attempts, request)
        self.check(attempts, result.generations)
        return result

    def _stream(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> Iterator[Any]:
        attempts, chunks = self.begin(messages), []
        stream = self.unguarded._stream(messages, *args, **kwargs)
        while chunk := self.wait(attempts, next, stream, None):
            chunks.append(chunk)
            yield chunk
        self.check(attempts, chunks, streamed=True)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        attempts, chunks = self.begin(messages), []
        stream = self.unguarded._astream(messages, *args, **kwargs)
        while chunk := await self.async_wait(attempts, anext(stream, None)):
            chunks.append(chunk)
            yield chunk
        self.check(attempts, chunks, streamed=True)


def is_blank(reply: AIMessage) -> bool:
    """Whether a reply has no text, and no tool call, image or other block to show."""
    kinds = {block["type"] for block in reply.content_blocks}
    return not (reply.text.strip() or reply.tool_calls or kinds - {"text", "reasoning"})
