"""The playground's widgets, and what its buttons do."""

import dataclasses
import threading
from enum import Enum, auto
from html import escape
from typing import Any

import ipywidgets as widgets
from pydantic import BaseModel

from helpers.forms.controls import UNCHANGED, as_python, controls_for, rebuild, shown_values
from helpers.forms.conversation import Conversation
from helpers.forms.trial import Trial, compare, error_html, static_form, views_of
from helpers.modelsaw.findings.secrets import Secrets
from helpers.modelsaw.record.context import NO_SECRET, fields
from helpers.modelsaw.record.values import literal
from helpers.modelsaw.show import notebook_kernel
from helpers.modelsaw.views.steps import BLOCK, LINE

QUESTION = "Question"
MOMENT = 0.1  # Seconds. For a run shorter than this, "Running ..." would only be a flicker.

# A widget lives until it is closed, so each cell's forms are kept here, by the run that made them.
_open_forms: dict[str, tuple[str, list["Form"]]] = {}


class Action(Enum):
    RUN = auto()
    APPROVE = auto()
    REJECT = auto()
    NEW_THREAD = auto()


BUTTONS = {
    Action.RUN: ("Run", "primary"),
    Action.APPROVE: ("Approve", "success"),
    Action.REJECT: ("Reject", "danger"),
    Action.NEW_THREAD: ("New thread", ""),
}


