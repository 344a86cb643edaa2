"""Counts the requests to real models that one top-level call makes, with its subagents.

LangChain tells a callback handler the id of each run and of its parent. A run with no parent is
a top-level call and gets a new count. Every other run gets its parent's.
"""

import itertools
import threading
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config
from langchain_core.tracers.context import register_configure_hook

from helpers.language import _
from helpers.models.errors import ModelError

one_at_a_time = threading.Lock()  # Subagents may add to a count at the same time.


class RequestCount:
    """The requests that one top-level call has made."""

    made = 0


class CallTracker(BaseCallbackHandler):
    """Knows the count of each run that has begun and not yet ended."""

    # In an async run, call this handler directly, and not in another Python thread.
    run_inline = True
    ignore_llm = ignore_chat_model = True

    def __init__(self) -> None:
        self.counts: dict[UUID | None, RequestCount] = {}

    def current(self) -> RequestCount:
        """The count of the run that this code is inside, or a new one outside any run."""
        enclosing = getattr(ensure_config().get("callbacks"), "parent_run_id", None)
        return self.counts.get(enclosing) or RequestCount()

    def begin(
        self, *args: Any, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        # A run that was given `callbacks=[]` reports no parent, but is still inside one.
        self.counts[run_id] = self.counts.get(parent_run_id) or self.current()

    def end(self, *args: Any, run_id: UUID, **kwargs: Any) -> None:
        self.counts.pop(run_id, None)

    on_chain_start = on_tool_start = on_retriever_start = begin
    on_chain_end = on_tool_end = on_retriever_end = end
    on_chain_error = on_tool_error = on_retriever_error = end


tracker = CallTracker()
# As the variable's default, the tracker is given to every run, in every Python thread.
tracking: ContextVar[CallTracker | None] = ContextVar("call_tracker", default=tracker)
register_configure_hook(tracking, inheritable=True)


def spend_one_request(messages: list[BaseMessage], limit: int) -> None:
    """Count a request that is about to be sent, or raise if the call has used its budget."""
    recent = itertools.takewhile(lambda m: not isinstance(m, HumanMessage), reversed(messages))
    turns = sum(isinstance(message, AIMessage) for message in recent)
    count = tracker.current()
    with one_at_a_time:
        # A resume, or a loop around `model.invoke`, starts a new count although it continues the
        # same work. So also count the model's replies since the user's last message.
        count.made = max(count.made, turns)
        if count.made < limit:
            count.made += 1
            return
    problem = _(
        "Stopped: this call has used its budget of {limit} model requests without finishing. "
        "If the model is looping, check what its tools return, or say in the prompt when to stop. "
        "If the task needs more, set COURSE_MAX_REQUESTS={more} in .env, and run the lesson again "
        "from the top."
    ).format(limit=limit, more=2 * limit)
    raise ModelError(problem)
