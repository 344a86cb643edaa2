"""One run of an agent in an experiment: it gets prepared replies, and the result is recorded.

Unlike `watch()`, a trial stops a tool or a model that is not allowed to run.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any, Literal, NamedTuple, NoReturn
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from modelsaw import graphs, upstream
from modelsaw.language import _
from modelsaw.models import LocalModel, ModelError
from modelsaw.permission import Permission
from modelsaw.record import Event, ModelCall, ToolCall
from modelsaw.recorder import Recorder, copy_message, recording
from modelsaw.walk import copy_containers

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

# For one run, including its subagents. Each node run and model call is a step. LangGraph's own
# limit is about 10,000 steps for each agent.
MAX_STEPS = 500
# A key in a model's metadata, which says whether the caller gave the model or the library made it.
ORIGIN, GIVEN, MADE = "modelsaw_experiment", "given", "made"


class Stop(BaseException):
    """Ends a run. It is not an `Exception`, so that retry middleware and tools do not catch it."""


class OtherModel(Stop):
    """The agent called a model that the experiment did not give it."""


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
    disable_streaming: bool | Literal["tool_calling"] = True

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        for trial in run_manager.handlers:
            if isinstance(trial, Trial):
                reply = trial.reply_to(trial.events[run_manager.run_id])  # type: ignore[arg-type]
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
    stream_options: dict[str, Any] = {"stream_mode": ["updates"]}

    def __init__(
        self,
        agent: Any,
        permission: Permission,
        replies: Mapping[Moment, Any] | None = None,
        approve: bool = False,
    ) -> None:
        super().__init__()
        self.blocks = [self]  # A `watch()` around the experiment would take this for a real call.
        self.agent, self.permission = agent, permission
        self.replies, self.approve = replies, approve
        self.moments: dict[Any, Moment] = {}  # Of each request, in order.
        self.starts: list[ToolCall] = []  # Each tool that started, or was stopped as it did.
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
        options = {"context": context, "version": "v2", **self.stream_options}
        if self.approve and not isinstance(agent.checkpointer, BaseCheckpointSaver):
            agent = agent.copy({"checkpointer": InMemorySaver()})  # A resume needs one.
            options["durability"] = "exit"
        if agent.checkpointer:
            thread = {"thread_id": str(uuid4()), **config.get("configurable", {})}
            config = {**config, "configurable": thread}
        self._most_steps = max(MAX_STEPS, config.get("recursion_limit", 0))
        input = copy_containers(input)  # A node may change it.
        with upstream.without_langsmith(), recording(self):
            try:
                while True:
                    self.is_paused, self.pauses = False, []
                    self._requests.clear()  # On a resume, a node runs again from its start.
                    if is_async:
                        async for chunk in agent.astream(input, config, **options):
                            self.on_chunk(chunk)
                    else:
                        for chunk in agent.stream(input, config, **options):
                            self.on_chunk(chunk)
                    if not self.is_paused or (is_yes := self.answer()) is None:
                        break
                    answers = {p.id: upstream.decision(p.value, is_yes) for p in self.pauses}
                    input = Command(resume=answers) if answers else None
            except Stop:
                self.is_paused = False
            except (Exception, BaseExceptionGroup) as error:
                self.is_paused, self.error = False, error

    def on_chunk(self, chunk: Any) -> None:
        if chunk["type"] == "updates" and not chunk["ns"] and "__interrupt__" in chunk["data"]:
            self.is_paused = True
            self.pauses += chunk["data"]["__interrupt__"]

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
        sent = (message for call in self.model_calls for message in call.messages)
        done: set[str | None] = {m.tool_call_id for m in sent if isinstance(m, ToolMessage)}
        done |= {start.id for start in self.starts if start.has_succeeded}
        asked = (each for call in self.model_calls for each in call.asked)
        return [each["name"] for each in asked if each["id"] not in done]

    def reply_to(self, event: ModelCall) -> AIMessage:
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
        if isinstance(event, ModelCall) and origin != (GIVEN if self.replies is None else MADE):
            message = _(
                "The agent calls {model}, and not the model that build was given. The call was not "
                "made. Let build use its model for every call."
            )
            self.stop(OtherModel(message.format(model=event.model)))
        is_a_step = isinstance(event, ModelCall) or upstream.begins_node(details.get("tags"))
        if is_a_step and next(self._steps) > self._most_steps:
            self.stop(TooManySteps(self._most_steps))
        event = super().start(event, details)
        if isinstance(event, ModelCall):
            self.moments[event] = self._moment_of(event)
        elif isinstance(event, ToolCall):
            self.admit(event)
        return event

    def _moment_of(self, event: ModelCall) -> Moment:
        path: tuple[Hashable, ...] = ()
        for each in [*event.ancestors, event][1:]:
            if isinstance(each, ToolCall):
                path += (self.call_names.get(each.id, each.id),)
            else:
                path += (str(upstream.node_path(each.metadata)),)
        visits = self._visits[path]
        visit = visits.setdefault(upstream.node_run(event.metadata), len(visits))
        self._requests[path, visit] += 1
        return Moment(path, visit, self._requests[path, visit] - 1)

    def missed(self, is_model: bool, name: str) -> None:
        if not is_model:
            self.admit(ToolCall(name=name, args={}))
            return
        message = _(
            "A model was called in a plain Python thread, where it cannot be recorded. The "
            "call was not made. Use ContextThreadPoolExecutor from "
            "langchain_core.runnables.config."
        )
        self.stop(Stop(message))

    def admit(self, start: ToolCall) -> None:
        self.starts.append(start)
        start.is_permitted = self.permission.allows(start.name, start.tool)
        if not start.is_permitted:
            raise Stop(start.name)

    # What happened.

    @property
    def model_calls(self) -> list[ModelCall]:
        return [call for record in self.invocations() for call in record.model_calls]

    @property
    def blocked_tools(self) -> list[str]:
        return [start.name for start in self.starts if not start.is_permitted]