class Form:
    """What `playground()` returns. `run` is its latest `Run`."""

    def __init__(self, agent: Any, context: Any, question: str) -> None:
        self.context, self.conversation = context, Conversation(agent)
        self.controls = controls_for(context, getattr(agent, "context_schema", None))
        self.secrets = Secrets()  # Every one that it has held, since a thread may keep them.
        self._gather_secrets(context)
        self.latest: Trial | None = None
        self.question = widgets.Text(question, description=QUESTION, continuous_update=False)
        actions = list(Action) if self.conversation.kept else [Action.RUN]
        self.buttons = {a: widgets.Button(button_style=BUTTONS[a][1]) for a in actions}
        for action, button in self.buttons.items():
            button.on_click(lambda _, action=action: self._press(action))
        self.button, self.result = self.buttons[Action.RUN], widgets.HTML()
        self.box: Any = widgets.VBox(
            [*self._rows(), widgets.HBox([*self.buttons.values()]), self.result]
        )
        self._replace_earlier_forms()
        self._press(Action.RUN)

    @property
    def run(self) -> Any:
        return self.latest and self.latest.run

    def _rows(self) -> list[Any]:
        shown, mask = shown_values(self.context, self.controls), self.secrets.mask
        width = max([len(QUESTION), *(len(name) for name in shown)]) + 2
        rows = []
        for control in self.controls:
            passed_on = escape(f"{mask(shown[control.name], 80)} (passed on unchanged)")
            rows.append(control.widgets or [widgets.HTML(passed_on, description=control.name)])
        rows.append([self.question])
        for first, *others in rows:
            first.style.description_width = f"{width}ch"
            first.layout.width = f"{width + (72 if first is self.question else 44)}ch"
            for other in others:
                other.layout.width = "auto"
        return [widgets.HBox(row) for row in rows]

    def _gather_secrets(self, context: Any) -> None:
        """A plain dict does not know its secrets, but the agent's schema does."""
        found, hidden = fields(context), {c.name for c in self.controls if c.secret}
        texts = {text for field in found if field.name in hidden for text in field.texts}
        self.secrets |= Secrets.of(found) | Secrets(texts.difference(NO_SECRET))

    def _is_live(self, action: Action) -> bool:
        """A pause must be answered before the next run, and only a pause can be answered."""
        if action is Action.RUN:
            return not self.conversation.paused
        return action is Action.NEW_THREAD or self.conversation.paused

    def _press(self, action: Action) -> None:
        if not self._is_live(action):
            return  # The second half of a double click.
        working = threading.Timer(MOMENT, self._show_working, [action])
        working.start()
        try:
            at_breakpoint = action is Action.REJECT and not self.conversation.pauses
            if action is Action.NEW_THREAD or at_breakpoint:
                self._start_new_thread()
            else:
                trial = self._try(action)
                self.result.value, self.latest = compare(trial, self.latest), trial
        except (Exception, KeyboardInterrupt) as error:  # The values make no context, for one.
            earlier = compare(self.latest, None) if self.latest else ""
            self.result.value = error_html(error, self.secrets) + earlier
        finally:
            working.cancel()
            working.join()
            self._show_buttons()

    def _show_working(self, action: Action) -> None:
        button = self.buttons[action]
        with button.hold_sync():
            button.description, button.disabled = "Running ...", True

    def _show_buttons(self) -> None:
        for action, button in self.buttons.items():
            live = self._is_live(action)
            with button.hold_sync():
                button.description, button.disabled = BUTTONS[action][0], not live
            button.layout.display = None if live or action is Action.RUN else "none"

    def _start_new_thread(self) -> None:
        old = self.conversation
        old.close()
        self.conversation = Conversation(old.agent, old.number + 1)
        self.result.value = f"Thread {old.number + 1} is empty. Click <b>Run</b> to begin it."

    def _try(self, action: Action) -> Trial:
        changes = {c.name: value for c in self.controls if (value := c.read()) is not UNCHANGED}
        self._gather_secrets(changes)  # Before a validator can quote one.
        context, talk = rebuild(self.context, changes), self.conversation
        shown = shown_values(context, self.controls) | {QUESTION: literal(self.question.value)}
        request: Any = {"messages": [{"role": "user", "content": self.question.value}]}
        if action is not Action.RUN:
            request = talk.answer_to_pause(approve=action is Action.APPROVE)
        code = talk.as_python(request, as_python(context, self.controls))
        place = f" (thread {talk.number}, turn {talk.turns + 1})" if talk.kept else ""
        run, error = talk.send(request, context)
        self.secrets |= run.secrets
        mask = self.secrets.mask
        return Trial(
            self.latest.number + 1 if self.latest else 1,
            run,
            place,
            {name: (text, changes.get(name)) for name, text in shown.items()},
            {name: mask(text, LINE) for name, text in shown.items()},
            mask(code, BLOCK),
            *views_of(run, error, self.secrets),
        )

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
        waiting = [self.box]
        for widget in waiting:
            waiting += getattr(widget, "children", ())
            waiting += filter(None, (getattr(widget, part, None) for part in ("layout", "style")))
            widget.close()
        self.box = self.latest = None
        del self.controls, self.question, self.buttons, self.button, self.result, self.conversation

    def __repr__(self) -> str:
        if self.latest is None:
            return "A playground with no run to show. Run its cell again."
        values = [f"  {name} = {value}" for name, value in self.latest.shown.items()]
        return "\n".join(["Playground", *values, "", self.latest.text])

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # JupyterLab shows the live widget. A stored notebook, nbval and a handout use the rest.
        bundle = self.box._repr_mimebundle_(**kwargs) if self.box else {}
        stored = {"text/html": static_form(self.latest)} if self.latest else {}
        return {**bundle, "text/plain": repr(self), **stored}


def playground(agent: Any, context: Any, question: str) -> Form:
    """A form for running an agent with other context values. Make it a cell's last line.

    The context is a dataclass, a Pydantic model or a dict. The agent runs once now, and again
    on each click.
    """
    if not hasattr(agent, "invoke"):
        raise TypeError("playground() takes an agent first, as create_agent() returns it.")
    if isinstance(context, type):
        raise TypeError(
            f"playground() takes a context, not its class. Write {context.__name__}(...) "
            "with the values to start from."
        )
    if not (dataclasses.is_dataclass(context) or isinstance(context, BaseModel | dict)):
        raise TypeError(
            "playground() takes a dataclass, a Pydantic model or a dict as its context, "
            f"not {type(context).__name__}. For no fields at all, pass {{}}."
        )
    if not isinstance(question, str):
        raise TypeError('playground() takes the question as text, such as "What is my plan?".')
    return Form(agent, context, question)
