"""One press of a form's button: what changed, the new run, and the one before."""

from dataclasses import dataclass
from html import escape
from typing import Any

from helpers.forms.differences import (
    Stop,
    differences,
    is_recorded,
    split,
    was_sent_earlier_messages,
)
from helpers.language import N_, _
from modelsaw import Run
from modelsaw.changes import Change
from modelsaw.outline import BLOCK, LINE, Outline
from modelsaw.run import model_steps, outline_of, records_of
from modelsaw.secrets import Secrets, describe
from modelsaw.views import (
    GREY,
    MARK,
    MONO,
    MOST,
    SHADE,
    SMALL,
    WRAP,
    card,
    excerpts,
    labelled,
    pair_html,
    tag,
    to_html,
    to_text,
    where_it_stands,
)

NOT_RECORDED = N_(
    "The stand-in answered here, because no real model's reply is recorded for this exact request. "
    "It only matches words, so look at what the model was sent, and not at how it answered."
)
MAX_PARTS = 4  # How many changed parts of the model's input are shown, such as a prompt.
MAX_PAIRS = 3  # How many differences are shown in one part.


@dataclass(frozen=True, repr=False)
class Trial:
    """One run that the form made, with the values that it was made from."""

    number: int
    run: Run
    thread: int | None  # None if the agent has no checkpointer.
    turn: int
    values: dict[str, Any]  # What each field really held, to tell what changed.
    shown: dict[str, str]  # The same, safe to display.
    code: str
    remarks: list[str]  # Such as "You approved."
    html: str
    outline: Outline | str  # Or the error, if it came before the run began.

    @property
    def text(self) -> str:
        return self.outline if isinstance(self.outline, str) else to_text(self.outline)

    @property
    def title(self) -> str:
        title = _("Run {number}").format(number=self.number)
        if self.thread is None:
            return title
        return title + _(" (thread {thread}, turn {turn})").format(
            thread=self.thread, turn=self.turn
        )

    @property
    def has_history(self) -> bool:
        """Whether earlier turns were sent. Middleware may trim them, so `turn` alone cannot say."""
        return self.thread is not None and self.turn > 1 and was_sent_earlier_messages(self.run)

    @property
    def resumed(self) -> bool:
        return any(record.resumed or record.question is None for record in records_of(self.run)[:1])


def views_of(run: Run, error: BaseException | None, secrets: Secrets) -> tuple[str, Outline | str]:
    if error is not None and run.error is None:
        return error_html(error, secrets), f"{_('Error')}: {secrets.mask(describe(error), BLOCK)}"
    plan = outline_of(run, secrets)
    return to_html(plan), plan


def error_html(error: BaseException, secrets: Secrets) -> str:
    text = escape(secrets.mask(describe(error), BLOCK))
    return card(labelled(_("Error"), text, role="run-answer"), role="course-run")


def compare(now: Trial, before: Trial | None, secrets: Secrets) -> str:
    """What changed comes first. The earlier run is folded."""
    code = tag("div", f"{MONO};{WRAP};{SHADE};font-size:12px;padding:4px 8px", escape(now.code))
    caption = tag("div", f"{SMALL};margin-top:6px", _("The same in Python:"))
    parts = [
        _lead(now, before, secrets),
        tag("div", "", now.html, tag("div", "", caption, code, role="form-code"), role="form-now"),
    ]
    if before:
        title = escape(_("Before: {run}").format(run=before.title))
        summary = tag("summary", "cursor:pointer;font-size:13px;margin:6px 0", title)
        parts.append(tag("details", "", summary, before.html, role="form-before"))
    return tag("div", "line-height:1.5;max-width:886px", *parts, role="mathjax_ignore")


