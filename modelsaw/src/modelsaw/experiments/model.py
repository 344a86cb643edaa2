"""The model that an experiment gives to `build`."""

from typing import Any, Literal

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from modelsaw.experiments.recorder import MADE, MARK
from modelsaw.language import _
from modelsaw.models import LocalModel, ModelError


class ExperimentModel(LocalModel):
    """A model with no replies of its own. It asks the run's recorder, which knows the script."""

    model_name: str = "scripted"
    metadata: dict[str, Any] | None = {MARK: MADE}
    disable_streaming: bool | Literal["tool_calling"] = True

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        for recorder in run_manager.handlers:
            if hasattr(recorder, "reply_to"):
                reply = recorder.reply_to(recorder.events[run_manager.run_id])
                return ChatResult(generations=[ChatGeneration(message=reply)])
        raise ModelError(_("build called its model. It should only build the agent with it."))
