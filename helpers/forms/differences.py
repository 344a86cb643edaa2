"""The lines of a model's input that differ between two runs of a form."""

import re
from difflib import SequenceMatcher
from enum import Enum
from itertools import accumulate, zip_longest
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from helpers.language import N_
from modelsaw import Run
from modelsaw.changes import Change, changes, pieces_of
from modelsaw.record import MAIN, ModelStep, ToolStep
from modelsaw.run import model_steps, tool_steps
from modelsaw.upstream import delegated_to

WORD = re.compile(r"[A-Za-z0-9]+(?:[-:.][0-9]+)*|.", re.S)  # Or one of any other character.
CLOSE = 1  # Differences with up to twice this many words between them are shown together.
MAX_WORDS = 3000  # A longer text is shown as one difference, to stay quick.


class Stop(Enum):
    """Why two runs could not be compared to their end."""

    # The model replied in both, and asked for different tools or arguments.
    MODEL_CHOSE = N_("The model then made a different choice, so the later steps are not compared.")
    # The same, but one reply was a recording and the other the stand-in's.
    OTHER_MODEL = N_(
        "Two different models then chose differently, so the later steps are not compared."
    )
    # One run failed or paused, or the agent's code took another path.
    OTHER_STEPS = N_("The later steps are not compared, because different agents or steps ran.")


def differences(before: Run, now: Run) -> tuple[list[Change], Stop | None]:
    """What differs, up to the point where the two runs take different steps."""
    found: dict[tuple[str, str], Change] = {}
    made = (call for run in (before, now) for call in tool_steps(run))
    reports = {(call.agent, call.id) for call in made if call.steps}
    for old, new in zip_longest(_agent_calls(before), _agent_calls(now)):
        if old is None or new is None or old.agent != new.agent:
            return list(found.values()), Stop.OTHER_STEPS
        parts = [pieces_of([_from_the_application(call, reports)]) for call in (old, new)]
        for change in changes(parts[0], parts[1], earlier={}, later={}):
            found.setdefault((change.before.text, change.after.text), change)
        if _asked(old) != _asked(new):
            return list(found.values()), _why_they_differ(old, new)
    return list(found.values()), None


def _why_they_differ(old: ModelStep, new: ModelStep) -> Stop:
    if not (old.reply and new.reply):
        return Stop.OTHER_STEPS
    return Stop.MODEL_CHOSE if is_recorded(old) == is_recorded(new) else Stop.OTHER_MODEL


def is_recorded(call: ModelStep) -> bool | None:
    """False if a recording was looked for and not found. None if the model looks for none."""
    return call.reply.response_metadata.get("recorded") if call.reply else None


def split(change: Change) -> list[Change]:
    """One change for each difference in a text. Those that are close together count as one."""
    old, new = (WORD.findall(piece.text) for piece in (change.before, change.after))
    if max(len(old), len(new)) > MAX_WORDS:
        return [change]
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old, new))
    found = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(CLOSE):
        steps = [step for step in group if step[0] != "equal"]
        (_kind, old_start, _end, new_start, _end), last = steps[0], steps[-1]
        spans = (old_at[old_start], old_at[last[2]]), (new_at[new_start], new_at[last[4]])
        found.append(change._replace(spans=spans))
    return found


def was_sent_earlier_messages(run: Run) -> bool:
    """Whether the main agent's model got any of the conversation before the latest question."""
    return any(
        message.type != "system"
        for call in _agent_calls(run)
        for message in call.messages[: _start_of_turn(call)]
    )


def _agent_calls(run: Run) -> list[ModelStep]:
    """The model calls that agents made, without those that middleware made."""
    return [call for call in model_steps(run) if not call.middleware_of]


def _asked(call: ModelStep) -> Any:
    """What the model chose. A task counts by its subagent, since its wording varies by itself."""
    asked = [(each["name"], each["args"]) for each in call.asked]
    return call.reply and [(name, delegated_to(name, args) or args) for name, args in asked]


def _start_of_turn(call: ModelStep) -> int:
    """The position of the latest question. A subagent has only one turn."""
    questions = [n for n, message in enumerate(call.messages) if message.type == "human"]
    return questions[-1] if questions and call.agent == MAIN else 0


def _from_the_application(call: ModelStep, reports: set[Any]) -> ModelStep:
    """The request without earlier turns, or what a model wrote: a reply, a task or a report."""
    turn = _start_of_turn(call)
    tasks = [each.args.get("description") for each in call.ancestors if isinstance(each, ToolStep)]

    def kept(number: int, message: BaseMessage) -> bool:
        is_report = (call.agent, getattr(message, "tool_call_id", "")) in reports
        is_task = message.type == "human" and message.content in tasks
        if isinstance(message, AIMessage) or is_task or is_report:
            return False
        return message.type == "system" or number >= turn

    messages = [message for number, message in enumerate(call.messages) if kept(number, message)]
    return ModelStep(agent=call.agent, model=call.model, settings=call.settings, messages=messages)
