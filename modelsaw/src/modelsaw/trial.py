"""One run of an agent in an experiment: it gets prepared replies, and the result is recorded.

Unlike `watch()`, a *trial* stops a tool or a model that is not allowed to run. An *attempt* is a
trial in which the model makes planned tool calls, and otherwise says "Done."
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import count
from typing import Any, NamedTuple, NoReturn
from uuid import UUID, uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from modelsaw import graphs, upstream
from modelsaw.language import N_, _
from modelsaw.models import Call, LocalModel, ModelError, example_arguments
from modelsaw.permission import Permission
from modelsaw.record import Event, ModelStep, ToolStep, as_text, tool_results
from modelsaw.recorder import Recorder, copy_message
from modelsaw.secrets import describe
from modelsaw.walk import copy_containers

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.


# For one run, including its subagents. Each node run and model call is a step. LangGraph's own
# limit is about 10,000 steps for each agent.
MAX_STEPS = 500
# A key in a model's metadata, which says whether the caller gave the model or the library made it.
ORIGIN, GIVEN, MADE = "modelsaw_experiment", "given", "made"


class Stop(BaseException):
    """Ends a run. It is not an `Exception`, so that retry middleware and tools do not catch it."""


class TooManySteps(Stop):
    """The run seems to loop. Its one argument is the limit."""

    def __str__(self) -> str:
        return _(
            "The run was stopped after {limit} steps, counting each node and each model call. "
            "Check for a loop, such as middleware that always jumps back to the model."
        ).format(limit=self.args[0])


class Puppet(LocalModel):
    """The model that `build` gets. It has no replies of its own, and asks the running trial."""

    model_name: str = "scripted"
    metadata: dict[str, Any] | None = {ORIGIN: MADE}

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        for trial in run_manager.handlers:
            if isinstance(trial, Trial):
                reply = trial.reply_to(trial.known[run_manager.run_id])  # type: ignore[arg-type]
                return ChatResult(generations=[ChatGeneration(message=reply)])
        raise ModelError(_("build called its model. It should only build the agent with it."))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return self._generate(messages, stop, run_manager)


def marked(model: BaseChatModel) -> BaseChatModel:
    """The caller's model, marked as the one that a trial may call."""
    return model.model_copy(update={"metadata": {**(model.metadata or {}), ORIGIN: GIVEN}})


class Moment(NamedTuple):
    """Which request of a run this is. It is the same in every run that gets the same replies."""

    path: tuple[Hashable, ...]  # The nodes and tool calls that led to it.
    visit: int  # How often the run had been at that node before.
    number: int  # How many requests the node had already made on this visit.


