"""`may_run` and `args`: which of the application's code may be run, and with what."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from modelsaw import graphs
from modelsaw.language import _
from modelsaw.upstream import Schema, parameters_of

__tracebackhide__ = True

MayRun = bool | str | Iterable[str]


class Permission:
    """`args` are the caller's arguments for tools, with a list of sets to try for each.

    A shell command or a request to a server is never made up, so a built-in tool that runs one is
    allowed only if `args` names it. `args=None` lifts that rule, for `trace()`, where the caller's
    own model makes the calls.
    """

    def __init__(
        self, may_run: MayRun, args: Mapping[str, Any] | None = None, answers: Any = None
    ) -> None:
        if answers is not None and not (isinstance(answers, tuple | list) and len(answers) == 2):
            raise TypeError(_('answers is a yes and a no, as in answers=("approve", "reject").'))
        self.answers = answers  # For an `interrupt()` of the application's own.
        self.everything, self._makes_up_calls = may_run is True, args is not None
        self.names: list[Any] = [] if isinstance(may_run, bool) else as_list(may_run)
        if not all(isinstance(name, str) for name in self.names):
            raise TypeError(_('may_run takes names of tools, as in ["get_orders"], or True.'))
        self.args = {tool: as_list(given) for tool, given in (args or {}).items()}
        for sets in self.args.values():
            if not sets or not all(isinstance(each, Mapping) for each in sets):
                message = _("args gives each tool a dict, or a list of dicts, as in {shape}.")
                raise TypeError(message.format(shape='{"refund": {"order_id": 2}}'))

    def allows(self, name: str, tool: Any) -> bool:
        if self._makes_up_calls and name not in self.args and graphs.reaches_outside(tool):
            return False
        return self.everything or name in self.names or graphs.touches_only_the_run(tool)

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

    def require_known(self, tools: Collection[str]) -> None:
        """Raise if `may_run` or `args` has a misspelt name. `tools` are the agent's known tools."""
        message = _("{option} names {name!r}, and the agent has no such tool, only {names}.")
        require_among(self.names, sorted(tools), message, option="may_run")
        require_among(self.args, sorted(tools), message, option="args")

    def require_known_arguments(self, tool: Schema) -> None:
        """Raise on a misspelt argument. Otherwise the real argument would get a made-up value."""
        if not tool.get("parameters", {}).get("additionalProperties"):
            message = _("args gives {tool} the argument {name!r}, and it takes only {names}.")
            for given in self.args.get(tool.get("name", ""), ()):
                require_among(given, parameters_of(tool), message, tool=tool["name"])


def as_list(given: Any) -> list[Any]:
    """A caller may give one item in place of a list of them."""
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def require_among(names: Iterable[str], known: Collection[str], message: str, **facts: str) -> None:
    """Raise on a misspelt name. The message gets it as `name`, and the right ones as `names`."""
    for name in names:
        if name not in known:
            raise ValueError(message.format(name=name, names=list(known), **facts))


def _is_in_memory(storage: Any) -> bool:
    if type(storage) is InMemorySaver:
        # An InMemorySaver can be given a dict that writes to a file, so check that it has the
        # default one.
        return type(storage.storage) is defaultdict
    return type(storage) is InMemoryStore
