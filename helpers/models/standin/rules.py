"""All the rules that the stand-in follows.

1. Call the tool or subagent whose name and description best match each part of the request.
2. Copy simple arguments out of the request.
3. Answer by quoting the tool results, or else the best-matching line that was shown.
4. Otherwise say so, and list the tools that a question could ask for.
"""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from helpers.language import N_, _
from helpers.models.standin.arguments import fill, kind
from helpers.models.standin.choices import Option, choose, options
from helpers.models.standin.words import is_chinese, sentences, words
from modelsaw import upstream
from modelsaw.models import OfflineModel, Reply

LABEL = N_("[stand-in] ")
Call = dict[str, Any]


class StandIn(OfflineModel):
    model_name: str = "stand-in"

    def reply(self, messages: list[BaseMessage], tools: list[Call], choice: Any) -> Reply:
        """Tool calls, or the text of an answer."""
        named = choice.get("function", {}).get("name") if isinstance(choice, dict) else choice
        tools = [] if choice == "none" else [t for t in tools if t["name"] == named] or tools
        forced = bool(tools and choice) and choice != "auto"
        turn = max((n for n, m in enumerate(messages) if isinstance(m, HumanMessage)), default=-1)
        request = messages[turn].text if turn >= 0 else ""
        # Structured output arrives as a forced call, with the form to fill in as the last tool.
        offered = options(tools[:-1] if forced else tools)
        results = quote_results(messages[turn + 1 :])
        reply = "\n".join(results) or call_tools(request, offered)
        if not reply:
            reply = quote_line(request, messages, turn) or admit(request, messages[:turn], offered)
        if isinstance(reply, list):
            return reply
        if forced:
            if any(m.name == tools[-1]["name"] for m in messages[turn + 1 :] if m.type == "tool"):
                # The form was sent once, and would be no better a second time.
                return _(LABEL) + reply
            return [fill_form(tools[-1], reply if results else request, _(LABEL) + reply)]
        return _(LABEL) + reply


def call_tools(request: str, offered: list[Option]) -> list[Call] | str:
    calls: list[Call] = []
    lacking = ""
    for option, part in choose(request, offered):
        if option.schema is None:
            call = upstream.delegate(option.name, part)
        else:
            args = fill(part, option.schema, words(f"{option.name} {option.description}"))
            if missing := [name for name in option.schema.get("required", []) if name not in args]:
                lacking = _(
                    "I would call {name}, but I found no value for {missing}. "
                    "I only match words: write it as {missing}=..."
                ).format(name=option.name, missing=missing[0])
                continue
            call = {"name": option.name, "args": args}
        if call not in calls:
            calls.append(call)
    return calls or lacking


def quote_results(messages: list[BaseMessage]) -> list[str]:
    """Each tool result, after the name of the tool or subagent that gave it."""
    sources, quoted = {}, []
    for message in messages:
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                subagent = upstream.delegated_to(call["name"], call["args"])
                sources[call["id"]] = subagent or call["name"]
        elif isinstance(message, ToolMessage):
            source = sources.get(message.tool_call_id, message.name or _("A tool"))
            form = (
                _("{source} failed: {text}")
                if message.status == "error"
                else _("{source} returned: {text}")
            )
            text = message.text or str(message.content)
            quoted.append(form.format(source=source, text=text.removeprefix(_(LABEL))))
    return quoted


def quote_line(request: str, messages: list[BaseMessage], turn: int) -> str:
    shown: list[str] = [m.text for m in messages[:turn] if m.type in ("system", "human")]
    if request.rstrip().endswith(("?", "？")):  # It may state a fact, and then ask about it.
        shown.append(request)
        request = sentences(request)[-1]
    lines = [line for text in shown for line in sentences(text)] + quote_results(messages[:turn])
    asked = words(request)
    best, best_fit = "", (1, -float("inf"))
    for line in lines:
        said = words(line)
        fit = (len(asked & said), -len(said))
        if fit >= best_fit and line != request and not line.endswith(("?", "？")):
            best, best_fit = line, fit
    return best and _('The closest line I was shown: "{best}"').format(best=best)


def admit(request: str, earlier: list[BaseMessage], offered: list[Option]) -> str:
    shown = [m.text for m in earlier] + [o.description for o in offered if not o.only_by_name]
    answer = _("Nothing I was shown answers this. I only match words.")
    if shown and all(is_chinese(text) != is_chinese(request) for text in shown):
        answer += _(
            " The question is in another language than what I was shown, and I do not translate."
        )
    if usable := [option for option in offered if not option.only_by_name]:
        lines = [f"- {o.name}: {''.join(sentences(o.description)[:1])}" for o in usable]
        answer = "\n".join([answer, _("Try a question with words from one of these:"), *lines])
    return answer


def fill_form(form: dict[str, Any], text: str, answer: str) -> Call:
    """Structured output: what the text gives for each field, and the answer in any other."""
    schema = form.get("parameters", {})
    fields = {name: kind(about) for name, about in schema.get("properties", {}).items()}
    prose = [
        n for n, about in fields.items() if about.get("type") == "string" and "enum" not in about
    ]
    required = schema.get("required", [])
    values = fill(text, {**schema, "required": [n for n in required if n not in prose]}, set())
    return {"name": form["name"], "args": {n: answer for n in prose if n in required} | values}
