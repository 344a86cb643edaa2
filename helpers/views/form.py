"""The playground's widgets, and what its button does."""

import dataclasses
from html import escape
from typing import Any

import ipywidgets as widgets
from pydantic import BaseModel, SecretStr

from helpers.runs.context import fields, literal, secrets
from helpers.runs.masking import Mask
from helpers.views.controls import UNCHANGED, as_python, controls_for, rebuild, shown_values
from helpers.views.outline import BLOCK, LINE
from helpers.views.show import notebook_kernel
from helpers.views.trial import Trial, attempt, compare, error_html, static_form, views_of

QUESTION = "Question"

# A widget lives until it is closed, so each cell's forms are kept here, by the run that made them.
_open_forms: dict[str, tuple[str, list["Form"]]] = {}


class Form:
    """What `playground()` returns. `run` is its latest `Run`."""

    def __init__(self, agent: Any, context: Any, question: str) -> None:
        _check_arguments(agent, context, question)
        self.agent, self.context = agent, context
        self.controls = controls_for(context, getattr(agent, "context_schema", None))
        self.secrets = self._secrets_in(context)
        self.latest: Trial | None = None
        self.question = widgets.Text(question, description=QUESTION, continuous_update=False)
        self.button = widgets.Button(description="Run", button_style="primary")
        self.button.on_click(lambda _: self._press())
        self.result = widgets.HTML()
        self.box = widgets.VBox([*self._rows(), self.button, self.result])
        self._replace_earlier_forms()
        self._press()

    @property
    def run(self) -> Any:
        return self.latest and self.latest.run

    def _rows(self) -> list[Any]:
        shown, mask = shown_values(self.context, self.controls), Mask(self.secrets)
        width = max([len(QUESTION), *(len(name) for name in shown)]) + 2
        rows = []
        for control in self.controls:
            passed_on = f"{mask(shown[control.name], 80)} (passed on unchanged)"
            rows.append(
                control.widgets or [widgets.HTML(escape(passed_on), description=control.name)]
            )
        rows.append([self.question])
        for first, *others in rows:
            first.style.description_width = f"{width}ch"
            first.layout.width = f"{width + (72 if first is self.question else 44)}ch"
            for other in others:
                other.layout.width = "auto"
        return [widgets.HBox(row) for row in rows]

    def _secrets_in(self, context: Any) -> set[str]:
        """A plain dict does not know its secrets, but the agent's schema does."""
        hidden = [c.name for c in self.controls if c.secret and isinstance(context, dict)]
        texts = {text for field in fields(context) if field.name in hidden for text in field.texts}
        return secrets(context) | (texts - {"", "None", "True", "False"})

    def _press(self) -> None:
        with self.button.hold_sync():
            self.button.description, self.button.disabled = "Running ...", True
        try:
            trial = self._try()
            self.result.value = compare(trial, self.latest)
            self.latest = trial
        except (Exception, KeyboardInterrupt) as error:  # The values make no context, for one.
            self.result.value = error_html(error, self.secrets)
            if self.latest is None:
                raise
            self.result.value += compare(self.latest, None)
        finally:
            with self.button.hold_sync():
                self.button.description, self.button.disabled = "Run", False

    def _try(self) -> Trial:
        changes = {c.name: value for c in self.controls if (value := c.read()) is not UNCHANGED}
        for control in self.controls:
            if control.secret and isinstance(typed := changes.get(control.name), str | SecretStr):
                self.secrets |= secrets(SecretStr(typed) if isinstance(typed, str) else typed)
        context, question = rebuild(self.context, changes), self.question.value
        mask = Mask(self.secrets)
        shown = shown_values(context, self.controls) | {QUESTION: literal(question)}
        values = {name: (text, changes.get(name)) for name, text in shown.items()}
        request = {"messages": [{"role": "user", "content": question}]}
        code = f"agent.invoke({literal(request)}, context={as_python(context, self.controls)})"
        run, result, error = attempt(self.agent, request, context=context)
        return Trial(
            self.latest.number + 1 if self.latest else 1,
            run,
            result,
            values,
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
        waiting = [self.box] if self.box else []
        for widget in waiting:
            waiting += getattr(widget, "children", ())
            waiting += filter(None, (getattr(widget, part, None) for part in ("layout", "style")))
            widget.close()
        self.__dict__.update(dict.fromkeys(self.__dict__))

    def __repr__(self) -> str:
        if self.latest is None:
            return "A closed playground. Run its cell again."
        values = [f"  {name} = {value}" for name, value in self.latest.shown.items()]
        return "\n".join(["Playground", *values, "", self.latest.text])

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        # JupyterLab shows the live widget. A stored notebook, nbval and a handout use the rest.
        if self.latest is None:
            return {"text/plain": repr(self)}
        live = self.box._repr_mimebundle_(**kwargs)
        return {**live, "text/plain": repr(self), "text/html": static_form(self.latest)}


def _check_arguments(agent: Any, context: Any, question: Any) -> None:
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
