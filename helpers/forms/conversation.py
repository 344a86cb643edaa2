"""The calls that a form makes: one thread of an agent, with its pauses."""

from collections.abc import Sequence
from itertools import count
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Interrupt

from helpers.waiting import wait_for
from modelsaw import Run, upstream, watch
from modelsaw.graphs import needs_async
from modelsaw.trial import MAX_STEPS, TooManySteps
from modelsaw.values import literal


class StepLimit(BaseCallbackHandler):
    """Stops a run that loops.

    LangGraph's `recursion_limit` cannot do this, because a subagent keeps its own limit of 9,999.
    """

    run_inline = True

    def __init__(self) -> None:
        self._numbers = count(1)

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if upstream.begins_node(details.get("tags")):
            self.on_chat_model_start(serialized, inputs)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        if next(self._numbers) > MAX_STEPS:
            raise TooManySteps(MAX_STEPS)


class Conversation:
    """With a checkpointer, each call continues the thread. Without one, no call is remembered."""

    def __init__(self, agent: Any, number: int = 1) -> None:
        self.agent, self.number, self.turns = agent, number, 0
        self.saver: Any = getattr(agent, "checkpointer", None)
        self.kept = isinstance(self.saver, BaseCheckpointSaver)
        self.is_async = needs_async(agent)
        self.thread = {"thread_id": f"playground-{uuid4()}"}
        self.go_back_to: dict[str, Any] | None = None
        self.paused = False
        self.pauses: Sequence[Interrupt] = ()

    def answer_to_pause(self, approve: bool) -> Command[Any] | None:
        """What resumes the call. A breakpoint asks nothing, and is resumed with None."""
        replies = {pause.id: upstream.decision(pause.value, approve) for pause in self.pauses}
        if len(replies) == 1:
            return Command(resume=replies.popitem()[1])
        return Command(resume=replies) if replies else None

    def as_python(self, name: str, input: Any, context: str) -> str:
        first = (
            f"Command(resume={literal(input.resume)})"
            if isinstance(input, Command)
            else literal(input)
        )
        config = (
            f", {{'configurable': {{'thread_id': 'thread-{self.number}'}}}}" if self.kept else ""
        )
        method = f"await {name}.ainvoke" if self.is_async else f"{name}.invoke"
        return f"{method}({first}{config}, context={context})"

    def send(self, input: Any, context: Any) -> tuple[Run, BaseException | None]:
        """Invoke the agent. An error is returned, since Jupyter hides one that a button raises."""
        config: dict[str, Any] = {"callbacks": [StepLimit()]}
        if self.kept:
            config["configurable"] = self.go_back_to or self.thread
        self.paused, self.pauses, self.go_back_to = False, (), None
        with watch() as run:
            try:
                if self.is_async:
                    result = wait_for(self.agent.ainvoke(input, config, context=context))
                else:
                    result = self.agent.invoke(input, config, context=context)
            except (Exception, KeyboardInterrupt, TooManySteps) as error:
                self.drop_unfinished_turn()
                return run, error
        self.paused = self.kept and run.interrupted
        self.pauses = result.get("__interrupt__", ()) if isinstance(result, dict) else ()
        if not self.paused:
            self.turns += 1
        return run, None

    def drop_unfinished_turn(self) -> None:
        """Go back to the last finished turn. A provider rejects a tool call with no result."""
        if not self.kept:
            return
        history = self.agent.get_state_history({"configurable": self.thread})
        finished = next((state for state in history if not state.tasks), None)
        if self.turns and finished:
            self.go_back_to = finished.config["configurable"]
        else:
            self.close()
            self.thread = {"thread_id": f"playground-{uuid4()}"}

    def close(self) -> None:
        """Free the thread's memory, since it is not used again. A database is left as it is."""
        if isinstance(self.saver, InMemorySaver):
            self.saver.delete_thread(self.thread["thread_id"])
