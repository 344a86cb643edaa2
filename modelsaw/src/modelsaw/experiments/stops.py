"""Why an experiment ends a run early."""

from itertools import count
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from modelsaw import conventions
from modelsaw.language import _

MAX_STEPS = 500  # For one run, including its subagents. Each node run and model call is a step.


class Stop(BaseException):
    """Ends a run. It is not an `Exception`, so that retry middleware and tools do not catch it."""


class NotPermitted(Stop):
    def __init__(self, tool: str) -> None:
        self.tool = tool
        super().__init__(_("The run stopped before the tool {tool}.").format(tool=tool))


class OtherModel(Stop):
    def __init__(self, model: str) -> None:
        message = _(
            "The agent calls {model}, and not the model that build was given. The call was not "
            "made. Let build use its model for every call."
        )
        super().__init__(message.format(model=model))


class OtherThread(Stop):
    def __init__(self) -> None:
        super().__init__(
            _(
                "A model was called in a plain Python thread, where it cannot be recorded. The "
                "call was not made. Use ContextThreadPoolExecutor from "
                "langchain_core.runnables.config."
            )
        )


class TooManySteps(Stop):
    def __init__(self, limit: int) -> None:
        message = _(
            "The run was stopped after {limit} steps, counting each node and each model call. "
            "Check for a loop, such as middleware that always jumps back to the model."
        )
        super().__init__(message.format(limit=limit))


class StepLimit(BaseCallbackHandler):
    """Stops a run that loops. LangGraph's own limit is about 10,000 steps for each agent."""

    run_inline = True

    def __init__(self, limit: int = MAX_STEPS) -> None:
        self.limit, self._numbers = limit, count(1)

    def count(self) -> None:
        if next(self._numbers) > self.limit:
            raise TooManySteps(self.limit)

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if conventions.begins_node(details.get("tags")):
            self.count()

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        self.count()
