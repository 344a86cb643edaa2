"""One press of a form's button: its result, drawn beside the one before."""

from dataclasses import dataclass
from html import escape
from typing import Any

from helpers.modelsaw import Run
from helpers.modelsaw.findings.secrets import Secrets, describe
from helpers.modelsaw.views.html import (
    GREY,
    MARK,
    MONO,
    SHADE,
    SMALL,
    WRAP,
    card,
    labelled,
    tag,
    to_html,
)
from helpers.modelsaw.views.steps import BLOCK, LINE
from helpers.modelsaw.views.text import to_text


@dataclass(frozen=True, repr=False)
class Trial:
    number: int
    run: Run
    place: str  # Its thread and turn, if the agent keeps a conversation.
    values: dict[str, Any]  # What each field really held, to tell what changed.
    shown: dict[str, str]  # The same, safe to display.
    code: str
    html: str
    text: str


def views_of(run: Run, error: BaseException | None, secrets: Secrets) -> tuple[str, str]:
    """The run as HTML and as text, with the error even if it came before the run began."""
    if error is not None and run.error is None:
        return error_html(error, secrets), f"Error: {secrets.mask(describe(error), BLOCK)}"
    plan = run.outline(secrets)
    return to_html(plan), to_text(plan)


def error_html(error: BaseException, secrets: Secrets) -> str:
    text = escape(secrets.mask(describe(error), BLOCK))
    return card(labelled("Error", text, role="run-answer"), role="course-run")


def compare(now: Trial, before: Trial | None) -> str:
    """The new run, with what changed marked, beside the one before it."""
    title = f"Run {now.number}{now.place}"
    if before:
        changes = [
            _change(name, before.shown.get(name, ""), now.shown[name])
            for name, value in now.values.items()
            if value != before.values.get(name)
        ]
        title += f": changed {', '.join(changes)}" if changes else ": nothing changed"
    code = tag("div", f"{MONO};{WRAP};{SHADE};font-size:12px;padding:4px 8px", escape(now.code))
    caption = tag("div", f"{SMALL};margin-top:6px", "The same in Python:")
    columns = [
        _column(title, now.html + tag("div", "", caption, code, role="form-code"), "form-now")
    ]
    if before:
        columns.append(
            _column(f"Before: run {before.number}{before.place}", before.html, "form-before")
        )
    return tag(
        "div", "display:flex;flex-wrap:wrap;line-height:1.5", *columns, role="mathjax_ignore"
    )


def _change(name: str, old: str, new: str) -> str:
    detail = f" ({old} → {new})" if old != new and len(old + new) < 60 else ""
    return tag("span", MARK, escape(name), role="form-changed") + escape(detail)


def _column(title: str, body: str, role: str) -> str:
    heading = tag("div", "font-weight:bold;font-size:13px;margin:4px 0", title)
    return tag("div", "flex:1 1 360px;min-width:0;margin-right:8px", heading, body, role=role)


def static_form(trial: Trial) -> str:
    """The form as a stored notebook and a handout show it."""
    box = f"{MONO};border:1px solid {GREY};border-radius:3px;padding:1px 6px"
    rows = [labelled(n, tag("div", box, escape(v[:LINE])), "", 210) for n, v in trial.shown.items()]
    note = tag("div", SMALL, "Playground. Run this cell in JupyterLab to change the values.")
    return card(note, *rows, role="course-form") + compare(trial, None)
