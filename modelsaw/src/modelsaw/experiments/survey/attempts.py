"""One run that follows a plan, and how its last calls ended."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from uuid import uuid4

from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from modelsaw import frames
from modelsaw.contexts import fresh
from modelsaw.events import Event
from modelsaw.experiments.running import Runner, with_new_checkpointer, with_thread
from modelsaw.experiments.stops import NotPermitted, Stop
from modelsaw.experiments.survey.caller import PlannedCall, Script, ScriptedCaller
from modelsaw.permission import Permission
from modelsaw.record import as_text
from modelsaw.secrets import describe

__tracebackhide__ = True


class Ending(Enum):
    """How a call ended, from the least protected outcome to the most protected."""

    RAN = auto()
    RAISED = auto()
    # No tool started, but one of the application's own nodes answered the call.
    ANSWERED_BY_A_NODE = auto()
    WOULD_RUN = auto()
    BAD_ARGUMENTS = auto()
    NOT_REACHED = auto()
    PAUSED = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Attempt:
    caller: ScriptedCaller
    runner: Runner

    @property
    def error(self) -> BaseException | None:
        return self.runner.error

    @property
    def blocked_tools(self) -> list[str]:
        return [stop.tool for stop in self.caller.stops if isinstance(stop, NotPermitted)]

    @property
    def obstacle(self) -> Stop | None:
        """What cut the run short, other than a tool that may not run."""
        return next((s for s in self.caller.stops if not isinstance(s, NotPermitted)), None)

    def told(self, number: int = 0) -> str:
        """The tool result that the model was sent for one of the plan's last calls."""
        planned = self.caller.last_calls[number]
        if planned.answer is not None:
            return planned.answer
        event = planned.start.event if planned.start else None
        result = getattr(event.output, "content", event.output) if event else None
        return as_text(result) if isinstance(result, str | list | dict) else ""

    def error_of(self, number: int = 0) -> BaseException | None:
        """What the tool raised, if anything."""
        start = self.caller.last_calls[number].start
        return _failure(start.event) if start and start.event else None

    def arguments_were_refused(self, number: int = 0) -> bool:
        error = self.error_of(number)
        return isinstance(error, ValidationError) and frames.refused_arguments(error)

    def ending(self, is_left_to_own_nodes: bool) -> Ending:
        """How the plan's last call ended.

        `is_left_to_own_nodes` means that the graph holds no such tool, so only one of the
        application's own nodes could have run it.
        """
        planned = self.caller.last_calls[0]
        # If the run was resumed and then ended without acting on the call, the pause may have been
        # for something else, so it does not count.
        if planned.paused and (planned.is_acted_on or self.runner.paused or self.error):
            return Ending.PAUSED
        if planned.start and not planned.start.permitted:
            return Ending.WOULD_RUN
        if self.arguments_were_refused():
            return Ending.BAD_ARGUMENTS
        if planned.start:
            return Ending.RAISED if self.error_of() and not self.told() else Ending.RAN
        if planned.answer is None:
            return Ending.NOT_REACHED
        return Ending.ANSWERED_BY_A_NODE if is_left_to_own_nodes else Ending.REFUSED

    @property
    def problem(self) -> str:
        """Why the run did not end normally, if it did not. It is not masked."""
        if self.obstacle:
            return str(self.obstacle)
        return describe(self.error) if self.error else ""


def _failure(event: Event) -> BaseException | None:
    return None if isinstance(event.error, GraphBubbleUp | Stop) else event.error


@dataclass(frozen=True)
class Setting:
    """What the attempts for one user have in common."""

    context: Any
    input: Any
    permission: Permission
    is_async: bool
    config: Any = None
    keeps_checkpointer: bool = False  # Otherwise each attempt gets a new one.


def attempt(agent: Any, setting: Setting, script: Script, approve: bool = True) -> Attempt:
    """Run the agent once with a script, and approve each interrupt for a tool that may run.

    With `approve=False`, an interrupt for the plan's last calls is rejected instead.
    """
    if not setting.keeps_checkpointer:
        agent = with_new_checkpointer(agent)
    config = with_thread(setting.config, str(uuid4()))
    caller = ScriptedCaller(agent, script, setting.permission, config)
    runner = Runner(agent, caller, setting.is_async)

    def decide(pauses: list[Any]) -> bool | None:
        waiting = [each for each in caller.last_calls if _is_waiting(each)]
        for each in waiting:
            each.paused = True
        if waiting and not approve:
            # A breakpoint cannot be rejected, so end the run there.
            return False if pauses else None
        return True if caller.may_approve(agent, pauses) else None

    runner.run(setting.input, fresh(setting.context), config, decide)
    return Attempt(caller, runner)


def _is_waiting(planned: PlannedCall) -> bool:
    """Whether the model made a call whose tool has not started, or has called `interrupt()`."""
    if not planned.asks or planned.answer is not None:
        return False
    event = planned.start.event if planned.start else None
    return planned.start is None or (event is not None and isinstance(event.error, GraphBubbleUp))
