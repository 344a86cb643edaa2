"""The playground's widgets, and what its buttons do."""

import dataclasses
import sys
from enum import Enum
from html import escape
from typing import Any

import ipywidgets as widgets
from pydantic import BaseModel

from helpers.forms.clicks import Clicks, after_a_moment
from helpers.forms.contexts import as_python, filled_in, rebuild, shown_values, value_at
from helpers.forms.controls import UNCHANGED, controls_for
from helpers.forms.conversation import Conversation
from helpers.forms.trial import Trial, compare, error_html, static_form, views_of
from helpers.language import N_, _
from modelsaw import Run
from modelsaw.outline import BLOCK, LINE, signature
from modelsaw.run import notebook_kernel, secrets_of, tool_steps
from modelsaw.secrets import Secrets
from modelsaw.values import dump, fields, literal

# A widget stays in memory until it is closed. So running a cell again closes the forms that it made
# before. For each cell, this holds the id of its last execution, and that execution's forms.
_open_forms: dict[str, tuple[str, list["Form"]]] = {}


class Action(Enum):
    """The buttons, from left to right, each with its label and its colour.

    The two that come and go are last. No button ever moves, so the second half of a double click
    cannot land on another one.
    """

    RUN = N_("Run"), "primary"
    NEW_THREAD = N_("New thread"), ""
    APPROVE = N_("Approve"), "success"
    REJECT = N_("Reject"), "danger"


DECISIONS = Action.APPROVE, Action.REJECT


@dataclasses.dataclass(frozen=True)
class Request:
    action: Action
    context: Any
    written: str  # The context, as Python.
    question: str


def after_a_decision(action: Action, run: Run) -> list[str]:
    """What was clicked, and what really ran.

    A click does not settle that. An approval's `when` runs again on the resume, and if it no
    longer asks for a pause, the tool runs whatever the answer was.
    """
    calls = [signature(call.name, call.args) for call in run.tool_calls]
    if action is Action.APPROVE:
        clicked = _("You approved.")
    elif calls:
        clicked = _("You clicked Reject.")
    else:
        clicked = _("You rejected it.")
    if not calls:
        return [clicked, _("No tool ran.")]
    return [clicked, *(_("This tool then ran: {call}").format(call=call) for call in calls)]


