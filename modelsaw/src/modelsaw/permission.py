"""`may_run`: which of the application's code an experiment is allowed to run."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from modelsaw import graphs
from modelsaw.language import _

__tracebackhide__ = True

MayRun = bool | str | Iterable[str]


@dataclass(frozen=True)
class Permission:
    everything: bool = False
    names: tuple[str, ...] = ()
    # An experiment must not make up a shell command or a request to a server. So a built-in tool
    # that runs one is allowed only if it is listed here, which means that the caller gave its
    # arguments. None lifts this rule, for `trace()`, where the caller's model makes the calls.
    outside_tools: Collection[str] | None = None

    @classmethod
    def of(cls, may_run: MayRun, outside_tools: Collection[str] | None = None) -> "Permission":
        if isinstance(may_run, bool):
            return cls(may_run, (), outside_tools)
        is_one = isinstance(may_run, str) or not isinstance(may_run, Iterable)
        names: list[Any] = [may_run] if is_one else list(may_run)
        if not all(isinstance(name, str) for name in names):
            raise TypeError(_('may_run takes names of tools, as in ["get_orders"], or True.'))
        return cls(False, tuple(names), outside_tools)

    def allows(self, name: str, tool: Any) -> bool:
        if self.lacks_arguments(name, tool):
            return False
        return self.everything or name in self.names or graphs.touches_only_the_run(tool)

    def lacks_arguments(self, name: str, tool: Any) -> bool:
        is_made_up = self.outside_tools is not None and name not in self.outside_tools
        return is_made_up and graphs.reaches_outside(tool)

    def argument_with(self, tools: Iterable[str]) -> str:
        """The `may_run=[...]` text for a message to suggest, with these tools added."""
        names = list(dict.fromkeys([*self.names, *tools]))
        return f"may_run={json.dumps(names, ensure_ascii=False)}"

    def require_safe(self, agent: Any, built_again: Any) -> None:
        """Refuse an agent that could change real data without starting any tool."""
        if node := next(graphs.own_code_in(agent), None):
            problem = _(
                "Nothing was run. {node!r} is code of your own and not a tool, so the experiment "
                "cannot stop it from changing real data. Let build use test data only, and then "
                "pass may_run=True."
            )
            raise ValueError(problem.format(node=node))
        again = graphs.storage_of(built_again)
        for each in graphs.storage_of(agent):
            if not _is_in_memory(each) or any(each is other for other in again):
                problem = _(
                    "Nothing was run. The agent's {kind} outlives build, so the experiment could "
                    "change what it holds. Make a new InMemoryStore or InMemorySaver inside "
                    "build. Or, if it holds test data only, pass may_run=True."
                )
                raise ValueError(problem.format(kind=type(each).__name__))

    def require_known(self, tools: Collection[str], args: Collection[str] = ()) -> None:
        """Raise if `may_run` or `args` has a misspelt name. `tools` are the agent's known tools."""
        message = _("{option} names {name!r}, and the agent has no such tool, only {names}.")
        for option, names in ("may_run", self.names), ("args", args):
            for name in names:
                if name not in tools:
                    raise ValueError(message.format(option=option, name=name, names=sorted(tools)))


def _is_in_memory(storage: Any) -> bool:
    if type(storage) is InMemorySaver:
        # An InMemorySaver can be given a dict that writes to a file, so check that it has the
        # default one.
        return type(storage.storage) is defaultdict
    return type(storage) is InMemoryStore
