"""`watch()`, and the `Run` that it yields."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from modelsaw import upstream
from modelsaw.changes import changes, pieces_of
from modelsaw.finder import Finder
from modelsaw.language import _
from modelsaw.notes import notes
from modelsaw.outline import LINE, Outline, outline
from modelsaw.record import (
    Invocation,
    ModelCall,
    ModelStep,
    ToolCall,
    ToolStep,
    as_text,
    tool_results,
)
from modelsaw.recorder import Recorder
from modelsaw.request import Text
from modelsaw.search import Private, PrivateSearch, sightings, texts_of, why_in_turn
from modelsaw.secrets import Secrets, describe
from modelsaw.values import text_of, values_by_name
from modelsaw.views import quoted, to_html, to_text, where_it_stands
from modelsaw.walk import SECRET_TYPES, declared

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

MAX_SHOWN = 3  # Leaks, in one message.
TEST_MODELS = ("scripted", "every-tool")


class Run:
    """What happened inside a `watch()` block. Leave it as a cell's last line to see it drawn."""

    def __init__(self, recorder: Recorder, only: Invocation | None = None) -> None:
        self._recorder, self._only = recorder, only

    @property
    def invocations(self) -> "list[Run]":
        """A `Run` for each top-level call in the block."""
        return [Run(self._recorder, record) for record in records_of(self)]

    @property
    def model_calls(self) -> list[ModelCall]:
        """Every request to a model, a subagent's included."""
        return [_public(ModelCall, step) for step in model_steps(self)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool that ran. One that was asked for and never ran is not here."""
        return [_public(ToolCall, step) for step in tool_steps(self)]

    @property
    def _last(self) -> Invocation | None:
        records = records_of(self)
        return records[-1] if records else None

    @property
    def answer(self) -> str | None:
        """The text that the last top-level call ended with, if it ended normally."""
        return self._last.answer if self._last else None

    @property
    def error(self) -> BaseException | None:
        """The exception that the last top-level call raised, if any."""
        return self._last.error if self._last else None

    @property
    def interrupted(self) -> bool:
        """Whether the last top-level call paused, and waits to be resumed."""
        return self._last.interrupted if self._last else False

    @property
    def notes(self) -> list[str]:
        """Mistakes that the record shows, each with its fix. An unsafe agent may get no note."""
        return _notes_on(self, secrets_of(self))

    def model_saw(self, text: Any, agent: str | None = None) -> bool:
        """Whether the text was anywhere in a request to a model. `agent` limits this to one agent.

        The value can also be a number, a date or an enum, which is searched for in its ordinary
        spellings. Case is ignored. A value of fewer than 10 characters never matches part of a
        Latin word or of a number. If the record is empty or incomplete, this raises `ValueError`
        instead of returning False.

        The provider's client library may still drop a part of a request, such as earlier reasoning,
        or add one. Tool arguments and other data are read down to 100 levels of nesting.
        """
        is_seen = any(self._sightings(text, agent))
        gaps = "" if is_seen else " ".join(_gaps_in(self))
        if problem := gaps or _why_nothing_to_search(self, agent):
            raise ValueError(problem)
        return is_seen

    def assert_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail unless the value was in a request to a model. `agent` limits this to one agent."""
        is_seen = any(self._sightings(value, agent))
        self._fail_with(why_untested(self, agent))
        if not is_seen:
            message = _(
                "{value!r} was in no request to a model. Tools that ran: {tools}. Use print(run) "
                "to see each request."
            )
            if type(value) not in SECRET_TYPES:
                value = secrets_of(self).mask(texts_of(value)[0])  # Before `!r` can disguise one.
            tools = ", ".join(dict.fromkeys(call.name for call in tool_steps(self)))
            self._fail_with(message.format(value=value, tools=tools or _("(none)")))

    def assert_not_seen(self, value: Any, agent: str | None = None) -> None:
        """Fail if the value was in a request, or if the run is too incomplete to rule that out."""
        secrets = secrets_of(self) | Secrets(texts_of(value))
        for call, (part, text, _tool), found in self._sightings(value, agent):
            message = _(
                "The value reached the model of {agent}, in the {part}.\n    {text}\n"
                "Use it inside a tool, and keep it out of prompts, results and error text."
            )
            shown = quoted(text, found, secrets)
            self._fail_with(message.format(agent=call.agent, part=part, text=shown))
        self._fail_with(secrets.mask(why_untested(self, agent) or _why_cut_short(self)))

    def assert_same_input(self, other: "Run") -> None:
        """Fail unless the models of both runs were sent the same requests, apart from ids."""
        if not isinstance(other, Run):
            raise TypeError(_("assert_same_input takes the Run of another watch() block."))
        secrets = secrets_of(self) | secrets_of(other)
        for run in self, other:
            self._fail_with(secrets.mask(why_untested(run) or _why_cut_short(run)))
        if set(model_steps(self)) & set(model_steps(other)):
            self._fail_with(
                _("Both runs hold the same call. Record each in a watch() block of its own.")
            )
        before, after = pieces_of(model_steps(self)), pieces_of(model_steps(other))
        if before != after:
            message = _(
                "The models of the two runs were not sent the same. Requests: {one} and {other}. "
                "Print each run to see them. They differ here:"
            ).format(one=len(model_steps(self)), other=len(model_steps(other)))
            # The texts are not quoted. One may be a hashed secret, which no mask can recognise.
            places = dict.fromkeys(map(where_it_stands, changes(before, after, {}, {})))
            self._fail_with("\n".join([message, *places]))

    def assert_isolated(self, private: Private, in_turn: bool = False) -> None:
        """Fail if a request made for one user holds a value that only other users have.

        `private(context)` returns a value that only that user's model may see, or a list of them.
        It also fails if the calls could not have shown a leak: if a value never reached its own
        user, or if no two users' calls overlapped. `in_turn=True` waives the overlap.
        """
        records, secrets, lines = records_of(self), secrets_of(self), []
        search = PrivateSearch((record.context for record in records), private, secrets)
        strays = [(n, each) for n, call in enumerate(records) for each in search.strays_in(call, n)]
        for number, (agent, value, (part, text, _tool)) in strays[:MAX_SHOWN]:
            line = _(
                "In call {number}, the model of {agent} was sent {value!r}, in the {part}. Only "
                "another user has that value."
            )
            lines.append(line.format(number=number + 1, agent=agent, value=value, part=part))
            lines.append("    " + quoted(text, value, secrets))
        if lines:
            advice = _(
                "Find what the calls share, such as a cache, a client, a middleware or a thread, "
                "or a lookup that does not filter by the user in runtime.context."
            )
            self._fail_with("\n".join([*lines, advice]))
        problem = why_untested(self) or _why_cut_short(self) or _why_unowned(self)
        self._fail_with(problem or search.why_unproven())
        if not in_turn:
            self._fail_with(why_in_turn(records, search.users))

    def __repr__(self) -> str:
        return to_text(outline_of(self, secrets_of(self)))

    def _repr_html_(self) -> str:
        return to_html(outline_of(self, secrets_of(self)))

    def _sightings(self, value: Any, agent: str | None) -> Iterator[tuple[ModelStep, Text, str]]:
        texts = texts_of(value)
        is_secret = type(value) in SECRET_TYPES or texts[0] in secrets_of(self).texts
        calls = (c for c in model_steps(self) if agent in (None, c.agent, c.middleware_of))
        return sightings(Finder(secrets=texts) if is_secret else Finder(texts), calls)

    def _fail_with(self, message: str) -> None:
        """Fail, unless the message is empty."""
        if message:
            raise AssertionError(secrets_of(self).mask(message, 4 * LINE))


# These are functions, so that a `Run` has no public name but the documented ones.


def records_of(run: Run) -> list[Invocation]:
    return [run._only] if run._only else run._recorder.invocations()


def model_steps(run: Run) -> list[ModelStep]:
    return [step for record in records_of(run) for step in record.model_calls]


def tool_steps(run: Run) -> list[ToolStep]:
    return [step for record in records_of(run) for step in record.tool_calls]


def _public(kind: Any, step: Any) -> Any:
    return kind(**{name: getattr(step, name) for name in declared(kind)})


def secrets_of(run: Run) -> Secrets:
    """Those of the whole block, because a shared thread can pass one call's secret to another."""
    everyone = run._recorder.invocations()
    return Secrets.of(field for record in everyone for field in record.secret_fields)


def outline_of(run: Run, secrets: Secrets) -> Outline:
    return outline(records_of(run), secrets, _notes_on(run, secrets), is_whole=not _gaps_in(run))


def _gaps_in(run: Run) -> list[str]:
    return sorted(map(_, run._recorder.gaps))


def _notes_on(run: Run, secrets: Secrets) -> list[str]:
    found = _gaps_in(run)
    try:
        block = run._recorder
        found.extend(notes(records_of(run), block.invocations(), block.secrets, secrets.finder))
    except Exception as error:  # A fault in a note must not stop the run from being drawn.
        text = _(
            "Some notes may be missing, because the search for mistakes failed with {error}. "
            "The record itself is not affected."
        )
        found.append(text.format(error=describe(error)))
    return [secrets.mask(text, 2 * LINE) for text in dict.fromkeys(found)]


# Each of these says why a run proves nothing, or returns "" if there is no such reason.


def why_untested(run: Run, agent: str | None = None) -> str:
    """The record is empty or incomplete, or a test model's call never reached its tool."""
    problem = " ".join(_gaps_in(run)) or _why_nothing_to_search(run, agent)
    return problem or next(_script_mistakes(run), "")


def _why_nothing_to_search(run: Run, agent: str | None) -> str:
    agents = list(dict.fromkeys(call.agent for call in model_steps(run)))
    if not agents:
        return _(
            "No model call was recorded, so there is nothing to search. "
            "Call the agent inside the `with watch()` block, and look at run.error."
        )
    if agent not in (None, *agents):
        return _(
            "No model call was recorded for the agent {agent!r}, only for {agents}. "
            "Check the name. If it is a subagent, the model did not delegate to it: "
            "name it in the request."
        ).format(agent=agent, agents=agents)
    return ""


def _script_mistakes(run: Run) -> Iterator[str]:
    answers = tool_results(model_steps(run))
    errors = {call.id: call.error for call in tool_steps(run)}
    ran = {call.name for call in tool_steps(run)}
    for call in model_steps(run):
        for each in call.asked if call.model in TEST_MODELS else ():
            tool, told = each["name"], as_text(answers.get(each["id"], ""))
            if upstream.says_no_such_tool(told):
                yield _(
                    "The scripted call to {tool} named nothing that the agent has. "
                    "Correct the name. The agent said: {told}"
                ).format(tool=tool, told=told)
            elif upstream.refused_arguments(errors.get(each["id"])):
                yield _(
                    "The tool {tool} refused the arguments of the scripted call, so its code "
                    "did not run. Correct the arguments."
                ).format(tool=tool)
            elif not (tool in call.tools or tool in ran or each["id"] in answers):
                yield _(
                    "The scripted call to {tool} was the reply to a request that did not offer "
                    "it, and nothing ran it. If middleware asks the model first, give that "
                    "request a reply of its own."
                ).format(tool=tool)


def _why_cut_short(run: Run) -> str:
    """A run that stopped early never made its later requests, where a value might be."""
    paused_threads: list[str] = []
    for record in records_of(run):
        if record.error:
            message = _("The run failed, so its later requests were never made: {error}")
            return message.format(error=describe(record.error))
        if record.is_unfinished:
            return _(
                "The run did not finish, so its later requests were never made. Read each "
                "stream to its end, and wait for each call, inside the `with watch()` block."
            )
        if record.resumed and record.thread in paused_threads:
            paused_threads.remove(record.thread)
        if record.interrupted:
            paused_threads.append(record.thread)
    if paused_threads:
        return _(
            "The run is paused, so its later requests were never made. Resume it inside the "
            "`with watch()` block."
        )
    return ""


def _why_unowned(run: Run) -> str:
    """`private` is given the context as it is now, which may no longer say whose call it was."""
    for record in records_of(run):
        now = values_by_name(record.context)
        for name, was in values_by_name(record.copy).items():
            if text_of(was) != text_of(now.get(name, was)):
                return _(
                    "The context's {field} has changed since a call began, so it is not known "
                    "whose call that was. Make the context frozen, and a new one for each call."
                ).format(field=name)
    return ""


@contextmanager
def watch(secrets: Iterable[str] = ()) -> Iterator[Run]:
    """Record every model call and tool call made inside the block.

        with watch() as run:
            agent.invoke(question, context=context)

    `secrets` names further fields to mask, as for a context that is a plain dict.
    If the block raises, the exception passes through and `run` keeps what happened before it.
    A model call in a plain Python thread is not recorded, and the run then says so.
    """
    recorder = Recorder([secrets] if isinstance(secrets, str) else secrets)
    with recorder:
        yield Run(recorder)


def notebook_kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None in a script or a terminal."""
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def invoke_and_pretty_print(agent: Any, input: Any, **kwargs: Any) -> Any:
    """Call `agent.invoke(input, **kwargs)`, show the run, and return the agent's result.

    In a notebook, write `result = invoke_and_pretty_print(...)`, or the result is shown too.
    If the agent raises, the run so far is shown, and then the exception passes on.
    """
    with watch() as run:
        try:
            return agent.invoke(input, **kwargs)
        finally:
            if notebook_kernel():
                sys.modules["IPython"].display.display(run)
            else:
                encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
                print(repr(run).encode(encoding, "backslashreplace").decode(encoding))
