"""One press of a form's button: what changed, the new run, and the one before."""

from dataclasses import dataclass
from html import escape
from typing import Any

from helpers.forms.differences import differences
from helpers.language import _
from helpers.modelsaw import Run
from helpers.modelsaw.toolkit.drawing import (
    BLOCK,
    GREY,
    LINE,
    MARK,
    MONO,
    SHADE,
    SMALL,
    WRAP,
    Outline,
    card,
    excerpts,
    labelled,
    pair_html,
    tag,
    to_html,
    to_text,
    where_it_stands,
)
from helpers.modelsaw.toolkit.records import Secrets, describe, report_of

MAX_LINES = 4  # Of the differences on show.


@dataclass(frozen=True, repr=False)
class Trial:
    number: int
    run: Run
    place: str  # Its thread and turn, if the agent keeps a conversation.
    values: dict[str, Any]  # What each field really held, to tell what changed.
    shown: dict[str, str]  # The same, safe to display.
    code: str
    remarks: list[str]  # On an answer to a pause, and on a turn that was dropped.
    html: str
    outline: Outline | str  # Or the error, if it came before the run began.

    @property
    def text(self) -> str:
        return self.outline if isinstance(self.outline, str) else to_text(self.outline)

    @property
    def title(self) -> str:
        return _("Run {number}").format(number=self.number) + self.place

    @property
    def resumed(self) -> bool:
        return any(
            record.resumed or record.question is None for record in report_of(self.run).records[:1]
        )


def views_of(run: Run, error: BaseException | None, secrets: Secrets) -> tuple[str, Outline | str]:
    if error is not None and run.error is None:
        return error_html(error, secrets), f"{_('Error')}: {secrets.mask(describe(error), BLOCK)}"
    plan = report_of(run).outline(secrets)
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
    heading = tag("div", "font-weight:bold", title)
    rail = f"border-left:4px solid {GREY};padding:2px 8px;" if lines else ""
    style = f"{rail}font-size:13px;margin:6px 0;word-wrap:break-word"
    return tag("div", style, heading, *lines, role="form-lead")


def _input_lines(now: Trial, before: Trial, secrets: Secrets) -> list[str]:
    if before.resumed or not (now.run.model_calls and before.run.model_calls):
        return []
    found, stopped = differences(before.run, now.run)
    lines = []
    for change in found[:MAX_LINES]:
        where = tag("div", SMALL, escape(secrets.mask(where_it_stands(change))))
        lines.append(where + pair_html(excerpts(change, secrets)))
    remarks = []
    if len(found) > MAX_LINES:
        remarks.append(
            _("{count} more parts of the input differ.").format(count=len(found) - MAX_LINES)
        )
    if not found and stopped:
        remarks.append(_("The model's input was the same, until the runs took different courses."))
    elif not found:
        remarks.append(_("No line of the model's input changed."))
    if stopped:
        remarks.append(
            _("What follows may be due to the model's own choice, so it is not compared.")
        )
    if now.place:
        remarks.append(_("Earlier turns of the thread are sent too, and are not compared."))
    return [*lines, tag("div", SMALL if found else "", escape(" ".join(remarks)))]


def _edit(name: str, old: str, new: str) -> str:
    detail = f" ({old} → {new})" if old != new and len(old + new) < 60 else ""
    return tag("span", MARK, escape(name), role="form-changed") + escape(detail)


def static_form(trial: Trial, secrets: Secrets) -> str:
    """The form as a stored notebook and a handout show it."""
    box = f"{MONO};border:1px solid {GREY};border-radius:3px;padding:1px 6px"
    rows = [labelled(n, tag("div", box, escape(v[:LINE])), "", 210) for n, v in trial.shown.items()]
    wake = _("This is a stored picture of the form. To make it work, choose Run > Run All Cells.")
    note = tag("div", SMALL, escape(wake), role="form-wake")
    return card(note, *rows, role="course-form") + compare(trial, None, secrets)
