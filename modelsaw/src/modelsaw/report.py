"""What a `Run` knows about its record. Each `why_` method returns "" if there is no such reason."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from langchain_core.messages import ToolMessage

from modelsaw import upstream
from modelsaw.changes import changes, pieces_of
from modelsaw.finder import Finder
from modelsaw.language import _
from modelsaw.notes import notes
from modelsaw.outline import LINE, Outline, outline
from modelsaw.private import Private, PrivateSearch
from modelsaw.record import Invocation, ModelCall, as_text
from modelsaw.recorder import Recorder
from modelsaw.request import Text
from modelsaw.search import sightings, texts_of
from modelsaw.secrets import Secrets, describe
from modelsaw.views import excerpts, pair_text, quoted, where_it_stands
from modelsaw.walk import SECRET_TYPES

__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

MAX_SHOWN = 3  # Differences or leaks, in one message.
TEST_MODELS = ("scripted", "every-tool")


class Report:
    """A recorder's top-level calls so far.

    `records` are the calls to report on: all of them, or just `only`. `everyone` is always all of
    them, because a shared thread can pass one call's secret to another.
    """

    def __init__(self, recorder: Recorder, only: Invocation | None = None) -> None:
        self.everyone = recorder.invocations()
        self.records = [only] if only else self.everyone
        self.model_calls = [call for record in self.records for call in record.model_calls]
        self.tool_calls = [call for record in self.records for call in record.tool_calls]
        self.gaps = sorted(map(_, recorder.gaps))

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets.of(field for record in self.everyone for field in record.secret_fields)

    def notes(self, secrets: Secrets) -> list[str]:
        found = list(self.gaps)
        try:
            found.extend(map(str, notes(self.records, self.everyone)))
        except Exception as error:  # A fault in a note must not stop the run from being drawn.
            text = _(
                "Some notes may be missing, because the search for mistakes failed with {error}. "
                "The record itself is not affected."
            )
            found.append(text.format(error=describe(error)))
        return [secrets.mask(text, 2 * LINE) for text in dict.fromkeys(found)]

    def outline(self, secrets: Secrets) -> Outline:
        return outline(self.records, secrets, self.notes(secrets), is_whole=not self.gaps)

    def finder_for(self, value: Any) -> Finder:
        texts = texts_of(value)
        is_secret = type(value) in SECRET_TYPES or texts[0] in self.secrets.texts
        return Finder(secrets=texts) if is_secret else Finder(texts)

    def first_sight(self, finder: Finder, agent: str | None) -> tuple[ModelCall, Text, str] | None:
        calls = (c for c in self.model_calls if agent in (None, c.agent, c.middleware_of))
        return next(sightings(finder, calls), None)

    def why_nothing_to_search(self, agent: str | None = None) -> str:
        agents = list(dict.fromkeys(call.agent for call in self.model_calls))
        if not agents:
            return " ".join(self.gaps) or _(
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

    def why_untested(self, agent: str | None = None) -> str:
        """The record is empty or incomplete, or a test model's call never reached its tool."""
        problem = self.why_nothing_to_search(agent) or " ".join(self.gaps)
        return problem or next(self._script_mistakes(), "")

    def _script_mistakes(self) -> Iterator[str]:
        sent = (message for call in self.model_calls for message in call.messages)
        answers = {m.tool_call_id: m.content for m in sent if isinstance(m, ToolMessage)}
        errors = {call.id: call.error for call in self.tool_calls}
        ran = {call.name for call in self.tool_calls}
        for call in self.model_calls:
            for each in call.reply.tool_calls if call.reply and call.model in TEST_MODELS else ():
                tool, told = each["name"], as_text(answers.get(str(each["id"]), ""))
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

    def why_cut_short(self) -> str:
        """A run that stopped early never made its later requests, where a value might be."""
        paused_threads: list[str] = []
        for record in self.records:
            if record.error:
                message = _("The run failed, so its later requests were never made: {error}")
                return message.format(error=describe(record.error))
            if record.is_unfinished:
                return _(
                    "The run did not finish, so its later requests were never made. Read each "
                    "stream to its end, and wait for each call, inside the `with watch()` block."
                )
            if record.resumed and str(record.thread) in paused_threads:
                paused_threads.remove(str(record.thread))
            if record.interrupted:
                paused_threads.append(str(record.thread))
        if paused_threads:
            return _(
                "The run is paused, so its later requests were never made. Resume it inside the "
                "`with watch()` block."
            )
        return ""

    def why_not_seen(self, value: Any, agent: str | None) -> str:
        finder, problem = self.finder_for(value), self.why_untested(agent)
        if problem or self.first_sight(finder, agent):
            return problem
        return _(
            "{value!r} was in no request to a model. Tools that ran: {tools}. Use print(run) to "
            "see each request."
        ).format(
            value=value if type(value) in SECRET_TYPES else self.secrets.mask(texts_of(value)[0]),
            tools=", ".join(dict.fromkeys(call.name for call in self.tool_calls)) or _("(none)"),
        )

    def why_seen(self, value: Any, agent: str | None) -> str:
        finder, secrets = self.finder_for(value), self.secrets | Secrets(texts_of(value))
        if not (sight := self.first_sight(finder, agent)):
            return secrets.mask(self.why_untested(agent) or self.why_cut_short())
        call, (part, text, _tool), _value = sight
        return _(
            "The value reached the model of {agent}, in the {part}.\n    {text}\n"
            "Use it inside a tool, and keep it out of prompts, results and error text."
        ).format(agent=call.agent, part=part, text=quoted(text, finder, secrets))

    def why_different(self, other: "Report") -> str:
        secrets = self.secrets | other.secrets
        for report in self, other:
            if problem := report.why_untested() or report.why_cut_short():
                return secrets.mask(problem)
        if set(self.model_calls) & set(other.model_calls):
            return _("Both runs hold the same call. Record each in a watch() block of its own.")
        before, after = pieces_of(self.model_calls), pieces_of(other.model_calls)
        if before == after:
            return ""
        text = _("The models of the two runs were not sent the same. Requests: {one} and {other}.")
        lines = [text.format(one=len(self.model_calls), other=len(other.model_calls))]
        # A message is sent again with each request, so keep each difference only once.
        distinct = {(c.before, c.after): c for c in changes(before, after, {}, {})}
        for change in list(distinct.values())[:MAX_SHOWN]:
            lines.append(where_it_stands(change))
            if self.secrets.texts == other.secrets.texts:
                lines += pair_text(excerpts(change, secrets))
            else:  # What changed may be a hashed secret, which no mask can recognise.
                lines[-1] += _(": masked, since the two runs have different secrets")
        return "\n".join(lines)

    def why_not_isolated(self, private: Private, in_turn: bool) -> str:
        calls = [(record, record.context) for record in self.records]
        search, lines = PrivateSearch(calls, private, self.secrets), []
        for number, agent, value, (part, text, _tool) in search.strays[:MAX_SHOWN]:
            line = _(
                "In call {number}, the model of {agent} was sent {value!r}, in the {part}. Only "
                "another user has that value."
            )
            lines.append(line.format(number=number + 1, agent=agent, value=value, part=part))
            lines.append("    " + quoted(text, Finder([value]), self.secrets))
        if not lines:
            return self.why_untested() or self.why_cut_short() or search.why_unproven(in_turn)
        advice = _(
            "Find what the calls share, such as a cache, a client, a middleware or a thread, or a "
            "lookup that does not filter by the user in runtime.context."
        )
        return "\n".join([*lines, advice])
