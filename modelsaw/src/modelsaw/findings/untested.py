"""Signs that a scripted run did not do what its author meant, so that it proves nothing."""

from collections.abc import Iterator

from langchain_core.messages import ToolMessage

from ..language import _
from ..record.steps import Invocation, ModelStep, as_text
from ..upstream import conventions, frames

SCRIPTED = "scripted"


def script_mistakes(records: list[Invocation]) -> Iterator[str]:
    """A sentence for each scripted tool call that went wrong before the tool's code could run."""
    calls = [call for record in records for call in record.model_calls]
    sent = (message for call in calls for message in call.messages)
    answers = {id(each): each for each in sent if isinstance(each, ToolMessage)}.values()
    started = [made for record in records for made in record.tool_calls]
    asked = {call_id: tool for call in calls for call_id, tool in _scripted_calls(call).items()}

    for answer in answers:
        told = as_text(answer.content)
        if answer.tool_call_id in asked and conventions.says_no_such_tool(told):
            yield _(
                "The scripted call to {tool} named nothing that the agent has. "
                "Correct the name. The agent said: {told}"
            ).format(tool=asked[answer.tool_call_id], told=told)
    for made in started:
        if made.id in asked and made.error and frames.refused_arguments(made.error):
            yield _(
                "The tool {tool} refused the arguments of the scripted call, so its code did not "
                "run. Correct the arguments."
            ).format(tool=made.name)
    answered, ran = {answer.tool_call_id for answer in answers}, {made.name for made in started}
    for call in calls:
        for call_id, tool in _scripted_calls(call).items():
            if tool not in call.tools and tool not in ran and call_id not in answered:
                yield _(
                    "The scripted call to {tool} was the reply to a request that did not offer "
                    "it, and nothing ran it. If middleware asks the model first, give that "
                    "request a reply of its own."
                ).format(tool=tool)


def _scripted_calls(call: ModelStep) -> dict[str | None, str]:
    """The tools that a scripted model asked for in one reply, by the id of each call."""
    if call.model != SCRIPTED or call.reply is None:
        return {}
    return {each["id"]: each["name"] for each in call.reply.tool_calls}
