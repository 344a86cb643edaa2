"""The lines of a model's input that differ between two runs of a form."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from helpers.modelsaw import Run
from helpers.modelsaw.toolkit.records import MAIN, Change, ModelStep, changes, pieces_of, report_of


def differences(before: Run, now: Run) -> tuple[list[Change], bool]:
    """What differs, and whether the comparison stopped where the model chose differently.

    Past that point, a difference could follow from the model's choice and not from any field.
    """
    found: dict[tuple[str, str], Change] = {}
    made = (call for run in (before, now) for call in report_of(run).tool_calls)
    reports = {(call.agent, call.id) for call in made if call.steps}
    calls = [
        [c for c in report_of(run).model_calls if not c.middleware_of] for run in (before, now)
    ]
    for old, new in zip(*calls, strict=False):
        if old.agent != new.agent:
            return list(found.values()), True
        parts = [pieces_of([_from_the_application(call, reports)]) for call in (old, new)]
        for change in changes(parts[0], parts[1], earlier={}, later={}):
            found.setdefault((change.before.text, change.after.text), change)
        if _asked(old) != _asked(new):
            return list(found.values()), True
    return list(found.values()), len(calls[0]) != len(calls[1])


def _asked(call: ModelStep) -> Any:
    return call.reply and [(each["name"], each["args"]) for each in call.reply.tool_calls]


def _from_the_application(call: ModelStep, reports: set[Any]) -> ModelStep:
    """The request without earlier turns, the model's replies, or a subagent's report."""
    questions = [n for n, message in enumerate(call.messages) if message.type == "human"]
    turn = questions[-1] if questions and call.agent == MAIN else 0

    def kept(number: int, message: BaseMessage) -> bool:
        is_report = (call.agent, getattr(message, "tool_call_id", "")) in reports
        if isinstance(message, AIMessage) or is_report:
            return False
        return message.type == "system" or number >= turn

    messages = [message for number, message in enumerate(call.messages) if kept(number, message)]
    return replace(call, messages=messages, path=())
