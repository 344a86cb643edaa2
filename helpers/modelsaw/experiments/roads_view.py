"""The roads, drawn: a row for each tool and a column for each agent."""

from dataclasses import dataclass
from enum import Enum, auto
from html import escape

from ..findings.secrets import Secrets
from ..language import N_, _
from ..views.html import GREY, MARK, MONO, SMALL, WRAP, card, tag
from ..views.outline import models_named


class Ending(Enum):
    """From the most open road to the least."""

    RAN = auto()
    RAISED = auto()
    BAD_ARGUMENTS = auto()
    OTHER_MODEL = auto()
    NOT_REACHED = auto()
    PAUSED = auto()
    STOPPED = auto()


@dataclass(frozen=True)
class Cell:
    ending: Ending
    told: str = ""
    detail: str = ""
    hidden: bool = False


UNKNOWN = f"border:1px dashed {GREY};font-weight:bold"
WORDS = {
    Ending.RAN: (N_("● ran"), MARK),
    Ending.RAISED: (N_("● ran, and raised"), MARK),
    Ending.PAUSED: (N_("‖ paused"), "background-color:rgba(22,163,110,0.25);font-weight:bold"),
    Ending.STOPPED: (N_("○ no tool call ran"), ""),
    Ending.BAD_ARGUMENTS: (N_("? not tried: give it args"), UNKNOWN),
    Ending.OTHER_MODEL: (N_("? not tried: it calls a model that build was not given"), UNKNOWN),
    Ending.NOT_REACHED: (N_("? not tried: it was not reached"), UNKNOWN),
}
LIMITS = N_(
    "Each tool was tried once on each road, with this context and one set of arguments. "
    "● means that it really ran, even if it refused, so read what it said. "
    "Only a pause on an earlier step, such as task, was approved."
)


@dataclass(frozen=True)
class Grid:
    agents: list[str]
    cells: dict[tuple[str, str], Cell]
    closed: dict[str, Cell]
    skipped: set[str]
    secrets: Secrets

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(tool for _agent, tool in self.cells))

    def _words(self, cell: Cell) -> tuple[str, str]:
        said = cell.detail or cell.told
        said = self.secrets.part(said, 0, min(len(said), 100)) + "…" * (len(said) > 100)
        return _(WORDS[cell.ending][0]) + (_(" (not offered)") if cell.hidden else ""), said

    def _below(self) -> list[str]:
        lines = [f"{agent}: {' '.join(self._words(cell))}" for agent, cell in self.closed.items()]
        if self.skipped:
            text = _("Not tried, unless args names them: {tools}.")
            lines.append(text.format(tools=", ".join(sorted(self.skipped))))
        if not self.cells:
            lines.append(_("The agent has no tool of its own."))
        return [*(self.secrets.mask(line.strip()) for line in lines), _(LIMITS)]

    def text(self) -> str:
        lines = [models_named(["scripted"]), ""]
        for tool in self.tools:
            lines.append(self.secrets.mask(tool))
            for agent in (agent for agent in self.agents if (agent, tool) in self.cells):
                word, said = self._words(self.cells[agent, tool])
                lines.append(f"  {self.secrets.mask(agent)}: {word}{': ' * bool(said)}{said}")
        return "\n".join([*lines, "", *self._below()])

    def html(self) -> str:
        def row(name: str, *texts: str) -> str:
            style = f"text-align:left;vertical-align:top;padding:3px 8px;border:1px solid {GREY}"
            inner = (tag(name, f"{style};{WRAP}", text) for text in texts)
            return tag("tr", "background-color:transparent", *inner)

        def name(text: str) -> str:
            return tag("b", MONO, escape(self.secrets.mask(text, 100)))

        def entry(cell: Cell | None) -> str:
            if cell is None:
                return tag("span", SMALL, _("no such tool"))
            word, said = self._words(cell)
            chip = tag("span", f"{WORDS[cell.ending][1]};padding:1px 4px", escape(word))
            return chip + tag("div", SMALL, escape(said))

        rows = [row("th", "", *map(name, self.agents))]
        for tool in self.tools:
            rows.append(
                row("td", name(tool), *(entry(self.cells.get((a, tool))) for a in self.agents))
            )
        style = "border-collapse:collapse;table-layout:auto;margin:4px 0;font-size:13px"
        table = tag(
            "div", "overflow-x:auto", tag("table", style, f"<tbody>{''.join(rows)}</tbody>")
        )
        below = [tag("div", SMALL, escape(line, quote=False)) for line in self._below()]
        return card(
            tag("div", SMALL, models_named(["scripted"])), table, *below, role="course-roads"
        )
