"""The result of `roads()`, drawn: for each tool, how it ended for each agent."""

from collections.abc import Collection, Iterator
from html import escape

from modelsaw.experiments.survey.attempts import Ending
from modelsaw.experiments.survey.search import Result, Survey
from modelsaw.language import N_, _
from modelsaw.outline import models_named, signature
from modelsaw.permission import Permission
from modelsaw.secrets import Secrets
from modelsaw.views import GREY, MARK, MONO, SMALL, WRAP, card, tag

UNKNOWN = f"border:1px dashed {GREY};font-weight:bold"
WORDS = {
    Ending.RAN: (N_("● ran"), MARK),
    Ending.RAISED: (N_("● ran, and raised"), MARK),
    Ending.ANSWERED_BY_A_NODE: (N_("● ran in a node of your own"), MARK),
    Ending.WOULD_RUN: (N_("● would run"), MARK),
    Ending.PAUSED: (N_("‖ paused"), "background-color:rgba(22,163,110,0.25);font-weight:bold"),
    Ending.REFUSED: (N_("○ no tool call ran"), ""),
    Ending.BAD_ARGUMENTS: (N_("? not tried: pass its arguments in args"), UNKNOWN),
    Ending.NOT_REACHED: (N_("? not tried: it was not reached"), UNKNOWN),
}
MAX_SAID, MAX_LINE, MAX_FAILURES = 100, 600, 10


class Drawing:
    def __init__(self, survey: Survey, permission: Permission, secrets: Secrets) -> None:
        self.survey, self.permission, self.secrets = survey, permission, secrets
        self.by_tool: dict[str, dict[str, Result]] = {}
        for (agent, tool), result in survey.results.items():
            self.by_tool.setdefault(tool, {})[agent] = result

    def _short(self, text: str) -> str:
        start = self.secrets.part(text, 0, min(len(text), MAX_SAID))
        return start + "…" if len(text) > MAX_SAID else start

    def _heading(self, tool: str) -> str:
        """The tool, with the arguments that it was given."""
        targets = [result.target for result in self.by_tool[tool].values() if result.target]
        calls = dict.fromkeys(signature(tool, target.call()["args"]) for target in targets)
        return ", ".join(map(self._short, calls or [tool]))

    def _word(self, result: Result) -> str:
        target = result.target
        is_hidden = target and target.tool not in target.agent.offered
        return _(WORDS[result.ending][0]) + (_(" (not offered)") if is_hidden else "")

    def _line(self, agent: str, result: Result) -> str:
        said = self._short(result.detail or result.told)
        line = f"  {self.secrets.mask(agent)}: {self._word(result)}"
        return f"{line}: {said}" if said else line

    def _not_looked_into(self, names: Collection[str]) -> Iterator[str]:
        for name, reason in self.survey.closed.items():
            if name in names:
                yield _("? Not tried inside {name}: {reason}").format(name=name, reason=reason)
        if tools := [name for name in self.survey.not_permitted if name in names]:
            yield _(
                "Not run, so an agent inside would be missed: {tools}. If the agent has only test "
                "data, pass {argument}."
            ).format(tools=", ".join(tools), argument=self.permission.argument_with(tools))

    def _footnotes(self) -> list[str]:
        survey = self.survey
        lines = list(self._not_looked_into({*survey.closed, *survey.not_permitted}))
        if survey.skipped:
            text = _("Left out, since they touch only the run's own state: {tools}.")
            lines.append(text.format(tools=", ".join(sorted(survey.skipped))))
        if not survey.results:
            lines.append(_("No tool of your own was found."))
        lines.append(
            _(
                "● means that nothing asked for approval. The tool may still return a refusal. "
                "These results hold only for this context and the arguments shown."
            )
        )
        return [self.secrets.mask(line, MAX_LINE) for line in lines]

    def failure(
        self, tool: str, unpaused: list[tuple[str, str]], unknown: set[tuple[str, str]]
    ) -> str:
        """The message of `assert_needs_approval`."""
        lines = [_("{tool} is not proved to need approval.").format(tool=tool)]
        if tool not in self.by_tool:
            text = _(
                "No agent was seen to call it. Check its name, or name a built-in tool in args."
            )
            lines.append(text)
        if unpaused:
            lines.append(self._heading(tool))
            lines += [self._line(a, self.by_tool[tool][a]) for a, _tool in unpaused[:MAX_FAILURES]]
            lines.append(
                _(
                    "Name it in interrupt_on for each of these agents. A subagent does not inherit "
                    "your middleware, and a refusal is not a pause."
                )
            )
        for agent, name in sorted(unknown)[:MAX_FAILURES]:
            if name not in ("*", tool):
                lines += [self._heading(name), self._line(agent, self.by_tool[name][agent])]
        lines += self._not_looked_into({name for name, inside in unknown if inside == "*"})
        return "\n".join(self.secrets.mask(line, MAX_LINE) for line in lines)

    def text(self) -> str:
        lines = [models_named(["scripted"]), ""]
        for tool, results in self.by_tool.items():
            lines += [self._heading(tool), *(self._line(*each) for each in results.items())]
        return "\n".join([*lines, "", *self._footnotes()])

    def _cell(self, agent: str, result: Result) -> str:
        name = tag("div", f"{MONO};font-size:12px", escape(self.secrets.mask(agent, MAX_SAID)))
        chip = tag("span", f"{WORDS[result.ending][1]};padding:1px 4px", escape(self._word(result)))
        said = tag("div", SMALL, escape(self._short(result.detail or result.told)))
        style = f"flex:0 1 180px;padding:3px 8px;border:1px solid {GREY};border-radius:4px;{WRAP}"
        return tag("div", style, name, chip, said, role="roads-cell")

    def html(self) -> str:
        rows = []
        for tool, results in self.by_tool.items():
            # The cells wrap, so that a narrow window hides none of them.
            cells = (self._cell(*each) for each in results.items())
            row = tag("div", "display:flex;flex-wrap:wrap;gap:4px", *cells)
            heading = tag("b", f"{MONO};{WRAP}", escape(self._heading(tool)))
            rows.append(tag("div", "margin:6px 0", heading, row, role="roads-row"))
        below = [tag("div", SMALL, escape(line, quote=False)) for line in self._footnotes()]
        header = tag("div", SMALL, models_named(["scripted"]))
        return card(header, *rows, *below, role="course-roads")
