"""The failure messages of `Run`'s assertions. Each function returns "" if its assertion passes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage

from modelsaw import conventions, frames
from modelsaw.changes import Change, changes, pieces_of
from modelsaw.difference import excerpts, pair_text, where_it_stands
from modelsaw.language import _
from modelsaw.notes import PART_NAMES
from modelsaw.outline import LINE
from modelsaw.record import Invocation, ModelStep, as_text
from modelsaw.report import Report, texts_of
from modelsaw.secrets import Secrets, describe

SCRIPTED = "scripted"


def script_mistakes(records: list[Invocation]) -> Iterator[str]:
    """A sentence for each scripted tool call that went wrong before the tool's code could run."""
    calls = [call for record in records for call in record.model_calls]
    sent = (message for call in calls for message in call.messages)
    answers = {id(each): each for each in sent if isinstance(each, ToolMessage)}.values()
    started = [made for record in records for made in record.tool_calls]
    asked = {call_id: tool for call in calls for call_id, tool in _scripted_calls(call).items()}

    for answer in answers:
        told = as_text(answer.content)
        if answer.tool_call_id in asked and conventions.says_no_such_tool(told):
            yield _(
                "The scripted call to {tool} named nothing that the agent has. "
                "Correct the name. The agent said: {told}"
            ).format(tool=asked[answer.tool_call_id], told=told)
    for made in started:
        if made.id in asked and made.error and frames.refused_arguments(made.error):
            yield _(
                "The tool {tool} refused the arguments of the scripted call, so its code did not "
                "run. Correct the arguments."
            ).format(tool=made.name)
    answered, ran = {answer.tool_call_id for answer in answers}, {made.name for made in started}
    for call in calls:
        for call_id, tool in _scripted_calls(call).items():
            if tool not in call.tools and tool not in ran and call_id not in answered:
                yield _(
                    "The scripted call to {tool} was the reply to a request that did not offer "
                    "it, and nothing ran it. If middleware asks the model first, give that "
                    "request a reply of its own."
                ).format(tool=tool)


def _scripted_calls(call: ModelStep) -> dict[str | None, str]:
    """The tools that a scripted model asked for in one reply, by the id of each call."""
    if call.model != SCRIPTED or call.reply is None:
        return {}
    return {each["id"]: each["name"] for each in call.reply.tool_calls}


__tracebackhide__ = True  # pytest would print the arguments of each function, secrets and all.

MAX_DIFFERENCES = 3


def why_untested(report: Report, agent: str | None = None) -> str:
    """Why the run proves nothing: its record is empty or incomplete, or its script was wrong."""
    mistake = next(script_mistakes(report.records), "")
    return report.why_nothing_to_search(agent) or report.why_incomplete() or mistake


def why_not_seen(report: Report, value: Any, agent: str | None) -> str:
    text = texts_of(value)[0]
    if problem := why_untested(report, agent):
        return report.secrets.mask(problem, 2 * LINE)
    if report.first_sight(value, agent):
        return ""
    secrets = report.secrets | Secrets([text] if report.is_secret(value) else [])
    calls = [call for call in report.model_calls if agent in (None, call.agent)]
    message = _(
        "{value!r} was in no request to a model. Requests searched: {count}, of {agents}. "
        "Tools that ran: {tools}. Use print(run) to see each request."
    ).format(
        value=secrets.mask(text, 100),
        count=len(calls),
        agents=", ".join(dict.fromkeys(call.agent for call in calls)),
        tools=", ".join(dict.fromkeys(call.name for call in report.tool_calls)) or _("(none)"),
    )
    return secrets.mask(message)


def why_seen(report: Report, value: Any, agent: str | None) -> str:
    secrets = report.secrets | Secrets(texts_of(value))
    if sight := report.first_sight(value, agent):
        call, part = sight
        lines = [
            _("The value reached the model of {agent}, in the {part}.").format(
                agent=call.agent, part=_(PART_NAMES[part])
            )
        ]
        finder = report.finder_for(value)
        for piece in pieces_of([call]).values():
            if piece.part is part and (spans := finder.merged(piece.text)):
                change = Change("", piece, piece, [(spans[0], spans[0])])
                lines.append("    " + "".join(excerpts(change, secrets)[0]))
                break
        lines.append(_("Use it inside a tool, and keep it out of prompts, results and error text."))
        return "\n".join(map(secrets.mask, lines))
    return secrets.mask(why_untested(report, agent) or _why_cut_short(report), 2 * LINE)


def _why_cut_short(report: Report) -> str:
    """A run that stopped early never made its later requests, where the value might be."""
    for record in report.records:
        if record.error:
            message = _("The run failed, so its later requests were never made: {error}")
            return message.format(error=describe(record.error))
    if any(record.is_unfinished for record in report.records):
        return _(
            "The run did not finish, so its later requests were never made. Read each stream to "
            "its end, and wait for each call, inside the `with watch()` block."
        )
    paused_threads: list[str] = []
    for record in report.records:
        thread = str(record.arguments.thread)
        if record.resumed and thread in paused_threads:
            paused_threads.remove(thread)
        if record.interrupted:
            paused_threads.append(thread)
    if paused_threads:
        return _(
            "The run is paused, so its later requests were never made. Resume it inside the "
            "`with watch()` block."
        )
    return ""


def why_different(one: Report, other: Report) -> str:
    secrets = one.secrets | other.secrets
    for report in one, other:
        if problem := why_untested(report) or _why_cut_short(report):
            return secrets.mask(problem, 2 * LINE)
    requests = {id(call.messages) for call in one.model_calls}
    if any(id(call.messages) in requests for call in other.model_calls):
        return _("Both runs hold the same call. Record each in a watch() block of its own.")
    # `pieces_of` matches requests by their path, but a path holds tool call ids, which differ
    # between runs. With the path removed, requests are matched by their order alone.
    before, after = (pieces_of(replace(c, path=()) for c in r.model_calls) for r in (one, other))
    differing = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    if not differing:
        return ""
    lines = [_("The models of the two runs were not sent the same.")]
    if len(one.model_calls) != len(other.model_calls):
        text = _("The first made {one} requests, and the second {other}.")
        lines.append(text.format(one=len(one.model_calls), other=len(other.model_calls)))
    # A message is sent again with each request, so keep each difference only once.
    distinct: dict[tuple[str, str], Change] = {}
    for change in changes(before, after, earlier={}, later={}):
        distinct.setdefault((change.before.text, change.after.text), change)
    for change in list(distinct.values())[:MAX_DIFFERENCES]:
        lines += _difference_lines(change, one.secrets.texts != other.secrets.texts, secrets)
    if len(distinct) > MAX_DIFFERENCES:
        text = _("{count} more parts of the input differ.")
        lines.append(text.format(count=len(distinct) - MAX_DIFFERENCES))
    return "\n".join(lines)


def _difference_lines(change: Change, secrets_differ: bool, secrets: Secrets) -> list[str]:
    where = secrets.mask(where_it_stands(change))
    if secrets_differ:
        # The text that changed may be a hashed or encrypted secret, which `mask` cannot recognise.
        return [where + _(": masked, since the two runs have different secrets")]
    return [where, *pair_text(excerpts(change, secrets), "    ")]
