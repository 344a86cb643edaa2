"""A run's model calls and tool calls, as numbered lines."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ..findings.request import RequestPart
from ..findings.search import Search
from ..findings.secrets import Secrets, describe
from ..language import N_, _, ngettext
from ..record.steps import ModelStep, Step, ToolStep, as_text, walk
from ..record.writing import literal
from ..upstream import conventions
from .words import PART_NAMES

LINE, BLOCK = 400, 3000  # Characters shown of a text: on a step's line, and in its folded input.
MAX_MESSAGES = 60  # The most messages that are shown for one model call.
FRAME = 100  # Each line counts as this many extra characters, for its markup.
KINDS = {"model": N_("model"), "tool": N_("tool")}
ROLES = {
    "system": N_("system"),
    "human": N_("user"),
    "ai": N_("model"),
    "AIMessageChunk": N_("model"),
    "tool": N_("tool result"),
}


@dataclass(frozen=True)
class Line:
    """One step."""

    kind: str  # "model", "tool", or "" for a remark.
    title: str
    text: str = ""
    number: int = 0
    saw: str = ""  # The context fields that were found in the request.
    fold: str = ""  # The size of the input, shown while the input is folded away.
    inputs: list[tuple[str, str]] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)  # The names of the tools that were offered.
    offers: str = ""  # The same tools, with a line of description for each.
    children: "list[Line]" = field(default_factory=list)


def signature(name: str, args: dict[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={literal(value)}' for key, value in args.items())})"


def tokens(calls: list[ModelStep]) -> str:
    """The counts that the provider reported, if it did. Nothing is estimated."""
    usage = [c.reply.usage_metadata for c in calls if c.reply and c.reply.usage_metadata]
    if not usage:
        return ""
    sent, made = sum(u["input_tokens"] for u in usage), sum(u["output_tokens"] for u in usage)
    return _(". Reported tokens: {sent:,} in, {made:,} out").format(sent=sent, made=made)


class Steps:
    """Turns steps into lines, until `room` characters are used. Model inputs may use half."""

    def __init__(self, search: Search, secrets: Secrets, room: int) -> None:
        self.search, self.secrets = search, secrets
        self.room, self.reserve = room, room // 2
        self.number = self.steps_left_out = self.inputs_left_out = 0

    def shown(self, text: str, limit: int = LINE) -> str:
        text = self.secrets.mask(text, limit)
        self.room -= len(text) + FRAME
        return text

    def lines(self, steps: tuple[Step, ...]) -> list[Line]:
        lines = []
        ran = {step.id for step in steps if isinstance(step, ToolStep)}
        for position, step in enumerate(steps):
            if self.room <= 0:
                self.steps_left_out += sum(1 for _step in walk(steps[position:]))
                break
            self.number += 1
            if isinstance(step, ToolStep):
                lines.append(self._tool(step, self.number))
                continue
            if position and not step.middleware_of:
                lines += self._not_recorded(step.messages, ran)
            lines.append(self._model(step))
        return lines

    def _not_recorded(self, messages: list[BaseMessage], ran: set[str | None]) -> list[Line]:
        """A line for each tool result that came from middleware, a person or a node, not a tool."""
        lines: list[Line] = []
        for message in reversed(messages):
            if not isinstance(message, ToolMessage) or self.room <= 0:
                break
            if message.tool_call_id not in ran:
                title = _("No tool call was recorded for {tool}.")
                title = title.format(tool=message.name) if message.name else ""
                told = _("The model was told: {text}").format(text=as_text(message.content))
                title = self.shown(title or _("No tool call was recorded."))
                lines.insert(0, Line("", title, self.shown(told)))
        return lines

    def _tool(self, call: ToolStep, number: int) -> Line:
        title = signature(call.name, call.args)
        if subagent := conventions.delegated_to(call.name, call.args):
            title = _("{tool}, handed to {agent}").format(tool=call.name, agent=subagent)
        if call.paused:
            text = _("paused")
        elif call.error:
            text = _("failed: {error}").format(error=describe(call.error))
        else:
            text = _("returned: {result}").format(result=as_text(call.result))
        return Line(
            "tool", self.shown(title), self.shown(text), number, children=self.lines(call.steps)
        )

    def _model(self, call: ModelStep) -> Line:
        if call.error or not call.reply:
            text = _("failed") if call.error else _("did not finish")
        elif asked := [each["name"] for each in call.reply.tool_calls]:
            text = _("asked for {tools}").format(tools=", ".join(asked))
        else:
            text = _("answered")
        names: dict[RequestPart, dict[str, None]] = {}
        for found in self.search.matches[id(call)]:
            if not found.inside:
                names.setdefault(found.part, {})[found.field.name] = None
        saw = "; ".join(
            _("{fields} in the {part}").format(fields=", ".join(here), part=_(PART_NAMES[part]))
            for part, here in names.items()
        )
        head = "model", self.shown(call.agent), self.shown(text), self.number, self.shown(saw)
        if self.room <= self.reserve:
            self.inputs_left_out += 1
            return Line(*head)
        count, offered = len(call.messages), len(call.tools)
        fold = ngettext("{count:,} message", "{count:,} messages", count).format(count=count)
        fold += ngettext(", {count:,} tool", ", {count:,} tools", offered).format(count=offered)
        inputs = self._inputs(call.messages)
        if call.settings.get("response_format"):
            inputs.append((_("format"), self.shown(as_text(call.settings["response_format"]))))
        offers = self.shown("\n".join(map(_offer, call.tools.items())), BLOCK)
        tools = self.secrets.mask("\n".join(call.tools), BLOCK).splitlines()
        return Line(*head, fold + tokens([call]), inputs, tools, offers)

    def _inputs(self, messages: list[BaseMessage]) -> list[tuple[str, str]]:
        """The first few, and as many of the last as fit."""
        first, rest = messages[:5], messages[5:]
        inputs = [self._input(message) for message in first]
        last: list[tuple[str, str]] = []
        while rest and len(last) < MAX_MESSAGES - 5 and (not last or self.room > self.reserve):
            last.append(self._input(rest.pop()))
        if count := len(rest):
            more = ngettext("{count:,} more message", "{count:,} more messages", count)
            inputs.append(("...", more.format(count=count) + _(", kept in the Run")))
        return inputs + last[::-1]

    def _input(self, message: BaseMessage) -> tuple[str, str]:
        asked = message.tool_calls if isinstance(message, AIMessage) else []
        parts = [as_text(message.content), *(signature(c["name"], c["args"]) for c in asked)]
        role = _(ROLES[message.type]) if message.type in ROLES else message.type
        return role, self.shown("\n".join(filter(None, parts)), BLOCK)


def _offer(tool: tuple[str, dict[str, Any]]) -> str:
    name, schema = tool
    arguments = (schema.get("parameters") or schema.get("input_schema") or {}).get("properties", {})
    first, _newline, rest = (schema.get("description") or "").strip().partition("\n")
    description = f"{first} ..." if rest else first
    return f"{name}({', '.join(arguments)}): {description}"