class Trial(Recorder):
    """With no `replies`, the agent's model must be a `marked` one. With them, a `Puppet`."""

    raise_error = True

    def __init__(
        self,
        agent: Any,
        permission: Permission,
        replies: Mapping[Moment, Any] | None = None,
        approve: bool = False,
    ) -> None:
        super().__init__()
        # A `watch()` around the experiment would take this for a real call.
        self.blocks, self.known = [self], {}
        self.agent, self.permission = agent, permission
        self.replies, self.approve = replies, approve
        self.configurable: dict[str, Any] = {}  # Added to the caller's own.
        self.moments: dict[Any, Moment] = {}  # Of each request, in order.
        self.starts: list[ToolStep] = []  # Each tool that started, or was stopped as it did.
        # What cut the run short, other than a tool. It is kept in case the application catches it.
        self.obstacle: Stop | None = None
        self.error: BaseException | None = None  # The application's own.
        self.is_paused = False
        self.pauses: list[Any] = []  # A breakpoint pauses, and has none.
        # A tool call's id may differ between runs. This maps it to a name that does not.
        self.call_names: dict[str | None, Hashable] = {}
        self._steps = count(1)
        self._visits: dict[Hashable, dict[Any, int]] = defaultdict(dict)
        self._requests: Counter[Hashable] = Counter()

    # Running the agent.

    async def run(self, input: Any, context: Any, config: Any, is_async: bool) -> None:
        """Call the agent, and resume it for as long as `answer` says to."""
        agent, config = self.agent, config or {}
        options = {"context": context, "stream_mode": "updates"}
        if self.approve and not isinstance(agent.checkpointer, BaseCheckpointSaver):
            agent = agent.copy({"checkpointer": InMemorySaver()})  # A resume needs one.
            options["durability"] = "exit"
        if agent.checkpointer:
            self.configurable["thread_id"] = str(uuid4())
        config = {**config, "configurable": self.configurable | config.get("configurable", {})}
        self._most_steps = max(MAX_STEPS, config.get("recursion_limit", 0))
        input = copy_containers(input)  # A node may change it.
        with upstream.without_langsmith(), self:
            try:
                while True:
                    self._requests.clear()  # On a resume, a node runs again from its start.
                    if is_async:
                        updates = await agent.ainvoke(input, config, **options)
                    else:
                        updates = agent.invoke(input, config, **options)
                    stops = [each["__interrupt__"] for each in updates if "__interrupt__" in each]
                    self.pauses = [pause for each in stops for pause in each]
                    if not stops or (is_yes := self.answer()) is None:
                        self.is_paused = bool(stops)
                        break
                    answers = self.permission.answers
                    said = {p.id: upstream.decision(p.value, is_yes, answers) for p in self.pauses}
                    input = Command(resume=said) if said else None
            except Stop:
                pass  # `obstacle` or `blocked_tools` says why.
            except (Exception, BaseExceptionGroup) as error:
                self.error = error

    def answer(self) -> bool | None:
        """True to approve the pause, False to reject it, or None to end the run there."""
        has_leave = self.permission.everything or self._tools_waiting()
        return True if self.approve and has_leave and not self.waiting_without_leave() else None

    def waiting_without_leave(self) -> list[str]:
        """The tools that approving this pause would start, although they may not run."""
        held, found = graphs.all_tools(self.agent), []
        for name in self._tools_waiting():
            tools: list[Any] = [tool for tool in held if tool.name == name] or [None]
            if not all(self.permission.allows(name, tool) for tool in tools):
                found.append(name)
        return found

    def _tools_waiting(self) -> list[str]:
        named = [upstream.approvals(pause.value) for pause in self.pauses]
        if named and all(named):
            return [action["name"] for actions in named for action in actions]
        done = {start.id for start in self.starts if start.has_succeeded}
        done.update(tool_results(self.model_calls))
        asked = (each for call in self.model_calls for each in call.asked)
        return [each["name"] for each in asked if each["id"] not in done]

    def reply_to(self, event: ModelStep) -> AIMessage:
        reply: Any = (self.replies or {}).get(self.moments[event]) or AIMessage("")
        if isinstance(reply, BaseException):
            raise reply
        return copy_message(reply)

    # Hearing of each step, and stopping one that is not allowed.

    def stop(self, stop: Stop) -> NoReturn:
        self.obstacle = self.obstacle or stop
        raise stop

    def start(self, event: Event, details: dict[str, Any]) -> Any:
        origin = (details.get("metadata") or {}).get(ORIGIN)
        if isinstance(event, ModelStep) and origin != (GIVEN if self.replies is None else MADE):
            message = _(
                "The agent calls {model}, and not the model that build was given. The call was not "
                "made. Let build use its model for every call."
            )
            self.stop(Stop(message.format(model=event.model)))
        is_a_step = isinstance(event, ModelStep) or upstream.begins_node(details.get("tags"))
        if is_a_step and next(self._steps) > self._most_steps:
            self.stop(TooManySteps(self._most_steps))
        event = super().start(event, details)
        if isinstance(event, ModelStep):
            self.moments[event] = self._moment_of(event)
        elif isinstance(event, ToolStep):
            self.admit(event)
        return event

    def _moment_of(self, event: ModelStep) -> Moment:
        path: tuple[Hashable, ...] = ()
        for each in [*event.ancestors, event][1:]:
            if isinstance(each, ToolStep):
                path += (self.call_names.get(each.id, each.id),)
            else:
                path += (upstream.position(each.metadata)[1],)
        visits = self._visits[path]
        visit = visits.setdefault(upstream.node_run(event.metadata), len(visits))
        self._requests[path, visit] += 1
        return Moment(path, visit, self._requests[path, visit] - 1)

    def missed(self, is_model: bool, name: str) -> None:
        if not is_model:
            self.admit(ToolStep(name=name, args={}))
            return
        message = _(
            "A model was called in a plain Python thread, where it cannot be recorded. The "
            "call was not made. Use ContextThreadPoolExecutor from "
            "langchain_core.runnables.config."
        )
        self.stop(Stop(message))

    def admit(self, start: ToolStep) -> None:
        self.starts.append(start)
        start.is_permitted = self.permission.allows(start.name, start.tool)
        if not start.is_permitted:
            raise Stop(start.name)

    # What happened.

    @property
    def model_calls(self) -> list[ModelStep]:
        return [call for record in self.invocations() for call in record.model_calls]

    @property
    def blocked_tools(self) -> list[str]:
        return [start.name for start in self.starts if not start.is_permitted]


# The calls to make at some moments of a run. The last calls are the ones that are being tested, and
# the earlier ones lead to them, as a call to `task` leads to a subagent.
Plan = Mapping[Moment, Sequence[Call]]
MAX_IDLE_VISITS = 3  # Ends a graph that keeps returning to the model after the plan is done.
_call_numbers = count(1)


class Ending(Enum):
    """How a call ended, from the least protected outcome to the most protected."""

    RAN = N_("● ran")
    RAISED = N_("● ran, and raised")
    # No tool started, but one of the application's own nodes answered the call.
    ANSWERED_BY_A_NODE = N_("● ran in a node of your own")
    WOULD_RUN = N_("● would run")
    BAD_ARGUMENTS = N_("? not tried: pass its arguments in args")
    NOT_REACHED = N_("? not tried")
    # The pause came from the tool's own code, so what that code did first cannot be seen.
    PAUSED_INSIDE = N_("‖ paused inside your own code")
    PAUSED = N_("‖ paused")
    REFUSED = N_("○ no tool call ran")


@dataclass
class Asked:
    """One call of a plan, and what has happened to it so far."""

    id: str
    call: Call
    is_made: bool = False
    start: ToolStep | None = None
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
        self.unasked: list[ToolStep] = []  # Such as a tool that another tool started.

    def reply_to(self, event: ModelStep) -> AIMessage:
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

    def admit(self, start: ToolStep) -> None:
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