def _lead(now: Trial, before: Trial | None, secrets: Secrets) -> str:
    """The heading over a run: which fields changed, and what that changed for the model."""
    title, lines = escape(now.title), [tag("div", "", escape(text)) for text in now.remarks]
    if before:
        edits = [
            _edit(name, before.shown.get(name, ""), now.shown[name])
            for name, value in now.values.items()
            if value != before.values.get(name)
        ]
        if edits:
            title += _(": changed {fields}").format(fields=", ".join(edits))
        elif not now.resumed:
            title += _(": no field changed")
        if not now.resumed:
            lines += _input_lines(now, before, secrets)
    if any(is_recorded(call) is False for call in model_steps(now.run)):
        lines.append(tag("div", SMALL, escape(_(NOT_RECORDED)), role="form-stand-in"))
    heading = tag("div", "font-weight:bold", title)
    rail = f"border-left:4px solid {GREY};padding:2px 8px;" if lines else ""
    style = f"{rail}font-size:13px;margin:6px 0;word-wrap:break-word"
    return tag("div", style, heading, *lines, role="form-lead")


def _input_lines(now: Trial, before: Trial, secrets: Secrets) -> list[str]:
    if before.resumed or not (model_steps(now.run) and model_steps(before.run)):
        return []
    found, stop = differences(before.run, now.run)
    lines = [_part_html(change, secrets) for change in found[:MAX_PARTS]]
    remarks = []
    if len(found) > MAX_PARTS:
        remarks.append(
            _("More parts of the input that differ, not shown: {count}").format(
                count=len(found) - MAX_PARTS
            )
        )
    if not found and stop:
        remarks.append(_("The model's input was the same, until the runs took different steps."))
    elif not found:
        remarks.append(_("No line of the model's input changed."))
    if now.has_history:
        remarks.append(_("Earlier turns of the thread are sent too, and are not compared."))
    elif before.has_history:
        text = _("Run {number} was also sent earlier turns of its thread, and this run was not.")
        remarks.append(text.format(number=before.number))
    if stop:
        remarks.append(_why_it_stopped(stop, now, before, secrets))
    return lines + [tag("div", SMALL if found else "", escape(text)) for text in remarks]


def _part_html(change: Change, secrets: Secrets) -> str:
    """One part of the input, with a line before and a line after for each difference in it."""
    groups = split(change)
    html = tag("div", SMALL, escape(secrets.mask(where_it_stands(change))))
    for group in groups[:MAX_PAIRS]:
        html += pair_html(excerpts(group, secrets))
        left_out = min(end - start for start, end in group.spans or [(0, 0)]) - MOST
        if left_out > 0:
            text = _("Characters not shown, which may hold more differences: {count:,}")
            html += tag("div", SMALL, escape(text.format(count=left_out)))
    if count := len(groups[MAX_PAIRS:]):
        text = _("More differences here, not shown: {count}")
        html += tag("div", SMALL, escape(text.format(count=count)))
    return html


def _why_it_stopped(stop: Stop, now: Trial, before: Trial, secrets: Secrets) -> str:
    if stop is not Stop.OTHER_STEPS:
        return _(stop.value)
    for trial in now, before:
        if trial.run.error:
            text = _("The later steps are not compared, because run {number} failed: {error}")
            error = secrets.mask(describe(trial.run.error), LINE)
            return text.format(number=trial.number, error=error)
        if trial.run.interrupted:
            text = _("The later steps are not compared, because run {number} paused.")
            return text.format(number=trial.number)
    return _(stop.value)


def _edit(name: str, old: str, new: str) -> str:
    detail = f" ({old} → {new})" if old != new and len(old + new) < 60 else ""
    return tag("span", MARK, escape(name), role="form-changed") + escape(detail)


def static_form(trial: Trial, secrets: Secrets) -> str:
    """The form as a stored notebook and a handout show it."""
    box = f"{MONO};border:1px solid {GREY};border-radius:3px;padding:1px 6px"
    rows = [labelled(n, tag("div", box, escape(v[:LINE])), "", 210) for n, v in trial.shown.items()]
    advice = _("This is a stored picture of the form. To make it work, choose Run > Run All Cells.")
    note = tag("div", SMALL, escape(advice), role="form-wake")
    return card(note, *rows, role="course-form") + compare(trial, None, secrets)
