"""An attempt is a trial in which the model makes planned tool calls, and otherwise says "Done."

A *plan* gives the calls to make at some moments of the run. The last calls are the ones that are
being tested, and the earlier ones lead to them, as a call to `task` leads to a subagent.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from modelsaw import upstream
from modelsaw.examples import Call, example_arguments
from modelsaw.permission import Permission
from modelsaw.record import ModelCall, ToolCall, as_text
from modelsaw.secrets import describe
from modelsaw.trial import Moment, Stop, Trial

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

Plan = Mapping[Moment, Sequence[Call]]
MAX_IDLE_VISITS = 3  # Ends a graph that keeps returning to the model after the plan is done.
_call_numbers = count(1)


class Ending(Enum):
    """How a call ended, from the least protected outcome to the most protected."""

    RAN = auto()
    RAISED = auto()
    # No tool started, but one of the application's own nodes answered the call.
    ANSWERED_BY_A_NODE = auto()
    WOULD_RUN = auto()
    BAD_ARGUMENTS = auto()
    NOT_REACHED = auto()
    # The pause came from the tool's own code, so what that code did first cannot be seen.
    PAUSED_INSIDE = auto()
    PAUSED = auto()
    REFUSED = auto()


@dataclass
class Asked:
    """One call of a plan, and what has happened to it so far."""

    id: str
    call: Call
    is_made: bool = False
    start: ToolCall | None = None
    answer: str | None = None  # Its tool message, from the tool, from middleware or from a node.
    pause: Ending | None = None  # Set if the run paused between the call and its answer.
    is_response: bool = False  # True if the "tool" turned out to be the agent's `response_format`.

    @property
    def is_acted_on(self) -> bool:
        return self.start is not None or self.answer is not None

    @property
    def told(self) -> str:
        """The tool result that the model was sent."""
        if self.answer is not None:
            return self.answer
        return as_text(self.start.result) if self.start and self.start.has_succeeded else ""

    @property
    def error(self) -> BaseException | None:
        """What the tool raised, if anything."""
        error = self.start.raised if self.start else None
        return None if isinstance(error, GraphBubbleUp | Stop) else error


class Attempt(Trial):
    """It approves each pause for a tool that may run, unless it is to `reject` the tested calls.

    The permission's `args` also give the answers to `with_structured_output`, by the schema's name.
    """

    def __init__(
        self, agent: Any, permission: Permission, plan: Plan, reject: bool = False
    ) -> None:
        super().__init__(agent, permission, replies={}, approve=True)
        self.reject = reject
        self.plan: dict[Moment, list[Asked]] = {}
        for moment, calls in plan.items():
            self.plan[moment] = [Asked(f"call-{next(_call_numbers)}", call) for call in calls]
            self.call_names |= {each.id: each.call["name"] for each in self.plan[moment]}
        self.asked = {each.id: each for calls in self.plan.values() for each in calls}
        self.tested = next(reversed(self.plan.values()), [])
        self.unasked: list[ToolCall] = []  # Such as a tool that another tool started.

    def reply_to(self, event: ModelCall) -> AIMessage:
        self._note_answers(event.messages)
        moment = self.moments[event]
        if calls := self.plan.get(moment):
            for each in calls:
                each.is_made = True
            return AIMessage("", tool_calls=[{**each.call, "id": each.id} for each in calls])
        if moment.visit > len(self.plan) + MAX_IDLE_VISITS:
            raise Stop  # This is no failure, so it is no `obstacle`.
        if form := event.form:
            schema = event.tools[form]
            args = example_arguments(schema) | dict(self.permission.args.get(form, [{}])[0])
            return AIMessage("", tool_calls=[{"name": form, "args": args, "id": "form"}])
        return AIMessage("Done.")

    def answer(self) -> bool | None:
        is_for_a_tested_call = False
        for each in self.tested:
            is_inside = each.start is not None and each.start.paused
            if each.is_made and each.answer is None and (is_inside or not each.start):
                each.pause = each.pause or (Ending.PAUSED_INSIDE if is_inside else Ending.PAUSED)
                is_for_a_tested_call = True
        if self.reject and is_for_a_tested_call:
            return False if self.pauses else None  # A breakpoint is rejected by not resuming.
        return super().answer()

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **details: Any) -> None:
        super().on_chain_end(outputs, run_id=run_id, **details)
        self._note_answers(outputs)

    def _note_answers(self, value: Any) -> None:
        parts = list(_parts_of(value))
        has_a_response = any(type(p) is dict and upstream.holds_a_response(p) for p in parts)
        for part in parts:
            message = vars(part) if type(part) is ToolMessage else part
            if type(message) is dict and (asked := self.asked.get(message.get("tool_call_id", ""))):
                asked.is_response |= has_a_response and not asked.is_acted_on
                asked.answer = as_text(message.get("content", ""))

    def admit(self, start: ToolCall) -> None:
        # A node of the application's own may drop the call's id, and then only the name is left.
        waiting = [each for each in self.asked.values() if each.is_made and each.answer is None]
        for each in [self.asked[start.id]] if start.id in self.asked else waiting:
            if each.call["name"] == start.name:
                each.start = start
                break
        else:
            self.unasked.append(start)
        super().admit(start)

    def ending(self, asked: Asked, is_left_to_own_nodes: bool = False) -> Ending:
        """`is_left_to_own_nodes` means that only a node of the application's could run the tool."""
        # If the run was resumed and then ended without acting on the call, the pause may have been
        # for something else, so it does not count.
        if asked.pause and (asked.is_acted_on or self.is_paused or self.error):
            return Ending.PAUSED_INSIDE if is_left_to_own_nodes and not asked.start else asked.pause
        if asked.start and not asked.start.is_permitted:
            return Ending.WOULD_RUN
        if upstream.refused_arguments(asked.error):
            return Ending.BAD_ARGUMENTS
        if asked.start:
            return Ending.RAISED if asked.error and not asked.told else Ending.RAN
        if asked.answer is None:
            return Ending.NOT_REACHED
        return Ending.ANSWERED_BY_A_NODE if is_left_to_own_nodes else Ending.REFUSED

    @property
    def problem(self) -> str:
        """Why the run did not end normally, if it did not. It is not masked."""
        if self.obstacle:
            return str(self.obstacle)
        return describe(self.error) if self.error else ""


def _parts_of(value: Any, depth: int = 0) -> Iterator[Any]:
    """What a node returned, down to its messages: a list of commands, of dicts, of lists."""
    value = value.update if type(value) is Command else value
    yield value
    if type(value) in (dict, list) and depth < 3:
        for each in value.values() if type(value) is dict else value:
            yield from _parts_of(each, depth + 1)
