"""Signs that a scripted run did not do what its author meant, so that it proves nothing."""

from collections.abc import Iterator

from langchain_core.messages import ToolMessage

from ..language import _
from ..record.steps import Invocation, as_text
from ..upstream import conventions, frames

SCRIPTED = "scripted"


def script_mistakes(records: list[Invocation]) -> Iterator[str]:
    """A sentence for each scripted call that named no tool, or whose arguments were refused."""
    calls = [call for record in records for call in record.model_calls]
    asked = {
        each["id"]: each["name"]
        for call in calls
        if call.model == SCRIPTED and call.reply
        for each in call.reply.tool_calls
    }
    sent = {id(message): message for call in calls for message in call.messages}
    for message in sent.values():
        if isinstance(message, ToolMessage) and message.tool_call_id in asked:
            told = as_text(message.content)
            if conventions.says_no_such_tool(told):
                yield _(
                    "The scripted call to {tool} named nothing that the agent has. "
                    "Correct the name. The agent said: {told}"
                ).format(tool=asked[message.tool_call_id], told=told)
    for made in (made for record in records for made in record.tool_calls):
        if made.id in asked and made.error and frames.refused_arguments(made.error):
            yield _(
                "The tool {tool} refused the arguments of the scripted call, so its code did not "
                "run. Correct the arguments."
            ).format(tool=made.name)