class Form:
    """What `playground()` returns. `run` is its latest `Run`."""

    def __init__(self, agent: Any, context: Any, question: str, names: dict[str, Any]) -> None:
        self.names = names  # The notebook's global variables.
        schema = getattr(agent, "context_schema", None)
        self.context, self.conversation = filled_in(context, schema), Conversation(agent)
        self.controls = controls_for(self.context, schema)
        self.secrets = Secrets()  # Old secrets are kept too, since a thread may still hold them.
        self._gather_secrets(self.context)
        self.latest: Trial | None = None
        self.asked = question  # The question that was last sent.
        self.question = widgets.Text(question, description=_("Question"), continuous_update=False)
        self.clicks = Clicks(self._press, lambda: [widget.value for widget in self._inputs()])
        self.buttons = {a: widgets.Button() for a in self._actions()}
        for action, button in self.buttons.items():
            button.on_click(lambda button, action=action: self.clicks.click(action))
        for widget in self._inputs():
            widget.observe(self.clicks.note_an_edit, "value")
            widget.on_msg(self._on_enter)
        self.button, self.result = self.buttons[Action.RUN], widgets.HTML()
        self.notice = widgets.Label()
        buttons = widgets.HBox(
            [*self.buttons.values(), self.notice], layout={"flex_flow": "row wrap"}
        )
        self.box: Any = widgets.VBox([*self._rows(), buttons, self.result])
        self._replace_earlier_forms()
        self._press(Action.RUN)

    @property
    def run(self) -> Any:
        return self.latest and self.latest.run

    def _actions(self) -> list[Action]:
        return list(Action) if self.conversation.kept else [Action.RUN]

    def _name_of(self, value: Any, usual: str) -> str:
        """What the notebook calls this now. The usual name may belong to another one by then."""
        names = [name for name, each in self.names.items() if each is value and name[0] != "_"]
        return usual if usual in names else next(iter(names), f"your_{usual}")

    def _inputs(self) -> list[Any]:
        return [*(widget for control in self.controls for widget in control.widgets), self.question]

    def _on_enter(self, widget: Any, content: Any, buffers: Any) -> None:
        if content.get("event") == "submit":  # The browser sends the new text after this message.
            self.clicks.click(Action.RUN, wait=True)

    def _rows(self) -> list[Any]:
        shown, mask = shown_values(self.context, self.controls), self.secrets.mask
        rows = []
        for control in self.controls:
            text = _("{value} (passed on unchanged)").format(value=mask(shown[control.name], 80))
            rows.append(control.widgets or [widgets.HTML(escape(text))])
            rows[-1][0].description = mask(control.name)
        rows.append([self.question])
        width = max(8, *(len(row[0].description) for row in rows)) + 2
        for first, *others in rows:
            first.style.description_width = f"min({width}ch, 50%)"
            first.layout.width = f"{width + (72 if first is self.question else 44)}ch"
            first.layout.max_width = "calc(100% - 4px)"
            for other in others:
                other.layout.width = "auto"
        return [widgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]

    def _gather_secrets(self, context: Any) -> None:
        """A dict cannot mark a field as secret, so ask the controls, which have read the schema."""
        self.secrets |= Secrets.of(fields(context, [c.name for c in self.controls if c.secret]))

    def _is_live(self, action: Action) -> bool:
        """A pause must be answered before the next run, and only a pause can be answered."""
        if action is Action.RUN:
            return not self.conversation.paused
        return action is Action.NEW_THREAD or self.conversation.paused

    def _press(self, action: Action) -> None:
        if self.box is None:
            return
        if not self._is_live(action):
            if action is Action.RUN:
                self.notice.value = _("A decision is waiting. Click Approve or Reject first.")
            return
        self.notice.value = ""
        if action in DECISIONS and self.conversation.paused:
            # Its button is about to be hidden. After the run, the learner may be typing elsewhere.
            self.button.focus()
        try:
            with after_a_moment(lambda: self._show_working(action)):
                self._do(action)
        except (Exception, KeyboardInterrupt) as error:  # Such as a value that is not valid.
            earlier = compare(self.latest, None, self.secrets) if self.latest else ""
            self.result.value = error_html(error, self.secrets) + earlier
        finally:
            self._show_buttons()

    def _do(self, action: Action) -> None:
        talk = self.conversation
        at_breakpoint = action is Action.REJECT and talk.paused and not talk.pauses
        if action is Action.NEW_THREAD or at_breakpoint:
            self._start_new_thread(_("Rejected. ") if at_breakpoint else "")
        else:
            trial = self._try(action)
            self.result.value, self.latest = compare(trial, self.latest, self.secrets), trial

    def _show_working(self, action: Action) -> None:
        button = self.buttons[action]
        button.description, button.button_style = _("Running ..."), ""

    def _show_buttons(self) -> None:
        """A button is greyed and never disabled, which would take the keyboard's focus from it."""
        for action, button in self.buttons.items():
            label, colour = action.value
            is_live = self._is_live(action)
            button.description, button.button_style = _(label), colour if is_live else ""
            button.layout.display = "none" if action in DECISIONS and not is_live else None

    def _start_new_thread(self, remark: str) -> None:
        old = self.conversation
        old.close()
        self.conversation = Conversation(old.agent, old.number + 1)
        text = _("Thread {number} is empty. Click Run to begin it.")
        self.result.value = escape(remark + text.format(number=old.number + 1))

    def _try(self, action: Action) -> Trial:
        changes = {c.path: value for c in self.controls if (value := c.read()) is not UNCHANGED}
        # Learn the secrets first, because a validator's error may quote them.
        self._gather_secrets({".".join(path): value for path, value in changes.items()})
        context, talk = rebuild(self.context, changes), self.conversation
        values = {c.name: value_at(context, c.path) for c in self.controls}
        for control in self.controls:
            control.follow(values[control.name])
        if action is Action.RUN:  # A decision sends no question, whatever the box now holds.
            self.asked = self.question.value
        question = {self.question.description: self.asked}
        shown = shown_values(context, self.controls) | {n: literal(q) for n, q in question.items()}
        held = {c.name: dump(values[c.name]) if c.widgets else shown[c.name] for c in self.controls}
        imports, written = as_python(context, self.controls)
        turn = talk.turns + 1
        run, code, remarks, *views = self._send(Request(action, context, written, self.asked))
        mask = self.secrets.mask
        return Trial(
            self.latest.number + 1 if self.latest else 1,
            run,
            talk.number if talk.kept else None,
            turn,
            {mask(name): value for name, value in (held | question).items()},
            {mask(name): mask(text, LINE) for name, text in shown.items()},
            mask("\n".join([*imports, code]), BLOCK),
            [mask(text, BLOCK) for text in remarks],
            *views,
        )

    def _send(self, request: Request) -> tuple[Run, str, list[str], str, Any]:
        """Call the agent. Return the run, its code, any remarks, its HTML and its outline."""
        talk = self.conversation
        input: Any = {"messages": [{"role": "user", "content": request.question}]}
        if request.action is not Action.RUN:
            input = talk.answer_to_pause(approve=request.action is Action.APPROVE)
        code = talk.as_python(self._name_of(talk.agent, "agent"), input, request.written)
        run, error = talk.send(input, request.context)
        self.secrets |= secrets_of(run)
        return (
            run,
            code,
            self._remarks(request.action, run, error),
            *views_of(run, error, self.secrets),
        )

    def _remarks(self, action: Action, run: Run, error: BaseException | None) -> list[str]:
        remarks = after_a_decision(action, run) if action in DECISIONS else []
        if error is None:
            return remarks
        if ran := [signature(c.name, c.args) for c in tool_steps(run) if not (c.error or c.paused)]:
            text = _(
                "These tools ran before the failure, and their changes were not undone: {calls}."
            )
            remarks.append(text.format(calls=", ".join(ran)))
        if self.conversation.kept:
            remarks.append(
                _("This turn was dropped from the thread, so the model will not know of it.")
            )
        return remarks

    def _replace_earlier_forms(self) -> None:
        kernel = notebook_kernel()
        if kernel is None:
            return
        request = kernel.get_parent()
        cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")
        this_run = request.get("header", {}).get("msg_id")
        last_run, forms = _open_forms.get(cell, (this_run, []))
        while last_run != this_run and forms:
            forms.pop().close()
        _open_forms[cell] = this_run, [*forms, self]

    def close(self) -> None:
        """Free the widgets. Jupyter's output history may hold this object for much longer."""
        if self.box is None:
            return
        self.conversation.close()
        self.clicks.waiting.clear()
        waiting = [self.box, *self.clicks.widgets]
        for widget in waiting:
            waiting += getattr(widget, "children", ())
            waiting += filter(None, (getattr(widget, part, None) for part in ("layout", "style")))
            widget.close()
        self.box = self.latest = None
        del self.controls, self.question, self.buttons, self.button, self.result, self.conversation
        del self.clicks, self.notice, self.secrets

    def __repr__(self) -> str:
        if self.latest is None:
            return _("A playground with no run to show. Run its cell again.")
        values = [f"  {name} = {value}" for name, value in self.latest.shown.items()]
        return "\n".join([_("Playground"), *values, "", self.latest.text])

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # JupyterLab shows the live widget. A stored notebook, nbval and a handout use the rest.
        bundle = self.box._repr_mimebundle_(**kwargs) if self.box else {}
        stored = {"text/html": static_form(self.latest, self.secrets)} if self.latest else {}
        return {**bundle, "text/plain": repr(self), **stored}


def playground(agent: Any, context: Any, question: str) -> Form:
    """A form for running an agent with other context values. Make it a cell's last line.

    The context is a dataclass, a Pydantic model or a dict. The agent runs once now, and again
    on each click, or on Enter in a box.
    """
    if not hasattr(agent, "invoke"):
        raise TypeError(_("playground() takes an agent first, as create_agent() returns it."))
    if isinstance(context, type):
        raise TypeError(
            _(
                "playground() takes a context, not its class. Write {kind}(...) "
                "with the values to start from."
            ).format(kind=context.__name__)
        )
    if not (dataclasses.is_dataclass(context) or isinstance(context, BaseModel | dict)):
        raise TypeError(
            _(
                "playground() takes a dataclass, a Pydantic model or a dict as its context, "
                "not {kind}. For no fields at all, pass {{}}."
            ).format(kind=type(context).__name__)
        )
    if not isinstance(question, str):
        raise TypeError(_('playground() takes the question as text, such as "What is my plan?".'))
    return Form(agent, context, question, sys._getframe(1).f_globals)
